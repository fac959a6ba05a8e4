"""`ignore_fields`: shape the manifest so that applying it leaves those fields as the cluster has them."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..common.objects import Json, copy_json, dig, same_json
from ..common.trees import MISSING, WILDCARD, Location, parse_pointer, part_matches, value_at
from .fieldsets import Fields, children, extract, fields_of, is_applier, managers, position, remove, union


class _Spot(NamedTuple):
    """One field, where the manifest and where the live object have it. Its parent is in both."""

    wanted: Location
    live: Location


class _Reach(NamedTuple):
    """How far a manager's set follows a location. Short of its end, the rest lies inside an atomic value."""

    depth: int
    fields: Fields


def leave_alone(body: Json, live: Json, pointers: Sequence[str], manager: str) -> Json:
    """Leaving a field out is not enough: the server would remove it if this manager alone owns it."""
    result = copy_json(body)
    ours = [fields_of(entry) for entry in managers(live) if is_applier(entry, manager)]
    theirs = [fields_of(entry) for entry in managers(live) if not is_applier(entry, manager)]
    everyone: Fields = functools.reduce(union, [*ours, *theirs], {})
    foreign_atoms: set[_Spot] = set()
    for pointer in pointers:
        # From the end, so that removing a list item does not move the spots still to come.
        for spot in reversed(list(_spots(parse_pointer(pointer), result, live, _Spot((), ())))):
            reaches = (_reach(sets, everyone, live, spot) for sets in (ours, theirs))
            foreign_atoms.update(_leave(result, live, spot, *reaches))
    for atom in foreign_atoms:
        if same_json(value_at(result, atom.wanted), value_at(live, atom.live)):
            remove(result, atom.wanted)
    return result


def with_live_values(body: Json, live: Json, pointers: Sequence[str]) -> Json:
    """The manifest as if it also named every ignored field."""
    result = copy_json(body)
    for pointer in pointers:
        for spot in list(_spots(parse_pointer(pointer), result, live, _Spot((), ()))):
            if value_at(live, spot.live) is not MISSING:
                _put(result, spot.wanted, value_at(live, spot.live))
    return result


def _leave(body: Json, live: Json, spot: _Spot, ours: _Reach | None, theirs: _Reach | None) -> Iterator[_Spot]:
    """Yields an atomic value around the field that another manager has taken, to be left out if it agrees."""
    value, whole = value_at(live, spot.live), len(spot.live)
    is_named = value_at(body, spot.wanted) is not MISSING
    if value is MISSING or (not ours and theirs and theirs.depth == whole):
        if is_named:
            remove(body, spot.wanted)
    elif ours and ours.depth == whole:
        _put(body, spot.wanted, extract(value, ours.fields))
    elif is_named or (_is_inside_named(body, spot, ours or theirs)):
        _put(body, spot.wanted, value)
    if not ours and theirs and theirs.depth < whole:
        yield _Spot(spot.wanted[: theirs.depth], spot.live[: theirs.depth])


def _is_inside_named(body: Json, spot: _Spot, atom: _Reach | None) -> bool:
    return atom is not None and value_at(body, spot.wanted[: atom.depth]) is not MISSING


def _reach(sets: Sequence[Fields], everyone: Fields, live: Json, spot: _Spot) -> _Reach | None:
    """A mapping whose keys have all been taken from its maker looks atomic in that one set, but not in the others."""
    furthest = _follow(everyone, live, spot.live)
    found = (_follow(fields, live, spot.live) for fields in sets)
    reaches = [reach for reach in found if reach and furthest and reach.depth == furthest.depth]
    return max(reaches, key=lambda reach: reach.depth, default=None)


def _follow(fields: Fields, value: Any, location: Location) -> _Reach | None:
    for depth, part in enumerate(location):
        if not children(fields):
            return _Reach(depth, fields) if depth else None
        element = next((element for element in children(fields) if position(element, value) == part), None)
        if element is None:
            return None
        fields, value = fields[element], value[part]
    return _Reach(len(location), fields)


def _spots(parts: Sequence[str], wanted: Any, live: Any, here: _Spot) -> Iterator[_Spot]:
    if not parts:
        yield here
        return
    part, rest = parts[0], parts[1:]
    if isinstance(wanted, list):
        for index, item in enumerate(wanted):
            live_index = _counterpart(item, index, live)
            # An item that is new is being created, with all of its fields.
            if part_matches(part, index) and live_index is not None and (not rest or isinstance(item, (dict, list))):
                yield from _spots(rest, item, live[live_index], _Spot((*here.wanted, index), (*here.live, live_index)))
    elif isinstance(wanted, dict) or isinstance(live, dict):
        for key in _all_keys(wanted, live, is_last=not rest) if part == WILDCARD else [part]:
            yield from _spots(rest, dig(wanted, key), dig(live, key), _Spot((*here.wanted, key), (*here.live, key)))


def _all_keys(wanted: Any, live: Any, *, is_last: bool) -> list[str]:
    """Return the keys that `*` stands for, which leaves out the collection's own annotations.

    In the middle of a path it treats a mapping like a list: an entry is added or removed with all of its fields.
    """
    named, stored = ({*each} if isinstance(each, dict) else set() for each in (wanted, live))
    return sorted(key for key in (named | stored if is_last else named & stored) if not key.startswith("slipway.k8s/"))


def _counterpart(item: Any, index: int, live: Any) -> int | None:
    """List items are paired by name where they have one, since others may have inserted their own."""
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
