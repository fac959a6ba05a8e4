"""Fields that other managers own too."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..common.complaints import Complaint
from ..common.objects import Json, copy_json
from ..common.text import some
from ..common.trees import value_at
from .fieldsets import Path, fields_of, holds, is_applier, leaves, locate, managers, own_entry, remove, spell


class Conflict(NamedTuple):
    field: str
    owner: str


def foreign_conflicts(complaints: Sequence[Complaint], predecessors: Collection[str]) -> list[Conflict]:
    """The conflicts in a server's refusal, without those with the tool that made the object."""
    return [
        Conflict(each.field, each.manager or "another manager")
        for each in complaints
        if each.is_subresource or each.manager not in predecessors
    ]


def without_conflicts(body: Json, live: Json, conflicts: Sequence[Conflict]) -> Json | None:
    """None if the live object does not show every one of these fields, as when it has changed since."""
    contested = {conflict.field for conflict in conflicts}
    paths = {path for entry in managers(live) for path in leaves(fields_of(entry)) if spell(path) in contested}
    if contested - set(map(spell, paths)):
        return None
    body = copy_json(body)
    for path in paths:
        remove(body, locate(path, body))
    return body


def local_conflicts(body: Json, live: Json, manager: str) -> list[Conflict]:
    """Those that the server would report, found without it."""
    return [
        Conflict(spell(path), entry.get("manager", ""))
        for entry in managers(live)
        if not is_applier(entry, manager)
        for path in leaves(fields_of(entry))
        if locate(path, body) and value_at(body, locate(path, body)) != value_at(live, locate(path, live))
    ]


def owners_of(paths: Sequence[Path], live: Json) -> list[Conflict]:
    """Who owns these fields, or something inside them."""
    return [
        Conflict(spell(path), entry.get("manager", ""))
        for entry in managers(live)
        for path in paths
        if any(leaf[: len(path)] == path for leaf in leaves(fields_of(entry)))
    ]


def leftovers(wanted: Json, live: Json, outcome: Json, manager: str, adopted: Sequence[Json]) -> list[Conflict]:
    """Fields that the manifest has dropped, and that stay because another manager has set them too."""
    earlier = [own_entry(live, manager), *(entry for entry in adopted if entry.get("operation") == "Apply")]
    dropped = {path for entry in earlier for path in leaves(fields_of(entry)) if locate(path, wanted) is None}
    return [
        Conflict(spell(path), entry.get("manager", ""))
        for entry in managers(outcome)
        if not is_applier(entry, manager)
        for path in sorted(dropped)
        if holds(fields_of(entry), path) and locate(path, outcome)
    ]


def describe_conflicts(conflicts: Sequence[Conflict], link: str) -> str:
    by_owner = defaultdict(list)
    for conflict in conflicts:
        by_owner[conflict.owner].append(conflict.field)
    return "; ".join(f"{some(fields)} {link} {owner}" for owner, fields in by_owner.items())
