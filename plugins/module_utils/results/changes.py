"""The keys `changes` and `restarts` of an object in a result."""

from __future__ import annotations

import json
from itertools import takewhile
from typing import Any

from ..common.objects import Json, pointer
from ..fields.fieldsets import Location, value_at
from ..plan.differences import changed_fields, restarts
from ..plan.outcome import Action, Outcome
from ..transforms.restarts import MARK
from .diff import masked_sides
from .masking import Masker
from .shown import shown_value

MAX_CHANGES = 50
MAX_VALUE_LENGTH = 200
MARK_LOCATION = ("spec", "template", "metadata", "annotations", MARK)

_LEAD_IN = 20


def change_keys(outcome: Outcome, masker: Masker | None) -> Json:
    """With a masker, for a result, they have all values but the secret ones. Without, only what a plan shows."""
    keys: Json = {"restarts": True} if restarts(outcome) else {}
    if outcome.action is not Action.UPDATED:
        return keys
    found = changed_fields(outcome)
    sides = masked_sides(outcome, masker) if masker else (outcome.before, outcome.after)

    def value(body: Json | None, at: Location | None) -> Any:
        if at is None:
            return None
        return value_at(body, at) if masker else shown_value(outcome.identity, at, value_at(body, at))

    keys["changes"] = [_change(places[1] or places[0], *map(value, sides, places)) for places in found[:MAX_CHANGES]]
    return {**keys, "more_changes": len(found) - MAX_CHANGES} if len(found) > MAX_CHANGES else keys


def _change(at: Location | None, was: Any, now: Any) -> Json:
    if at == MARK_LOCATION:
        # It may rest on a random key, which check mode does not keep.
        was, now = was and "(old digest)", now and "(new digest)"
    if isinstance(was, str) and isinstance(now, str) and max(len(was), len(now)) > MAX_VALUE_LENGTH:
        start = sum(1 for _same in takewhile(bool, map(str.__eq__, was, now))) - _LEAD_IN
        was, now = (f"...{text[start:]}" if start > 0 else text for text in (was, now))
    return {"path": pointer(*(at or ())), "before": _bounded(was), "after": _bounded(now)}


def _bounded(value: Any) -> Any:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
    return value if len(text) <= MAX_VALUE_LENGTH else text[: MAX_VALUE_LENGTH - 3] + "..."
