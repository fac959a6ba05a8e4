"""Find out how a Job ended after its TTL has removed it.

Whatever applies or reads such a Job notes it here, with its resourceVersion. A wait that later finds the Job missing
starts a watch from that version, and the server sends the changes that nobody was there to see.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ..cluster.errors import OUTAGES, Cause, ClusterError
from ..cluster.reader import Reader
from ..common.objects import Identity, Json, built_in_kind_of, has_ttl, identity_of, uid_of, version_of
from ..common.resources import JOBS
from ..common.selectors import Selector
from ..plan.outcome import JobRun
from .goal import Goal
from .observed import ObservedObject, observe
from .selection import Selection
from .verdict import Facts, failed, pending, ready
from .workloads import has_job_ended

# The server sends past events at once.
_REPLAY_SECONDS = 2
_SUCCEEDED = {
    "status": {"conditions": [{"type": name, "status": "True"} for name in ("SuccessCriteriaMet", "Complete")]}
}
_NOT_SEEN = (
    "it is gone, and nobody saw it succeed; use `wait: true` where it is applied, "
    "with the right to `watch` Jobs, or give it a longer TTL"
)


class KnownJob(NamedTuple):
    run: JobRun
    # As it was last seen. Empty if only the result of an earlier task tells of it.
    body: Json


_known_jobs: WeakKeyDictionary[Reader, dict[Identity, KnownJob]] = WeakKeyDictionary()


def known_jobs(reader: Reader) -> dict[Identity, KnownJob]:
    """Return the Jobs with a TTL that this task knows of. All its waits and add-ons share them."""
    return _known_jobs.setdefault(reader, {})


def note_job(reader: Reader, body: Json, list_version: str = "") -> None:
    """Remember `body` if it is a Job with a TTL. A list's version is later than the Job's own, so it expires later."""
    if has_ttl(body) and version_of(body):
        known_jobs(reader)[identity_of(body)] = KnownJob(JobRun(uid_of(body), list_version or version_of(body)), body)
    elif built_in_kind_of(body) == "Job":
        known_jobs(reader).pop(identity_of(body), None)


def last_state(reader: Reader, identity: Identity, selector: Selector) -> Json | None:
    """Return a missing Job as it was when it ended or left the `selector`, or None if the server will not tell."""
    run, body = known_jobs(reader)[identity]
    if has_job_ended(body):
        return body
    if not run.resource_version:
        return None
    try:
        watch = reader.watch(JOBS, identity.namespace, selector, run.resource_version, seconds=_REPLAY_SECONDS)
    except ClusterError as error:
        if error.cause in OUTAGES and not run.succeeded:
            raise
        return None
    for event, body in watch.events():
        if uid_of(body) == run.uid and (event == "DELETED" or has_job_ended(body)):
            return body
    if watch.has_expired or run.succeeded:
        return None
    raise ClusterError(Cause.NO_REPLY, f"{identity} is gone, and the API server has not said how it ended")


def judge_removed_job(
    identity: Identity, run: JobRun, last: Json | None, selection: Selection, goal: Goal
) -> ObservedObject | None:
    """Judge a Job that is gone by its `last` state. Return None if the wait is to treat it as any missing object."""
    expected = selection.expected.get(identity.name)
    if goal.state != "ready" and not (expected and goal.state == "present"):
        return None
    if last and has_job_ended(last):
        job = observe(last, goal, Facts(), None, first_look=False, keep=False)
        verdict = job.verdict._replace(reason=f"{job.verdict.reason}, and its TTL has removed it")
        return replace(job, verdict=verdict, exists=False, ready_since=-math.inf)
    # The very Job that was applied cannot come back, but another may take its name.
    is_final = bool(expected and expected.uid)
    if last:
        job = ObservedObject(identity, JOBS.api_version, failed("it was deleted before it finished"), uid_of(last))
        return job if is_final else None
    if goal.state == "present":
        verdict = ready("it has existed, and its TTL has removed it")
    elif run.succeeded:
        unmet = Goal(condition=goal.condition).unmet(_SUCCEEDED)
        verdict = unmet or ready("it has completed, and its TTL has removed it")
    else:
        verdict = failed(_NOT_SEEN) if is_final else pending(_NOT_SEEN)
    return ObservedObject(identity, JOBS.api_version, verdict, run.uid)
