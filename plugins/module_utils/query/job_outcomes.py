"""Tell a bundle's record how its Jobs with a TTL ended, when `wait` has seen what `apply` did not.

The next `apply` then leaves a Job that succeeded alone, and runs any other again once it is gone.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial

from ..cluster.session import Session
from ..common.errors import SlipwayError
from ..common.objects import Identity
from ..common.resources import CONFIG_MAPS
from ..common.retry import retry
from ..common.text import some
from ..formats.record import Record, decode, encode
from ..plan.outcome import JobRun
from ..plan.run_once import without_run
from ..readiness.observed import ObservedObject
from ..readiness.verdict import Status

_RETRY_SECONDS = 10


def record_outcomes(session: Session, runs: Mapping[Identity, JobRun], objects: Iterable[ObservedObject]) -> None:
    by_record: defaultdict[Identity, dict[Identity, JobRun]] = defaultdict(dict)
    for job in objects:
        run = runs.get(job.identity)
        has_outcome = job.has_succeeded or job.verdict.status is not Status.READY
        if run and run.bundle and not run.succeeded and run.uid == job.uid and has_outcome:
            record = Record(run.bundle, run.bundle_namespace, {}).identity
            by_record[record][job.identity] = run._replace(succeeded=job.has_succeeded)
    for record, ended in by_record.items():
        try:
            retry(partial(_update, session, record, ended), timeout=_RETRY_SECONDS)
        except SlipwayError as error:
            session.feedback.warn(
                f"The outcome of {some(sorted(ended))} could not be noted in the bundle's record, so this wait will "
                f"fail once the TTL has passed. Use `wait: true` on `apply` instead. The cause: {error}"
            )


def _update(session: Session, record: Identity, ended: Mapping[Identity, JobRun]) -> None:
    """Update the record on condition that it is as it was read, and only where it still lists these very Jobs."""
    stored = session.reader.get(CONFIG_MAPS, record.namespace, record.name)
    if stored is None:
        return
    inventory = decode(stored)
    entries = {
        job: without_run(inventory[job])._replace(ran_for=run.input_digest if run.succeeded else "")
        for job, run in ended.items()
        if job in inventory and inventory[job].uid == run.uid
    }
    if {**inventory, **entries} != inventory:
        body = {**stored, **encode({**inventory, **entries}, str(record), stored)}
        session.client.send("PUT", CONFIG_MAPS.path_of(record), body)
