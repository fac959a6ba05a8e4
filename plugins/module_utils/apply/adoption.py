"""Take over from the tool that made an object, so that dropping a field from the manifest removes it.

The predecessor goes on owning its fields, which keeps them alive. So just before an apply, those that were
once applied and are no longer wanted are moved to our manager, and the apply removes them. The rest, such as
defaults and what a partial manifest never named, stays untouched.
"""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from ..objects import HEADER_KEYS, LAST_APPLIED, Json, annotation, built_in_kind_of, dig
from ..options.apply import DEFAULT_FIELD_MANAGER
from .fieldsets import (
    MISSING,
    SELF,
    Fields,
    Path,
    child_of,
    children,
    fields_of,
    is_applier,
    managers,
    own_entry,
    union,
)

# OpenAPI-Generator is what kubernetes.core writes as.
_PREDECESSORS = frozenset(
    ("kubectl", "kubectl-client-side-apply", "kubectl-create", "before-first-apply", "OpenAPI-Generator")
)
_WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet")
_STRATEGY_FIELDS = {"Deployment": "strategy", "StatefulSet": "updateStrategy"}


class Preparation(NamedTuple):
    """A JSON patch to send before the apply, and the fields that go as a result of both."""

    patch: list[Json]
    dropped: list[Path]


def is_predecessor(name: str, manager: str) -> bool:
    """Our own name is one too: `state: created` and these preparations write under it without applying."""
    return name in _PREDECESSORS or name == manager


def predecessors(live: Json, manager: str) -> list[Json]:
    return [
        entry
        for entry in managers(live)
        if is_predecessor(entry.get("manager", ""), manager)
        and not entry.get("subresource")
        and not is_applier(entry, manager)
    ]


def prepare(wanted: Json, live: Json, manager: str) -> Preparation:
    applied = _last_applied(live)
    patch, dropped = _handover(wanted, live, manager, applied)
    if dropped and _is_a_part(wanted, applied, manager):
        patch, dropped = [], []
    elif annotation(live, LAST_APPLIED) is not None and manager != "kubectl":
        # It goes stale with our first change, and for a Secret it holds the values.
        patch.append({"op": "remove", "path": f"/metadata/annotations/{LAST_APPLIED.replace('/', '~1')}"})
    field = _STRATEGY_FIELDS.get(built_in_kind_of(wanted), "")
    strategy = dig(wanted, "spec", field)
    is_leaving_default = dig(strategy, "type") in ("Recreate", "OnDelete") and not dig(strategy, "rollingUpdate")
    if is_leaving_default and dig(live, "spec", field, "rollingUpdate") is not None:
        # Nobody owns the defaulted rollingUpdate, so no apply can remove it, and the new type forbids it.
        patch.append({"op": "replace", "path": f"/spec/{field}", "value": {"type": strategy["type"]}})
        dropped.append(("f:spec", f"f:{field}", "f:rollingUpdate"))
    return Preparation(_guarded(patch, live), dropped)


def version_migration(live: Json) -> list[Json]:
    """The server cannot apply a field that is new in this API version while fields are owned in an older one."""
    entries = [{**entry, "apiVersion": live["apiVersion"]} for entry in managers(live)]
    if entries == managers(live):
        return []
    return _guarded([{"op": "replace", "path": "/metadata/managedFields", "value": entries}], live)


def _guarded(patch: list[Json], live: Json) -> list[Json]:
    guard = {"op": "replace", "path": "/metadata/resourceVersion", "value": live["metadata"]["resourceVersion"]}
    return [*patch, guard] if patch else []


def _is_a_part(wanted: Json, applied: Any, manager: str) -> bool:
    """Whether a manifest adds to what a predecessor made, rather than being its next version."""
    if built_in_kind_of(wanted) in _WORKLOADS and not all(dig(wanted, "spec", key) for key in ("selector", "template")):
        return True
    if not isinstance(applied, dict):
        return False
    lacks_all_content = wanted.keys() <= HEADER_KEYS and any(map(applied.get, applied.keys() - HEADER_KEYS))
    return manager != DEFAULT_FIELD_MANAGER or lacks_all_content


def _handover(wanted: Json, live: Json, manager: str, applied: Any) -> Preparation:
    earlier = predecessors(live, manager)
    if not earlier:
        return Preparation([], [])
    ours = own_entry(live, manager)
    entries = [entry for entry in managers(live) if entry is not ours and entry not in earlier]
    handed: Fields = {}
    dropped: list[Path] = []
    for entry in earlier:
        kept, given = _divide(fields_of(entry), fields_of(ours), applied, wanted, (), dropped)
        handed = union(handed, given)
        if kept:
            entries.append({**entry, "fieldsV1": kept})
    if not handed:
        return Preparation([], [])
    ours = ours or {
        "manager": manager,
        "operation": "Apply",
        "apiVersion": wanted["apiVersion"],
        "fieldsType": "FieldsV1",
    }
    entries.append({**ours, "fieldsV1": union(fields_of(ours), handed)})
    return Preparation([{"op": "replace", "path": "/metadata/managedFields", "value": entries}], dropped)


def _last_applied(live: Json) -> Any:
    try:
        applied = json.loads(annotation(live, LAST_APPLIED) or "")
    except ValueError:
        return MISSING
    if built_in_kind_of(live) == "Secret" and isinstance(dig(applied, "stringData"), dict):
        applied["data"] = {**(applied.get("data") or {}), **applied["stringData"]}
    return applied


def _divide(
    theirs: Fields, ours: Fields, applied: Any, wanted: Any, path: Path, dropped: list[Path]
) -> tuple[Fields, Fields]:
    """Split a predecessor's set into what it keeps and what it hands over."""
    kept: Fields = {}
    given: Fields = {}
    for element, child in children(theirs).items():
        here = (*path, element)
        was, wants = child_of(applied, element), child_of(wanted, element)
        if (was is MISSING and element not in ours) or (wants is not MISSING and not children(child)):
            kept[element] = child
        elif wants is MISSING and _goes_whole(here, child):
            given[element] = child
            dropped.append(here)
        else:
            remainder, part = _divide(child, ours.get(element, {}), was, wants, here, dropped)
            itself: Fields = {SELF: {}} if SELF in child else {}
            if remainder or (itself and wants is not MISSING):
                kept[element] = {**itself, **remainder}
            if part:
                given[element] = part
    return kept, given


def _goes_whole(path: Path, fields: Fields) -> bool:
    """A container or its probe takes its defaults with it. Labels or data go key by key."""
    if not children(fields):
        return True
    is_list = not next(iter(children(fields))).startswith("f:")
    return not is_list and any(not element.startswith("f:") for element in path)
