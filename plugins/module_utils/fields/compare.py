"""Compare the result of a server-side dry run with the live object, to decide whether a write is needed."""

from __future__ import annotations

from collections.abc import Callable

from ..common.objects import LAST_APPLIED, Json, same_json, without_server_metadata
from ..common.trees import Location
from .defaults import agrees_as_built_in
from .fieldsets import (
    Path,
    applied_fields,
    extract,
    fields_by,
    fields_not_by,
    fields_of,
    leaves,
    locate,
    own_entry,
    value_at_path,
    with_whole_items,
)


def differs(live: Json, outcome: Json, manager: str, is_void: Callable[[Path], bool]) -> bool:
    """Return whether the apply would change the manager's own fields, or which fields it owns.

    What controllers write in the meantime is no change. Owning more or fewer fields is one, because that decides what a
    later manifest can remove. The ownership of a field for which `is_void` holds does not count.
    """
    before, after = own_entry(live, manager), own_entry(outcome, manager)
    if not before and not after:
        # An aggregated API may track no fields at all.
        return not same_json(content(live), content(outcome))
    if before.get("apiVersion") != after.get("apiVersion"):
        return True
    old, new = fields_of(before), fields_of(after)
    if old != new:
        moved = set(leaves(old)) ^ set(leaves(new))
        if not moved or not all(map(is_void, moved)):
            return True
    return not same_json(extract(live, old), extract(outcome, old))


def differs_by_admission(manifest: Json, live: Json, outcome: Json, manager: str) -> bool:
    """Return whether a mutating webhook has moved one of our values to a field that nobody owns, and changed that.

    The whole object is compared only if one of our values was altered, since a webhook may also stamp every write with
    the time.
    """
    sent = {path: value_at_path(manifest, path) for path in leaves(applied_fields(outcome, manager))}
    texts = {path: value for path, value in sent.items() if value and isinstance(value, str)}
    kept = {path: value_at_path(outcome, path) for path in texts}
    is_moved = any(
        not agrees_as_built_in(value, kept[path], tuple(each[2:] for each in path if each.startswith("f:")))
        for path, value in texts.items()
    )
    return is_moved and not same_json(content(live), content(outcome))


def fields_of_others(live: Json, outcome: Json, manager: str) -> frozenset[Location]:
    """Return the fields that only other managers own after a write, if the object has changed.

    A write takes over each field that it changes, so it has changed none of these.
    """
    if live["metadata"].get("resourceVersion") == outcome["metadata"].get("resourceVersion"):
        return frozenset()
    theirs, ours = fields_not_by(outcome, manager), fields_by(outcome, manager)
    paths = set(leaves(with_whole_items(theirs))) - set(leaves(with_whole_items(ours)))
    paths |= set(leaves(theirs)) - set(leaves(ours))
    return frozenset(filter(None, (locate(path, outcome) for path in paths)))


def content(body: Json, *, with_status: bool = False) -> Json:
    """Return the object without what the server and kubectl write into it."""
    metadata = without_server_metadata(body)["metadata"]
    annotations = {
        key: value for key, value in (metadata.pop("annotations", None) or {}).items() if key != LAST_APPLIED
    }
    if annotations:
        metadata["annotations"] = annotations
    return {**{key: value for key, value in body.items() if with_status or key != "status"}, "metadata": metadata}
