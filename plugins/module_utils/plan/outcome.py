"""What became of one object. Results, diffs and the bundle's record are all made from these values."""

from __future__ import annotations

import enum
from dataclasses import dataclass

from ..common.errors import SlipwayError
from ..common.objects import Identity, Json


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


CHANGES = frozenset((Action.CREATED, Action.UPDATED, Action.RECREATED, Action.DELETED, Action.PRUNED))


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
    # A Job with a TTL.
    removes_itself: bool = False
