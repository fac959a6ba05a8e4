"""Record what a run did, with each object before and after each write. Results, plans and rollback read only this."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..common.errors import SlipwayError
from ..common.objects import Identity, Json, dig, has_ttl, status_written_at, timestamp, uid_of, version_of
from ..fields.compare import content, fields_of_others
from .operations import Delete, Operation, Patch, Reply
from .outcome import ASSUMED_REASON, Action, HookOutcome, JobRun, Outcome, Report, RollbackReport
from .ownership import Ownership
from .target import Role, Target

_APPLIED = (Action.CREATED, Action.RECREATED, Action.UPDATED, Action.UNCHANGED)


class Write(NamedTuple):
    """One request that changed the cluster, or may have, with its reply."""

    operation: Operation
    # None if no reply came, so that the write may or may not have been stored.
    reply: Reply | None
    # By the monotonic clock.
    at: float = 0

    @property
    def action(self) -> Action | None:
        is_lost_race = self.operation.action is Action.CREATED and self.reply is not None and not self.reply.is_new
        return Action.UPDATED if is_lost_race else self.operation.action

    @property
    def after(self) -> Json | None:
        """Return the object as the write left it. For a deletion, that is None or the manifest that replaces it."""
        operation = self.operation
        if isinstance(operation, Delete):
            return operation.successor
        return self.reply.body if self.reply else operation.expected or operation.target.body


class History(NamedTuple):
    """One object's part of the journal."""

    target: Target
    # Only the writes that count as changes.
    writes: tuple[Write, ...] = ()
    attempts: int = 0
    # How the last attempt ended. UNCHANGED stands for any success of an apply, and ABSENT for that of a deletion.
    # The property `action` tells from the writes whether that took a creation, an update or nothing.
    verdict: Action | None = None
    reason: str = ""
    # The reason quotes the cluster, so a report must not show it.
    is_reason_quoted: bool = False
    error: SlipwayError | None = None
    uid: str = ""
    created_at: float | None = None
    ownership: Ownership | None = None
    # It was ready (or gone, after a deletion) when last seen, so a wait need not look again.
    is_ready: bool = False
    # It was awaited, and passed only because its status says nothing.
    is_assumed_ready: bool = False
    # Why it was not, when a wait gave up on it.
    why_not_ready: str = ""
    # See `InventoryEntry.server_defaults`. None if no reply has shown them.
    server_defaults: frozenset[str] | None = None
    # When its controller last wrote its status, as far as that was read.
    reported_at: float = math.inf
    resource_version: str = ""
    # For a Job with a TTL: what its bundle's record knows.
    recorded_run: JobRun | None = None

    @property
    def action(self) -> Action:
        """Return what happened to the object in all: a failure or a keep as it is, and a success by its writes."""
        if self.verdict not in (Action.UNCHANGED, Action.ABSENT):
            return self.verdict or Action.SKIPPED
        actions = [each.action for each in self.writes if each.reply] or [each.action for each in self.writes]
        if Action.CREATED in actions:
            return Action.RECREATED if self.successor else Action.CREATED
        return next(filter(None, reversed(actions)), self.verdict)

    @property
    def succeeded(self) -> bool:
        return self.action not in (Action.FAILED, Action.SKIPPED)

    @property
    def is_new(self) -> bool:
        return self.action in (Action.CREATED, Action.RECREATED)

    @property
    def before(self) -> Json | None:
        return self.writes[0].operation.before if self.writes else None

    @property
    def after(self) -> Json | None:
        return self.writes[-1].after if self.writes else None

    @property
    def successor(self) -> Json | None:
        """Return the manifest that must be created, if the run has deleted the object in order to recreate it."""
        deletions = (each.operation for each in self.writes if isinstance(each.operation, Delete))
        return next((each.successor for each in deletions if each.successor), None)

    def outcome(self, manager: str = "") -> Outcome:
        """Return the object's result. Given the run's field manager, it also names the fields that others wrote."""
        target, operations = self.target, [each.operation for each in self.writes]
        is_of_status = any(isinstance(each, Patch) and each.subresource == "status" for each in operations)
        with_status = is_of_status or (target.resource is not None and not target.resource.has_status)
        before, after = (content(body, with_status=with_status) if body else None for body in (self.before, self.after))
        live, written = (self.before, self.after) if self.action is Action.UPDATED else (None, None)
        # An attempt that finishes what an earlier one began no longer sees what that one removed.
        reasons = (self.why_not_ready, self.reason, *(each.reason for each in operations))
        lingers = self.verdict is Action.ABSENT and bool(self.error or self.why_not_ready)
        # A suspended Job is ready, but must not be recorded as having run.
        is_ready = self.is_ready and not (has_ttl(target.body) and dig(target.body, "spec", "suspend"))
        return Outcome(
            target.identity,
            target.api_version,
            target.source,
            Action.FAILED if lingers else self.action,
            changed=bool(self.writes),
            attempts=self.attempts,
            reason="; ".join(
                filter(None, (next(filter(None, reasons), ""), ASSUMED_REASON if self.is_assumed_ready else ""))
            ),
            error=self.error,
            before=before,
            after=after,
            fields_of_others=fields_of_others(live, written, manager) if manager and live and written else frozenset(),
            is_unvalidated=written is target.body,
            removes_itself=has_ttl(target.body),
            job_run=self._job_run(is_ready),
            uid=self.uid,
            is_ready=is_ready,
            is_assumed_ready=self.is_assumed_ready,
            ownership=self.ownership,
            lingers=lingers,
            is_reason_quoted=bool(self.why_not_ready) or self.is_reason_quoted or self.action is Action.ROLLED_BACK,
        )

    def _job_run(self, is_ready: bool) -> JobRun | None:
        """Return what a later `wait` needs to know about a Job with a TTL, which may be gone by then."""
        if not has_ttl(self.target.body) or self.action not in _APPLIED:
            return None
        run = self.recorded_run or JobRun()
        if self.uid:
            return run._replace(uid=self.uid, resource_version=self.resource_version, succeeded=is_ready)
        # This run has not seen the Job, so only the record can say that it has finished.
        return run if is_ready else None


class Journal:
    """Threads may share it, as long as each object is in the hands of one at a time."""

    def __init__(self, writes: list[Write] | None = None) -> None:
        # The writes of the whole run, including those of its sub-journals and those to the record.
        self.writes: list[Write] = [] if writes is None else writes
        # Failures that belong to no single object, already worded.
        self.problems: list[str] = []
        self.hooks: list[HookOutcome] = []
        # The result of each entry of an add-on's `patch_existing`, and why an entry of its `wait_for` was not met.
        self.patches: list[Report] = []
        self.gate_failure = ""
        # The objects that a teardown has kept because data would be lost, each with the reason.
        self.prevented_losses: dict[Identity, str] = {}
        # "ready" or "gone", once all objects have been awaited to be so.
        self.awaited = ""
        # Why a dry run could not even try what would be a change.
        self.untried = ""
        self.rollback: RollbackReport | None = None
        self._histories: dict[Identity, History] = {}
        # Whether the record, and each Secret of the saved render, differs from how the run found it.
        self._bookkeeping_changed: dict[Identity, bool] = {}

    def sub_journal(self) -> Journal:
        """Return a journal for a hook, a patch or a rollback. It shares the list of writes, and nothing else."""
        return Journal(self.writes)

    def __getitem__(self, target: Target) -> History:
        return self._histories.get(target.key) or History(target)

    def __iter__(self) -> Iterator[History]:
        return iter(list(self._histories.values()))

    @property
    def failed(self) -> bool:
        has_failed_patch = any(each.failed for each in self.patches)
        return bool(self.problems or self.gate_failure) or has_failed_patch or any(each.error for each in self)

    @property
    def has_changed(self) -> bool:
        """Return whether the run has changed anything, also in a sub-journal."""
        return any(each.action for each in self.writes)

    def has_tried(self, key: Identity) -> bool:
        return key in self._histories and self._histories[key].verdict is not None

    def expect(self, targets: Sequence[Target]) -> None:
        """Set the run's objects, in the order of its result. Objects that were expected and never tried are dropped."""
        tried = {key: each for key, each in self._histories.items() if each.verdict}
        self._histories = {**{each.key: History(each) for each in targets}, **tried}

    def begin(self, target: Target) -> None:
        """Count another attempt at the object."""
        self._amend(target, target=target, attempts=self[target].attempts + 1)

    def set_target(self, target: Target) -> None:
        """Add an object to the run, or replace its target, as when its resource has been found."""
        self._amend(target, target=target)

    def add(self, write: Write) -> None:
        """Append a write. One to the record or the saved render only counts towards `changed`, and has no history."""
        self.writes.append(write)
        target = write.operation.target
        if target.role is Role.BOOKKEEPING:
            may_be_as_before = write.reply is None and self._bookkeeping_changed.get(target.key, False)
            self._bookkeeping_changed[target.key] = write.action is not None or may_be_as_before
        elif write.action:
            self._amend(target, writes=(*self[target].writes, write))

    def set_result(self, target: Target, verdict: Action, reason: str = "") -> None:
        self._amend(target, verdict=verdict, reason=reason, error=None, why_not_ready="")

    def set_live_object(self, target: Target, live: Json, ownership: Ownership | None = None) -> None:
        """Note the live object's uid, resourceVersion and times, and replace what is known of its ownership.

        Of the ownership, only the origin is kept, since its managedFields entries take much memory.
        """
        created_at = timestamp(live["metadata"].get("creationTimestamp"))
        ownership = ownership and Ownership(ownership.origin)
        times = {"created_at": created_at, "reported_at": status_written_at(live)}
        self._amend(target, uid=uid_of(live), resource_version=version_of(live), ownership=ownership, **times)

    def note_recorded_run(self, target: Target, run: JobRun) -> None:
        self._amend(target, recorded_run=run)

    def set_server_defaults(self, target: Target, server_defaults: frozenset[str]) -> None:
        self._amend(target, server_defaults=server_defaults)

    def fail(self, target: Target, error: SlipwayError, verdict: Action = Action.FAILED) -> None:
        self._amend(target, verdict=verdict, error=error)

    def set_readiness(
        self, target: Target, *, is_ready: bool, why_not_ready: str = "", is_assumed: bool = False
    ) -> None:
        self._amend(target, is_ready=is_ready, why_not_ready=why_not_ready, is_assumed_ready=is_ready and is_assumed)

    def explain(self, target: Target, reason: str) -> None:
        self._amend(target, reason=reason, is_reason_quoted=True, why_not_ready="")

    def report(self, manager: str) -> Report:
        """Return the run's result. Implicit namespaces and the like appear only if they were written or have failed."""
        shown = [each.outcome(manager) for each in self if each.target.role is Role.OBJECT or each.writes or each.error]
        is_left = self.awaited == "gone" and any(each.action in (Action.KEPT, Action.UPDATED) for each in shown)
        awaited = "" if is_left else self.awaited
        return Report(
            shown,
            self.problems,
            any(self._bookkeeping_changed.values()),
            awaited,
            self.untried,
            self.hooks,
            rollback=self.rollback,
        )

    def _amend(self, subject: Target, **facts: object) -> None:
        self._histories[subject.key] = self[subject]._replace(**facts)  # type: ignore[arg-type]
