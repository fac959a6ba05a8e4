"""Carry out `ignore_fields`: change a manifest so that applying it leaves those fields as the cluster has them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..common.objects import Json, copy_json, dig, same_json
from ..common.trees import MISSING, WILDCARD, Location, parse_pointer, part_matches, value_at
from .fieldsets import Fields, all_fields, children, extract, fields_of, other_entries, own_entry, position, remove


class _IgnoredField(NamedTuple):
    """The location of one field in the manifest and in the live object. Its parent exists in both."""

    wanted: Location
    live: Location

    def child(self, wanted_key: str | int, live_key: str | int) -> _IgnoredField:
        return _IgnoredField((*self.wanted, wanted_key), (*self.live, live_key))


class _OwnedPrefix(NamedTuple):
    """How much of a location a field set covers. If that is not all, the rest lies inside an atomic value."""

    depth: int
    fields: Fields


def leave_alone(body: Json, live: Json, pointers: Sequence[str], manager: str) -> Json:
    """Return a manifest whose apply does not change the ignored fields.

    Leaving a field out is not enough: the server would remove it if this manager alone owns it.
    """
    result = copy_json(body)
    ours, theirs = [own_entry(live, manager)], other_entries(live, manager)
    everyone = all_fields([*ours, *theirs])
    foreign_atomics: set[_IgnoredField] = set()
    for pointer in pointers:
        # From the end, so that removing a list item does not move the fields still to come.
        for field in reversed(list(_matching_fields(parse_pointer(pointer), result, live, _IgnoredField((), ())))):
            prefixes = (_owned_prefix(entries, everyone, live, field) for entries in (ours, theirs))
            foreign_atomics.update(_keep_live_value(result, live, field, *prefixes))
    for atomic in foreign_atomics:
        if same_json(value_at(result, atomic.wanted), value_at(live, atomic.live)):
            remove(result, atomic.wanted)
    return result


def with_live_values(body: Json, live: Json, pointers: Sequence[str]) -> Json:
    """Return the manifest with every ignored field set to its live value."""
    result = copy_json(body)
    for pointer in pointers:
        for field in list(_matching_fields(parse_pointer(pointer), result, live, _IgnoredField((), ()))):
            if value_at(live, field.live) is not MISSING:
                _put(result, field.wanted, value_at(live, field.live))
    return result


def _keep_live_value(
    body: Json, live: Json, field: _IgnoredField, ours: _OwnedPrefix | None, theirs: _OwnedPrefix | None
) -> Iterator[_IgnoredField]:
    """Set or remove one ignored field in `body`, so that the apply keeps its live value.

    Yield the atomic value around it, if another manager owns that. The caller leaves it out unless it differs.
    """
    value, full_depth = value_at(live, field.live), len(field.live)
    is_named = value_at(body, field.wanted) is not MISSING
    if value is MISSING or (not ours and theirs and theirs.depth == full_depth):
        if is_named:
            remove(body, field.wanted)
    elif ours and ours.depth == full_depth:
        _put(body, field.wanted, extract(value, ours.fields))
    elif is_named or _is_inside_named(body, field, ours or theirs):
        _put(body, field.wanted, value)
    if not ours and theirs and theirs.depth < full_depth:
        yield _IgnoredField(field.wanted[: theirs.depth], field.live[: theirs.depth])


def _is_inside_named(body: Json, field: _IgnoredField, atomic: _OwnedPrefix | None) -> bool:
    return atomic is not None and value_at(body, field.wanted[: atomic.depth]) is not MISSING


def _owned_prefix(entries: Sequence[Json], everyone: Fields, live: Json, field: _IgnoredField) -> _OwnedPrefix | None:
    """Return how these entries own a field, or None if none of them owns it as deeply as any manager does.

    A mapping whose keys have all been taken from its creator looks atomic in that one set, but not in the others.
    """
    furthest = _follow(everyone, live, field.live)
    found = (_follow(fields_of(entry), live, field.live) for entry in entries)
    return next((prefix for prefix in found if prefix and furthest and prefix.depth == furthest.depth), None)


def _follow(fields: Fields, value: Any, location: Location) -> _OwnedPrefix | None:
    for depth, part in enumerate(location):
        if not children(fields):
            return _OwnedPrefix(depth, fields) if depth else None
        element = next((element for element in children(fields) if position(element, value) == part), None)
        if element is None:
            return None
        fields, value = fields[element], value[part]
    return _OwnedPrefix(len(location), fields)


def _matching_fields(parts: Sequence[str], wanted: Any, live: Any, here: _IgnoredField) -> Iterator[_IgnoredField]:
    if not parts:
        yield here
        return
    part, rest = parts[0], parts[1:]
    if isinstance(wanted, list):
        for index, item in enumerate(wanted):
            live_index = _live_index_of(item, index, live)
            # An item that is new is being created, with all of its fields.
            if part_matches(part, index) and live_index is not None and (not rest or isinstance(item, (dict, list))):
                yield from _matching_fields(rest, item, live[live_index], here.child(index, live_index))
    elif isinstance(wanted, dict) or isinstance(live, dict):
        for key in _all_keys(wanted, live, is_last=not rest) if part == WILDCARD else [part]:
            yield from _matching_fields(rest, dig(wanted, key), dig(live, key), here.child(key, key))


def _all_keys(wanted: Any, live: Any, *, is_last: bool) -> list[str]:
    """Return the keys that `*` stands for, which leaves out the collection's own annotations.

    In the middle of a path it treats a mapping like a list: an entry is added or removed with all of its fields.
    """
    named, stored = ({*each} if isinstance(each, dict) else set() for each in (wanted, live))
    return sorted(key for key in (named | stored if is_last else named & stored) if not key.startswith("slipway.k8s/"))


def _live_index_of(item: Any, index: int, live: Any) -> int | None:
    """Return the index of an item in the live list. Named items pair by name, since others may insert their own."""
    if not isinstance(live, list):
        return None
    if dig(item, "name") is not None:
        return next((found for found, other in enumerate(live) if dig(other, "name") == item["name"]), None)
    return index if index < len(live) else None


def _put(body: Any, location: Location, value: Any) -> None:
    for part in location[:-1]:
        if isinstance(body, dict) and not isinstance(body.get(part), (dict, list)):
            body[part] = {}
        body = body[part]
    body[location[-1]] = copy_json(value)
