"""One object's way through a run. This is the only state that its attempts leave behind."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..common.errors import SlipwayError
from ..common.objects import Identity, Json, dig, has_ttl
from ..fields.compare import content, fields_of_others
from ..plan.desired import Desired
from ..plan.outcome import CHANGES, Action, Outcome
from ..plan.ownership import Ownership


@dataclass(eq=False)
class Progress:
    # As the run was planned. `desired` differs from it once a kind that was not served has appeared.
    planned: Desired
    desired: Desired = field(init=False)

    action: Action | None = None
    attempts: int = 0
    reason: str = ""
    error: SlipwayError | None = None
    uid: str = ""
    # Of the object with that uid.
    ownership: Ownership | None = None
    # It was ready, or gone, when last seen, so a wait need not look again.
    is_settled: bool = False
    # A dry run found it unchanged and ready, so a search for drift need not read it again.
    was_ready: bool = False
    wrote: bool = False
    # What a write would have done whose reply never came.
    in_doubt: Action | None = None
    # What is half done: a patched object that awaits its apply, or a deleted one its successor.
    begun: Action | None = None
    # Another run has set out to delete it.
    is_contested: bool = False
    # The whole object on either side of what the run wrote.
    before: Json | None = None
    after: Json | None = None

    def __post_init__(self) -> None:
        self.desired = self.planned

    @property
    def identity(self) -> Identity:
        return self.desired.identity

    @property
    def succeeded(self) -> bool:
        return self.action not in (None, Action.FAILED, Action.SKIPPED)

    @property
    def changed(self) -> bool:
        return self.wrote or self.in_doubt is not None or self.action in CHANGES

    def note_change(self, before: Json | None, after: Json | None) -> None:
        """Over several writes, it is the first `before` that counts."""
        self.before, self.after = self.before if self.after else before, after

    def finish(self, action: Action) -> None:
        """Earlier attempts count: a write whose reply was lost leaves nothing to do, and is still a change."""
        if action is Action.CREATED and self.begun is Action.RECREATED:
            action = Action.RECREATED
        elif action in (Action.UNCHANGED, Action.ABSENT):
            action = self.begun or self.in_doubt or (self.action if self.action in CHANGES else action) or action
        self.wrote = self.wrote or action in CHANGES
        self.action, self.error, self.in_doubt, self.begun = action, None, None, None

    def fail(self, error: SlipwayError) -> None:
        self.action, self.error = Action.FAILED, error

    def skip(self, reason: str) -> None:
        self.action, self.reason = Action.SKIPPED, reason

    def outcome(self, manager: str = "") -> Outcome:
        """With the field manager's name, it tells what others wrote from what this run did."""
        desired = self.desired
        with_status = desired.resource is not None and not desired.resource.has_status
        before, after = (content(body, with_status=with_status) if body else None for body in (self.before, self.after))
        live, written = (self.before, self.after) if self.action is Action.UPDATED else (None, None)
        return Outcome(
            desired.identity,
            desired.api_version,
            desired.source,
            self.action or Action.SKIPPED,
            changed=self.changed,
            attempts=self.attempts,
            reason=self.reason,
            error=self.error,
            before=before,
            after=after,
            fields_of_others=fields_of_others(live, written, manager) if manager and live and written else frozenset(),
            is_unvalidated=written is desired.body,
            removes_itself=has_ttl(desired.body),
            uid=self.uid,
            # A suspended Job is ready, but must not be recorded as having run.
            is_settled=self.is_settled and not (has_ttl(desired.body) and dig(desired.body, "spec", "suspend")),
            ownership=self.ownership,
        )
