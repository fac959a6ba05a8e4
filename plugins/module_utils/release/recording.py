"""Keep a bundle's inventory in step with an apply.

Each object gets its entry before it is written, so a killed run leaves nothing unrecorded. The entry is completed
afterwards. plan/inventory.py has the edits.
"""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from ..cluster.errors import ClusterError
from ..common.objects import Identity, has_ttl, is_terminating, uid_of, version_of
from ..common.threads import for_each
from ..engine.apply import Applier
from ..engine.context import Context
from ..formats.record import Inventory, InventoryEntry, Origin
from ..plan.inventory import Finding, with_input, with_outcome, with_true_scopes
from ..plan.outcome import JobRun
from ..plan.run_once import has_run, input_digest, with_run, without_run
from ..plan.target import Target

if TYPE_CHECKING:
    from ..bundles.bundle import Bundle


class Recording:
    def __init__(self, context: Context, bundle: Bundle, applier: Applier, targets: Sequence[Target]) -> None:
        self._context = context
        self._journal = context.journal
        self._bundle = bundle
        self._snapshot = applier.snapshot
        self._owners = applier.owners
        self._targets = [each for each in targets if not each.implicit]
        self._jobs = [each for each in self._targets if has_ttl(each.body)]
        self._digest = input_digest(self._targets) if self._jobs else ""
        # The targets that have been added to the record so far.
        self._added: dict[Target, None] = {}

    @property
    def wanted(self) -> list[Identity]:
        return [self._journal[each].target.identity for each in self._targets]

    def finished_jobs(self, must_succeed: Collection[Identity]) -> list[Target]:
        """Return the Jobs with a TTL that have run for this input already, and must not be created again."""
        self._snapshot.complete(self._jobs)
        entries, now = self._bundle.at_start, self._context.now()
        for job in self._jobs:
            self._note_recorded_run(job)
        return [
            job
            for job in self._jobs
            if self._snapshot.knows(job)
            and has_run(
                entries.get(job.identity),
                self._snapshot.peek(job),
                self._digest,
                now,
                must_succeed=job.identity in must_succeed,
            )
        ]

    def add_input(self, due: Sequence[Target], finished_jobs: Collection[Target] = ()) -> None:
        """Give each object that is about to be applied an entry, which says whether it existed and whose it was.

        The caller has asked the snapshot to read the objects.
        """
        bundle, snapshot, due = self._bundle, self._snapshot, [each for each in due if not each.implicit]
        snapshot.complete([each for each in due if each.identity not in bundle.inventory])
        findings = {each.identity: Finding(each.api_version) for each in due}
        of_unknown_owner = []
        for each in due:
            live = snapshot.peek(each)
            is_new_kind = each.resource is None and not bundle.inventory.get(each.identity, InventoryEntry("")).uid
            if live and not is_terminating(live):
                if self._context.policy.state != "created" and self._owners.is_open_question(each, live):
                    of_unknown_owner.append(each)
            elif (snapshot.knows(each) or is_new_kind) and each not in finished_jobs:
                findings[each.identity] = Finding(each.api_version, is_absent=True)

        def find_owner(target: Target) -> None:
            # What stays unknown here is found out, and recorded, by the object's own attempts.
            with contextlib.suppress(ClusterError):
                live = snapshot.peek(target) or {}
                ownership = self._owners.of(target, live)
                findings[target.identity] = Finding(target.api_version, uid=uid_of(live), ownership=ownership)

        def edit(inventory: Inventory) -> Inventory:
            inventory = with_input(inventory, findings, self._context.policy.field_manager)
            return {**inventory, **{key: inventory[key]._replace(chart_crd=True) for key in chart_crds}}

        chart_crds = [each.identity for each in due if each.is_chart_crd]
        for_each(of_unknown_owner, find_owner, workers=self._context.policy.concurrency)
        bundle.update(edit)
        self._added.update(dict.fromkeys(due))

    def add_outcomes(self, *, awaited: Collection[Identity], was_lost: bool) -> None:
        """Complete the entries from the journal: each object's uid, whose it is, and whether a Job has run.

        The run has yet to wait for the `awaited` objects. With `was_lost`, the record was deleted with its namespace.
        """
        bundle, manager = self._bundle, self._context.policy.field_manager
        histories = [self._journal[each] for each in self._targets if each in self._added or self._journal[each].uid]
        identities = [each.target.identity for each in histories]
        has_changed = any(each.writes for each in histories)

        def edit(inventory: Inventory) -> Inventory:
            inventory = with_true_scopes(inventory, identities)
            for history in histories:
                identity, outcome = history.target.identity, history.outcome()
                entry = inventory.get(identity, InventoryEntry(outcome.api_version))
                earlier = bundle.at_start.get(identity, InventoryEntry(""))
                entry = with_outcome(entry, outcome, manager, was_creating=earlier.origin is Origin.CREATING)
                if outcome.removes_itself and outcome.succeeded and outcome.uid:
                    is_awaited = identity in awaited
                    entry = with_run(entry, history, self._digest, is_new=not earlier.uid, is_awaited=is_awaited)
                elif has_changed:
                    # The change called for another run of this Job, which did not come about.
                    entry = without_run(entry)
                # An entry gains its first server defaults only when the record is written anyway.
                known, seen = entry.server_defaults, history.server_defaults
                if seen is not None and (has_changed or (known and not known >= seen)):
                    entry = entry._replace(server_defaults=seen)
                inventory[identity] = entry
            return inventory

        if was_lost:
            bundle.restore_after_namespace_loss()
        bundle.update(edit)

    def _note_recorded_run(self, job: Target) -> None:
        """Copy what the record knows of the Job into the journal. The result passes that on to a later `wait`."""
        record, live = self._bundle.record, self._snapshot.peek(job)
        entry = self._bundle.at_start.get(job.identity, InventoryEntry(""))
        version, succeeded = version_of(live) if live else "", bool(entry.ran_for) and not entry.unverified
        run = JobRun(entry.uid, version, succeeded, record.name, record.namespace, self._digest)
        self._journal.note_recorded_run(job, run)
