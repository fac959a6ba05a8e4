"""Share an object with other managers: fields that controllers hold, and conflicts with everyone else."""

from __future__ import annotations

import base64
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from ..cluster.errors import ClusterError
from ..common.objects import Json, built_in_kind_of, copy_json, dig, mappings
from ..common.text import some
from ..fields.fieldsets import (
    Location,
    fields_of,
    holds,
    is_applier,
    leaves,
    locate,
    managers,
    own_entry,
    remove,
    spell,
)
from .order import WEBHOOKS

_CONFLICT = re.compile(r'conflict with "(.*?)"( with subresource)?')


class Conflict(NamedTuple):
    field: str
    owner: str


def without_controller_fields(body: Json, *, autoscaled: bool = False) -> Json:
    held = [*_held_by_controllers(body), *([("spec", "replicas")] if autoscaled else ())]
    if held:
        body = copy_json(body)
        for location in held:
            remove(body, location)
    return body


def _held_by_controllers(body: Json) -> Iterator[Location]:
    kind = built_in_kind_of(body)
    if kind == "ClusterRole" and body.get("aggregationRule") and "rules" in body:
        yield ("rules",)
    for location, holder in _certificate_holders(body, kind):
        if isinstance(holder, dict) and "caBundle" in holder and not _is_certificate(holder["caBundle"]):
            yield (*location, "caBundle")


def _certificate_holders(body: Json, kind: str) -> Iterator[tuple[Location, Any]]:
    if kind in WEBHOOKS:
        for webhook in mappings(body, "webhooks"):
            yield ("webhooks", body["webhooks"].index(webhook), "clientConfig"), webhook.get("clientConfig")
    elif kind == "CustomResourceDefinition":
        location = ("spec", "conversion", "webhook", "clientConfig")
        yield location, dig(body, *location)
    elif kind == "APIService":
        yield ("spec",), body.get("spec")


def _is_certificate(encoded: Any) -> bool:
    try:
        return b"-----BEGIN" in base64.b64decode(encoded) or "-----BEGIN" in encoded
    except (TypeError, ValueError):
        # A real certificate, wrongly encoded, is sent on so that the server complains.
        return "-----BEGIN" in str(encoded)


def foreign_conflicts(complaints: Sequence[Json], predecessors: Collection[str]) -> list[Conflict]:
    """The conflicts in a server's refusal, without those with the tool that made the object."""
    conflicts = []
    for complaint in complaints:
        match = _CONFLICT.search(complaint.get("message", ""))
        if not match or match[2] or match[1] not in predecessors:
            conflicts.append(Conflict(complaint.get("field", ""), match[1] if match else "another manager"))
    return conflicts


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


def with_foreign_twins(refusal: ClusterError, live: Json, manager: str) -> ClusterError:
    """An edit of a list item's key, such as a port's number, makes it another's item, which ours then duplicates."""
    repeated = [each.get("field", "") for each in refusal.fields if each.get("reason") == "FieldValueDuplicate"]
    if not repeated:
        return refusal
    places = {re.sub(r"\[\d+\]", "", f".{field}") for field in repeated}
    twins = [
        Conflict(spell(path[:-1]), entry.get("manager", ""))
        for entry in managers(live)
        if not is_applier(entry, manager)
        for path in leaves(fields_of(entry))
        if spell(tuple(element for element in path if element.startswith("f:"))) in places
    ]
    if not twins:
        return refusal
    advice = f"the cluster also has {describe_conflicts(twins, 'from')}, which an apply cannot remove"
    return ClusterError(refusal.cause, f"{refusal}; {advice}")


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
