"""Find what an apply would remove although its manifest seems meant only to add, so that planning can refuse it."""

from __future__ import annotations

from typing import Any

from ..common.objects import Json, dig
from ..common.trees import MISSING
from .creators import content_of, content_of_fields
from .fieldsets import (
    Fields,
    Path,
    all_fields,
    applied_fields,
    fields_by,
    fields_not_by,
    holds,
    inside,
    leaves,
    locate,
    managers,
    spell,
    value_at_path,
)

_STRING_MAPS = (("f:data",), ("f:binaryData",), ("f:metadata", "f:labels"), ("f:metadata", "f:annotations"))


def unintended_losses(wanted: Json, live: Json, outcome: Json, manager: str) -> list[str]:
    """Return the fields that are removed because the manifest shares nothing with the one last applied."""
    before = applied_fields(live, manager)
    if not before or not _shares_nothing(wanted, live, before):
        return []
    return [spell(path) for path in leaves(before) if _is_lost(path, wanted, live, outcome)]


def dropped_items(live: Json, outcome: Json, manager: str) -> list[str]:
    """Return the items that are lost from others' atomic lists and mappings, which an apply replaces as a whole."""
    ours, everyone = fields_by(live, manager), all_fields(managers(live))
    theirs = fields_not_by(live, manager)
    lost = []
    for path in leaves(fields_by(outcome, manager)):
        is_atomic = not inside(everyone, path)
        if is_atomic and (holds(theirs, path) or not holds(ours, path)):
            old, new = value_at_path(live, path), value_at_path(outcome, path)
            lost += [f"{item} of {spell(path)}" for item in _lost_items(old, new)]
    return lost


def _shares_nothing(wanted: Json, live: Json, before: Fields) -> bool:
    content = content_of_fields(before, live)
    if content:
        return content.isdisjoint(content_of(wanted))
    return all(locate(path, wanted) is None for path in leaves(before))


def _is_lost(path: Path, wanted: Json, live: Json, outcome: Json) -> bool:
    is_gone = locate(path, live) is not None and locate(path, outcome) is None
    return is_gone and locate(path, wanted) is None and (path[:-1] in _STRING_MAPS or path[0] != "f:metadata")


def _lost_items(old: Any, new: Any) -> list[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        return [key for key in old if key not in new]
    if not isinstance(old, list) or new is MISSING:
        return []
    remaining = list(map(_identity_of, new)) if isinstance(new, list) else []
    return [_name_of(item, index) for index, item in enumerate(old) if _identity_of(item) not in remaining]


def _identity_of(item: Any) -> Any:
    """Return what identifies a list item. One with a name or a key is the same item when its other fields change."""
    is_named = dig(item, "name") or dig(item, "key")
    return {key: item.get(key) for key in ("name", "key", "effect", "kind", "namespace")} if is_named else item


def _name_of(item: Any, index: int) -> str:
    """Name a list item for a message. Never show a plain value, since an argument may be a password."""
    return str(dig(item, "name") or dig(item, "key") or f"item {index}")
