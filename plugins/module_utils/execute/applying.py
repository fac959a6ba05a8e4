"""Apply all objects in order, and again where a namespace vanishes and takes its contents along."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Collection, Sequence

from ..cluster.errors import NAMESPACE_GONE, ClusterError
from ..common.errors import SlipwayError
from ..common.graphs import reachable
from ..common.objects import WEBHOOKS, Identity, is_terminating
from ..common.resources import NAMESPACES
from ..common.threads import for_each
from ..plan.desired import Desired
from ..plan.order import Dependencies, apply_tier, intercepts
from ..plan.outcome import Action
from ..readiness.workloads import POD_OWNERS
from .attempt import Attempts
from .autoscalers import Autoscalers
from .context import Context
from .dependency_wait import DependencyWait
from .ownership_evidence import Owners
from .progress import Progress
from .scheduler import Step
from .snapshot import Snapshot
from .steps import run_steps, step_for

_MAX_RESTORATIONS = 5


class Applying:
    def __init__(self, context: Context, objects: Sequence[Progress], owners: Owners) -> None:
        self._context = context
        self._objects = objects
        self._progress_of: dict[Desired | None, Progress] = {each.planned: each for each in objects}
        planned = [each.planned for each in objects]
        self._dependencies = Dependencies(planned)
        self.needed_by = self._dependencies.needed_by()
        self.snapshot = Snapshot(context, objects)
        self._attempts = Attempts(context, self.snapshot, owners, Autoscalers(context.session.client, planned))
        # The namespaces that this run can bring back.
        self._namespaces = {each.identity.name: each for each in objects if each.identity.built_in_kind == "Namespace"}
        self._namespace_lock = threading.Lock()
        self._lost: set[str] = set()
        self._restorations = 0
        self.restored_namespaces: set[str] = set()
        self.problems: list[str] = []
        self.unready_dependencies: set[Identity] = set()
        self._finished_jobs: set[Progress] = set()

    def run_all(self, finished_jobs: Collection[Progress]) -> None:
        """`finished_jobs` have run and are gone. They run again only if something else changes."""
        self._finished_jobs = set(finished_jobs)
        self._run(self._objects)
        if self._finished_jobs and self._has_changed() and not any(each.error for each in self._objects):
            self._run([each for each in self._objects if each in self._finished_jobs and each.action is None])
        for job in self._finished_jobs:
            if job.action is None:
                job.action, job.reason = Action.UNCHANGED, "it has run for this input, and its TTL removed it"

    def run_again(self) -> None:
        """Those that failed or were skipped, now that the cause is gone."""
        unfinished = [each for each in self._objects if not each.succeeded]
        for each in unfinished:
            each.action, each.error, each.reason = None, None, ""
        self._run(unfinished)

    def _has_changed(self) -> bool:
        return any(progress.changed for progress in self._objects)

    def _run(self, objects: Collection[Progress]) -> None:
        steps = {progress: step_for(progress, self._attempt, apply_tier(progress.identity)) for progress in objects}
        waits: dict[Identity, DependencyWait] = {}
        for progress, step in steps.items():
            namespace = self._progress_of.get(self._dependencies.namespace_of(progress.planned))
            crd = self._dependencies.crd_of(progress.planned)
            step.needs += [steps[namespace]] if namespace in steps else []
            config = map(self._progress_of.get, self._dependencies.config_of(progress.planned))
            step.needs += [steps[each] for each in config if each in steps]
            for identity in dict.fromkeys([*([crd.identity] if crd else ()), *self._declared(progress)]):
                step.needs += self._readiness_of(identity, steps, waits)
        self._free_tiers_of_declared_waits(steps)
        run_steps(self._context, steps, [wait.step for wait in waits.values()])
        for wait in waits.values():
            wait.close()
        self.unready_dependencies |= {identity for identity, wait in waits.items() if wait.step.error}
        self.problems += [wait.problem() for wait in waits.values() if wait.step.error]

    def provide_namespace(self, name: str) -> bool:
        """Make sure of a namespace out of turn, if it is ours to make."""
        progress = self._namespaces.get(name)
        if progress is None:
            return False
        with self._namespace_lock:
            self._attempt_namespace(progress)
        return True

    def find_lost_namespaces(self) -> bool:
        snapshot = Snapshot(self._context, self._applied_namespaces())

        def check(progress: Progress) -> None:
            live = self._context.retry("checking the namespaces", lambda: snapshot.take(NAMESPACES, progress.identity))
            if live is None or is_terminating(live) or live["metadata"]["uid"] != progress.uid:
                self._lost.add(progress.identity.name)

        for_each(self._applied_namespaces(), check, workers=self._context.policy.concurrency)
        return bool(self._lost)

    def restore_lost_namespaces(self) -> None:
        """Objects that are still there are only read, so none that succeeded is sent again."""
        while self._lost:
            lost, self._lost = self._lost, set()
            self._restorations += 1
            self.restored_namespaces |= lost
            if self._restorations > _MAX_RESTORATIONS:
                raise SlipwayError(f"the namespace {min(lost)} keeps being deleted while this task fills it")
            inside = [
                progress
                for progress in self._objects
                if progress.succeeded
                and (progress.identity.namespace in lost or progress in map(self._namespaces.get, lost))
            ]
            self._run(inside)
            self.find_lost_namespaces()

    def _applied_namespaces(self) -> list[Progress]:
        return [progress for progress in self._namespaces.values() if progress.succeeded and progress.uid]

    def _declared(self, progress: Progress) -> list[Identity]:
        if progress.succeeded and progress.identity.built_in_kind == "Namespace":
            # It was made out of turn, for the bundle's record.
            return []
        declared = self._dependencies.declared[progress.planned]
        if declared:
            # It may be a long wait, after which the snapshot would be out of date.
            self.snapshot.forget(progress.identity)
        return declared

    def _readiness_of(
        self, identity: Identity, steps: dict[Progress, Step], waits: dict[Identity, DependencyWait]
    ) -> list[Step]:
        target = self._progress_of.get(self._dependencies.by_identity.get(identity))
        applied = [steps[target]] if target in steps else []
        if not self._context.executor.has_effect:
            return applied
        if identity not in waits:
            waits[identity] = DependencyWait(self._context, identity, target)
            waits[identity].step.needs = applied
        return [waits[identity].step]

    def _free_tiers_of_declared_waits(self, steps: dict[Progress, Step]) -> None:
        """What an object waits for by `depends-on` may well be in a later tier than its own."""
        waiting = [progress for progress in steps if self._dependencies.declared[progress.planned]]
        dependents: dict[Progress, list[Progress]] = {}
        for progress in steps if waiting else ():
            for need in self._dependencies.within_input(progress.planned):
                dependents.setdefault(self._progress_of[need], []).append(progress)
        delayed = reachable(waiting, dependents)
        for progress in delayed:
            steps[progress].holds_back_higher_tiers = False
        # A webhook that overtook its own back end would keep it out for good.
        for webhook in (progress for progress in steps if progress.identity.built_in_kind in WEBHOOKS):
            after_webhook = reachable([webhook], dependents)
            for progress in delayed - after_webhook:
                if progress.identity.built_in_kind in POD_OWNERS and intercepts(webhook.desired, progress.desired):
                    steps[webhook].needs.append(steps[progress])
                    dependents.setdefault(progress, []).append(webhook)

    def _attempt(self, progress: Progress) -> None:
        if progress in self._finished_jobs:
            # Secrets have had their turn by now, and any other change of the input would have made it run.
            progress.is_settled = not self._has_changed()
            if progress.is_settled:
                return
            self._finished_jobs.remove(progress)
        if progress.identity.built_in_kind == "Namespace":
            self._attempt_namespace(progress)
            return
        try:
            self._attempts.attempt(progress, self._progress_of.get(self._dependencies.crd_of(progress.planned)))
        except ClusterError as error:
            if error.cause in NAMESPACE_GONE:
                self._react_to_missing_namespace(progress.identity.namespace)
            raise

    def _attempt_namespace(self, progress: Progress) -> None:
        earlier_uid = progress.uid
        self._attempts.attempt(progress)
        if earlier_uid and progress.uid != earlier_uid:
            self._context.warn(
                f"The namespace {progress.identity.name} was deleted during the run, and was created again"
            )

    def _react_to_missing_namespace(self, name: str) -> None:
        # Whoever brings it back, what was put there before is gone.
        self._lost.add(name)
        # While it is still terminating this fails too, and the object's own error says as much.
        with contextlib.suppress(ClusterError):
            self.provide_namespace(name)
