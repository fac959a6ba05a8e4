"""Take over from the tool that made an object, so that dropping a field from the manifest removes it.

The predecessor goes on owning its fields, which keeps them alive. So just before an apply, those that were
once applied and are no longer wanted are moved to our manager, and the apply removes them. The rest, such as
defaults and what a partial manifest never named, stays untouched.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from ..common.objects import LAST_APPLIED, Json, built_in_kind_of, dig
from ..fields.fieldsets import (
    MISSING,
    SELF,
    Fields,
    Path,
    child_of,
    children,
    fields_of,
    holds,
    is_applier,
    managers,
    own_entry,
    union,
)
from .parts import adoptable, is_part_of_applied, is_part_of_workload, last_applied, settings_of

_STRATEGY_FIELDS = {"Deployment": "strategy", "StatefulSet": "updateStrategy"}


class Preparation(NamedTuple):
    """A JSON patch to send before the apply, and the fields that go as a result of both."""

    patch: list[Json]
    dropped: list[Path]


def predecessors(wanted: Json, live: Json, manager: str) -> list[Json]:
    """The entries in `managedFields` that this manifest takes over from. A part takes over from none."""
    applied = last_applied(live)
    if is_part_of_workload(wanted) or (applied and is_part_of_applied(wanted, applied, live, manager)):
        return []
    # Our own name is one too: `state: created` and these preparations write under it without applying.
    names = (manager, *adoptable(manager))
    return [
        entry
        for entry in managers(live)
        if entry.get("manager") in names and not entry.get("subresource") and not is_applier(entry, manager)
    ]


def prepare(wanted: Json, live: Json, manager: str, earlier: list[Json]) -> Preparation:
    applied = last_applied(live)
    patch, dropped = _handover(wanted, live, manager, earlier, applied or MISSING)
    if earlier and any(settings_of(applied)) and manager != "kubectl":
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


def _handover(wanted: Json, live: Json, manager: str, earlier: list[Json], applied: Any) -> Preparation:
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
    dropped = [path for path in dropped if not any(holds(fields_of(entry), path) for entry in entries)]
    entries.append({**ours, "fieldsV1": union(fields_of(ours), handed)})
    return Preparation([{"op": "replace", "path": "/metadata/managedFields", "value": entries}], dropped)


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
