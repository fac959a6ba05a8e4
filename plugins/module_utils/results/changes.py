"""The keys `changes` and `restarts` of an object in a result."""

from __future__ import annotations

import json
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from ..common.objects import Json
from ..common.trees import Location, pointer, value_at
from ..plan.differences import changed_fields, restarts
from ..plan.outcome import Action, Outcome
from ..transforms.restarts import CONFIG_DIGEST
from .diff import masked_sides
from .masking import Masker
from .shown import HIDDEN, shown_value

MAX_CHANGES = 50
MAX_VALUE_LENGTH = 200
CONFIG_DIGEST_PATH = ("spec", "template", "metadata", "annotations", CONFIG_DIGEST)

_LEAD_IN = 20


def change_keys(outcome: Outcome, masker: Masker, *, is_for_report: bool = False) -> Json:
    """Return the keys `changes` and `restarts`. A result masks secret values, and a report shows only a few kinds."""
    keys: Json = {"restarts": True} if restarts(outcome) else {}
    if outcome.action is not Action.UPDATED:
        return keys
    found = changed_fields(outcome)
    sides = (outcome.before, outcome.after) if is_for_report else masked_sides(outcome, masker)

    def value(body: Json | None, at: Location | None) -> Any:
        if at is None:
            return None
        given = value_at(body, at)
        return shown_value(outcome.identity, at, given, masker) if is_for_report else given

    def change(places: Sequence[Location | None]) -> Json:
        was, now = map(value, sides, places)
        # What a secret replaces was most likely one too.
        is_replaced = is_for_report and was is not None and now == HIDDEN
        return _change(places[1] or places[0], HIDDEN if is_replaced else was, now)

    keys["changes"] = [change(places) for places in found[:MAX_CHANGES]]
    return {**keys, "more_changes": len(found) - MAX_CHANGES} if len(found) > MAX_CHANGES else keys


def _change(at: Location | None, was: Any, now: Any) -> Json:
    if at == CONFIG_DIGEST_PATH:
        # It may rest on a random key, which check mode does not keep.
        was, now = was and "(old digest)", now and "(new digest)"
    if isinstance(was, str) and isinstance(now, str) and max(len(was), len(now)) > MAX_VALUE_LENGTH:
        start = sum(1 for _same in takewhile(bool, map(str.__eq__, was, now))) - _LEAD_IN
        was, now = (f"...{text[start:]}" if start > 0 else text for text in (was, now))
    return {"path": pointer(*(at or ())), "before": _bounded(was), "after": _bounded(now)}


def _bounded(value: Any) -> Any:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
    return value if len(text) <= MAX_VALUE_LENGTH else text[: MAX_VALUE_LENGTH - 3] + "..."
