"""Take one write back: a three-way merge of the object before it, after it, and as it is now."""

from __future__ import annotations

from typing import Any, NamedTuple

from ..common.objects import WRITE_METADATA, Json, dig, same_json
from ..common.trees import MISSING, pointer
from .fieldsets import fields_of, managers, union

_SERVERS_OWN = {("status",), *(("metadata", key) for key in WRITE_METADATA)}


class Reverted(NamedTuple):
    body: Json
    # What the write changed and someone else has changed again, as JSON pointers. It stays as they have it.
    overtaken: list[str]


def reverted(before: Json, after: Json, current: Json) -> Reverted:
    overtaken: list[str] = []
    return Reverted(_revert(before, after, current, (), overtaken), overtaken)


def earlier_managers(before: Json, after: Json, current: Json, manager: str) -> list[Json]:
    """`managedFields` as they were, with what others have come to own since."""
    earlier, written, now = ({_key(entry): entry for entry in managers(body)} for body in (before, after, current))
    entries = dict(earlier)
    for key, entry in now.items():
        if entry.get("subresource"):
            entries[key] = entry
        elif entry.get("manager") != manager and entry != written.get(key):
            entries[key] = {**entry, "fieldsV1": union(fields_of(earlier.get(key, {})), fields_of(entry))}
    # Readiness goes by this time, to tell the failed rollout's conditions from those of the restored one.
    latest = max((entry.get("time", "") for entry in now.values()), default="")
    entries |= {key: {**entry, "time": latest} for key, entry in entries.items() if key[0] == manager and latest}
    # An empty list would leave the field as it is. This is how the server is told to clear it.
    return list(entries.values()) or [{}]


def _key(entry: Json) -> tuple[object, ...]:
    version = entry.get("apiVersion") if entry.get("operation") != "Apply" else None
    return entry.get("manager"), entry.get("operation"), entry.get("subresource"), version


def _revert(before: Any, after: Any, current: Any, path: tuple[Any, ...], overtaken: list[str]) -> Any:
    if path in _SERVERS_OWN or same_json(before, after) or same_json(before, current):
        return current
    sides = (before, after, current)
    if len(path) > 1 and same_json(after, current):
        return before
    if all(side is MISSING or isinstance(side, dict) for side in sides) and current is not MISSING:
        merged = _revert_keys([{} if side is MISSING else side for side in sides], path, overtaken)
        return merged if merged or before is not MISSING else MISSING
    if all(map(_is_named_list, sides)):
        by_name = [{item["name"]: item for item in side} for side in sides]
        return list(_revert_keys(by_name, path, overtaken).values())
    if same_json(after, current):
        return before
    overtaken.append(pointer(*path))
    return current


def _revert_keys(sides: list[Json], path: tuple[Any, ...], overtaken: list[str]) -> Json:
    before, after, current = sides
    merged = {
        key: _revert(
            before.get(key, MISSING), after.get(key, MISSING), current.get(key, MISSING), (*path, key), overtaken
        )
        for key in {**before, **current}
    }
    return {key: value for key, value in merged.items() if value is not MISSING}


def _is_named_list(value: Any) -> bool:
    names = [dig(item, "name") for item in value] if isinstance(value, list) else [None]
    return all(isinstance(name, str) for name in names) and len(set(names)) == len(names)
