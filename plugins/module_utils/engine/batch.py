"""Apply many objects in order, and again if a namespace is deleted with its contents during the run.

step_graph.py puts them in order, and apply.py applies each.
"""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from ..cluster.errors import NAMESPACE_GONE, Cause, ClusterError
from ..common.errors import SlipwayError
from ..common.objects import is_terminating, uid_of
from ..plan.allocations import refuse_duplicates
from ..plan.order import Dependencies
from ..plan.outcome import Action
from ..plan.rights import BINDINGS
from ..plan.target import Target
from .apply import Applier
from .context import Context
from .scheduler import Step
from .snapshot import read_all
from .step_graph import StepGraph

if TYPE_CHECKING:
    from ..bundles.bundle import Bundle

_MAX_RESTORATIONS = 5
# How long it may take until new rights are in force, or until another add-on has given up a port.
_GRACE_SECONDS = 10


class Batch:
    def __init__(
        self,
        context: Context,
        targets: Sequence[Target],
        bundle: Bundle | None = None,
        *,
        has_other_addons: bool = False,
    ) -> None:
        refuse_duplicates(targets)
        self.applier = Applier(context, targets, bundle)
        self.dependencies = Dependencies(targets)
        self.restored_namespaces: set[str] = set()
        self._context = context
        self._journal = context.journal
        self._targets = targets
        self._steps: dict[Target, Step] = {}
        self._has_other_addons = has_other_addons
        # The namespaces that this run can recreate.
        self._namespaces = {each.identity.name: each for each in targets if each.identity.built_in_kind == "Namespace"}
        self._namespace_lock = threading.RLock()
        self._lost: set[str] = set()
        self._restorations = 0
        self._finished_jobs: set[Target] = set()

    def run(self, targets: Collection[Target], finished_jobs: Collection[Target] = ()) -> None:
        """Apply the targets.

        `finished_jobs` were removed by their TTL, and run again only if something else changes.
        """
        self._finished_jobs = set(finished_jobs)
        self._run(targets)
        if self._finished_jobs and self._has_changed() and not any(each.error for each in self._journal):
            self._run([each for each in self._finished_jobs if self._journal[each].verdict is None])
        for job in self._finished_jobs:
            if self._journal[job].verdict is None:
                self._journal.set_result(job, Action.UNCHANGED, "it has run for this input, and its TTL removed it")

    def provide_namespace(self, name: str) -> bool:
        """Apply a namespace ahead of the order if it is in the input, and return whether it is."""
        if name in self._namespaces:
            with self._namespace_lock:
                if self._attempt_namespace(self._namespaces[name]):
                    self._lost.add(name)
        return name in self._namespaces

    def find_lost_namespaces(self) -> bool:
        """Return whether a namespace has been deleted or replaced since this run applied it."""
        applied = [each for each in self._namespaces.values() if self._journal[each].uid]
        found = read_all(self._context, applied)
        for target in applied:
            live = found[target.identity]
            if live is None or is_terminating(live) or uid_of(live) != self._journal[target].uid:
                self._lost.add(target.identity.name)
        return bool(self._lost)

    def restore_lost_namespaces(self) -> None:
        """Apply the lost namespaces and their objects again. Objects that are still there are only read."""
        while self._lost:
            lost, self._lost = self._lost, set()
            self._restorations += 1
            self.restored_namespaces |= lost
            if self._restorations > _MAX_RESTORATIONS:
                raise SlipwayError(f"the namespace {min(lost)} keeps being deleted while this task fills it")
            histories = ((each, self._journal[each]) for each in self._targets)
            self._run(
                [
                    each
                    for each, history in histories
                    if history.succeeded
                    and (history.target.identity.namespace in lost or each in map(self._namespaces.get, lost))
                ]
            )
            self.find_lost_namespaces()

    def _has_changed(self) -> bool:
        return any(each.writes for each in self._journal)

    def _run(self, targets: Collection[Target]) -> None:
        graph = StepGraph(self._context, self.dependencies, self.applier.snapshot, targets, self._attempt)
        self._steps = graph.steps
        graph.run()

    def _attempt(self, target: Target) -> None:
        if target in self._finished_jobs:
            # Secrets have been applied by now, and any other change of the input would have made it run.
            self._journal.set_readiness(target, is_ready=not self._has_changed())
            if self._journal[target].is_ready:
                return
            self._finished_jobs.remove(target)
        if target.identity.built_in_kind == "Namespace":
            self._attempt_namespace(target)
            return
        if any(self._journal[each].attempts > 1 for each in self.dependencies.holders_of(target)):
            # It may have been deleted since it was read.
            self.applier.snapshot.forget(target)
        try:
            self.applier.attempt(target, self.dependencies.crd_of(target))
        except ClusterError as error:
            if error.cause in NAMESPACE_GONE:
                name = self._journal[target].target.identity.namespace
                # Whoever recreates it, what was put there before is gone.
                self._lost.add(name)
                # While it is still terminating this fails too, and the object's own error says as much.
                with contextlib.suppress(ClusterError):
                    self.provide_namespace(name)
            elif self._may_succeed_later(target, error):
                error.transient = True
            raise

    def _attempt_namespace(self, target: Target) -> bool:
        """Apply a namespace, and return whether it has been replaced since this run last saw it."""
        earlier_uid = self._journal[target].uid
        try:
            self.applier.attempt(target)
        except ClusterError as error:
            if error.cause is Cause.BEING_DELETED:
                # The snapshot may still have shown objects that are being deleted with it.
                self._lost.add(target.identity.name)
            raise
        is_another = earlier_uid not in ("", self._journal[target].uid)
        if is_another:
            self._context.warn(
                f"The namespace {target.identity.name} was deleted during the run, and was created again"
            )
        return is_another

    def _may_succeed_later(self, target: Target, error: ClusterError) -> bool:
        """Return whether the rest of the run may be about to lift a refusal that is final as a rule."""
        if error.cause is Cause.FORBIDDEN:
            # In check mode nothing is written, so no rights can come of it.
            return self._context.cluster.has_effect and self._may_gain_rights(target)
        may_be_given_up = error.is_already_allocated and self._has_other_addons
        return may_be_given_up and target in self._steps and _is_recent(self._steps[target].first_attempt)

    def _may_gain_rights(self, target: Target) -> bool:
        """Return whether a role binding for the namespace is still to come, or it or the namespace is new."""
        namespace = self._journal[target].target.identity.namespace

        def binds(each: Target) -> bool:
            identity = each.identity
            return each is not target and identity.built_in_kind in BINDINGS and identity.namespace in ("", namespace)

        # One that is refused itself, or that waits for something else, may never come.
        if any(
            binds(each)
            and not step.is_over
            and step.holds_back_higher_tiers
            and getattr(step.error, "cause", None) is not Cause.FORBIDDEN
            for each, step in self._steps.items()
        ):
            return True
        for write in list(self._journal.writes):
            written = write.operation.target
            is_its_namespace = written.identity.built_in_kind == "Namespace" and written.identity.name == namespace
            if _is_recent(write.at) and (binds(written) or (is_its_namespace and write.action is Action.CREATED)):
                return True
        return False


def _is_recent(moment: float) -> bool:
    return time.monotonic() - moment < _GRACE_SECONDS
