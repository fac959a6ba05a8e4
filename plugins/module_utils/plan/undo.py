"""Decide how a rollback undoes the run's writes to one object. release/rollback.py carries that out.

Only what the run is known to have done is undone, and only where nobody else has written since.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ..common.objects import Identity, Json, built_in_kind_of, is_terminating, same_json, uid_of
from ..common.redaction import secret_values
from ..common.text import some
from ..common.trees import value_at
from ..fields.creators import KEY_STORES, entries_of
from ..fields.fieldsets import Path, all_fields, fields_of, leaves, locate, managers, own_entry, spell
from ..fields.local_apply import content_patch
from ..fields.revert import earlier_managers, reverted
from ..formats.record import Inventory, Origin
from ..manifests.clean import exported
from .affected import Purpose
from .data_loss import holds_data
from .journal import History
from .operations import Create, Delete, Operation, Patch, Precondition
from .outcome import Action
from .ownership import ownership_by_creation
from .prune_filters import protection


class Undo(NamedTuple):
    """What a rollback does about one object. Without an operation, it has nothing to write."""

    operation: Operation | None = None
    # What is not undone, and why.
    remainder: str = ""
    # The object will be there as it was before, once `managed_fields_patch` has followed.
    restores: bool = False


def undo(history: History, current: Json | None, manager: str) -> Undo:
    """Return what undoes an object's history. Its operation has the precondition that the object is still `current`."""
    if history.before is None:
        return _undo_creation(history, current, manager)
    is_same = current is not None and uid_of(current) == uid_of(history.before) and not is_terminating(current)
    if current is not None and is_same:
        return _undo_updates(history, current, manager)
    if history.after is None:
        return _undo_deletion(history, history.before, current, manager)
    return Undo(remainder="it was recreated" if history.successor else "it has been deleted since")


def managed_fields_patch(history: History, current: Json, manager: str) -> Patch:
    """Return the patch that restores managedFields.

    It must follow the undo, since the server makes us the owner of every field that a write changes.
    """
    return Patch(
        history.target,
        action=None,
        body=[_managed_fields_step(history, current, manager)],
        before=current,
        precondition=Precondition.VERSION,
    )


def is_applied_since(history: History, current: Json | None, manager: str) -> bool:
    """Return whether another run has applied the object: our field manager has values that this run never saw."""
    fields = fields_of(own_entry(current, manager)) if current else {}
    last = history.writes[-1]
    if not fields or history.after is None or (history.before is None and last.reply is None):
        return False
    # A write with no reply may not have been stored.
    ours = [history.after] if last.reply else [history.after, last.operation.before]
    # If we applied an empty mapping, the keys that others have put into it are not ours.
    theirs = all_fields(each for each in managers(current or {}) if each.get("manager") != manager)
    filled = {path[:depth] for path in leaves(theirs) for depth in range(len(path))}
    paths = [path for path in leaves(fields) if path not in filled]

    def values(body: Json | None) -> list[object]:
        locations = [locate(path, body) for path in paths]
        return [value_at(body, at) if at else None for at in locations]

    return not any(same_json(values(current), values(each)) for each in ours)


def restored_inventory(
    inventory: Inventory, at_start: Inventory, not_restored: Collection[Identity], new_uids: Mapping[Identity, str]
) -> Inventory:
    """Return the inventory as the run found it, except for the objects that were `not_restored`.

    `new_uids` has the uids of the objects that were pruned and have been recreated.
    """
    restored = {key: entry for key, entry in at_start.items() if key not in not_restored}
    restored |= {key: entry for key, entry in inventory.items() if key in not_restored}
    for key in new_uids.keys() & restored.keys():
        restored[key] = restored[key]._replace(uid=new_uids[key], origin=Origin.CREATED)
    return restored


def _undo_creation(history: History, current: Json | None, manager: str) -> Undo:
    """Delete an object that the run created, unless it is protected or has values of others that would be lost."""
    first, created = history.writes[0], history.after or {}
    if first.action is Action.UPDATED:
        return Undo(remainder="someone else created it just before this task wrote to it")
    if current is None or is_terminating(current):
        return Undo()
    last = [each for each in history.writes if each.action is Action.CREATED][-1]
    if last.reply:
        is_ours = uid_of(last.reply.body) == uid_of(current)
    else:
        is_ours = ownership_by_creation(current, manager).is_ours
    if not is_ours:
        # The run's own object has been deleted, or was never created.
        return Undo()
    if reason := protection(history.target.identity, current):
        return Undo(remainder=reason)
    if theirs := _fields_of_others(created, current, manager):
        return Undo(remainder=f"someone else has since written {some([spell(path) for path in theirs])}")
    return Undo(
        Delete(
            history.target, Action.DELETED, before=current, precondition=Precondition.VERSION, purpose=Purpose.ROLLBACK
        )
    )


def _fields_of_others(created: Json, current: Json, manager: str) -> list[Path]:
    """Return our fields that another manager has since taken, and the keys that others added to a ConfigMap or Secret.

    Writes through a subresource, such as status or scale, do not count.
    """

    def paths(entries: Sequence[Json]) -> set[Path]:
        return set(leaves(all_fields(each for each in entries if not each.get("subresource"))))

    def of_others(body: Json) -> set[Path]:
        return paths([each for each in managers(body) if each.get("manager") != manager])

    ours, holds_keys = paths(entries_of(created, manager)), built_in_kind_of(current) in KEY_STORES
    added = of_others(current) - of_others(created)
    return sorted(path for path in added if path in ours or (holds_keys and path[0] in ("f:data", "f:binaryData")))


def _undo_updates(history: History, current: Json, manager: str) -> Undo:
    """Revert the writes one by one, last first, so that what others wrote between two of them is kept."""
    body, changed_since = current, []
    for write in reversed(history.writes):
        if write.operation.before and write.after and not isinstance(write.operation, Delete):
            body, changed = reverted(write.operation.before, write.after, body)
            if write.reply or write is history.writes[-1]:
                changed_since += changed
    patch = content_patch(current, body)
    steps = [*patch, _managed_fields_step(history, current, manager)]
    hidden = frozenset(secret_values(history.before))
    operation = Patch(
        history.target,
        Action.UPDATED,
        steps,
        current,
        body,
        Precondition.VERSION,
        purpose=Purpose.ROLLBACK,
        hidden=hidden,
    )
    remainder = f"someone else has since changed {some(sorted(set(changed_since)))}; the rest is restored"
    return Undo(operation if patch else None, remainder if changed_since else "", restores=True)


def _undo_deletion(history: History, before: Json, current: Json | None, manager: str) -> Undo:
    """Recreate an object that the run pruned, unless it held data or was a Job, or its name is taken.

    If we have recreated it already, as in an earlier attempt, only its managedFields are left to restore.
    """
    identity = history.target.identity
    if holds_data(identity, before) or identity.built_in_kind == "Job":
        return Undo(remainder="it was pruned, and a new one would not be the same")
    if current is None:
        return Undo(Create(history.target, Action.CREATED, exported(before)), restores=True)
    if is_terminating(current):
        return Undo(remainder="it was pruned, and is still being deleted")
    if not ownership_by_creation(current, manager).is_ours:
        return Undo(remainder="it was pruned, and someone else has made a new one")
    return Undo(restores=True)


def _managed_fields_step(history: History, current: Json, manager: str) -> Json:
    entries = earlier_managers(history.before or {}, history.after or current, current, manager)
    return {"op": "add", "path": "/metadata/managedFields", "value": entries}
