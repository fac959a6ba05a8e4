"""What became of one object. Results, diffs and the bundle's record are all made from these values."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ..common.errors import SlipwayError
from ..common.objects import Identity, Json
from ..common.text import some
from ..common.trees import Location

if TYPE_CHECKING:
    # Every task needs `Action`, and few need the rules of ownership.
    from .ownership import Ownership

# The reason of a custom resource that counts as ready only because nothing speaks against that.
ASSUMED_REASON = "assumed to be ready, since its status says nothing either way"


class Action(enum.Enum):
    CREATED = "created"
    UPDATED = "updated"
    UNCHANGED = "unchanged"
    RECREATED = "recreated"
    DELETED = "deleted"
    ABSENT = "absent"
    PRUNED = "pruned"
    KEPT = "kept"
    SKIPPED = "skipped"
    FAILED = "failed"
    ROLLED_BACK = "rolled_back"


CHANGES = frozenset((Action.CREATED, Action.UPDATED, Action.RECREATED, Action.DELETED, Action.PRUNED))


class JobRun(NamedTuple):
    """One run of a Job with a TTL. `apply` returns it under these names, for a `wait` that finds the Job gone."""

    uid: str = ""
    # A watch from this version tells how the Job ended.
    resource_version: str = ""
    succeeded: bool = False
    # Where its outcome is recorded, and for which input.
    bundle: str = ""
    bundle_namespace: str = ""
    input_digest: str = ""


@dataclass(frozen=True)
class Outcome:
    identity: Identity
    api_version: str
    source: str
    action: Action
    # Also true for an object that failed after a write, or after one whose reply was lost.
    changed: bool = False
    attempts: int = 0
    reason: str = ""
    error: SlipwayError | None = None
    # The object on either side of a change, without what the server writes into it. Secret values are not masked.
    before: Json | None = None
    after: Json | None = None
    # Where `after` holds what others wrote, perhaps since `before` was read.
    fields_of_others: frozenset[Location] = frozenset()
    # `after` is only the manifest, so what it lacks need not go.
    is_unvalidated: bool = False
    # The file and line of the field that was refused.
    error_source: str = ""
    # A Job with a TTL.
    removes_itself: bool = False
    job_run: JobRun | None = None
    uid: str = ""
    # It was last seen as the task wants it: ready, or gone.
    is_ready: bool = False
    is_assumed_ready: bool = False
    # None if the question did not come up.
    ownership: Ownership | None = None
    # The server accepted its deletion, and it was awaited in vain.
    lingers: bool = False
    # `reason` quotes a status or an error, and so perhaps a value.
    is_reason_quoted: bool = False

    @property
    def succeeded(self) -> bool:
        return self.action not in (Action.FAILED, Action.SKIPPED)


@dataclass(frozen=True)
class HookOutcome:
    event: str
    identity: Identity
    api_version: str
    # "succeeded", "failed" or "would run".
    action: str
    body: Json


@dataclass(frozen=True)
class RollbackReport:
    restored: Sequence[Identity]
    deleted: Sequence[Identity]
    # With the reason for each.
    not_undone: Sequence[tuple[object, str]]
    problems: Sequence[str]
    # Whether the bundle's earlier objects are all as they were. New ones, and the work of hooks and patches, may stay.
    is_whole: bool


@dataclass(frozen=True)
class Report:
    """What became of a whole apply."""

    outcomes: Sequence[Outcome]
    # Failures that belong to no single object, already worded.
    problems: Sequence[str] = ()
    record_changed: bool = False
    # "ready" or "gone", if all objects were awaited to be so.
    awaited: str = ""
    # Why a dry run could not even try what would be a change.
    untried: str = ""
    hooks: Sequence[HookOutcome] = ()
    # Its name, version and app_version.
    chart: Json | None = None
    notes: str = ""
    rollback: RollbackReport | None = None
    # The chart that the run found installed. None if there was none, and empty if nothing tells which.
    previous_chart: Json | None = None
    # "install" or "upgrade", if the run is either.
    chart_event: str | None = None
    # The paths of the values that an upgrade changes. None if the earlier values are not known.
    changed_values: list[str] | None = None
    # The run takes the release over from Helm.
    is_takeover: bool = False

    @property
    def failed(self) -> bool:
        return bool(self.problems) or any(outcome.error for outcome in self.outcomes)

    @property
    def changed(self) -> bool:
        return (
            self.record_changed or bool(self.untried or self.hooks) or any(outcome.changed for outcome in self.outcomes)
        )


@dataclass(frozen=True)
class AddonReport:
    name: str
    status: str
    is_removed: bool
    # None if it has no objects of its own, or its turn never came.
    own: Report | None
    patches: Sequence[Report]
    # Why it was skipped, or why a gate failed.
    problem: str
    seconds: float
    cluster: Json

    @property
    def reports(self) -> list[Report]:
        return [*([self.own] if self.own else ()), *self.patches]


def of_which_assumed(assumed: Sequence[Identity]) -> str:
    """Return the clause of a message that counts these objects apart from those that have shown that they are ready."""
    return f", {len(assumed)} of them assumed for lack of a clear status ({some(assumed)})" if assumed else ""
