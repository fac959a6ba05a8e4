"""Read and write one bundle's record, and hold the lease in it.

A run reads the record, waits until nobody holds the lease, and takes it with its first write. That write is accepted
only if the record is still as the run has read it, which proves that no other run has written to the bundle since.
Otherwise the run starts over. So an unchanged run writes nothing, and every run decides from what is really there.
"""

from __future__ import annotations

import contextlib
import getpass
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator

from ..cluster.errors import NAMESPACE_GONE, Cause, ClusterError
from ..cluster.throttle import ahead_of_the_queue
from ..common.errors import OvertakenError, SlipwayError
from ..common.lifeline import clean_ups
from ..common.objects import Json, version_of
from ..common.resources import CONFIG_MAPS
from ..common.retry import backoff, retry_on_conflict
from ..common.threads import start_thread
from ..common.time_limit import TimeLimit
from ..formats.lease import RENEW_SECONDS, VALID_SECONDS, Lease, lease_of, with_lease
from ..formats.record import LABEL, Record, encode
from ..formats.summary import with_summary
from ..formats.upgrade import record_of
from ..plan.inventory import is_same_to_user
from ..plan.operations import Create, Delete, Operation, Precondition, Replace
from ..plan.outcome import Action
from ..plan.target import bookkeeping
from .access import Access

Edit = Callable[[Record], Record]

# Someone else has updated, created or deleted the record since it was read.
_CONFLICTS = (Cause.STALE, Cause.ALREADY_EXISTS, Cause.NOT_FOUND)
_MAX_POLL_SECONDS = 1
# How long an interrupted run waits for its last writes. If they take longer, it leaves the lease to expire.
_LAST_WRITES_SECONDS = 2

# The runs of this process that have ended without being able to release their lease, as in an earlier item of a loop.
_ended: set[str] = set()


class RecordStore:
    """One run's view of one record. Creating it reads the record, and does not take the lease."""

    def __init__(self, access: Access, name: str, namespace: str) -> None:
        self.record = Record(name, namespace, {})
        self.place = f"The record of bundle {name} (ConfigMap {self.record.identity.qualified_name})"
        # Creates the record's namespace, and returns whether it could.
        self.provide_namespace: Callable[[str], bool] = lambda _name: False
        self.user = _user()
        self.is_held = False
        # The lease expired, and another run has had it since.
        self.is_lost = False
        self._access = access
        self._target = bookkeeping(CONFIG_MAPS, self.record.identity)
        self._lock = threading.Lock()
        self._stored: Json | None = None
        # False after a write that failed, and may or may not have been stored.
        self._is_current = True
        self._is_overtaken = False
        # What this run writes into the record. None in check mode, and where the record is only read.
        self._lease: Lease | None = None
        # When the last renewal was sent, by two clocks: the monotonic one stands still while a laptop sleeps.
        self._renewed_at = (0.0, 0.0)
        self._released = threading.Event()
        self._writes_in_flight: set[object] = set()
        self._retry("read", lambda: self._read(may_be_cached=True))
        self._inventory_at_start = self.record.inventory

    def wait_for_lease(self, deadline: float, release_idle_leases: Callable[[], None]) -> None:
        """Wait until no other run holds the lease, and prepare this run's own, which its first write stores.

        `release_idle_leases` is called before each pause, so that two runs never wait for each other.
        """
        seen, seen_at, polls = None, 0.0, 0
        while (lease := lease_of(self._stored)) and lease.holder not in _ended:
            if lease != seen:
                seen, seen_at = lease, time.monotonic()
            if lease.has_expired(self._access.now(), time.monotonic() - seen_at):
                break
            if time.monotonic() >= deadline:
                raise SlipwayError(
                    f"Another run is changing the bundle {self.record.name} ({lease}), and did not finish within "
                    "`wait_timeout`. Nothing needs unlocking: run again when it is done."
                )
            release_idle_leases()
            polls += 1
            with self._access.activity(f"waiting for another run on the bundle {self.record.name}: {lease}"):
                time.sleep(max(0, min(backoff(polls, cap=_MAX_POLL_SECONDS), deadline - time.monotonic())))
                self._access.session.reader.clear_cache()
                self._access.records.clear()
                self._retry("read", self._read)
        self._inventory_at_start = self.record.inventory
        self._lease = Lease(secrets.token_hex(8), self.user, socket.gethostname(), self._access.timestamp(), 0)

    def update(self, edit: Edit, *, releases: bool = False) -> None:
        """Write the edited record if it differs. `edit` runs again if someone has changed the record meanwhile."""
        self._retry("written", lambda: self._compare_and_swap(edit, releases=releases))

    def try_update(self, edit: Edit) -> None:
        """Make one quick attempt at a write that the run's result does not depend on. Check mode makes none."""
        if self._lease:
            with contextlib.suppress(SlipwayError, OvertakenError), TimeLimit(0).applied():
                self._compare_and_swap(edit, releases=True)

    def hold(self, edit: Edit) -> None:
        """Take or renew the lease unless it is valid, and store `edit` with the same write."""
        if self._lease and not self._has_valid_lease():
            self._retry("written", lambda: self._compare_and_swap(edit, renews=True))

    @contextlib.contextmanager
    def write_in_flight(self) -> Iterator[None]:
        """Note that a write is on its way, so that Ctrl-C does not release the lease before it has ended."""
        key = object()
        self._writes_in_flight.add(key)
        try:
            yield
        finally:
            self._writes_in_flight.remove(key)

    def reread(self) -> None:
        """Read the record again after it was deleted with its namespace, so that the next write starts from there.

        If this run has lost the lease, that write raises the error.
        """

        def step() -> None:
            with self._lock:
                self._read_again()

        self._retry("read", step)

    def close(self) -> None:
        """Stop renewing. A lease that could not be released then expires."""
        self._note_released()
        if self._lease and not (self._is_current and lease_of(self._stored) is None):
            _ended.add(self._lease.holder)

    def _compare_and_swap(self, edit: Edit, *, releases: bool = False, renews: bool = False) -> None:
        """Write the edited record, again at once after a conflict, or after creating the record's namespace."""

        def step(_conflicts: int) -> None:
            with self._lock, ahead_of_the_queue():
                if not (renews and self._has_valid_lease()):
                    self._write(edit, releases=releases, renews=renews)

        def can_try_again(error: Exception) -> bool:
            cause = error.cause if isinstance(error, ClusterError) else None
            # This is outside the lock, since whoever creates the namespace may need the record.
            return cause in _CONFLICTS or (cause in NAMESPACE_GONE and self.provide_namespace(self.record.namespace))

        retry_on_conflict(step, when=can_try_again)

    def _write(self, edit: Edit, *, releases: bool = False, renews: bool = False) -> None:
        """Make one attempt to write the edited record, which takes or renews the lease unless it `releases` it."""
        if not self._is_current:
            self._read_again()
        record = edit(self.record)
        # Without a record there is no lease: its namespace has yet to be created, or the teardown has deleted it.
        needs_renewal = renews and (self._stored is not None or self.is_lost or self._is_overtaken)
        if record == self.record and not needs_renewal and not (releases and self.is_held):
            return
        if self.is_lost:
            raise SlipwayError(
                f"this run could not renew its lease on the bundle {self.record.name} in time, and another run has "
                "had it since; run again"
            )
        if self._is_overtaken:
            raise OvertakenError
        lease = self._lease._replace(renewed_at=self._access.now()) if self._lease and not releases else None
        sent_at = (time.monotonic(), time.time())
        self._is_current = False
        try:
            reply = self._access.write(self._operation(record, lease))
        except ClusterError as error:
            if self._stored and error.cause in NAMESPACE_GONE:
                # The record was deleted with its namespace, and the edit may have nothing left to write.
                raise ClusterError(Cause.STALE, str(error)) from None
            raise
        self.record, self._is_current = record, True
        self._access.records.note_write(record)
        self._stored = reply.body if record.inventory else None
        if lease and record.inventory:
            self._renewed_at = sent_at
            self._note_held()
        else:
            self._note_released()

    def _operation(self, record: Record, lease: Lease | None) -> Operation:
        """Return the write that stores the record. A record with an empty inventory is deleted."""
        stored, identity = self._stored, record.identity
        is_change = not is_same_to_user(record.inventory, self._inventory_at_start)
        if not record.inventory:
            return Delete(
                self._target, Action.DELETED if is_change else None, before=stored, precondition=Precondition.VERSION
            )
        content = with_lease(with_summary(encode(record.inventory, self.place, stored), record.summary), lease)
        if stored:
            return Replace(self._target, Action.UPDATED if is_change else None, {**stored, **content}, stored)
        metadata = {"name": identity.name, "namespace": identity.namespace, "labels": {LABEL: record.name}}
        return Create(self._target, Action.CREATED, {**self._target.body, "metadata": metadata, **content})

    def _read(self, *, may_be_cached: bool = False) -> None:
        stored = self._access.cluster.find(self._target, may_be_cached=may_be_cached)
        self.record = record_of(stored) if stored else Record(self.record.name, self.record.namespace, {})
        self._stored, self._is_current = stored, True

    def _read_again(self) -> None:
        """Read the record, and find out whether this run still has the lease or another run has written since."""
        earlier = self._stored and version_of(self._stored)
        self._read()
        self._access.records.note_write(self.record)
        lease = lease_of(self._stored)
        if self._lease is None:
            return
        if lease and lease.holder == self._lease.holder:
            self._note_held()
        elif self.is_held:
            # While the lease is valid, no other run takes it. So the record was deleted with its namespace, or
            # this run has released the lease and the reply was lost, and another run may have come since.
            self.is_lost = not self._has_valid_lease()
            self._is_overtaken = self._stored is not None
            self._note_released()
        elif earlier != (self._stored and version_of(self._stored)):
            self._is_overtaken = True

    def _has_valid_lease(self) -> bool:
        age = max(time.monotonic() - self._renewed_at[0], time.time() - self._renewed_at[1])
        return self.is_held and age < VALID_SECONDS

    def _note_held(self) -> None:
        """Start renewing a lease that the run has just taken, and have it released if the process is interrupted."""
        if not self.is_held:
            self.is_held, released = True, threading.Event()
            self._released = released
            clean_ups.add(self._release_at_exit)
            start_thread(lambda: self._keep_renewing(released))

    def _note_released(self) -> None:
        self.is_held = False
        self._released.set()
        clean_ups.discard(self._release_at_exit)

    def _keep_renewing(self, released: threading.Event) -> None:
        """Renew the lease until it is released. If every renewal fails, the run's next write reports why."""
        while not released.wait(RENEW_SECONDS / 6):
            if time.monotonic() - self._renewed_at[0] >= RENEW_SECONDS:
                with contextlib.suppress(SlipwayError), TimeLimit(0).applied(), self._lock, ahead_of_the_queue():
                    if not released.is_set():
                        self._write(lambda record: record, renews=True)

    def _release_at_exit(self) -> None:
        """Release the lease on Ctrl-C or SIGTERM. This takes no lock, since the interrupted thread may hold it."""
        deadline = time.monotonic() + _LAST_WRITES_SECONDS
        while self._writes_in_flight and time.monotonic() < deadline:
            time.sleep(0.01)
        if self._writes_in_flight:
            return

        def release(_conflicts: int) -> None:
            # With no time left, each request still gets its few seconds of grace, and is not retried.
            with TimeLimit(0).applied(), ahead_of_the_queue():
                stored = self._access.cluster.find(self._target)
                lease = lease_of(stored)
                if stored and lease and self._lease and lease.holder == self._lease.holder:
                    self._access.write(Replace(self._target, None, with_lease(stored, None), stored))

        with contextlib.suppress(SlipwayError):
            retry_on_conflict(release, retries=2, when=lambda error: isinstance(error, SlipwayError))

    def _retry(self, verb: str, step: Callable[[], None]) -> None:
        """Retry a step, and name the record in its final error. `verb` is "read" or "written"."""
        try:
            self._access.retry(f"keeping the record of bundle {self.record.name}", step)
        except ClusterError as error:
            hint = "; `bundle_namespace` sets where it is kept" if error.cause is Cause.FORBIDDEN else ""
            raise ClusterError(error.cause, f"{self.place} cannot be {verb}: {error}{hint}") from None


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        # A container may run with a uid that has no name.
        return "an unknown user"
