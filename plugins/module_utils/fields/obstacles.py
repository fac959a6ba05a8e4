"""Find live fields that a manifest does not name, but that keep it from taking effect. They are removed first."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from ..common.objects import Json, built_in_kind_of, dig
from ..common.status_causes import Fault, StatusCause
from ..common.trees import MISSING
from .fieldsets import (
    Fields,
    Path,
    all_fields,
    applied_fields,
    child_of,
    children,
    entries_owning,
    holds,
    managers,
    own_entry,
    path_of,
)

_POD_SPECS = (("spec",), ("spec", "template", "spec"), ("spec", "jobTemplate", "spec", "template", "spec"))
# The server fills each in from the other.
_SERVICE_ACCOUNT_FIELDS = ("serviceAccountName", "serviceAccount")


def suspects(causes: Sequence[StatusCause], wanted: Json, live: Json) -> list[Path]:
    """Return the live fields that may have caused a refusal.

    These are the other one of two fields that exclude each other, or a list item with the same name as one of ours.
    """
    fields = all_fields(managers(live))
    found: dict[Path, None] = {}
    for cause in causes:
        # Indexes are those of the server's merged object, so every item is looked at.
        names = re.sub(r"\[.*?\]", "", cause.field).split(".")
        found.update(dict.fromkeys(_blocking_fields(cause.fault, names, wanted, live, fields, ())))
    return [path for path in found if path[0] not in ("f:metadata", "f:status") and len(path) > 1]


def refilled(wanted: Json, live: Json, outcome: Json, manager: str) -> list[Path]:
    """Return the fields from which the server has restored a pod's old service account.

    It fills in `serviceAccountName` and the deprecated `serviceAccount` from each other.
    """
    if not built_in_kind_of(live):
        return []
    ours = applied_fields(live, manager)
    for keys in _POD_SPECS:
        paths = {name: path_of(*keys, name) for name in _SERVICE_ACCOUNT_FIELDS}
        named = {name: dig(wanted, *keys, name) for name in paths}
        if any(value is not None for value in named.values()) or any(holds(ours, path) for path in paths.values()):
            account = next(filter(None, named.values()), None)
            stale = [path for name, path in paths.items() if not named[name]]
            if stale and dig(outcome, *keys, "serviceAccountName") not in (account, None if account else "default"):
                return stale
    return []


def stays_headless(wanted: Json, live: Json, outcome: Json, manager: str) -> bool:
    """Return whether the server has silently kept a `clusterIP: None` that the manifest has dropped."""
    if built_in_kind_of(live) != "Service" or dig(outcome, "spec", "clusterIP") != "None":
        return False
    address = path_of("spec", "clusterIP")
    owners = entries_owning(outcome, address)
    was_ours = holds(applied_fields(live, manager), address)
    return was_ours and not dig(wanted, "spec", "clusterIP") and owners in ([], [own_entry(outcome, manager)])


def _blocking_fields(
    fault: Fault, names: list[str], wanted: Any, live: Any, fields: Fields, path: Path
) -> Iterator[Path]:
    if isinstance(live, list) and isinstance(wanted, list):
        for element, child in children(fields).items():
            item, wants = child_of(live, element), child_of(wanted, element)
            if wants is not MISSING:
                yield from _blocking_fields(fault, names, wants, item, child, (*path, element))
            elif fault is Fault.DUPLICATE_VALUE and len(names) == 1 and _shares_value(item, wanted, names[0]):
                yield (*path, element)
    elif isinstance(live, dict) and isinstance(wanted, dict):
        unnamed = [key for key in live if key not in wanted]
        if fault is Fault.EXCLUDED and len(names) <= 1:
            yield from ((*path, f"f:{key}") for key in unnamed)
        if names and names[0] in wanted:
            element = f"f:{names[0]}"
            below = (wanted[names[0]], live.get(names[0]), fields.get(element, {}), (*path, element))
            yield from _blocking_fields(fault, names[1:], *below)
        elif names and names[0] in unnamed and (len(names) == 1 or fault in (Fault.REQUIRED, Fault.EXCLUDED)):
            yield (*path, f"f:{names[0]}")


def _shares_value(item: Any, wanted: list[Any], key: str) -> bool:
    return dig(item, key) is not None and any(dig(other, key) == item[key] for other in wanted)
