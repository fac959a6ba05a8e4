"""One run at a time: wait for the bundle's lease, and start over if another run has taken it first."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from dataclasses import replace

from ..bundles.bundle import Bundle
from ..bundles.record_store import MAX_RACES, OvertakenError
from ..common.redaction import secret_values
from ..engine.context import Context
from ..plan.desired import from_manifests
from ..plan.outcome import Action, Report
from .given import Given, Neighbours


class Run:
    """The base of an install and a teardown. It takes the lease, and repeats the work if another run came first."""

    def __init__(self, context: Context, given: Given, neighbours: Neighbours) -> None:
        self.given = given
        self._neighbours = neighbours
        self._bundle: Bundle | None = None
        self._deadline: float | None = None
        self._is_busy = threading.Lock()
        # What attempts that had to start over have done. As a rule that is nothing.
        self._earlier: list[Report] = []
        self._begin(context)
        context.session.secrets |= (value for each in given.manifests or () for value in secret_values(each.body))

    def release_idle_lease(self) -> None:
        """Release the lease unless the run is at work. Two runs that hold and wait could wait for each other."""
        if self._is_busy.acquire(blocking=False):
            try:
                if self._bundle and self._bundle.store.is_held:
                    self._bundle.release_lease()
            finally:
                self._is_busy.release()

    def is_undone(self) -> bool:
        """Return whether another run has since removed the bundle that this one applied, or added to one it removed."""
        self.context.session.reader.clear_cache()
        if not (self._bundle and (now := self.context.open_bundle())):
            return False
        if self.context.policy.state == "absent":
            return not now.members.keys() <= self._bundle.members.keys()
        return bool(self._bundle.members) and not now.members

    def _begin(self, context: Context) -> None:
        """Set up one attempt."""
        self.context = replace(context, leased=[])
        self._journal = context.journal
        self._bundle = None
        self._journal.expect(from_manifests(self.given.manifests or ()))

    def _open_bundle(self) -> Bundle | None:
        """Read the record for a run that may write, and wait until no other run holds its lease."""
        bundle = self.context.open_bundle()
        if bundle and self.context.cluster.has_effect:
            self._deadline = self._deadline or time.monotonic() + self.context.policy.wait_timeout
            bundle.wait_for_lease(self._deadline, self._neighbours.release_idle_leases)
            self.context.leased.append(bundle)
        return bundle

    def _in_turn(self, work: Callable[[], None], all_work: Callable[[], None]) -> None:
        """Do `work`. If another run has written since this one read, forget what was read and do `all_work`."""
        with self._is_busy:
            try:
                while not self._attempt(work):
                    work = all_work
            except BaseException:
                if self._bundle:
                    self._bundle.release_lease()
                    self._bundle.store.close()
                raise

    def _attempt(self, work: Callable[[], None]) -> bool:
        try:
            work()
        except OvertakenError:
            if len(self._earlier) >= MAX_RACES and time.monotonic() > (self._deadline or 0):
                self._journal.problems.append("Other runs kept changing the bundle for all of `wait_timeout`")
                return True
            self._earlier.append(self._journal.report(self.context.policy.field_manager))
            self.context.session.reader.clear_cache()
            self._begin(self.context.section())
            return False
        return True

    def _finish(self, state: str) -> None:
        if self._bundle:
            self._bundle.finish(state, has_changed=self._journal.has_changed)

    def _report(self) -> Report:
        """Return what the last attempt did, with the changes that earlier ones had made."""
        report = self._journal.report(self.context.policy.field_manager)
        if not self._earlier:
            return report
        changed = {
            each.identity: each
            for earlier in self._earlier
            for each in earlier.outcomes
            if each.changed and each.succeeded
        }
        outcomes = {each.identity: each for each in report.outcomes}
        for identity, earlier in changed.items():
            if identity not in outcomes or outcomes[identity].action in (Action.UNCHANGED, Action.ABSENT):
                outcomes[identity] = earlier
        hooks = [*(hook for each in self._earlier for hook in each.hooks), *report.hooks]
        return replace(report, outcomes=list(outcomes.values()), hooks=hooks)
