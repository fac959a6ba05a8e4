"""Whether the server's dry run differs from the live object."""

from __future__ import annotations

from ..common.objects import LAST_APPLIED, Json, same_json
from .fieldsets import extract, fields_of, leaves, locate, own_entry, value_at
from .nulls import is_only_nulls

_BOOKKEEPING = ("managedFields", "resourceVersion", "generation", "uid", "creationTimestamp", "selfLink")


def differs(manifest: Json, live: Json, outcome: Json, manager: str) -> bool:
    """Only the manager's own fields count, so what controllers write in the meantime is no change.

    Owning more or fewer fields is one: it decides what a later manifest can remove.
    """
    before, after = own_entry(live, manager), own_entry(outcome, manager)
    if not before and not after:
        # An aggregated API may track no fields at all.
        return not same_json(content(live), content(outcome))
    if before.get("apiVersion") != after.get("apiVersion"):
        return True
    old, new = fields_of(before), fields_of(after)
    if old != new:
        # Release 1.0 sent a manifest's nulls, and so owns fields that hold nothing.
        moved = set(leaves(old)) ^ set(leaves(new))
        if not moved or not all(is_only_nulls(value_at(manifest, locate(path, manifest))) for path in moved):
            return True
    return not same_json(extract(live, old), extract(outcome, old))


def content(body: Json, *, with_status: bool = False) -> Json:
    """The object without what the server and kubectl write into it."""
    metadata = {key: value for key, value in body["metadata"].items() if key not in _BOOKKEEPING}
    annotations = {
        key: value for key, value in (metadata.pop("annotations", None) or {}).items() if key != LAST_APPLIED
    }
    if annotations:
        metadata["annotations"] = annotations
    return {**{key: value for key, value in body.items() if with_status or key != "status"}, "metadata": metadata}
