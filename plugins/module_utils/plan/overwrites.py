"""Find the values that a write adds, overwrites or removes, for plan/approval.py. None stands for an absent value."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..common.objects import Json, canonical_json, dig, mappings, same_json
from ..fields.compare import content
from ..fields.fieldsets import all_fields, extract, managers
from ..fields.local_apply import applied_locally
from ..transforms.restarts import MARK
from .operations import Apply, Operation, Patch

Steps = tuple[str, ...]


def differing(first: Json | None, second: Json) -> Iterator[tuple[Steps, Any]]:
    """Yield both values of each path at which two objects differ."""
    old, new = _values(first), _values(second)
    for path in _changed(old, new):
        yield from ((path, None if path[-1] == MARK else each.get(path)) for each in (old, new))


def touched(operation: Operation, manager: str) -> Iterator[tuple[Steps, Any]]:
    """Yield the old and new values of a planned write. A plan has no dry run for some, so its own merge counts too."""
    for after in filter(None, (operation.expected, _intended(operation, manager))):
        yield from differing(operation.before, after)


def overwritten(operation: Operation, manager: str) -> Iterator[tuple[Steps, list[Any], Any]]:
    """Yield each path that an update changes, with the readings of its old value, and its new value.

    What the server or a webhook sets by itself is left out: a default, a node port, a counter or a time stamp.
    """
    live, intended = operation.before or {}, _intended(operation, manager)
    is_patch = isinstance(operation, Patch)
    old, new = _values(live), _values(operation.expected or (live if is_patch else intended))
    asked = set(_changed(old, _values(intended))) if intended else set()
    text = "" if intended else canonical_json(operation.body).replace("~1", "/").replace("~0", "~")
    # A default that nobody owns may have come with a CRD that this very plan has updated.
    owned = old if operation.target.identity.built_in_kind else _values(extract(live, all_fields(managers(live))))
    for path in _changed(old, new):
        if path in asked or path[-1] in text or (is_patch and path not in new) or copies_values(operation):
            # The mark of `restart_on_change` has a random key, and one run may set it twice.
            yield path, [None] if path[-1] == MARK else [old.get(path), owned.get(path)], new.get(path)


def copies_values(operation: Operation) -> bool:
    """Whether it is a JSON patch whose new values come from the object, and not from the input."""
    return any("from" in each for each in mappings(operation.body))


def _intended(operation: Operation, manager: str) -> Json | None:
    """Return the object with the manifest merged into it, without the server's help. A user's patch has no manifest."""
    if isinstance(operation, Patch) and operation.is_named:
        return None
    body = operation.body if isinstance(operation, Apply) and operation.body else operation.target.without_nulls
    return applied_locally(body, operation.before, manager) if operation.before else body


def _changed(old: dict[Steps, Any], new: dict[Steps, Any]) -> list[Steps]:
    return [path for path in {**old, **new} if not same_json(old.get(path), new.get(path))]


def _values(body: Json | None) -> dict[Steps, Any]:
    return dict(_leaves(content({"metadata": {}, **body}, with_status=True), ())) if body else {}


def _leaves(value: Any, path: Steps) -> Iterator[tuple[Steps, Any]]:
    """List items with a name go by that name, as do finalizers. Any other list is one value."""
    if isinstance(value, list):
        names = value if path == ("metadata", "finalizers") else [dig(each, "name") for each in value]
        if value and all(isinstance(each, str) for each in names) and len(set(names)) == len(names):
            value = dict(zip(names, value))
    if isinstance(value, dict) and value:
        for key, child in value.items():
            yield from _leaves(child, (*path, key))
    else:
        yield path, value
