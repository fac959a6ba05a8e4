"""Merge a manifest into an object locally, for changes that no single server-side apply can make or predict."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ..common.objects import HEADER_KEYS, Json, canonical_json, copy_json, dig, same_json
from ..common.trees import MISSING, pointer, value_at
from .fieldsets import (
    Fields,
    Path,
    all_fields,
    applied_fields,
    child_of,
    children,
    key_names,
    key_of,
    locate,
    managers,
    other_entries,
    remove,
)

_SETTABLE_METADATA = ("labels", "annotations", "finalizers", "ownerReferences")


def applied_locally(wanted: Json, live: Json, manager: str) -> Json:
    """Return the object that an apply would produce, before defaults and validation."""
    others = all_fields(other_entries(live, manager))
    dropped = list(_dropped(applied_fields(live, manager), others, wanted, ()))
    return merged(without(live, dropped, wanted), wanted)


def merged(live: Json, wanted: Json) -> Json:
    """Merge a manifest into the live object, whose `managedFields` tell which lists merge and what is atomic."""
    return _merge(live, wanted, all_fields(managers(live)) or None)


def without(body: Json, dropped: Iterable[Path], wanted: Json) -> Json:
    """Return a copy of the object without the dropped fields."""
    body = copy_json(body)
    for path in dropped:
        location = locate(path, body)
        if location and locate(path[:-1], wanted) is not None:
            # The parent is kept even if this empties it: `podSelector: {}` has a meaning.
            del value_at(body, location[:-1])[location[-1]]
        else:
            remove(body, location)
    return body


def content_patch(live: Json, target: Json) -> list[Json]:
    """Return a JSON patch from `live` to `target` that leaves out status and the server's own metadata."""
    keys = sorted((live.keys() | target.keys()) - {*HEADER_KEYS, "status"})
    return [
        *_differences(live, target, keys, ()),
        *_differences(live["metadata"], target["metadata"], _SETTABLE_METADATA, ("metadata",)),
    ]


def without_duplicates(value: Any, keys: Mapping[str, tuple[str, ...]], field: str = "") -> Any:
    """Keep only the last of the list items that share a merge key. `keys` has the merge keys by list name."""
    if isinstance(value, dict):
        return {key: without_duplicates(child, keys, key) for key, child in value.items()}
    if not isinstance(value, list):
        return value
    if field in keys:
        value = {key_of(item, keys[field]): item for item in value}.values()
    return [without_duplicates(item, keys) for item in value]


def _differences(live: Json, target: Json, keys: Iterable[str], parent: tuple[str, ...]) -> Iterator[Json]:
    for key in keys:
        if not same_json(live.get(key), target.get(key)):
            path = pointer(*parent, key)
            yield {"op": "add", "path": path, "value": target[key]} if key in target else {"op": "remove", "path": path}


def _dropped(ours: Fields, others: Fields, wanted: Any, path: Path) -> Iterator[Path]:
    """Yield the fields that only we own and that the manifest no longer has."""
    for element, child in children(ours).items():
        wants = child_of(wanted, element)
        if wants is MISSING and element not in others and (path or element != "f:metadata"):
            yield (*path, element)
        else:
            yield from _dropped(child, others.get(element, {}), wants, (*path, element))


def _merge(live: Any, wanted: Any, fields: Fields | None) -> Any:
    """Merge one value. `fields` is None for a value that nobody owns, and empty for an atomic one."""
    if isinstance(wanted, dict) and isinstance(live, dict) and fields != {}:
        parts = {key: _merge(live.get(key), child, (fields or {}).get(f"f:{key}")) for key, child in wanted.items()}
        return {**live, **parts}
    if isinstance(wanted, list) and isinstance(live, list) and children(fields or {}):
        return _merge_list(live, wanted, children(fields or {}))
    return wanted


def _merge_list(live: list[Any], wanted: list[Any], fields: Fields) -> list[Any]:
    names = key_names(fields)
    if not names:
        named = set(map(canonical_json, wanted))
        return [*wanted, *(item for item in live if canonical_json(item) not in named)]
    wanted_keys = [key_of(_with_default_keys(item, live, names), names) for item in wanted]
    live_keys = [key_of(item, names) for item in live]
    item_fields = all_fields({"fieldsV1": child} for child in fields.values()) or None
    ours = [
        _merge(live[live_keys.index(key)], item, item_fields)
        if wanted_keys.count(key) == live_keys.count(key) == 1
        else item
        for key, item in zip(wanted_keys, wanted)
    ]
    if [key for key in live_keys if key in wanted_keys] != wanted_keys:
        return [*ours, *(item for key, item in zip(live_keys, live) if key not in wanted_keys)]
    # Others' items keep their places: a new order would roll a workload.
    remaining = iter(ours)
    return [next(remaining) if key in wanted_keys else item for key, item in zip(live_keys, live)]


def _with_default_keys(item: Any, live: list[Any], names: Sequence[str]) -> Any:
    """Return the one live item that agrees with an item whose merge key is partly left to defaults, or the item."""
    given = [name for name in names if name == "protocol" or dig(item, name) is not None]
    if len(given) == len(names):
        return item
    alike = [other for other in live if key_of(other, given) == key_of(item, given)]
    return alike[0] if len(alike) == 1 else item
