"""Read the field sets in `managedFields`, which say who owns what. The rest of this package builds on them.

A field set is a tree whose keys are path elements. An element names a field (f:), or a list item by its merge keys
(k:), its value (v:) or its index (i:).
"""

from __future__ import annotations

import functools
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..common.objects import Json, canonical_json, dig, mappings, same_json
from ..common.trees import MISSING, Location, value_at

Fields = dict[str, Any]
Path = tuple[str, ...]

# Marks that a node with children is owned itself too.
SELF = "."


def managers(body: Json) -> list[Json]:
    return mappings(body, "metadata", "managedFields")


def is_applier(entry: Json, manager: str) -> bool:
    return entry.get("manager") == manager and entry.get("operation") == "Apply" and not entry.get("subresource")


def own_entry(body: Json, manager: str) -> Json:
    return next((entry for entry in managers(body) if is_applier(entry, manager)), {})


def fields_of(entry: Json) -> Fields:
    return entry.get("fieldsV1") or {}


def children(fields: Fields) -> Fields:
    return {element: child for element, child in fields.items() if element != SELF} if SELF in fields else fields


def leaves(fields: Fields, prefix: Path = ()) -> Iterator[Path]:
    for element, child in children(fields).items():
        if children(child):
            yield from leaves(child, (*prefix, element))
        else:
            yield (*prefix, element)


def holds(fields: Fields, path: Path) -> bool:
    """Return whether a set has this very field, and not just something inside it."""
    for element in path:
        if element not in fields:
            return False
        fields = fields[element]
    return not fields or SELF in fields


def inside(fields: Fields, path: Path) -> Fields:
    """Return the part of a set that lies below a path."""
    for element in path:
        fields = fields.get(element, {})
    return children(fields)


def union(left: Fields, right: Fields) -> Fields:
    if not left:
        return right
    return {**left, **{element: union(left.get(element, {}), child) for element, child in right.items()}}


def all_fields(entries: Iterable[Json]) -> Fields:
    return functools.reduce(union, map(fields_of, entries), {})


def fields_by(body: Json, manager: str) -> Fields:
    """Return all that a manager owns, through applies, updates and subresources."""
    return all_fields(entry for entry in managers(body) if entry.get("manager") == manager)


def fields_not_by(body: Json, manager: str) -> Fields:
    """Return all that managers of other names own."""
    return all_fields(entry for entry in managers(body) if entry.get("manager") != manager)


def applied_fields(body: Json, manager: str) -> Fields:
    """Return what a manager owns through server-side apply."""
    return fields_of(own_entry(body, manager))


def other_entries(body: Json, manager: str) -> list[Json]:
    """Return the entries that this manager's apply can conflict with, which include its own updates."""
    return [entry for entry in managers(body) if not is_applier(entry, manager)]


def entries_owning(body: Json, path: Path) -> list[Json]:
    return [entry for entry in managers(body) if holds(fields_of(entry), path)]


def path_of(*keys: str) -> Path:
    return tuple(f"f:{key}" for key in keys)


def key_names(fields: Fields) -> tuple[str, ...]:
    """Return the merge keys of a list, or nothing if its items do not merge by key."""
    return next((tuple(_decoded(element[2:])) for element in fields if element.startswith("k:")), ())


def key_of(item: Any, names: Sequence[str]) -> str:
    """Return a text that is the same for list items with the same merge keys."""
    return canonical_json([dig(item, name) or ("TCP" if name == "protocol" else None) for name in names])


def position(element: str, container: Any) -> str | int | None:
    """Return the key or index that a path element names in a mapping or list, or None."""
    prefix, rest = element[:2], element[2:]
    if prefix == "f:":
        return rest if isinstance(container, dict) and rest in container else None
    if not isinstance(container, list):
        return None
    wanted = _decoded(rest)
    if prefix == "i:":
        return wanted if wanted < len(container) else None
    is_match = _has_keys if prefix == "k:" else same_json
    return next((index for index, item in enumerate(container) if is_match(item, wanted)), None)


def child_of(container: Any, element: str) -> Any:
    """Return the value that a path element names in a mapping or list, or MISSING."""
    found = position(element, container)
    return MISSING if found is None else container[found]


def locate(path: Path, value: Any) -> Location | None:
    """Return the keys and indexes that lead to a field, or None if the value lacks it."""
    location = []
    for element in path:
        found = position(element, value)
        if found is None:
            return None
        location.append(found)
        value = value[found]
    return tuple(location)


def value_at_path(body: Json, path: Path) -> Any:
    """Return the value of a field, or MISSING."""
    return value_at(body, locate(path, body))


def remove(body: Json, location: Location | None) -> None:
    """Remove a value in place, and each parent that this empties, which the applier would otherwise come to own."""
    while location:
        parent = value_at(body, location[:-1])
        del parent[location[-1]]
        if parent:
            return
        location = location[:-1]


def extract(value: Any, fields: Fields) -> Any:
    """Return the part of a value that a set covers."""
    if not children(fields):
        return value
    found = ((position(element, value), child) for element, child in children(fields).items())
    parts = {key: extract(value[key], child) for key, child in found if key is not None}
    return [parts[index] for index in sorted(parts)] if isinstance(value, list) else parts


def with_whole_items(fields: Fields) -> Fields:
    """Return the set with each keyed list item as a leaf, which covers all of that item."""
    return {element: {} if element.startswith("k:") else with_whole_items(child) for element, child in fields.items()}


def not_named(fields: Fields, body: Any) -> Fields:
    """Return the part of a set that a manifest lacks. A list item keeps its merge keys while it has other fields."""
    rest: Fields = {}
    for element, child in children(fields).items():
        named = child_of(body, element)
        keys: Fields = {f"f:{name}": {} for name in key_names({element: child})}
        if named is MISSING:
            rest[element] = child
        elif unnamed := not_named({key: child[key] for key in child.keys() - keys.keys()}, named):
            rest[element] = {**keys, **unnamed}
    return rest


def spell(path: Path) -> str:
    """Return a path as the server writes it in a conflict, such as `.spec.containers[name="app"].image`."""
    return "".join(map(_format_element, path))


def _format_element(element: str) -> str:
    prefix, rest = element[:2], element[2:]
    if prefix == "f:":
        return f".{rest}"
    if prefix == "i:":
        return f"[{rest}]"
    keys = _decoded(rest) if prefix == "k:" else {"": _decoded(rest)}
    return "[" + ",".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in keys.items()) + "]"


@functools.lru_cache(maxsize=4096)
def _decoded(text: str) -> Any:
    return json.loads(text)


def _has_keys(item: Any, keys: Json) -> bool:
    """Return whether a list item has these merge keys. It may leave out one with a default, such as `protocol`."""
    if not isinstance(item, dict) or keys.keys().isdisjoint(item):
        return False
    if "name" in keys and item.get("name", keys["name"]) != keys["name"]:
        # The usual case, in the long lists of a pod's environment.
        return False
    return all(item.get(key, "TCP" if key == "protocol" else value) == value for key, value in keys.items())
