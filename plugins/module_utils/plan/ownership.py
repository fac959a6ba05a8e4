"""Whose object it is. Only what is ours is ever pruned, torn down or recreated; where that is unclear, it is theirs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..bundles.record import Member, Origin
from ..common.objects import LAST_APPLIED, Json, built_in_kind_of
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
from ..fields.makers import (
    INSTALLERS,
    KEY_STORES,
    KUBECTL,
    NAME_LABEL,
    Content,
    came_first,
    content_of,
    content_of_fields,
    entries_of,
    is_free_form,
    last_applied,
    overlaps,
    possible_makers,
)
from ..fields.proof import proves_unchanged
from ..options.apply import DEFAULT_FIELD_MANAGER
from .policy import Policy


@dataclass(frozen=True)
class Ownership:
    # How it came to be ours, or None if it is theirs.
    origin: Origin | None
    # The entries in `managedFields` that we succeed, and whether they give up all of their fields.
    predecessors: Sequence[Json] = ()
    takes_all: bool = False
    # The answer holds only if the server finds no required field missing from this object.
    if_complete: Json | None = None
    # And only if it does find one missing from each of these, so that those who wrote them cannot have made the object.
    if_incomplete: Sequence[Json] = ()

    @property
    def is_ours(self) -> bool:
        return self.origin is not None


THEIRS = Ownership(None)
CREATED = Ownership(Origin.CREATED)


def ownership_for_apply(
    wanted: Json, live: Json, member: Member | None, elsewhere: Sequence[Member], policy: Policy
) -> Ownership:
    """`member` is the object's line in this bundle's record, and `elsewhere` has its lines in others."""
    manager = policy.field_manager
    member = member if member and member.is_about(live) else None
    is_settled = member is not None and member.is_known_ours
    # What the bundle created has no other maker to succeed.
    if policy.adopt == "always" and not (member and member.origin is Origin.CREATED):
        is_first_sight = member.part if member else not own_entry(live, manager)
        makers = _makers(wanted, live, manager, is_first_sight=is_first_sight)
        return Ownership(member.origin if member and is_settled else Origin.ADOPTED, makers, takes_all=True)
    if member and member.part:
        has_grown = content_of(wanted) > content_of(_as_applied(live, manager))
        return _adoption(wanted, live, manager, strict=True) if has_grown and policy.adopt == "auto" else THEIRS
    adoption = _adoption(wanted, live, manager, strict=manager != DEFAULT_FIELD_MANAGER)
    if member and is_settled:
        earlier = entries_of(live, *KUBECTL) if member.origin is Origin.ADOPTED else adoption.predecessors
        return Ownership(member.origin, earlier)
    recorded = ownership_by_record(member, live, manager) if member else THEIRS
    if recorded.is_ours or (policy.adopt == "never" and policy.bundle):
        return recorded
    inherited = _inheritance(wanted, live, [line for line in elsewhere if line.is_about(live)], policy)
    return inherited or (adoption if policy.adopt == "auto" else THEIRS)


def ownership_by_record(member: Member, live: Json, manager: str) -> Ownership:
    """Where the line does not settle it, as after a killed run or from release 1.0, the object is looked at."""
    if member.part or not member.is_about(live):
        return THEIRS
    if member.is_known_ours:
        return Ownership(member.origin)
    manager = member.manager if entries_of(live, member.manager) else manager
    made = ownership_by_making(live, manager)
    if made.is_ours or member.origin is Origin.CREATING:
        return made
    return _adoption(_as_applied(live, manager), live, manager, strict=False) if own_entry(live, manager) else THEIRS


def ownership_by_making(live: Json, manager: str) -> Ownership:
    """Whether the object looks as if this field manager had created it."""
    ours = entries_of(live, manager)
    others = [entry for entry in possible_makers(live) if entry not in ours]
    if not came_first(ours, live) or (others and not ours):
        return THEIRS
    has_additions = bool(content_of_fields(all_fields(others), live)) and built_in_kind_of(live) not in KEY_STORES
    if not has_additions:
        return CREATED
    # Two appliers look the same whichever was first, unless the part of one could not exist alone.
    appliers = [entry for entry in others if entry.get("operation") == "Apply"]
    rivals = [_part_of(live, fields_of(entry)) for entry in appliers if content_of_fields(fields_of(entry), live)]
    # Whoever came later may have taken a required field in a list item of ours, such as a container's image.
    return replace(CREATED, if_complete=_part_of(live, with_whole_items(all_fields(ours))), if_incomplete=rivals)


def ownership_by_name(wanted: Json, live: Json, member: Member | None, policy: Policy) -> Ownership:
    """For `state: absent`: whether a manifest stands for the object, or only for an addition to it."""
    manager = policy.field_manager
    if policy.adopt == "always" or not (content_of(wanted) or _metadata_paths(wanted)):
        return Ownership(Origin.ADOPTED)
    if member and member.is_about(live):
        ours = ownership_by_record(member, live, manager)
    else:
        ours = ownership_by_making(live, manager) if entries_of(live, manager) or content_of(wanted) else THEIRS
    if ours.is_ours or policy.adopt == "never":
        # Others may have replaced a required field since, such as the ports. The manifest still has it.
        is_applied_manifest = ours.if_complete and content_of(wanted) >= content_of(ours.if_complete)
        return replace(ours, if_complete=wanted) if is_applied_manifest else ours
    others = [entry for entry in possible_makers(live) if entry.get("manager") != manager]
    installers = entries_of(live, *INSTALLERS)
    if not content_of_fields(all_fields(installers or others), live):
        if _repeats_metadata(wanted, installers or others):
            return Ownership(Origin.ADOPTED)
        return THEIRS if content_of_fields(all_fields(others), live) else _whole_by_necessity(wanted, live, manager)
    candidates = [installers] if installers else [[entry] for entry in others]
    found = (_succession(wanted, live, manager, makers, strict=False) for makers in candidates)
    return next((each for each in found if each.is_ours), THEIRS)


def _whole_by_necessity(wanted: Json, live: Json, manager: str) -> Ownership:
    """Where others have only metadata: a manifest is no addition if it is valid alone and the rest is not."""
    applied = content_of_fields(all_fields(entries_of(live, manager)), live)
    if built_in_kind_of(live) in KEY_STORES or not _names_enough(content_of(wanted), applied, all_of_it=True):
        return THEIRS
    rest = _part_of(live, all_fields(entry for entry in managers(live) if entry.get("manager") != manager))
    return Ownership(Origin.ADOPTED, if_complete=wanted, if_incomplete=[rest])


def _inheritance(wanted: Json, live: Json, elsewhere: Sequence[Member], policy: Policy) -> Ownership | None:
    """From another task of ours. A bundle needs the manifest to be the next version of what that one applied."""
    manager = policy.field_manager
    is_vouched_for = any(ownership_by_record(line, live, manager).is_ours for line in elsewhere)
    if not is_vouched_for and any(line.part for line in elsewhere):
        return THEIRS
    if is_vouched_for:
        appliers = [entry for entry in possible_makers(live) if entry.get("operation") == "Apply"]
        earlier = content_of_fields(all_fields(entries_of(live, manager) or appliers), live)
        if not earlier:
            return CREATED if proves_unchanged(wanted, live, manager) else THEIRS
        is_next = _names_enough(content_of(wanted), earlier, all_of_it=not entries_of(live, manager))
        return Ownership(Origin.ADOPTED, entries_of(live, *KUBECTL)) if is_next else THEIRS
    made = ownership_by_making(live, manager)
    if not made.is_ours or (not entries_of(live, manager) and (policy.bundle or last_applied(live))):
        return None
    earlier = content_of_fields(all_fields(entries_of(live, manager)), live)
    if policy.bundle:
        return made if _names_enough(content_of(wanted), earlier, all_of_it=False) else THEIRS
    return made if content_of(wanted) or not earlier else THEIRS


def _adoption(wanted: Json, live: Json, manager: str, *, strict: bool) -> Ownership:
    makers = entries_of(live, *KUBECTL)
    return _succession(wanted, live, manager, makers, strict=strict) if makers or last_applied(live) else THEIRS


def _succession(wanted: Json, live: Json, manager: str, makers: Sequence[Json], *, strict: bool) -> Ownership:
    """Whether these made the object, and the manifest is its next version. With `strict` it may drop nothing."""
    if not came_first([*makers, *entries_of(live, manager)], live):
        return THEIRS
    applied, theirs = last_applied(live), all_fields(makers)
    earlier = _deepest(content_of(applied)) if applied else content_of_fields(theirs, live)
    # What our last manifest named counts too, or an adopted object could never lose a field.
    named = content_of(wanted) | (frozenset() if applied else content_of(_as_applied(live, manager)))
    if applied or all(entry.get("operation") == "Apply" for entry in makers):
        is_next = _names_enough(named, earlier, all_of_it=strict)
    elif is_free_form(live):
        # Keys that were created and never applied would stay, and go with the object.
        is_next = _names_enough(named, earlier, all_of_it=strict or built_in_kind_of(live) in KEY_STORES)
    else:
        # The maker owns the server's defaults too, so it is left to the server to say what is essential.
        # It does not require a selector, but never fills one in either.
        is_next = not named.isdisjoint(earlier) and not _lacks_selector(named, earlier, live)
    if not is_next or not content_of(wanted):
        return THEIRS
    authored = (path for path in leaves(theirs) if path[0] != "f:metadata" and (not applied or locate(path, applied)))
    lacks_some = built_in_kind_of(live) not in KEY_STORES and any(locate(path, wanted) is None for path in authored)
    return Ownership(Origin.ADOPTED, makers, if_complete=wanted if lacks_some else None)


def _lacks_selector(named: Content, earlier: Content, live: Json) -> bool:
    return built_in_kind_of(live) in ("Service", "PodDisruptionBudget") and ("spec", "selector") in earlier - named


def _names_enough(named: Content, earlier: Content, *, all_of_it: bool) -> bool:
    return bool(earlier) and len(earlier & named) >= (len(earlier) if all_of_it else len(earlier) / 2)


def _makers(wanted: Json, live: Json, manager: str, *, is_first_sight: bool) -> list[Json]:
    """For `adopt: always`: a known installer, or else the manager that has most in common with the manifest."""
    installers = [entry for entry in entries_of(live, *INSTALLERS) if not is_applier(entry, manager)]
    others = [entry for entry in possible_makers(live) if entry.get("manager") != manager]
    if not is_first_sight:
        # Once the maker's entry is gone, a controller must not be taken for it.
        others = [entry for entry in others if overlaps(fields_of(entry), fields_of(own_entry(live, manager)))]
    if installers or not others:
        return installers

    def likeness(entry: Json) -> tuple[int, bool, int]:
        paths = list(leaves(fields_of(entry)))
        return sum(locate(path, wanted) is not None for path in paths), came_first([entry], live), len(paths)

    best = max(others, key=likeness)
    return [best] if any(likeness(best)[:2]) else []


def _as_applied(live: Json, manager: str) -> Json:
    """The manifest that the manager must have sent."""
    return _part_of(live, all_fields(entries_of(live, manager)))


def _part_of(live: Json, fields: Fields) -> Json:
    content = extract(live, fields) if fields else {}
    names = {key: live["metadata"][key] for key in ("name", "namespace") if key in live["metadata"]}
    metadata = {**content.get("metadata", {}), **names}
    return {**content, "apiVersion": live["apiVersion"], "kind": live["kind"], "metadata": metadata}


def _deepest(content: Content) -> Content:
    return content - {field[:1] for field in content if len(field) > 1}


def _metadata_paths(body: Json) -> set[Path]:
    metadata = body["metadata"]
    paths = {path_of("metadata", part, key) for part in ("labels", "annotations") for key in metadata.get(part) or ()}
    return paths | {path_of("metadata", part) for part in ("finalizers", "ownerReferences") if metadata.get(part)}


def _repeats_metadata(wanted: Json, makers: Sequence[Json]) -> bool:
    """For an object with no content: whether the manifest has just the labels and annotations that it was made with."""
    bookkeeping = {NAME_LABEL, path_of("metadata", "annotations", LAST_APPLIED)}
    each = [{path for path in leaves(fields_of(entry)) if len(path) == 3} - bookkeeping for entry in makers]
    return bool(each) and all(each) and set().union(*each) == _metadata_paths(wanted) - bookkeeping
