"""One `apply`, from loaded manifests to result. Its two phases let a bootstrap prune after all add-ons."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from ..bundles.store import Bundle
from ..cluster.errors import ClusterError
from ..common.errors import SlipwayError
from ..common.objects import Identity, Json, has_ttl
from ..common.redaction import distinctive, secret_values
from ..manifests.load import Manifest
from ..readiness.diagnosis import diagnose
from ..readiness.goal import Goal
from ..readiness.selection import Expected, select_each
from ..readiness.standing import Standing
from ..readiness.verdict import Status
from ..readiness.waiter import Waiter
from ..results.objects import build_result
from ..tasks.wait import warn_of_unknown_outcomes
from .context import Context
from .convergence import Convergence, implicit_namespaces
from .entry import Action, Entry
from .membership import Membership
from .plan import discover, new_entries, settle
from .removal import Removal, recorded_entries


class Run:
    def __init__(self, context: Context, manifests: Sequence[Manifest] | None) -> None:
        """Without manifests, as against with none, `state: absent` goes by the bundle's record."""
        self._context = context
        self._settings = context.settings
        self._by_record_alone = manifests is None
        self.entries = new_entries(manifests or ())
        self._bundle = Bundle(context, context.settings.bundle) if context.settings.bundle else None
        self._membership: Membership | None = None
        self._problems: list[str] = []
        self._waited = 0.0
        self._unready: set[Identity] = set()
        self._needed_by: dict[Identity, Identity] = {}
        for entry in self.entries:
            context.session.secrets |= distinctive(secret_values(entry.body))

    @property
    def failed(self) -> bool:
        return bool(self._problems) or any(entry.error for entry in self.entries)

    def apply(self, before_wait: Callable[[], bool] = lambda: True) -> None:
        """`before_wait` is called once all objects are applied, and says whether to go on and wait for them."""
        self._before_wait = before_wait
        if self._settings.state == "absent":
            return
        if not self.entries:
            spared = ", so nothing is pruned" if self._settings.prune else ""
            self._context.warn(f"{self._context.label or 'The input'} has no objects{spared}")
            return
        with self._noting_failure():
            self._apply()

    def remove(self, wanted_elsewhere: Mapping[Identity, str] | None = None) -> None:
        """Prune after an apply that went well, or do the whole of `state: absent`."""
        with self._noting_failure():
            if self._settings.state == "absent":
                self._remove_all(wanted_elsewhere)
            elif self._settings.prune and self._bundle and self._membership and not self.failed:
                dropped = recorded_entries(self._bundle, self._membership.dropped())
                self.entries += dropped
                removal = Removal(
                    self._context,
                    self._bundle,
                    recorded=dropped,
                    wanted_elsewhere=wanted_elsewhere,
                    needed_by=self._needed_by,
                )
                self._carry_out(removal, dropped)

    def finished_jobs(self) -> set[Identity]:
        """Those that have succeeded and remove themselves, so that a later wait might not find them."""
        return {entry.identity for entry in self.entries if entry.settled and has_ttl(entry.body)}

    def note_unready(self, identities: Iterable[Identity]) -> None:
        """Take in what a later wait has seen, so that a Job which did not succeed runs again."""
        with self._noting_failure():
            self._confirm(identities)

    def result(self) -> Json:
        awaited = self._settings.wait and not self._context.check_mode and self.entries
        note = f"; all {'gone' if self._settings.state == 'absent' else 'ready'}" if awaited else ""
        if self._settings.state == "absent" and any(entry.action is Action.KEPT for entry in self.entries):
            note = ""
        record_changed = self._bundle is not None and self._bundle.changed
        shown = [each.outcome() for each in self.entries if not each.implicit or each.changed or each.error]
        return build_result(
            shown, self._problems, with_diff=self._context.diff_mode, record_changed=record_changed, note=note
        )

    @contextlib.contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except SlipwayError as error:
            self._problems.append(str(error))
            for entry in self.entries:
                if entry.action is None and isinstance(error, ClusterError):
                    entry.fail(error)
                elif entry.action is None:
                    entry.skip("")

    def _plan(self) -> None:
        discover(self._context, self.entries)
        self.entries = settle(self._context, self.entries)
        if self._bundle:
            self._bundle.load()

    def _apply(self) -> None:
        self._plan()
        self.entries += implicit_namespaces(self._context, self.entries)
        convergence = Convergence(self._context, self.entries)
        resting: list[Entry] = []
        if self._bundle:
            self._bundle.provide_namespace = convergence.provide_namespace
            self._membership = Membership(self._bundle, self.entries, only_creates=self._settings.state == "created")
            self._membership.recall_parts(convergence.snapshot, self._context)
            resting = self._membership.finished_jobs(convergence.snapshot)
            self._membership.widen(convergence.snapshot, resting=resting)
        convergence.run_all(resting)
        self._needed_by = convergence.needed_by()
        try:
            if self.failed or convergence.problems or self._before_wait():
                self._see_through(convergence)
            else:
                self._confirm(())
        finally:
            self._problems += convergence.problems

    def _see_through(self, convergence: Convergence) -> None:
        """Wait, and start over for any namespace that has vanished. A run that only read needs no such check."""
        is_watchful = not self._context.check_mode and any(each.changed or each.attempts > 1 for each in self.entries)
        while True:
            if is_watchful and not self.failed and convergence.find_lost_namespaces():
                convergence.restore_lost_namespaces()
            self._confirm(convergence.unready_dependencies)
            awaited = [] if self.failed or convergence.problems else self._to_await(self.entries)
            if not awaited:
                return
            standing = self._wait(awaited, Goal(), on_missing=convergence.find_lost_namespaces)
            is_watchful = convergence.find_lost_namespaces()
            if not is_watchful:
                self._conclude_wait(awaited, standing, Goal())
                ready = {sighting.identity for sighting in standing.having(Status.READY)}
                for entry in awaited:
                    entry.settled = entry.identity in ready
                self._confirm(sighting.identity for sighting in standing.unready)
                return

    def _confirm(self, unready: Iterable[Identity]) -> None:
        self._unready.update(unready)
        if self._membership:
            self._membership.confirm(awaited=set(self._to_await(self.entries)), unready=self._unready)

    def _remove_all(self, wanted_elsewhere: Mapping[Identity, str] | None) -> None:
        self._plan()
        named, recorded = list(self.entries), []
        if self._bundle and (self._by_record_alone or (self._settings.prune and named)):
            given = {entry.identity for entry in named}
            rest = {identity: member for identity, member in self._bundle.members.items() if identity not in given}
            recorded = recorded_entries(self._bundle, rest)
        self.entries += recorded
        removal = Removal(
            self._context, self._bundle, named=named, recorded=recorded, wanted_elsewhere=wanted_elsewhere
        )
        self._carry_out(removal, self.entries)

    def _carry_out(self, removal: Removal, entries: Sequence[Entry]) -> None:
        removal.run()
        going = [entry for entry in entries if entry.uid and entry.action is not Action.KEPT]
        awaited = [] if self.failed else self._to_await(going)
        lingering: set[Identity] = set()
        if awaited:
            standing = self._wait(awaited, Goal("absent"))
            self._conclude_wait(awaited, standing, Goal("absent"))
            lingering = {sighting.identity for sighting in standing.unready}
        removal.narrow_record(lingering)

    def _to_await(self, entries: Sequence[Entry]) -> list[Entry]:
        if not self._settings.wait or self._context.check_mode:
            return []
        excluded = self._settings.wait_exclude or ()
        return [
            entry
            for entry in entries
            if not entry.settled and not entry.implicit and not any(map(entry.matches, excluded))
        ]

    def _wait(self, entries: Sequence[Entry], goal: Goal, *, on_missing: Callable[[], bool] | None = None) -> Standing:
        expected = [
            Expected(entry.resource.api_version, *entry.identity[1:], entry.uid, has_ttl(entry.body))
            for entry in entries
            if entry.resource
        ]
        started = time.monotonic()
        remaining = max(0, self._settings.wait_timeout - self._waited)
        waiter = Waiter(self._context.session, select_each(expected), goal)
        standing = waiter.run(remaining, label=self._context.label, on_missing=on_missing)
        self._waited += time.monotonic() - started
        return standing

    def _conclude_wait(self, awaited: Sequence[Entry], standing: Standing, goal: Goal) -> None:
        session = self._context.session
        warn_of_unknown_outcomes(session, standing)
        if standing.is_met:
            return
        also_fine = sum(entry.settled and not entry.implicit for entry in self.entries)
        self._problems.append(diagnose(session, standing, goal, self._waited, also_fine=also_fine))
        reasons = {sighting.identity: sighting.verdict.reason for sighting in standing.unready}
        for entry in awaited:
            if entry.identity in reasons:
                entry.reason = f"not {'gone' if goal.state == 'absent' else 'ready'}: {reasons[entry.identity]}"
