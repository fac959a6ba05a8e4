"""Define what an install and a teardown share: the interface for their callers, and the handling of the lease.

A run reads its bundle's record, and takes the lease with its first write. If another run has written in between, that
write raises `OvertakenError`, and the run starts over with a new journal.
"""

from __future__ import annotations

import abc
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from ..common.errors import OvertakenError, SlipwayError
from ..common.redaction import secret_values
from ..common.retry import MAX_CONFLICTS
from ..common.text import one_line
from ..engine.context import Context
from ..engine.root_cause import root_cause
from ..manifests.load import Manifest
from ..plan.digests import Rendered
from ..plan.outcome import Action, Report
from ..plan.target import Target, from_manifests
from .input import Input, OtherAddons

if TYPE_CHECKING:
    from ..bundles.bundle import Bundle
    from .chart import ResolvedChart


class KnownObjects(NamedTuple):
    """The objects that a run wants. Both fields are read together, since its thread may start over at any time."""

    targets: list[Target]
    # False if there may be more, as when its chart does not render.
    are_all: bool


class Run(abc.ABC):
    """One task's or add-on's work on one bundle.

    Call its steps in the order below. A list of add-ons takes all of them through one step before any starts on the
    next, and only such a list needs `delete_kept`.
    """

    def __init__(self, context: Context, given: Input, others: OtherAddons) -> None:
        self.input = given
        self._others = others
        # When to stop waiting for other runs.
        self._deadline: float | None = None
        self._busy = threading.Lock()
        # The reports of the attempts that had to start over. As a rule, those have changed nothing.
        self._earlier_attempts: list[Report] = []
        self._begin_attempt(context)
        context.session.secrets |= (value for each in given.manifests or () for value in secret_values(each.body))

    # The steps

    def apply_objects(self) -> None:
        """Create and update objects, and wait for them."""
        return

    @abc.abstractmethod
    def delete_objects(self) -> None:
        """Delete objects: in an install, those that the input no longer has."""

    def delete_kept(self) -> None:
        """Try again to delete what was kept, now that other add-ons are gone."""
        return

    def warn_of_kept(self) -> None:
        """Warn of the objects that were kept because data would be lost."""
        return

    # What other add-ons and approvals ask

    def resolve_objects(self) -> KnownObjects:
        """Find out which objects this run wants, so that no other add-on prunes them."""
        return KnownObjects(self.targets(), are_all=True)

    def manifests(self) -> Sequence[Manifest]:
        """Return the manifests that this run applies, including the chart's once it has been rendered."""
        return ()

    def targets(self) -> list[Target]:
        """Return `manifests` as objects, with their resources if the run has looked those up already."""
        return []

    @abc.abstractmethod
    def rendered(self) -> list[Rendered]:
        """Return what an approval compares of the chart: the objects to apply, and the hooks that are due."""

    @abc.abstractmethod
    def blocking_addon(self) -> str:
        """Return the add-on that keeps this run from deleting, because its objects are not known."""

    # The result

    @property
    def failed(self) -> bool:
        return self.context.journal.failed

    def report(self) -> Report:
        """Return what the last attempt did, with the changes that earlier attempts had made."""
        report, earlier = self.context.journal.report(self.context.policy.field_manager), self._earlier_attempts
        if not earlier:
            return report
        outcomes = {each.identity: each for each in report.outcomes}
        changed = {each.identity: each for one in earlier for each in one.outcomes if each.changed and each.succeeded}
        for identity, outcome in changed.items():
            if identity not in outcomes or outcomes[identity].action in (Action.UNCHANGED, Action.ABSENT):
                outcomes[identity] = outcome
        hooks = [*(hook for each in earlier for hook in each.hooks), *report.hooks]
        return replace(report, outcomes=list(outcomes.values()), hooks=hooks)

    def is_undone(self) -> bool:
        """Return whether another run has since removed the bundle that this one applied, or added to one it removed."""
        self.context.session.reader.clear_cache()
        if not (self._bundle and (now := self.context.open_bundle())):
            return False
        if self.context.policy.state == "absent":
            return not now.inventory.keys() <= self._bundle.inventory.keys()
        return bool(self._bundle.inventory) and not now.inventory

    def _store_result(self, bundle: Bundle, state: str, *, is_rolled_back: bool = False) -> None:
        """Write how the run ended into the bundle's record, for `status`, and release the lease."""
        journal, policy = self.context.journal, self.context.policy
        reports = [journal.report(policy.field_manager), *journal.patches] if self.failed else []
        cause = one_line(root_cause(reports, journal.gate_failure))
        origin, changed = policy.origin or "", journal.has_changed
        try:
            bundle.finish(state, has_changed=changed, origin=origin, cause=cause, is_rolled_back=is_rolled_back)
        except SlipwayError as error:
            # The run's result stands: the lease expires, and the next run corrects the state.
            self.context.warn(f"`status` will not show how this run ended: {error}")

    # The lease

    def release_idle_lease(self) -> None:
        """Release the lease unless the run is at work. Two runs that each held one could wait for each other."""
        if self._busy.acquire(blocking=False):
            try:
                if self._bundle and self._bundle.store.is_held:
                    self._bundle.release_lease()
            finally:
                self._busy.release()

    def _begin_attempt(self, context: Context) -> None:
        """Reset the run's state, for the first attempt or after another run has overtaken it."""
        self.context = replace(context, leased=[])
        # The chart to install, once it has been rendered.
        self.chart: ResolvedChart | None = None
        self._bundle: Bundle | None = None
        context.journal.expect(from_manifests(self.input.manifests or ()))

    def _open_bundle(self) -> Bundle | None:
        """Read the record, or return None if the task has no bundle.

        Unless this is check mode, also wait until no other run holds the lease. From then on, each write first takes or
        checks it.
        """
        bundle = self.context.open_bundle()
        if bundle and self.context.cluster.has_effect:
            self._deadline = self._deadline or time.monotonic() + self.context.policy.wait_timeout
            bundle.wait_for_lease(self._deadline, self._others.release_idle_leases)
            self.context.leased.append(bundle)
        self._bundle = bundle
        return bundle

    def _do(self, work: Callable[[], None], *, start_over: Callable[[], None]) -> None:
        """Call `work`. Whenever another run has written since this one read, begin a new attempt with `start_over`."""
        with self._busy:
            try:
                while self._is_overtaken_in(work):
                    work = start_over
            except BaseException:
                if self._bundle:
                    self._bundle.release_lease()
                    self._bundle.store.close()
                raise

    def _is_overtaken_in(self, work: Callable[[], None]) -> bool:
        """Call `work`, and return whether the run must start over. If so, a new attempt has been set up."""
        context = self.context
        try:
            work()
        except OvertakenError:
            if len(self._earlier_attempts) >= MAX_CONFLICTS and time.monotonic() > (self._deadline or 0):
                context.journal.problems.append("Other runs kept changing the bundle for all of `wait_timeout`")
                return False
            self._earlier_attempts.append(context.journal.report(context.policy.field_manager))
            context.session.reader.clear_cache()
            context.records.clear()
            self._begin_attempt(context.with_sub_journal())
            return True
        return False
