"""Turn the options of the `patch` module and a live object into one patch request, which engine/patch.py sends."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timezone
from typing import Any, NamedTuple

from ..common.errors import InputError
from ..common.objects import Json, built_in_kind, canonical_json, copy_json, dig, is_built_in, mappings, same_json
from ..common.resources import Resource
from ..common.trees import Location, pointer, value_at_pointer, walk
from ..transforms.restarts import ROLLING_KINDS
from .operations import JSON_PATCH
from .repeatable_patch import apply_operations

MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_MERGE_PATCH = "application/strategic-merge-patch+json"

_RESIZABLE = re.compile(r"/spec/(resources|(containers|initContainers)/\d+/(name|resources|resizePolicy))(/|$)")


class Edits(NamedTuple):
    """What the task wants changed."""

    merge: Json
    json_patch: Sequence[Json]
    # The labels and the annotations, under those names.
    metadata: Mapping[str, Json]
    taints: Sequence[Json]
    subresource: str
    is_restart: bool = False


class PatchBody(NamedTuple):
    content_type: str
    body: Any
    # It was computed from the live object, so it needs that resourceVersion as a precondition.
    needs_lock: bool = True


def plan_patch(
    resource: Resource, live: Json, edits: Edits, changes_nothing: Callable[[PatchBody], bool]
) -> PatchBody | None:
    """Return the patch to send, or None if there is plainly nothing to do.

    `changes_nothing` makes a dry run, for questions that depend on the server's defaults.
    """
    if edits.is_restart and dig(live, "spec", "paused"):
        raise InputError("its rollout is paused, so a restart would replace no pod")
    if edits.is_restart and dig(live, "spec", "updateStrategy", "type") == "OnDelete":
        raise InputError("its updateStrategy is OnDelete, so a restart would replace no pod")
    if edits.json_patch:
        return _json_patch(live, edits, changes_nothing)
    body = copy_json(edits.merge)
    for name in ("labels", "annotations"):
        present, also_merged = dig(live, "metadata", name) or {}, dig(body, "metadata", name) or {}
        wanted = edits.metadata[name].items()
        entries = {key: value for key, value in wanted if present.get(key) != value or key in also_merged}
        if entries:
            body.setdefault("metadata", {})[name] = {**also_merged, **entries}
    taints = _new_taints(live, edits.taints)
    if taints is not None:
        body.setdefault("spec", {})["taints"] = taints
    content_type = STRATEGIC_MERGE_PATCH if is_built_in(resource.group) else MERGE_PATCH
    return PatchBody(content_type, body, needs_lock=taints is not None) if body else None


def restart_patch(now: float) -> Json:
    """Return the patch of `kubectl rollout restart`, with fractions of a second so that each restart counts."""
    annotations = {"kubectl.kubernetes.io/restartedAt": datetime.fromtimestamp(now, timezone.utc).isoformat()}
    return {"spec": {"template": {"metadata": {"annotations": annotations}}}}


def check_fit(resource: Resource, edits: Edits) -> None:
    """Raise if the edits do not fit the kind. The server would ignore them, which would look like "unchanged"."""
    if edits.taints and built_in_kind(resource.group, resource.kind) != "Node":
        raise InputError(f"`taints` are for a Node, not a {resource.kind} of {resource.api_version}")
    if edits.is_restart and built_in_kind(resource.group, resource.kind) not in ROLLING_KINDS:
        raise InputError(
            f"`restart` is for a Deployment, StatefulSet or DaemonSet, not a {resource.kind} of {resource.api_version}"
        )
    paths = (each["path"] for each in edits.json_patch if each["op"] != "test")
    sections = {*edits.merge, *(path.split("/")[1] for path in paths)}
    if edits.subresource == "status" and not resource.has_status:
        raise InputError(f"{resource.kind} has no subresource status")
    if edits.subresource == "status" and "spec" in sections:
        raise InputError("`subresource: status` cannot change spec; use one patch for each")
    if edits.subresource != "status" and resource.has_status and "status" in sections:
        raise InputError(f"to change the status of a {resource.kind}, set `subresource: status`")
    if edits.subresource == "resize":
        _check_resize(resource, edits)


def _check_resize(resource: Resource, edits: Edits) -> None:
    """Raise if the edits go beyond the resources of a Pod, which is all that the subresource `resize` changes."""
    if built_in_kind(resource.group, resource.kind) != "Pod":
        raise InputError(f"{resource.kind} has no subresource resize")
    merged = (pointer(*at) for at, value in walk(edits.merge) if not isinstance(value, (dict, list)))
    for path in (*merged, *(each["path"] for each in edits.json_patch if each["op"] != "test")):
        if not _RESIZABLE.match(path):
            raise InputError(f"`subresource: resize` changes only resources and resizePolicy, not {path}")


def _json_patch(live: Json, edits: Edits, changes_nothing: Callable[[PatchBody], bool]) -> PatchBody | None:
    """Return one JSON patch with the operations that are not done yet, and with the labels, annotations and taints."""
    if (live["apiVersion"], live["kind"]) == ("autoscaling/v1", "Scale"):
        # The server leaves a zero out, and `replace` needs a value to be there.
        live = {**live, "spec": {"replicas": 0, **live.get("spec", {})}}
    document, operations = apply_operations(live, edits.json_patch, _DryRuns(live, changes_nothing))
    for name in ("labels", "annotations"):
        present = dig(document, "metadata", name) or {}
        merged = {key: value for key, value in {**present, **edits.metadata[name]}.items() if value is not None}
        if merged != present:
            operations.append({"op": "add", "path": f"/metadata/{name}", "value": merged})
    taints = _new_taints(document, edits.taints)
    if taints is not None:
        operations.append({"op": "add", "path": "/spec/taints", "value": taints})
    return PatchBody(JSON_PATCH, operations) if operations else None


class _DryRuns(NamedTuple):
    """Answers the questions of repeatable_patch.py with dry runs."""

    live: Json
    changes_nothing: Callable[[PatchBody], bool]

    def stores_as(self, path: str, item: Any, value: Any) -> bool:
        """Return whether a live item is the value plus defaults: replacing it with the value changes nothing."""
        items = value_at_pointer(self.live, path)
        if not isinstance(value, dict) or not isinstance(items, list) or _leaves(item).isdisjoint(_leaves(value)):
            return False
        index = next((index for index, each in enumerate(items) if same_json(each, item)), None)
        return index is not None and self.ignores([{"op": "replace", "path": f"{path}/{index}", "value": value}])

    def ignores(self, operations: list[Json]) -> bool:
        return self.changes_nothing(PatchBody(JSON_PATCH, operations))


def _leaves(tree: Any) -> set[tuple[Location, str]]:
    return {(at, canonical_json(value)) for at, value in walk(tree) if not (value and isinstance(value, (dict, list)))}


def _new_taints(node: Json, wanted: Sequence[Json]) -> list[Json] | None:
    """Return the Node's new list of taints, or None if it is unchanged. Key and effect identify a taint."""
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
