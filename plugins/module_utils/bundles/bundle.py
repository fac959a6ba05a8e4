"""Give a run one interface to its bundle: the inventory, the lease, the saved render and the state for `status`.

record_store.py and render_store.py do the reads and writes.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from functools import partial

from ..common.errors import OvertakenError, SlipwayError
from ..common.objects import Identity
from ..formats.record import Inventory, InventoryEntry, Record
from ..formats.render import ADVICE, DamagedRenderError, RenderStatus, SavedRender
from ..formats.summary import DEPLOYED, Failure, Summary
from ..plan.target import Target
from .access import Access
from .record_store import RecordStore
from .render_store import RenderStore


class Bundle:
    def __init__(self, access: Access, name: str, namespace: str) -> None:
        self.store = RecordStore(access, name, namespace)
        # Entries that this run has taken over with the release.
        self.inherited: Inventory = {}
        self._access = access
        self._render = RenderStore(access, self.record)
        self._has_written = False
        self._remember_start()

    @property
    def record(self) -> Record:
        return self.store.record

    @property
    def inventory(self) -> Inventory:
        return self.record.inventory

    def entry_of(self, target: Target) -> InventoryEntry | None:
        return self.inventory.get(target.key) or self.inventory.get(target.identity)

    def update(self, edit: Callable[[Inventory], Inventory]) -> None:
        """Store an edit of the inventory, if it changes anything."""

        def edited(record: Record) -> Record:
            inventory = edit(record.inventory)
            return record if inventory == record.inventory else self._as_pending(record._replace(inventory=inventory))

        self.store.update(edited)

    # The lease

    def wait_for_lease(self, deadline: float, release_idle_leases: Callable[[], None]) -> None:
        self.store.wait_for_lease(deadline, release_idle_leases)
        self._remember_start()

    @contextlib.contextmanager
    def leased(self, written: Identity) -> Iterator[None]:
        """Take or check the lease for one write of the run."""
        if written == self.record.identity:
            yield
            return
        self.store.hold(self._as_pending)
        with self.store.write_in_flight():
            yield

    def regains_lease(self) -> bool:
        """Return whether the run has the lease, or can get it back with no other run in between."""
        try:
            self.store.hold(self._as_pending)
        except OvertakenError:
            return False
        except SlipwayError:
            if not self.store.is_lost:
                raise
        return not self.store.is_lost

    def release_lease(self) -> None:
        """Let another run in. If none comes, this run's next write takes the lease again."""
        with contextlib.suppress(SlipwayError, OvertakenError):
            self.store.update(lambda record: record, releases=True)

    def finish(
        self, state: str, *, has_changed: bool, origin: str, cause: str = "", is_rolled_back: bool = False
    ) -> None:
        """Store how the run ended, and release the lease. `cause` says why it failed, if it did.

        With no `state`, the earlier state is restored.
        """
        at_start, now, user = self.summary_at_start, self._access.timestamp(), self.store.user
        # A run that has written nothing still clears an earlier run's failed or pending state.
        has_new_state = self._has_written or (state == DEPLOYED and at_start.state not in ("", DEPLOYED))
        summary = at_start
        if state and has_new_state:
            chart, changed_at = self.chart if self.has_render else None, now if has_changed else at_start.changed_at
            summary = summary._replace(state=state, chart=chart, changed_at=changed_at)
            if not cause and (has_changed or at_start.state not in ("", state)):
                summary = summary._replace(changed_by=user, origin=origin)
        if cause:
            summary = summary._replace(last_failure=Failure(now, user, origin, cause, is_rolled_back))
        elif summary.last_failure and (state == DEPLOYED or has_changed):
            summary = summary._replace(last_failure=summary.last_failure._replace(resolved=True))

        def with_result(record: Record) -> Record:
            is_due = record.inventory and (has_new_state or summary != at_start)
            return record._replace(summary=summary) if is_due else record

        # A run that has overtaken this one stores its own result.
        with contextlib.closing(self.store), contextlib.suppress(OvertakenError):
            if has_new_state or self.store.is_held:
                self.store.update(with_result, releases=True)
            elif summary != at_start:
                # The run may have failed because the cluster is down, and has then waited long enough.
                self.store.try_update(with_result)

    # The saved render

    @property
    def has_render(self) -> bool:
        """Return whether the inventory lists a saved render."""
        return self.record.render_identity in self.inventory

    @property
    def keeps_passwords(self) -> bool:
        """Return whether the bundle keeps Secrets for claims that outlived their workload. The render stays too."""
        return any(key.built_in_kind == "Secret" and entry.claims for key, entry in self.inventory.items())

    @property
    def has_saved_render(self) -> bool:
        """Return whether this run has found the saved render in the cluster, or has written it."""
        return bool(self._render.uid)

    @property
    def has_written_render(self) -> bool:
        """Return whether this run has written the saved render, or tried to."""
        return self._render.is_touched

    @property
    def latest_render(self) -> SavedRender | None:
        """Return the saved render as this run has last read or written it."""
        return self._render.latest

    def read_render(self) -> SavedRender | None:
        """Read the saved render. Return None if there never was one, and raise if it is damaged or has been deleted."""
        self._render.read_head()
        saved = self._render.content()
        # The uid tells a render that someone deleted from one that a killed run never wrote.
        if saved is None and self.inventory.get(self._render.identity, InventoryEntry("")).uid:
            raise DamagedRenderError(f"{self._render.place} has been deleted. {ADVICE}.")
        return saved

    def save_render(self, render: SavedRender | None, inherited: Inventory, *, is_change: bool = True) -> None:
        """Save a render, if there is one, and record the entries that are `inherited` from the release's last owner."""
        self.inherited |= inherited
        self.update(lambda inventory: {**inherited, self._render.identity: InventoryEntry("v1"), **inventory})
        if render:
            self._render.write(render, is_change=is_change)
        self.update(partial(self._with_render_uid, self._render.uid))

    def set_status(self, status: RenderStatus) -> None:
        self._render.write_status(status)

    def drop_render(self) -> None:
        """Delete the saved render. Its recorded uid is cleared first, or a killed run would look like damage."""
        if not self._render.uid:
            self._render.read_head()
        self.update(partial(self._with_render_uid, ""))
        self._render.delete()
        self.update(lambda inventory: {key: entry for key, entry in inventory.items() if key != self._render.identity})

    def restore_after_namespace_loss(self) -> None:
        """Catch up after the record's namespace was deleted and recreated, and save the render again if it is missing.

        The caller restores the inventory.
        """
        self.store.reread()
        if render := self._render.latest:
            self._render.read_head()
            self.save_render(None if self._render.uid else render, {})

    def _with_render_uid(self, uid: str, inventory: Inventory) -> Inventory:
        identity = self._render.identity
        return {**inventory, identity: inventory.get(identity, InventoryEntry("v1"))._replace(uid=uid)}

    def _remember_start(self) -> None:
        self.at_start, self.summary_at_start = self.inventory, self.record.summary
        # What the run has found installed.
        self.chart = self.record.summary.chart

    def _as_pending(self, record: Record) -> Record:
        """Return the record with the state "pending", which a run sets with its first write."""
        if not record.inventory:
            return record._replace(summary=Summary())
        if self._has_written and record.summary.state == "pending":
            return record
        self._has_written = True
        pending = self.summary_at_start._replace(state="pending", chart=self.chart, changed_at=self._access.timestamp())
        return record._replace(summary=pending)
