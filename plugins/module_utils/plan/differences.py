"""Find the fields that an update changes, and whether it replaces pods, for results and plans."""

from __future__ import annotations

import difflib
from collections.abc import Iterator
from typing import Any

from ..common.objects import canonical_json, dig, same_json
from ..common.trees import MISSING, Location
from ..transforms.restarts import ROLLING_KINDS
from .outcome import Action, Outcome

# The server counts a DaemonSet's templates there.
_TEMPLATE_GENERATION = ("metadata", "annotations", "deprecated.daemonset.template.generation")
# Whether one of these is there at all depends on what others keep in it.
_SHARED_MAPPINGS = ("annotations", "labels", "data")


def changed_fields(outcome: Outcome) -> list[tuple[Location | None, Location | None]]:
    """Return the location of each changed field before and after, with None on the side that lacks it."""
    if not outcome.before or not outcome.after:
        return []
    return [each for each in _differences(outcome.before, outcome.after, (), ()) if _is_our_change(outcome, *each)]


def restarts(outcome: Outcome) -> bool:
    """Return whether the change replaces the pods of a workload."""
    before, after = outcome.before, outcome.after
    if outcome.identity.built_in_kind not in ROLLING_KINDS or not before or not after:
        return False
    if 0 in (dig(before, "spec", "replicas"), dig(after, "spec", "replicas")):
        return False
    if outcome.action is not Action.UPDATED:
        return outcome.action is Action.RECREATED
    if dig(after, "spec", "paused") or dig(after, "spec", "updateStrategy", "type") == "OnDelete":
        return False
    at = ("spec", "template")
    return any(_is_our_change(outcome, *each) for each in _differences(dig(before, *at), dig(after, *at), at, at))


def _is_our_change(outcome: Outcome, old: Location | None, new: Location | None) -> bool:
    """Return whether a difference comes from our write, and not from another writer or from the lack of a dry run."""
    if new is None:
        return not outcome.is_unvalidated and old != _TEMPLATE_GENERATION
    return new != _TEMPLATE_GENERATION and new not in outcome.fields_of_others


def _differences(
    before: Any, after: Any, old: Location, new: Location
) -> Iterator[tuple[Location | None, Location | None]]:
    """Yield the old and new location of each value that differs, with None on the side that lacks it."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key in sorted(before.keys() | after.keys()):
            lacking = {} if key in _SHARED_MAPPINGS and isinstance(before.get(key) or after.get(key), dict) else MISSING
            yield from _differences(before.get(key, lacking), after.get(key, lacking), (*old, key), (*new, key))
    elif before is MISSING or after is MISSING:
        yield None if before is MISSING else old, None if after is MISSING else new
    elif same_json(before, after):
        return
    elif isinstance(before, list) and isinstance(after, list):
        for left, right in _paired(before, after):
            if left is None or right is None:
                yield None if left is None else (*old, left), None if right is None else (*new, right)
            else:
                yield from _differences(before[left], after[right], (*old, left), (*new, right))
    else:
        yield old, new


def _paired(before: list[Any], after: list[Any]) -> Iterator[tuple[int | None, int | None]]:
    """Pair the indexes of two lists, so that an inserted item is one change and not one for every item after it."""
    old, new = ([canonical_json(dig(item, "name") or item) for item in items] for items in (before, after))
    for _tag, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if end - start == new_end - new_start:
            yield from zip(range(start, end), range(new_start, new_end))
        else:
            yield from ((index, None) for index in range(start, end))
            yield from ((None, index) for index in range(new_start, new_end))
