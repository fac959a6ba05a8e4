"""What an apply would remove although its manifest seems only meant to add."""

from __future__ import annotations

from typing import Any

from ..common.objects import Json, dig
from .fieldsets import MISSING, Path, fields_of, holds, leaves, locate, own_entry, spell, value_at
from .makers import content_of, content_of_fields

_KEYED = (("f:data",), ("f:binaryData",), ("f:metadata", "f:labels"), ("f:metadata", "f:annotations"))


def unintended_losses(wanted: Json, live: Json, outcome: Json, manager: str, *, is_ours: bool) -> list[str]:
    before = fields_of(own_entry(live, manager))
    lost = []
    if before and _shares_nothing(wanted, live, manager):
        lost += [spell(path) for path in leaves(before) if _is_lost(path, wanted, live, outcome)]
    # On an object of ours, what someone else put into an atomic value is drift.
    for path in () if is_ours else leaves(fields_of(own_entry(outcome, manager))):
        if not holds(before, path):
            old, new = (value_at(body, locate(path, body)) for body in (live, outcome))
            lost += [f"{item} of {spell(path)}" for item in _lost_items(old, new)]
    return lost


def _shares_nothing(wanted: Json, live: Json, manager: str) -> bool:
    before = fields_of(own_entry(live, manager))
    content = content_of_fields(before, live)
    if content:
        return content.isdisjoint(content_of(wanted))
    return all(locate(path, wanted) is None for path in leaves(before))


def _is_lost(path: Path, wanted: Json, live: Json, outcome: Json) -> bool:
    is_gone = locate(path, live) is not None and locate(path, outcome) is None
    return is_gone and locate(path, wanted) is None and (path[:-1] in _KEYED or path[0] != "f:metadata")


def _lost_items(old: Any, new: Any) -> list[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        return [key for key in old if key not in new]
    if not isinstance(old, list) or new is MISSING:
        return []
    return [_name_of(item, index) for index, item in enumerate(old) if item not in (new or ())]


def _name_of(item: Any, index: int) -> str:
    """Never by a plain value: an argument may be a password."""
    return str(dig(item, "name") or dig(item, "key") or f"item {index}")
