"""Record, apply and wait for the objects of one install. The phases in install_phases.py call these methods."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ..cluster.errors import ClusterError
from ..common.objects import Identity, same_json
from ..common.resources import SERVICES
from ..engine.apply import Overridden
from ..engine.batch import Batch
from ..engine.context import Context
from ..engine.restarts import Restarts
from ..engine.wait import Wait
from ..formats.record import Inventory
from ..plan.apply import without_allocations
from ..plan.inventory import with_true_scopes
from ..plan.target import Target, implicit_namespaces
from ..readiness.goal import Goal
from ..transforms.restarts import ROLLING_KINDS
from .input import OtherAddons
from .recording import Recording

if TYPE_CHECKING:
    from ..bundles.bundle import Bundle

# A CRD takes a moment to be established, however little time the user allows for waits.
_MIN_CRD_TIMEOUT = 30


class Objects:
    """The objects of one install, with the implicit namespaces, and with the marks of `restart_on_change`."""

    def __init__(
        self,
        context: Context,
        bundle: Bundle | None,
        given: Sequence[Target],
        others: OtherAddons,
        namespaces: Collection[str] = (),
    ) -> None:
        """With `create_namespace`, the `namespaces` are created as well as those of the objects."""
        config = [each.identity for each in given if each.identity.built_in_kind in ("ConfigMap", "Secret")]
        self._others = others
        self._restarts = Restarts(context, given, set(others.config_in_use(config)), has_other_addons=others.exist())
        if self.uses_config_of_others:
            self._restarts.learn(others.written())
        given = self._restarts.marked()
        self.targets = [*given, *implicit_namespaces(given, context.policy, sorted(namespaces))]
        self.wait = Wait(context)
        self._context = context
        self._journal = context.journal
        self._bundle = bundle
        self._batch = Batch(context, self.targets, bundle, has_other_addons=others.exist())
        self.needed_by = self._batch.dependencies.needed_by()
        self._journal.expect(self.targets)
        self._recording = bundle and Recording(context, bundle, self._batch.applier, self.targets)
        if bundle:
            bundle.store.provide_namespace = self._batch.provide_namespace

    @property
    def uses_config_of_others(self) -> bool:
        """Return whether a workload restarts for a ConfigMap or Secret that another add-on may write."""
        return bool(self._restarts.foreign)

    def dropped(self) -> Inventory:
        """Return the entries to prune: those that the bundle had or has inherited, and the input no longer has."""
        if not (self._bundle and self._recording and self._context.policy.prune):
            return {}
        bundle, wanted = self._bundle, set(self._recording.wanted)
        inventory = with_true_scopes({**bundle.inherited, **bundle.at_start}, wanted)
        return {
            key: entry for key, entry in inventory.items() if key not in wanted and key != bundle.record.render_identity
        }

    def overridden(self) -> list[Overridden]:
        """Read the objects, and return the chart's values that others have changed. `apply` reuses what was read."""
        applier = self._batch.applier
        rendered = [self._journal[each].target for each in self.targets if each.is_rendered]
        applier.snapshot.read(self.targets)
        applier.snapshot.complete(rendered)
        found = self._context.retry("comparing with the saved render", lambda: list(map(applier.overridden, rendered)))
        return list(filter(None, found))

    def forget_reads(self) -> None:
        """Make `apply` read the objects again, since hooks may change them first."""
        self._batch.applier.snapshot.forget(*self.targets)

    def apply_foundations(self) -> None:
        """Apply and record the namespaces and the chart's crds/. Wait even with `wait: false`, for the hooks."""
        foundations = [each for each in self.targets if each.is_chart_crd or each.identity.built_in_kind == "Namespace"]
        self._apply(foundations, must_succeed=None)
        timeout = max(self._context.policy.wait_timeout, _MIN_CRD_TIMEOUT)
        if not self._journal.failed:
            Wait(self._context.with_policy(wait=True, wait_exclude=None, wait_timeout=timeout)).until(
                Goal(), foundations
            )
        self.record()

    def apply(self, awaited_later: Collection[Identity]) -> None:
        """Apply all objects. `awaited_later` are the Jobs that a `wait_for` is going to wait for."""
        awaited = (each.identity for each in self.targets if self.wait.covers(each))
        self._apply(self.targets, {*awaited, *awaited_later, *self.needed_by})

    def restart_for_other_addons(self) -> bool:
        """Restart the workloads whose configuration other add-ons have written since. Return whether there were any."""
        self._restarts.learn(self._others.written())
        workloads = [each for each in self._restarts.marked() if each.identity.built_in_kind in ROLLING_KINDS]
        bodies = {each.key: each.body for each in workloads if not self._is_done(each)}
        due = [each for each in self.targets if each.key in bodies]
        for each in due:
            self._journal.set_target(replace(each, body=bodies[each.key]))
        self._batch.run(due)
        return bool(due)

    def blocking_services(self) -> Inventory:
        """Return the Services to prune now, if every failure was over a port or address that one of them may hold."""
        failed = [each for each in self._journal if each.error]
        is_only_cause = all(isinstance(each.error, ClusterError) and each.error.is_already_allocated for each in failed)
        if self._journal.problems or not (failed and is_only_cause):
            return {}
        bodies = [each.target.without_nulls for each in failed]
        holders: Inventory = {}
        for identity, entry in self.dropped().items():
            if identity.built_in_kind == "Service":
                find = partial(self._context.session.reader.get, SERVICES, identity.namespace, identity.name)
                live = self._context.retry(f"reading {identity}", find)
                if live and any(without_allocations(body, [live]) != body for body in bodies):
                    holders[identity] = entry
        return holders

    def apply_failed_again(self) -> None:
        self._batch.run([each for each in self.targets if not self._journal[each].succeeded])

    def restore_namespaces(self) -> None:
        """Recreate any namespace that was deleted during the run, with its objects. A run that only read skips this."""
        may_have_lost = not self._journal.failed and any(each.writes or each.attempts > 1 for each in self._journal)
        if may_have_lost and self._context.cluster.unless_check_mode(self._batch.find_lost_namespaces):
            self._batch.restore_lost_namespaces()

    def wait_until_ready(self) -> None:
        """Wait for the objects. If a namespace is deleted meanwhile, recreate it with its objects and wait again."""
        find_lost = self._batch.find_lost_namespaces
        while not self._journal.failed and (awaited := self.wait.due(self.targets)):
            status = self._context.cluster.unless_check_mode(partial(self.wait.watch, awaited, Goal(), find_lost))
            if status is None:
                return
            if not find_lost():
                self.wait.record_outcome(awaited, status, Goal())
                self.record()
                break
            self._batch.restore_lost_namespaces()
            self.record()
        self.wait.announce("ready")

    def record(self) -> None:
        """Write what the journal knows of the objects into the bundle's record."""
        if self._recording:
            awaited = {each.target.identity for each in self.wait.due(self.targets)}
            was_lost = self._context.policy.bundle_namespace in self._batch.restored_namespaces
            self._recording.add_outcomes(awaited=awaited, was_lost=was_lost)

    def _apply(self, targets: Sequence[Target], must_succeed: Collection[Identity] | None) -> None:
        """Read the targets, add them to the record, and apply them.

        `must_succeed` names the objects that something waits for. It is None if there can be no Job among the targets.
        """
        due = [each for each in targets if not self._is_done(each)]
        for each in due:
            self._journal.set_target(each)
        self._batch.applier.snapshot.read(due)
        finished: list[Target] = []
        if self._recording:
            finished = [] if must_succeed is None else self._recording.finished_jobs(must_succeed)
            self._recording.add_input(due, finished)
        self._batch.run([each for each in due if not self._is_done(each)], finished)

    def _is_done(self, target: Target) -> bool:
        """Return whether it has been applied already: in an earlier phase, or as the namespace of the record."""
        history = self._journal[target]
        return history.succeeded and history.target.role is target.role and same_json(history.target.body, target.body)
