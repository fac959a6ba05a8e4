"""Take fields over from the tool that created an object, so that dropping one from the manifest removes it.

That tool, the predecessor, still owns its fields, so the server keeps them. Just before an apply, the fields that were
once applied and are no longer wanted are therefore moved to our manager, and the apply removes them. The rest, such as
defaults and what a partial manifest never named, is left as it is.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..common.objects import LAST_APPLIED, Json, annotation
from ..common.trees import MISSING, pointer
from .creators import last_applied
from .fieldsets import (
    SELF,
    Fields,
    Path,
    all_fields,
    applied_fields,
    child_of,
    children,
    fields_of,
    holds,
    inside,
    locate,
    managers,
    own_entry,
    path_of,
    union,
)


class Handover(NamedTuple):
    """A JSON patch to send before the apply, and the fields that the two together remove."""

    patch: Sequence[Json] = ()
    removed: Sequence[Path] = ()


def hand_over(wanted: Json, live: Json, manager: str, earlier_managers: Sequence[Json], *, whole: bool) -> Handover:
    """Plan the handover. With `whole`, the predecessors give up all their fields, not only those from a manifest."""
    if not earlier_managers:
        return Handover()
    ours = applied_fields(live, manager)
    is_foreign = any(entry["manager"] != manager for entry in earlier_managers)
    applied = last_applied(live) if is_foreign else None
    kept_entries = [
        entry for entry in managers(live) if entry is not own_entry(live, manager) and entry not in earlier_managers
    ]
    handed: Fields = {}
    removed: list[Path] = []
    for entry in earlier_managers:
        # Beside an apply of ours, an update of ours is a repair, which would otherwise be adopted as well.
        gives_all = whole and not (ours and entry["manager"] == manager)
        kept, given = _split_fields(
            fields_of(entry), ours, live if gives_all else applied or MISSING, wanted, (), removed
        )
        handed = union(handed, fields_of(entry) if gives_all else given)
        if kept and not gives_all:
            kept_entries.append({**entry, "fieldsV1": kept})
    others = all_fields(kept_entries)
    patch = [_with_managers(live, manager, kept_entries, _without_shared_maps(handed, others))] if handed else []
    kubectl_copy = path_of("metadata", "annotations", LAST_APPLIED)
    if is_foreign and annotation(live, LAST_APPLIED) and manager != "kubectl":
        # It goes stale with our first change, and for a Secret it holds the values.
        patch.append({"op": "remove", "path": pointer("metadata", "annotations", LAST_APPLIED)})
    unshared = dict.fromkeys(each for path in removed for each in _unshared(path, handed, others))
    return Handover(patch, [path for path in unshared if path != kubectl_copy and locate(path, live)])


def own_updates_as_applied(live: Json, manager: str) -> list[Json]:
    """Return a patch that marks our own updates as applied, so that a later manifest can remove their fields."""
    own = [entry for entry in managers(live) if entry.get("manager") == manager and not entry.get("subresource")]
    if all(entry.get("operation") == "Apply" for entry in own):
        return []
    return [_with_managers(live, manager, [entry for entry in managers(live) if entry not in own], all_fields(own))]


def in_current_version(live: Json) -> list[Json]:
    """Return a patch that moves every `managedFields` entry to the object's API version.

    The server cannot apply while fields are owned in a version that is no longer served, or that lacks a newer field.
    """
    entries = [{**entry, "apiVersion": live["apiVersion"]} for entry in managers(live)]
    return [] if entries == managers(live) else [_replacing_managers(entries)]


def _with_managers(live: Json, manager: str, others: Sequence[Json], gained: Fields) -> Json:
    new = {"manager": manager, "operation": "Apply", "apiVersion": live["apiVersion"], "fieldsType": "FieldsV1"}
    ours = own_entry(live, manager) or new
    return _replacing_managers([*others, {**ours, "fieldsV1": union(fields_of(ours), gained)}])


def _replacing_managers(entries: Sequence[Json]) -> Json:
    return {"op": "replace", "path": "/metadata/managedFields", "value": list(entries)}


def _split_fields(
    theirs: Fields, ours: Fields, applied: Any, wanted: Any, path: Path, dropped: list[Path]
) -> tuple[Fields, Fields]:
    """Split a predecessor's set into what it keeps and what it hands over. Add what will be removed to `dropped`."""
    kept: Fields = {}
    given: Fields = {}
    for element, child in children(theirs).items():
        here = (*path, element)
        was, wants = child_of(applied, element), child_of(wanted, element)
        if (was is MISSING and element not in ours) or (wants is not MISSING and not children(child)):
            kept[element] = child
        elif wants is MISSING and _is_removed_whole(here, child):
            given[element] = child
            dropped.append(here)
        else:
            remainder, part = _split_fields(child, ours.get(element, {}), was, wants, here, dropped)
            itself: Fields = {SELF: {}} if SELF in child else {}
            if remainder or (itself and wants is not MISSING):
                kept[element] = {**itself, **remainder}
            if part:
                given[element] = part
    return kept, given


def _without_shared_maps(fields: Fields, others: Fields) -> Fields:
    """Return the set without maps that others have keys in. The owner of a schemaless map would remove them all."""
    result: Fields = {}
    for element, child in fields.items():
        theirs, is_field = children(others.get(element, {})), element.startswith("f:")
        if not theirs or not (child or is_field):
            result[element] = child
        elif rest := _without_shared_maps(children(child) if is_field else child, theirs):
            result[element] = rest
    return result


def _unshared(path: Path, handed: Fields, others: Fields) -> Iterator[Path]:
    """Yield what is removed with a dropped field. A map keeps what others have put into it; a list item does not."""
    if holds(others, path) or (path[-1].startswith("f:") and inside(others, path)):
        for element in inside(handed, path):
            yield from _unshared((*path, element), handed, others)
    else:
        yield path


def _is_removed_whole(path: Path, fields: Fields) -> bool:
    """Return whether a field is removed with its defaults, like a container, and not key by key, like labels."""
    if not children(fields):
        return True
    is_list = not next(iter(children(fields))).startswith("f:")
    return not is_list and any(not element.startswith("f:") for element in path)
