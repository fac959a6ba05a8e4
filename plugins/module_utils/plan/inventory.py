"""Compute the edits that a run makes to its bundle's inventory, before and after it writes each object.

release/recording.py stores them. A run may be killed at any moment, so an entry never claims more than is known.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from ..common.objects import Identity
from ..formats.record import Inventory, InventoryEntry, Origin
from .outcome import Outcome
from .ownership import Ownership


class Finding(NamedTuple):
    """What is known of an object of the input before it is written."""

    api_version: str
    is_absent: bool = False
    uid: str = ""
    ownership: Ownership | None = None


def with_input(inventory: Inventory, findings: Mapping[Identity, Finding], manager: str) -> Inventory:
    """Return the inventory with an entry for each object of the input, before any is written."""
    inventory = dict(inventory)
    for identity, found in findings.items():
        entry = inventory.get(identity, InventoryEntry(""))._replace(
            api_version=found.api_version, leaving=False, kept=False, claims=frozenset()
        )
        if found.is_absent:
            entry = InventoryEntry(
                found.api_version, origin=Origin.CREATING, manager=manager, unknown_keys=entry.unknown_keys
            )
        elif found.ownership and not (found.ownership.earlier_managers or found.ownership.takes_all):
            # An adoption counts only once it has been written.
            entry = _with_ownership(entry, found.uid, found.ownership, manager)
        inventory[identity] = entry
    return inventory


def with_outcome(entry: InventoryEntry, outcome: Outcome, manager: str, *, was_creating: bool) -> InventoryEntry:
    """Return an entry after its object's apply. With `was_creating`, a killed run may have created the object."""
    if outcome.succeeded and outcome.uid and outcome.ownership:
        return _with_ownership(entry._replace(api_version=outcome.api_version), outcome.uid, outcome.ownership, manager)
    if entry.origin is Origin.CREATING and not (outcome.succeeded or outcome.changed or was_creating):
        # We did not create it, so one that appears later is not ours.
        return entry._replace(origin=None, manager="")
    return entry


def with_true_scopes(inventory: Inventory, wanted: Iterable[Identity]) -> Inventory:
    """Remove the namespace from the entries of cluster-scoped objects.

    They were recorded with one if their kind was not served yet, or had another scope.
    """
    inventory, unscoped = dict(inventory), {identity for identity in wanted if not identity.namespace}
    for identity in [each for each in inventory if each.namespace and each._replace(namespace="") in unscoped]:
        inventory.setdefault(identity._replace(namespace=""), inventory.pop(identity))
    return inventory


def as_leaving(inventory: Inventory, leaving: Collection[Identity]) -> Inventory:
    """Mark entries as about to be dropped, so that other bundles no longer keep their objects for this one."""
    return {
        identity: entry._replace(leaving=True) if identity in leaving else entry
        for identity, entry in inventory.items()
    }


def is_same_to_user(left: Inventory, right: Inventory) -> bool:
    """Return whether two inventories are equal apart from notes on Jobs, claims and server defaults.

    A task that writes only those does not report `changed`.
    """

    def visible(entry: InventoryEntry) -> InventoryEntry:
        return entry._replace(unverified=False, expires=0, server_defaults=frozenset(), kept=False, claims=frozenset())

    return left.keys() == right.keys() and all(visible(entry) == visible(right[key]) for key, entry in left.items())


def _with_ownership(entry: InventoryEntry, uid: str, ownership: Ownership, manager: str) -> InventoryEntry:
    """Return the entry with the object's uid, and either how it became ours or that we applied only a part of it."""
    if ownership.is_ours:
        origin = entry.origin if entry.is_known_ours and entry.uid == uid else ownership.origin
        return entry._replace(uid=uid, is_partial=False, origin=origin, manager="")
    return entry._replace(uid=uid, is_partial=True, origin=None, manager=entry.manager if entry.is_partial else manager)
