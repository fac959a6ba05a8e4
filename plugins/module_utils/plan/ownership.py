"""Decide whether an object is ours or someone else's.

Only our own objects are ever pruned, torn down or recreated, so an unclear case counts as someone else's. The evidence
is the object's inventory entry, and then its managedFields. In this file, `recorded` is an inventory entry and `entry`
is one of managedFields.

The rule for adoption, that a manifest names half of the earlier fields, is a heuristic. Add no case to it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..common.objects import LAST_APPLIED, Json, built_in_kind_of
from ..fields.creators import (
    ADOPTABLE_MANAGERS,
    INSTALLERS,
    KEY_STORES,
    NAME_LABEL,
    Content,
    came_first,
    content_of,
    content_of_fields,
    entries_of,
    is_free_form,
    last_applied,
    overlaps,
    possible_creators,
)
from ..fields.fieldsets import (
    Fields,
    Path,
    all_fields,
    extract,
    fields_of,
    is_applier,
    leaves,
    locate,
    managers,
    own_entry,
    path_of,
    with_whole_items,
)
from ..fields.proof import proves_unchanged
from ..formats.record import InventoryEntry, Origin
from ..options.apply import DEFAULT_FIELD_MANAGER
from .policy import Policy


@dataclass(frozen=True)
class Ownership:
    """Whose an object is. Where managedFields cannot tell, it has conditions that the engine checks with dry runs."""

    # How it came to be ours, or None if it is someone else's.
    origin: Origin | None
    # The managedFields entries that we take over from, and whether we take all of their fields.
    earlier_managers: Sequence[Json] = ()
    takes_all: bool = False
    # The answer holds only if the server finds no required field missing from this object.
    must_be_complete: Json | None = None
    # It also needs a required field to be missing from each of these parts: then their managers did not create it.
    must_be_incomplete: Sequence[Json] = ()

    @property
    def is_ours(self) -> bool:
        return self.origin is not None


THEIRS = Ownership(None)
OURS_BY_CREATION = Ownership(Origin.CREATED)


def ownership_for_apply(
    wanted: Json, live: Json, recorded: InventoryEntry | None, elsewhere: Sequence[InventoryEntry], policy: Policy
) -> Ownership:
    """Decide whose object a manifest is applied to.

    `recorded` is its inventory entry in this bundle, and `elsewhere` has those in other bundles.
    """
    manager = policy.field_manager
    recorded = recorded if recorded and recorded.is_about(live) else None
    is_known_ours = recorded is not None and recorded.is_known_ours
    # What the bundle created has no other creator to take over from.
    if policy.adopt == "always" and not (recorded and recorded.origin is Origin.CREATED):
        is_first_apply = recorded.is_partial if recorded else not own_entry(live, manager)
        creators = _likely_creators(wanted, live, manager, is_first_apply=is_first_apply)
        return Ownership(recorded.origin if recorded and is_known_ours else Origin.ADOPTED, creators, takes_all=True)
    if recorded and recorded.is_partial:
        has_grown = content_of(wanted) > content_of(_as_applied(live, manager))
        return _if_adoptable(wanted, live, manager, strict=True) if has_grown and policy.adopt == "auto" else THEIRS
    adoption = _if_adoptable(wanted, live, manager, strict=manager != DEFAULT_FIELD_MANAGER)
    if recorded and is_known_ours:
        earlier = (
            entries_of(live, *ADOPTABLE_MANAGERS) if recorded.origin is Origin.ADOPTED else adoption.earlier_managers
        )
        return Ownership(recorded.origin, earlier)
    by_record = ownership_by_record(recorded, live, manager) if recorded else THEIRS
    if by_record.is_ours or (policy.adopt == "never" and policy.bundle):
        return by_record
    inherited = _from_other_task(wanted, live, [each for each in elsewhere if each.is_about(live)], policy)
    return inherited or (adoption if policy.adopt == "auto" else THEIRS)


def ownership_by_record(recorded: InventoryEntry, live: Json, manager: str) -> Ownership:
    """Decide whose object it is from its inventory entry, or from managedFields if the entry has no final origin."""
    if recorded.is_partial or not recorded.is_about(live):
        return THEIRS
    if recorded.is_known_ours:
        return Ownership(recorded.origin)
    manager = recorded.manager if entries_of(live, recorded.manager) else manager
    by_creation = ownership_by_creation(live, manager)
    if by_creation.is_ours or recorded.origin is Origin.CREATING:
        return by_creation
    if not own_entry(live, manager):
        return THEIRS
    return _if_adoptable(_as_applied(live, manager), live, manager, strict=False)


def ownership_by_creation(live: Json, manager: str) -> Ownership:
    """Decide from managedFields whether this field manager created the object.

    If others have added content, the answer is provisional. The engine's `confirmed` then checks with dry runs that our
    part has every required field, and that each other applier's part lacks one.
    """
    ours = entries_of(live, manager)
    others = [entry for entry in possible_creators(live) if entry not in ours]
    if not came_first(ours, live) or (others and not ours):
        return THEIRS
    has_additions = bool(content_of_fields(all_fields(others), live)) and built_in_kind_of(live) not in KEY_STORES
    if not has_additions:
        return OURS_BY_CREATION
    # Two appliers look the same whichever was first, unless the part of one could not exist alone.
    appliers = [entry for entry in others if entry.get("operation") == "Apply"]
    other_parts = [_part_of(live, fields_of(entry)) for entry in appliers if content_of_fields(fields_of(entry), live)]
    # Whoever came later may have taken a required field in a list item of ours, such as a container's image.
    return replace(
        OURS_BY_CREATION,
        must_be_complete=_part_of(live, with_whole_items(all_fields(ours))),
        must_be_incomplete=other_parts,
    )


def ownership_by_name(wanted: Json, live: Json, recorded: InventoryEntry | None, policy: Policy) -> Ownership:
    """Decide for `state: absent` whether a manifest describes the whole object, or only an addition to it."""
    manager = policy.field_manager
    if policy.adopt == "always" or not (content_of(wanted) or _metadata_paths(wanted)):
        return Ownership(Origin.ADOPTED)
    if recorded and recorded.is_about(live):
        ours = ownership_by_record(recorded, live, manager)
    elif entries_of(live, manager) or content_of(wanted):
        ours = ownership_by_creation(live, manager)
    else:
        ours = THEIRS
    if ours.is_ours or policy.adopt == "never":
        # Others may have replaced a required field since, such as the ports. The manifest still has it.
        is_applied_manifest = ours.must_be_complete and content_of(wanted) >= content_of(ours.must_be_complete)
        return replace(ours, must_be_complete=wanted) if is_applied_manifest else ours
    others = [entry for entry in possible_creators(live) if entry.get("manager") != manager]
    installers = entries_of(live, *INSTALLERS)
    if not content_of_fields(all_fields(installers or others), live):
        if _repeats_metadata(wanted, installers or others):
            return Ownership(Origin.ADOPTED)
        return THEIRS if content_of_fields(all_fields(others), live) else _if_valid_alone(wanted, live, manager)
    candidates = [installers] if installers else [[entry] for entry in others]
    found = (_as_next_version(wanted, live, manager, creators, strict=False) for creators in candidates)
    return next((each for each in found if each.is_ours), THEIRS)


def _if_valid_alone(wanted: Json, live: Json, manager: str) -> Ownership:
    """Decide where others own only metadata: the object is ours if the manifest is valid alone and the rest is not."""
    applied = content_of_fields(all_fields(entries_of(live, manager)), live)
    if built_in_kind_of(live) in KEY_STORES or not _names_enough(content_of(wanted), applied, all_of_it=True):
        return THEIRS
    rest = _part_of(live, all_fields(entry for entry in managers(live) if entry.get("manager") != manager))
    return Ownership(Origin.ADOPTED, must_be_complete=wanted, must_be_incomplete=[rest])


def _from_other_task(wanted: Json, live: Json, elsewhere: Sequence[InventoryEntry], policy: Policy) -> Ownership | None:
    """Decide whether we inherit the object from another task of ours. Return None if no such task applied it.

    A bundle inherits it only if the manifest is the next version of what that task applied.
    """
    manager = policy.field_manager
    is_recorded_as_ours = any(ownership_by_record(each, live, manager).is_ours for each in elsewhere)
    if not is_recorded_as_ours and any(each.is_partial for each in elsewhere):
        return THEIRS
    if is_recorded_as_ours:
        appliers = [entry for entry in possible_creators(live) if entry.get("operation") == "Apply"]
        earlier = content_of_fields(all_fields(entries_of(live, manager) or appliers), live)
        if not earlier:
            return OURS_BY_CREATION if proves_unchanged(wanted, live, manager) else THEIRS
        is_next_version = _names_enough(content_of(wanted), earlier, all_of_it=not entries_of(live, manager))
        return Ownership(Origin.ADOPTED, entries_of(live, *ADOPTABLE_MANAGERS)) if is_next_version else THEIRS
    by_creation = ownership_by_creation(live, manager)
    if not by_creation.is_ours or (not entries_of(live, manager) and (policy.bundle or last_applied(live))):
        return None
    earlier = content_of_fields(all_fields(entries_of(live, manager)), live)
    if policy.bundle:
        return by_creation if _names_enough(content_of(wanted), earlier, all_of_it=False) else THEIRS
    return by_creation if content_of(wanted) or not earlier else THEIRS


def _if_adoptable(wanted: Json, live: Json, manager: str, *, strict: bool) -> Ownership:
    """Adopt an object that kubectl or kubernetes.core created, if the manifest is its next version.

    `_as_next_version` has the rule. The result may have a condition that the server has yet to confirm.
    """
    creators = entries_of(live, *ADOPTABLE_MANAGERS)
    return (
        _as_next_version(wanted, live, manager, creators, strict=strict) if creators or last_applied(live) else THEIRS
    )


def _as_next_version(wanted: Json, live: Json, manager: str, creators: Sequence[Json], *, strict: bool) -> Ownership:
    """Adopt the object if `creators` created it and the manifest is its next version.

    If they applied it, the manifest must name half of their fields, or all with `strict`. If they created it without
    applying, their fields include the server's defaults. Any overlap is then enough, provided that the server finds no
    required field missing.
    """
    if not came_first([*creators, *entries_of(live, manager)], live):
        return THEIRS
    applied, theirs = last_applied(live), all_fields(creators)
    earlier = _without_parents(content_of(applied)) if applied else content_of_fields(theirs, live)
    # What our last manifest named counts too, or an adopted object could never lose a field.
    named = content_of(wanted)
    if not applied:
        named |= content_of(_as_applied(live, manager))
    if applied or all(entry.get("operation") == "Apply" for entry in creators):
        is_next_version = _names_enough(named, earlier, all_of_it=strict)
    elif is_free_form(live):
        # Keys that were created and never applied would be kept by an apply, and be lost when the object is deleted.
        is_next_version = _names_enough(named, earlier, all_of_it=strict or built_in_kind_of(live) in KEY_STORES)
    else:
        # The creator owns the server's defaults too, so it is left to the server to say what is essential.
        # It does not require a selector, but never fills one in either.
        is_next_version = not named.isdisjoint(earlier) and not _lacks_selector(named, earlier, live)
    if not is_next_version or not content_of(wanted):
        return THEIRS
    authored = (path for path in leaves(theirs) if path[0] != "f:metadata" and (not applied or locate(path, applied)))
    lacks_some = built_in_kind_of(live) not in KEY_STORES and any(locate(path, wanted) is None for path in authored)
    return Ownership(Origin.ADOPTED, creators, must_be_complete=wanted if lacks_some else None)


def _lacks_selector(named: Content, earlier: Content, live: Json) -> bool:
    return built_in_kind_of(live) in ("Service", "PodDisruptionBudget") and ("spec", "selector") in earlier - named


def _names_enough(named: Content, earlier: Content, *, all_of_it: bool) -> bool:
    return bool(earlier) and len(earlier & named) >= (len(earlier) if all_of_it else len(earlier) / 2)


def _likely_creators(wanted: Json, live: Json, manager: str, *, is_first_apply: bool) -> list[Json]:
    """Return whom `adopt: always` takes over from: a known installer, or else the manager most like the manifest."""
    installers = [entry for entry in entries_of(live, *INSTALLERS) if not is_applier(entry, manager)]
    others = [entry for entry in possible_creators(live) if entry.get("manager") != manager]
    if not is_first_apply:
        # Once the creator's entry is gone, a controller must not be taken for it.
        others = [entry for entry in others if overlaps(fields_of(entry), fields_of(own_entry(live, manager)))]
    if installers or not others:
        return installers

    def similarity(entry: Json) -> tuple[int, bool, int]:
        paths = list(leaves(fields_of(entry)))
        return sum(locate(path, wanted) is not None for path in paths), came_first([entry], live), len(paths)

    best = max(others, key=similarity)
    common_fields, was_first, _size = similarity(best)
    return [best] if common_fields or was_first else []


def _as_applied(live: Json, manager: str) -> Json:
    """Reconstruct the manifest that a field manager has sent."""
    return _part_of(live, all_fields(entries_of(live, manager)))


def _part_of(live: Json, fields: Fields) -> Json:
    """Return these fields of an object, as a manifest."""
    content = extract(live, fields) if fields else {}
    names = {key: live["metadata"][key] for key in ("name", "namespace") if key in live["metadata"]}
    metadata = {**content.get("metadata", {}), **names}
    return {**content, "apiVersion": live["apiVersion"], "kind": live["kind"], "metadata": metadata}


def _without_parents(content: Content) -> Content:
    return content - {field[:1] for field in content if len(field) > 1}


def _metadata_paths(body: Json) -> set[Path]:
    metadata = body["metadata"]
    paths = {path_of("metadata", part, key) for part in ("labels", "annotations") for key in metadata.get(part) or ()}
    return paths | {path_of("metadata", part) for part in ("finalizers", "ownerReferences") if metadata.get(part)}


def _repeats_metadata(wanted: Json, creators: Sequence[Json]) -> bool:
    """Return whether the manifest has exactly the labels and annotations that the object was created with."""
    bookkeeping = {NAME_LABEL, path_of("metadata", "annotations", LAST_APPLIED)}
    owned = [{path for path in leaves(fields_of(entry)) if len(path) == 3} - bookkeeping for entry in creators]
    return bool(owned) and all(owned) and set().union(*owned) == _metadata_paths(wanted) - bookkeeping
