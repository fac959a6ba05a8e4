"""Fields of the live object that the manifest does not name, and that keep it from taking effect."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from ..common.complaints import Complaint, Fault
from ..common.objects import Json, built_in_kind_of, dig
from ..common.trees import MISSING
from .fieldsets import Fields, Path, all_fields, child_of, children, fields_of, holds, managers, own_entry, path_of

_POD_SPECS = (("spec",), ("spec", "template", "spec"), ("spec", "jobTemplate", "spec", "template", "spec"))
# The server fills each in from the other.
_SERVICE_ACCOUNT_FIELDS = ("serviceAccountName", "serviceAccount")


def suspects(complaints: Sequence[Complaint], wanted: Json, live: Json) -> list[Path]:
    """What may have caused a refusal: the other one of two alternatives, or a list item's namesake."""
    fields = all_fields(managers(live))
    found: dict[Path, None] = {}
    for complaint in complaints:
        # Indexes are those of the server's merged object, so every item is looked at.
        names = re.sub(r"\[.*?\]", "", complaint.field).split(".")
        found.update(dict.fromkeys(_suspects(complaint.fault, names, wanted, live, fields, ())))
    return [path for path in found if path[0] not in ("f:metadata", "f:status") and len(path) > 1]


def refilled(wanted: Json, live: Json, outcome: Json, manager: str) -> list[Path]:
    """Where the server has undone a change of a pod's service account, by way of the field's deprecated twin."""
    ours = fields_of(own_entry(live, manager))
    for keys in _POD_SPECS if built_in_kind_of(live) else ():
        paths = {name: path_of(*keys, name) for name in _SERVICE_ACCOUNT_FIELDS}
        named = {name: dig(wanted, *keys, name) for name in paths}
        if any(value is not None for value in named.values()) or any(holds(ours, path) for path in paths.values()):
            account = next(filter(None, named.values()), None)
            stale = [path for name, path in paths.items() if not named[name]]
            if stale and dig(outcome, *keys, "serviceAccountName") not in (account, None if account else "default"):
                return stale
    return []


def stays_headless(wanted: Json, live: Json, outcome: Json, manager: str) -> bool:
    """The server keeps `clusterIP: None` when a manifest drops it, and does not say so."""
    if built_in_kind_of(live) != "Service" or dig(outcome, "spec", "clusterIP") != "None":
        return False
    address = path_of("spec", "clusterIP")
    owners = [entry for entry in managers(outcome) if holds(fields_of(entry), address)]
    was_ours = holds(fields_of(own_entry(live, manager)), address)
    return was_ours and not dig(wanted, "spec", "clusterIP") and owners in ([], [own_entry(outcome, manager)])


def _suspects(fault: Fault, names: list[str], wanted: Any, live: Any, fields: Fields, path: Path) -> Iterator[Path]:
    if isinstance(live, list) and isinstance(wanted, list):
        for element, child in children(fields).items():
            item, wants = child_of(live, element), child_of(wanted, element)
            if wants is not MISSING:
                yield from _suspects(fault, names, wants, item, child, (*path, element))
            elif fault is Fault.DUPLICATE_VALUE and len(names) == 1 and _is_namesake(item, wanted, names[0]):
                yield (*path, element)
    elif isinstance(live, dict) and isinstance(wanted, dict):
        unnamed = [key for key in live if key not in wanted]
        if fault is Fault.EXCLUDED and len(names) <= 1:
            yield from ((*path, f"f:{key}") for key in unnamed)
        if names and names[0] in wanted:
            element = f"f:{names[0]}"
            below = (wanted[names[0]], live.get(names[0]), fields.get(element, {}), (*path, element))
            yield from _suspects(fault, names[1:], *below)
        elif names and names[0] in unnamed and (len(names) == 1 or fault in (Fault.REQUIRED, Fault.EXCLUDED)):
            yield (*path, f"f:{names[0]}")


def _is_namesake(item: Any, wanted: list[Any], key: str) -> bool:
    return dig(item, key) is not None and any(dig(other, key) == item[key] for other in wanted)
