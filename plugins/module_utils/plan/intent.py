"""Decide whether a task is about its whole bundle. "No input" and "empty input" are told apart only here."""

from __future__ import annotations

import enum
from collections.abc import Sized
from typing import NamedTuple

from .policy import Policy


class Scope(enum.Enum):
    """Which objects a task is about."""

    # The input stands for the whole bundle: a recorded object that it lacks is to be deleted.
    BUNDLE = enum.auto()
    # Only the objects in the input are touched.
    NAMED = enum.auto()
    NOTHING = enum.auto()


class Intent(NamedTuple):
    """Whether a task applies or deletes, and which objects."""

    is_absent: bool
    scope: Scope
    # Input was given, and has no objects. That is usually a mistake, so it never means "all".
    is_empty: bool = False


def intent_of(policy: Policy, objects: Sized | None, *, has_unrendered_chart: bool) -> Intent:
    """Return what the task asks for. `objects` is None if it has no manifests."""
    is_absent = policy.state == "absent"
    is_empty = objects is not None and not objects and not has_unrendered_chart
    if is_absent:
        is_whole = objects is None or has_unrendered_chart or (policy.prune and not is_empty)
    else:
        is_whole = policy.prune and bool(objects or has_unrendered_chart)
    if is_whole and policy.bundle:
        return Intent(is_absent, Scope.BUNDLE)
    return Intent(
        is_absent, Scope.NAMED if objects or (has_unrendered_chart and not is_absent) else Scope.NOTHING, is_empty
    )
