"""From a live object and the options of `patch` to the one request that they call for."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ..common.errors import InputError
from ..common.objects import Json, built_in_kind, canonical_json, copy_json, dig, is_built_in, mappings, same_json
from ..common.resources import Resource
from .repeatable_patch import apply_operations, value_at

JSON_PATCH = "application/json-patch+json"
MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_MERGE_PATCH = "application/strategic-merge-patch+json"

_BOOKKEEPING = ("managedFields", "resourceVersion", "generation", "uid", "creationTimestamp")


class Patch(NamedTuple):
    content_type: str
    body: Any
    # It was worked out from the live object, and would undo a write that came in between.
    needs_lock: bool = True

    def for_object(self, live: Json) -> Any:
        """The body, with what makes the server refuse it for a later version or a successor of the object."""
        key = "resourceVersion" if self.needs_lock else "uid"
        value = live["metadata"].get(key)
        if not value:
            return self.body
        if self.content_type == JSON_PATCH:
            return [*self.body, {"op": "add", "path": f"/metadata/{key}", "value": value}]
        return {**self.body, "metadata": {**self.body.get("metadata", {}), key: value}}


def plan_patch(resource: Resource, live: Json, options: Json, changes_nothing: Callable[[Patch], bool]) -> Patch | None:
    """None if there is plainly nothing to do. `changes_nothing` answers what only the server's defaults can."""
    if options["json_patch"]:
        return _json_patch(live, options, changes_nothing)
    body = copy_json(options["merge"] or {})
    for name in ("labels", "annotations"):
        present, also_merged = dig(live, "metadata", name) or {}, dig(body, "metadata", name) or {}
        wanted = (options[name] or {}).items()
        entries = {key: value for key, value in wanted if present.get(key) != value or key in also_merged}
        if entries:
            body.setdefault("metadata", {})[name] = {**also_merged, **entries}
    taints = _new_taints(live, options["taints"] or ())
    if taints is not None:
        body.setdefault("spec", {})["taints"] = taints
    content_type = STRATEGIC_MERGE_PATCH if is_built_in(resource.group) else MERGE_PATCH
    return Patch(content_type, body, needs_lock=taints is not None) if body else None


def check_fit(resource: Resource, options: Json) -> None:
    """The server drops such parts of a patch without a word, which would pass for "unchanged"."""
    if options["taints"] and built_in_kind(resource.group, resource.kind) != "Node":
        raise InputError(f"`taints` are for a Node, not a {resource.kind}")
    paths = (each["path"] for each in options["json_patch"] or () if each["op"] != "test")
    sections = {*(options["merge"] or ()), *(path.split("/")[1] for path in paths)}
    if options["subresource"] == "status" and not resource.has_status:
        raise InputError(f"{resource.kind} has no subresource status")
    if options["subresource"] == "status" and "spec" in sections:
        raise InputError("`subresource: status` cannot change spec; use one patch for each")
    if options["subresource"] != "status" and resource.has_status and "status" in sections:
        raise InputError(f"to change the status of a {resource.kind}, set `subresource: status`")


def without_bookkeeping(body: Json) -> Json:
    return {**body, "metadata": {key: value for key, value in body["metadata"].items() if key not in _BOOKKEEPING}}


def _json_patch(live: Json, options: Json, changes_nothing: Callable[[Patch], bool]) -> Patch | None:
    if (live["apiVersion"], live["kind"]) == ("autoscaling/v1", "Scale"):
        # The server leaves a zero out, and `replace` needs a value to be there.
        live = {**live, "spec": {"replicas": 0, **live.get("spec", {})}}
    document, operations = apply_operations(live, options["json_patch"], _DryRuns(live, changes_nothing))
    for name in ("labels", "annotations"):
        present = dig(document, "metadata", name) or {}
        merged = {key: value for key, value in {**present, **(options[name] or {})}.items() if value is not None}
        if merged != present:
            operations.append({"op": "add", "path": f"/metadata/{name}", "value": merged})
    taints = _new_taints(document, options["taints"] or ())
    if taints is not None:
        operations.append({"op": "add", "path": "/spec/taints", "value": taints})
    return Patch(JSON_PATCH, operations) if operations else None


class _DryRuns(NamedTuple):
    live: Json
    changes_nothing: Callable[[Patch], bool]

    def stores_as(self, pointer: str, item: Any, value: Any) -> bool:
        """The server adds defaults to an item. It is ours if putting the value in its place would change nothing."""
        items = value_at(self.live, pointer)
        if not isinstance(value, dict) or not isinstance(items, list) or set(_leaves(item)).isdisjoint(_leaves(value)):
            return False
        index = next((index for index, each in enumerate(items) if same_json(each, item)), None)
        return index is not None and self.ignores([{"op": "replace", "path": f"{pointer}/{index}", "value": value}])

    def ignores(self, operations: list[Json]) -> bool:
        return self.changes_nothing(Patch(JSON_PATCH, operations))


def _leaves(value: Any, path: tuple[object, ...] = ()) -> Iterator[tuple[object, ...]]:
    if isinstance(value, (dict, list)) and value:
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(child, (*path, key))
    else:
        yield (*path, canonical_json(value))


def _new_taints(node: Json, wanted: Sequence[Json]) -> list[Json] | None:
    """The whole list, or None if it stays as it is. As for kubectl, key and effect identify a taint."""
    present = mappings(node, "spec", "taints")
    taints = list(present)
    for each in wanted:
        alike = [taint for taint in taints if taint["key"] == each["key"] and each["effect"] in (None, taint["effect"])]
        new = {key: each[key] for key in ("key", "value", "effect") if each[key]}
        if each["state"] == "absent":
            taints = [taint for taint in taints if taint not in alike]
        elif not alike:
            taints.append(new)
        elif alike[0].get("value") != new.get("value"):
            taints[taints.index(alike[0])] = new
    return None if sorted(map(canonical_json, taints)) == sorted(map(canonical_json, present)) else taints
