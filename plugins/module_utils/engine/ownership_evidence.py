"""Gather from the cluster the evidence on whose an object is. plan/ownership.py judges it."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

from ..bundles.listing import Records
from ..cluster.errors import Cause, ClusterError
from ..common.objects import Json, uid_of
from ..common.status_causes import Fault
from ..fields.fieldsets import own_entry
from ..fields.nulls import without_nulls
from ..fields.proof import proves_unchanged
from ..formats.record import InventoryEntry, Origin
from ..plan.apply import Existing
from ..plan.inventory import Finding, with_input
from ..plan.outcome import Action
from ..plan.ownership import OURS_BY_CREATION, THEIRS, Ownership, ownership_for_apply
from ..plan.target import Target
from .context import Context
from .validation import check_creatable

if TYPE_CHECKING:
    from ..bundles.bundle import Bundle


def confirmed(context: Context, ownership: Ownership, target: Target, live: Json) -> Ownership:
    """Check with dry runs what the ownership depends on. If the server will not say, the object is not ours."""

    def lacks_required_field(body: Json) -> bool | None:
        try:
            check_creatable(context.cluster.dry_run, target, body, live)
        except ClusterError as error:
            if error.transient:
                raise
            if any(each.fault is Fault.REQUIRED for each in error.status_causes):
                return True
            return False if error.cause is Cause.INVALID else None
        return False

    if ownership.must_be_complete is not None and lacks_required_field(ownership.must_be_complete) is not False:
        return THEIRS
    return ownership if all(map(lacks_required_field, ownership.must_be_incomplete)) else THEIRS


class Owners:
    def __init__(self, context: Context, bundle: Bundle | None) -> None:
        self._context = context
        self._policy = context.policy
        self._bundle = bundle
        self._others: Records | None = None
        self._lock = threading.Lock()

    def entry_of(self, target: Target) -> InventoryEntry | None:
        """Return the object's inventory entry, also if this run has only just tried to create the object."""
        history = self._context.journal[target]
        if not history.uid and any(each.action in (Action.CREATED, Action.RECREATED) for each in history.writes):
            return InventoryEntry("", origin=Origin.CREATING)
        return self._bundle.entry_of(target) if self._bundle else None

    def is_open_question(self, target: Target, live: Json) -> bool:
        """Return whether the bundle meets this object for the first time."""
        entry = self.entry_of(target)
        return self._bundle is not None and not (entry and entry.uid and entry.is_about(live))

    def must_be_recorded(self, target: Target, live: Json) -> bool:
        """Return whether the inventory has to say whose the object is, even if the object needs no change."""
        # An entry without an origin is not rewritten while its object is unchanged.
        entry = self.entry_of(target)
        return self.is_open_question(target, live) or bool(entry and entry.is_partial)

    def of(self, target: Target, live: Json) -> Ownership:
        manager, history = self._policy.field_manager, self._context.journal[target]
        # An add-on that needs a Namespace may come before the one that lists it.
        is_our_namespace = self._context.session.created_namespaces.get(uid_of(live)) == manager
        if is_our_namespace or (
            history.ownership == OURS_BY_CREATION and history.writes and history.uid == uid_of(live)
        ):
            return OURS_BY_CREATION
        entry, is_new = self.entry_of(target), self.is_open_question(target, live)
        wanted = Existing(target, live, THEIRS, self._policy).wanted
        elsewhere = self._entries_elsewhere(target, live) if is_new else ()
        ownership = ownership_for_apply(wanted, live, entry, elsewhere, self._policy)
        is_recorded = not self.must_be_recorded(target, live)
        if is_recorded and ownership.must_be_complete and proves_unchanged(without_nulls(wanted), live, manager):
            # With nothing to change and nothing to record, the answer is not worth a request.
            return Ownership(ownership.origin)
        return confirmed(self._context, ownership, target, live)

    def record_as_theirs(self, target: Target, live: Json) -> None:
        """Record that the object is someone else's. After our first write, it may no longer show that."""
        entry = self.entry_of(target)
        if self._bundle and not (entry and entry.is_partial and entry.is_about(live)):
            found = {target.key: Finding(target.api_version, uid=uid_of(live), ownership=THEIRS)}
            self._bundle.update(lambda inventory: with_input(inventory, found, self._policy.field_manager))

    def _entries_elsewhere(self, target: Target, live: Json) -> list[InventoryEntry]:
        with self._lock:
            others = self._others = self._others or self._context.other_bundles()
        entries = [each.inventory[target.identity] for each in others.readable if target.identity in each.inventory]
        if others.damaged and own_entry(live, self._policy.field_manager):
            # Some bundle may have written this, and the record that cannot be read may say that it is someone else's.
            entries.append(InventoryEntry("", uid_of(live), is_partial=True))
        return entries
