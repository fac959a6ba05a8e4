"""Find and describe server-side apply conflicts: fields of a manifest that other managers own too."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..common.objects import Json, copy_json
from ..common.status_causes import StatusCause
from ..common.text import some
from .fieldsets import (
    Path,
    fields_of,
    holds,
    leaves,
    locate,
    managers,
    other_entries,
    own_entry,
    remove,
    spell,
    value_at_path,
)


class Conflict(NamedTuple):
    field: str
    owner: str


def foreign_conflicts(causes: Sequence[StatusCause], earlier_managers: Collection[str]) -> list[Conflict]:
    """Return the conflicts in a server's refusal, except those with the tool that created the object."""
    return [
        Conflict(each.field, each.manager or "another manager")
        for each in causes
        if each.is_subresource or each.manager not in earlier_managers
    ]


def without_conflicts(body: Json, live: Json, conflicts: Sequence[Conflict]) -> Json | None:
    """Return the manifest without the conflicting fields.

    Return None if nobody owns one of them in the live object, as when it has changed since the refusal.
    """
    conflicting = {conflict.field for conflict in conflicts}
    paths = {path for entry in managers(live) for path in leaves(fields_of(entry)) if spell(path) in conflicting}
    if conflicting - set(map(spell, paths)):
        return None
    body = copy_json(body)
    for path in paths:
        remove(body, locate(path, body))
    return body


def local_conflicts(body: Json, live: Json, manager: str) -> list[Conflict]:
    """Return the conflicts that the server would report, without asking it."""
    return [
        Conflict(spell(path), entry.get("manager", ""))
        for entry in other_entries(live, manager)
        for path in leaves(fields_of(entry))
        if locate(path, body) and value_at_path(body, path) != value_at_path(live, path)
    ]


def owners_of(paths: Sequence[Path], live: Json) -> list[Conflict]:
    """Return the managers that own these fields, or something inside them."""
    return [
        Conflict(spell(path), entry.get("manager", ""))
        for entry in managers(live)
        for path in paths
        if any(leaf[: len(path)] == path for leaf in leaves(fields_of(entry)))
    ]


def leftovers(wanted: Json, live: Json, outcome: Json, manager: str, adopted: Sequence[Json]) -> list[Conflict]:
    """Return the fields that the manifest has dropped, but that are kept because another manager owns them too."""
    earlier = [own_entry(live, manager), *(entry for entry in adopted if entry.get("operation") == "Apply")]
    dropped = {path for entry in earlier for path in leaves(fields_of(entry)) if locate(path, wanted) is None}
    return [
        Conflict(spell(path), entry.get("manager", ""))
        for entry in other_entries(outcome, manager)
        for path in sorted(dropped)
        if holds(fields_of(entry), path) and locate(path, outcome)
    ]


def describe_conflicts(conflicts: Sequence[Conflict], link: str) -> str:
    by_owner = defaultdict(list)
    for conflict in conflicts:
        by_owner[conflict.owner].append(conflict.field)
    return "; ".join(f"{some(fields)} {link} {owner}" for owner, fields in by_owner.items())
