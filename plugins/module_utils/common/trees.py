"""Find, walk and compare the values in a tree of JSON.

A place in a tree is a `Location` in the code, and a JSON pointer (RFC 6901) in options and results.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Union

# The mapping keys and list indexes that lead to a value.
Location = tuple[Union[str, int], ...]

# Stands for a value that is not there, since None is JSON's null.
MISSING: Any = object()
WILDCARD = "*"
LIST_INDEX = re.compile(r"0|[1-9][0-9]{0,8}")


def parse_pointer(path: str) -> list[str]:
    return [part.replace("~1", "/").replace("~0", "~") for part in path.split("/")[1:]]


def pointer(*parts: object) -> str:
    return "".join("/" + str(part).replace("~", "~0").replace("/", "~1") for part in parts)


def part_matches(part: str, key: str | int) -> bool:
    """Return whether one part of a pointer names this key or index. `*` names any, but only at its own level."""
    return part in (WILDCARD, str(key))


def value_at(tree: Any, location: Location | None) -> Any:
    """Return the value at a location, or MISSING."""
    if location is None:
        return MISSING
    try:
        for key in location:
            tree = tree[key]
    except (KeyError, IndexError, TypeError):
        return MISSING
    return tree


def value_at_pointer(tree: Any, path: str) -> Any:
    """Return the value at a pointer, or MISSING. As in RFC 6901, `*` is an ordinary key here."""
    for part in parse_pointer(path):
        tree = value_at(tree, (int(part) if isinstance(tree, list) and LIST_INDEX.fullmatch(part) else part,))
    return tree


def values_matching(tree: Any, path: str) -> list[Any]:
    """Return all values at a pointer in which `*` stands for any item of a list, or any key of a mapping."""
    found = [tree]
    for part in parse_pointer(path):
        if part == WILDCARD:
            found = [child for each in found for child in _children(each)]
        else:
            found = [
                value_at(each, (int(part) if isinstance(each, list) and part.isdecimal() else part,)) for each in found
            ]
    return [each for each in found if each is not MISSING]


def walk(tree: Any, at: Location = ()) -> Iterator[tuple[Location, Any]]:
    """Yield the tree and every value in it with its location, parents before their children."""
    yield at, tree
    if isinstance(tree, (dict, list)):
        for key, child in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from walk(child, (*at, key))


def _children(value: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        return value.values()
    return value if isinstance(value, list) else ()


def leaves_of(value: Any) -> Iterator[Any]:
    if isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves_of(item)
    else:
        yield value


def map_leaves(tree: Any, convert: Callable[[Location, Any], Any], at: Location = ()) -> Any:
    """Return a copy of the same shape, in which each value that is not a mapping or a list has been converted."""
    if isinstance(tree, dict):
        return {key: map_leaves(child, convert, (*at, key)) for key, child in tree.items()}
    if isinstance(tree, list):
        return [map_leaves(child, convert, (*at, index)) for index, child in enumerate(tree)]
    return convert(at, tree)


def zip_trees(
    left: Any, right: Any, should_descend: Callable[[Any, Any], bool], at: Location = ()
) -> Iterator[tuple[Location, Any, Any]]:
    """Walk two trees side by side, and yield both values wherever the walk stops. One of them may be MISSING."""
    if not should_descend(left, right):
        yield at, left, right
        return
    for key in {**left, **right} if isinstance(left, dict) else range(max(len(left), len(right))):
        yield from zip_trees(value_at(left, (key,)), value_at(right, (key,)), should_descend, (*at, key))


def are_mappings(left: Any, right: Any) -> bool:
    return isinstance(left, dict) and isinstance(right, dict)


def have_same_keys(left: Any, right: Any) -> bool:
    """Return whether both are mappings with the same keys, or lists of the same length."""
    if are_mappings(left, right):
        return left.keys() == right.keys()
    return isinstance(left, list) and isinstance(right, list) and len(left) == len(right)
