"""Undo one write for a rollback, by a three-way merge of the object before it, after it, and as it is now."""

from __future__ import annotations

from typing import Any, NamedTuple

from ..common.objects import WRITE_METADATA, Json, dig, same_json
from ..common.trees import MISSING, pointer
from .fieldsets import fields_of, managers, union

_SERVER_FIELDS = {("status",), *(("metadata", key) for key in WRITE_METADATA)}


class Reverted(NamedTuple):
    body: Json
    # What the write changed and someone else has changed again, as JSON pointers. Their values are kept.
    overtaken: list[str]


def reverted(before: Json, after: Json, current: Json) -> Reverted:
    changed_by_others: list[str] = []
    return Reverted(_revert(before, after, current, (), changed_by_others), changed_by_others)


def earlier_managers(before: Json, after: Json, current: Json, manager: str) -> list[Json]:
    """Return `managedFields` as they were before the write, with what others have come to own since."""
    earlier, written, now = (
        {_entry_key(entry): entry for entry in managers(body)} for body in (before, after, current)
    )
    entries = dict(earlier)
    for key, entry in now.items():
        if entry.get("subresource"):
            entries[key] = entry
        elif entry.get("manager") != manager and entry != written.get(key):
            entries[key] = {**entry, "fieldsV1": union(fields_of(earlier.get(key, {})), fields_of(entry))}
    # Readiness uses this time to tell the failed rollout's conditions from those of the restored one.
    latest = max((entry.get("time", "") for entry in now.values()), default="")
    entries |= {key: {**entry, "time": latest} for key, entry in entries.items() if key[0] == manager and latest}
    # An empty list would leave the field as it is. This is how the server is told to clear it.
    return list(entries.values()) or [{}]


def _entry_key(entry: Json) -> tuple[object, ...]:
    version = entry.get("apiVersion") if entry.get("operation") != "Apply" else None
    return entry.get("manager"), entry.get("operation"), entry.get("subresource"), version


def _revert(before: Any, after: Any, current: Any, path: tuple[Any, ...], changed_by_others: list[str]) -> Any:
    if path in _SERVER_FIELDS or same_json(before, after) or same_json(before, current):
        return current
    sides = (before, after, current)
    if len(path) > 1 and same_json(after, current):
        return before
    if all(side is MISSING or isinstance(side, dict) for side in sides) and current is not MISSING:
        merged = _revert_keys([{} if side is MISSING else side for side in sides], path, changed_by_others)
        return merged if merged or before is not MISSING else MISSING
    if all(map(_is_named_list, sides)):
        by_name = [{item["name"]: item for item in side} for side in sides]
        return list(_revert_keys(by_name, path, changed_by_others).values())
    if same_json(after, current):
        return before
    changed_by_others.append(pointer(*path))
    return current


def _revert_keys(sides: list[Json], path: tuple[Any, ...], changed_by_others: list[str]) -> Json:
    before, after, current = sides
    merged = {
        key: _revert(
            before.get(key, MISSING),
            after.get(key, MISSING),
            current.get(key, MISSING),
            (*path, key),
            changed_by_others,
        )
        for key in {**before, **current}
    }
    return {key: value for key, value in merged.items() if value is not MISSING}


def _is_named_list(value: Any) -> bool:
    """Return whether the value is a list in which each item has a name of its own."""
    if not isinstance(value, list):
        return False
    names = [dig(item, "name") for item in value]
    return all(isinstance(name, str) for name in names) and len(set(names)) == len(names)
