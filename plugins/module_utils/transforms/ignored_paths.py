"""Find misspelt paths in `ignore_fields`, by comparing them with the input before any request.

A path may well name a field that the input lacks, such as /spec/replicas. But one that is a near miss of a field in
the input is a typing mistake, and the field that it was meant to protect would be overwritten.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ..common.objects import Json, built_in_kind_of
from ..common.text import is_near_miss
from ..common.trees import WILDCARD, parse_pointer, part_matches, pointer
from .matching import Matcher, names_kind

# A Service has both fields.
_LOOK_ALIKES = {"clusterIP", "clusterIPs"}


def covers(path: str, *field: str) -> bool:
    """Return whether the path names this field, or a mapping that holds it."""
    parts = parse_pointer(path)
    return len(parts) <= len(field) and all(map(part_matches, parts, field))


def misspelt_paths(rules: Sequence[Json], bodies: Sequence[Json], default_namespace: str) -> Iterator[str]:
    """Yield a fault for each path that matches nothing, but nearly matches a field that its rule does not ignore."""
    matcher = Matcher(bodies, default_namespace)
    for index, rule in enumerate(rules):
        selected = [_with_string_data(body) for body in bodies if _rule_selects(rule, body, matcher)]
        for path in rule["paths"]:
            found = {
                pointer(*parts): body for body in selected for parts in _candidate_paths(parse_pointer(path), body)
            }
            if any(found) and found.keys().isdisjoint(rule["paths"]):
                (meant, body), *_others = found.items()
                owner = f"{body['kind']} {body['metadata']['name']}"
                yield f"`ignore_fields[{index}]`: {path} matches nothing in the input; did you mean {meant} of {owner}?"


def _rule_selects(rule: Json, body: Json, matcher: Matcher) -> bool:
    is_kind = names_kind(rule["kind"] or body["kind"], body["kind"])
    return is_kind and matcher.matches({**rule, "kind": None, "label_selectors": None}, body)


def _with_string_data(body: Json) -> Json:
    """Return a Secret with its keys under `stringData` too, since a path may name them there."""
    return {**body, "stringData": body.get("data")} if built_in_kind_of(body) == "Secret" else body


def _candidate_paths(parts: Sequence[str], value: Any) -> Iterator[list[str]]:
    """Yield the paths in `value` that `parts` names, exactly or with mistakes."""
    # A slash at the end is a mistake too.
    if not any(parts):
        yield []
        return
    for step, child, rest in _steps(parts, value):
        yield from ([step, *tail] for tail in _candidate_paths(rest, child))


def _steps(parts: Sequence[str], value: Any) -> Iterator[tuple[str, Any, Sequence[str]]]:
    """Yield each way to go one level down: how to spell it, the value there, and the rest of the path."""
    part, rest = parts[0], parts[1:]
    if isinstance(value, list):
        for index, item in enumerate(value):
            if part_matches(part, index):
                yield part, item, rest
            elif isinstance(item, dict) and item.get("name") == part:
                yield str(index), item, rest
            elif not part.isdecimal():
                # The index was left out.
                yield WILDCARD, item, parts
    elif isinstance(value, dict) and part in value:
        yield part, value[part], rest
    elif isinstance(value, dict):
        for key, child in value.items():
            if part == WILDCARD:
                yield part, child, rest
            elif rest and key == f"{part}/{rest[0]}":
                # The slash in a key was not escaped.
                yield key, child, rest[1:]
            elif part.startswith(f"{key}."):
                # A dot stands for a slash.
                yield key, child, [part.removeprefix(f"{key}."), *rest]
            elif is_near_miss(part, key) and {part, key} != _LOOK_ALIKES:
                yield key, child, rest
