"""What a run did, in order, with both sides of each write. Results, diffs, plans and rollback read only this."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..common.errors import SlipwayError
from ..common.objects import Identity, Json, dig, has_ttl, status_written_at, timestamp, uid_of, version_of
from ..fields.compare import content, fields_of_others
from .desired import Desired, Role
from .operations import Delete, Operation, Patch, Reply
from .outcome import Action, HookOutcome, JobRun, Outcome, Report, RollbackReport
from .ownership import Ownership

_APPLIED = (Action.CREATED, Action.RECREATED, Action.UPDATED, Action.UNCHANGED)


class Write(NamedTuple):
    operation: Operation
    # None if it never came, so that the write may or may not have been stored.
    reply: Reply | None
    # By the monotonic clock.
    at: float = 0

    @property
    def action(self) -> Action | None:
        is_lost_race = self.operation.action is Action.CREATED and self.reply is not None and not self.reply.is_new
        return Action.UPDATED if is_lost_race else self.operation.action

    @property
    def after(self) -> Json | None:
        operation = self.operation
        if isinstance(operation, Delete):
            return operation.successor
        return self.reply.body if self.reply else operation.expected or operation.target.body


class History(NamedTuple):
    """One object's part of the journal."""

    target: Desired
    # Those of its writes that are changes.
    writes: tuple[Write, ...] = ()
    attempts: int = 0
    # How the last attempt ended. Under UNCHANGED and ABSENT, the writes say what it took to get there.
    verdict: Action | None = None
    reason: str = ""
    is_reason_quoted: bool = False
    error: SlipwayError | None = None
    uid: str = ""
    created_at: float | None = None
    ownership: Ownership | None = None
    # It was ready, or gone, when last seen, so a wait need not look again.
    is_settled: bool = False
    # Why it was not, when a wait gave up on it.
    unsettled: str = ""
    # See `Member.respellings`. None if nothing was learnt.
    respellings: frozenset[str] | None = None
    # When its controller last wrote its status, as far as that was read.
    reported_at: float = math.inf
    resource_version: str = ""
    # For a Job with a TTL: what its bundle's record knows.
    recorded_run: JobRun | None = None

    @property
    def action(self) -> Action:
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
        """What must be created, since the run has set out to recreate the object."""
        deletions = (each.operation for each in self.writes if isinstance(each.operation, Delete))
        return next((each.successor for each in deletions if each.successor), None)

    def outcome(self, manager: str = "") -> Outcome:
        """With the field manager's name, it tells what others wrote from what this run did."""
        target, operations = self.target, [each.operation for each in self.writes]
        is_of_status = any(isinstance(each, Patch) and each.subresource == "status" for each in operations)
        with_status = is_of_status or (target.resource is not None and not target.resource.has_status)
        before, after = (content(body, with_status=with_status) if body else None for body in (self.before, self.after))
        live, written = (self.before, self.after) if self.action is Action.UPDATED else (None, None)
        # An attempt that finishes what an earlier one began no longer sees what that one removed.
        reasons = (self.unsettled, self.reason, *(each.reason for each in operations))
        lingers = self.verdict is Action.ABSENT and bool(self.error or self.unsettled)
        # A suspended Job is ready, but must not be recorded as having run.
        is_settled = self.is_settled and not (has_ttl(target.body) and dig(target.body, "spec", "suspend"))
        return Outcome(
            target.identity,
            target.api_version,
            target.source,
            Action.FAILED if lingers else self.action,
            changed=bool(self.writes),
            attempts=self.attempts,
            reason=next(filter(None, reasons), ""),
            error=self.error,
            before=before,
            after=after,
            fields_of_others=fields_of_others(live, written, manager) if manager and live and written else frozenset(),
            is_unvalidated=written is target.body,
            removes_itself=has_ttl(target.body),
            job_run=self._job_run(is_settled),
            uid=self.uid,
            is_settled=is_settled,
            ownership=self.ownership,
            lingers=lingers,
            is_reason_quoted=bool(self.unsettled) or self.is_reason_quoted or self.action is Action.ROLLED_BACK,
        )

    def _job_run(self, is_settled: bool) -> JobRun | None:
        if not has_ttl(self.target.body) or self.action not in _APPLIED:
            return None
        run = self.recorded_run or JobRun()
        if self.uid:
            return run._replace(uid=self.uid, resource_version=self.resource_version, succeeded=is_settled)
        return run if is_settled else None


class Journal:
    """Threads may share it, as long as each object is in the hands of one at a time."""

    def __init__(self, writes: list[Write] | None = None) -> None:
        # Of the whole run, sections and bookkeeping included.
        self.writes: list[Write] = [] if writes is None else writes
        # Failures that belong to no single object, already worded.
        self.problems: list[str] = []
        self.hooks: list[HookOutcome] = []
        # "ready" or "gone", once all objects have been awaited to be so.
        self.awaited = ""
        # Why a dry run could not even try what would be a change.
        self.untried = ""
        self.rollback: RollbackReport | None = None
        self._histories: dict[Identity, History] = {}
        # Whether each piece of bookkeeping is other than the run found it. Its last write tells.
        self._books: dict[Identity, bool] = {}

    def section(self) -> Journal:
        """For a hook, a patch or a rollback, whose objects have histories of their own."""
        return Journal(self.writes)

    def __getitem__(self, target: Desired) -> History:
        return self._histories.get(target.key) or History(target)

    def __iter__(self) -> Iterator[History]:
        return iter(list(self._histories.values()))

    @property
    def failed(self) -> bool:
        return bool(self.problems) or any(each.error for each in self)

    @property
    def has_changed(self) -> bool:
        """Anything at all, in any section."""
        return any(each.action for each in self.writes)

    def has_tried(self, key: Identity) -> bool:
        return key in self._histories and self._histories[key].verdict is not None

    def expect(self, targets: Sequence[Desired]) -> None:
        """The run's objects, in the order of its result. They replace what was expected and never tried."""
        tried = {key: each for key, each in self._histories.items() if each.verdict}
        self._histories = {**{each.key: History(each) for each in targets}, **tried}

    def begin(self, target: Desired) -> None:
        """Another attempt."""
        self._amend(target, target=target, attempts=self[target].attempts + 1)

    def place(self, target: Desired) -> None:
        """Its kind has been found, or it is one more object of the run."""
        self._amend(target, target=target)

    def add(self, write: Write) -> None:
        self.writes.append(write)
        target = write.operation.target
        if target.role is Role.BOOKKEEPING:
            may_be_as_before = write.reply is None and self._books.get(target.key, False)
            self._books[target.key] = write.action is not None or may_be_as_before
        elif write.action:
            self._amend(target, writes=(*self[target].writes, write))

    def conclude(self, target: Desired, verdict: Action, reason: str = "") -> None:
        self._amend(target, verdict=verdict, reason=reason, error=None, unsettled="")

    def identify(self, target: Desired, live: Json, ownership: Ownership | None = None) -> None:
        """Which object it is, and whose. Only the verdict is kept: the evidence holds parts of the object."""
        created_at = timestamp(live["metadata"].get("creationTimestamp"))
        ownership = ownership and Ownership(ownership.origin)
        self._amend(
            target, uid=uid_of(live), created_at=created_at, reported_at=status_written_at(live), ownership=ownership
        )
        self._amend(target, resource_version=version_of(live))

    def note_recorded_run(self, target: Desired, run: JobRun) -> None:
        self._amend(target, recorded_run=run)

    def note_respellings(self, target: Desired, respellings: frozenset[str]) -> None:
        self._amend(target, respellings=respellings)

    def fail(self, target: Desired, error: SlipwayError, verdict: Action = Action.FAILED) -> None:
        self._amend(target, verdict=verdict, error=error)

    def sight(self, target: Desired, *, is_settled: bool, unsettled: str = "") -> None:
        self._amend(target, is_settled=is_settled, unsettled=unsettled)

    def explain(self, target: Desired, reason: str) -> None:
        self._amend(target, reason=reason, is_reason_quoted=True, unsettled="")

    def report(self, manager: str) -> Report:
        shown = [each.outcome(manager) for each in self if each.target.role is Role.OBJECT or each.writes or each.error]
        is_left = self.awaited == "gone" and any(each.action in (Action.KEPT, Action.UPDATED) for each in shown)
        awaited = "" if is_left else self.awaited
        return Report(
            shown, self.problems, any(self._books.values()), awaited, self.untried, self.hooks, rollback=self.rollback
        )

    def _amend(self, subject: Desired, **facts: object) -> None:
        self._histories[subject.key] = self[subject]._replace(**facts)  # type: ignore[arg-type]
