"""The objects of a run: record them, apply them, and wait for them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from ..bundles.bundle import Bundle
from ..bundles.record import Members
from ..common.objects import Identity, same_json
from ..common.resources import SERVICES
from ..engine.apply import Overridden
from ..engine.batch import Batch
from ..engine.context import Context
from ..engine.restarts import Restarts
from ..engine.wait import Wait
from ..plan.apply import without_allocations
from ..plan.desired import Desired, implicit_namespaces
from ..plan.membership import with_true_scopes
from ..readiness.goal import Goal
from ..transforms.restarts import ROLLING_KINDS
from .given import Neighbours
from .recording import Recording

# A CRD takes a moment to be established, however little time the user allows for waits.
_MIN_CRD_TIMEOUT = 30


class Objects:
    def __init__(
        self,
        context: Context,
        bundle: Bundle | None,
        given: Sequence[Desired],
        neighbours: Neighbours,
        namespaces: Collection[str] = (),
    ) -> None:
        """`create_namespace` also creates `namespaces`."""
        config = [each.identity for each in given if each.identity.built_in_kind in ("ConfigMap", "Secret")]
        self._neighbours = neighbours
        self._restarts = Restarts(context, given, set(neighbours.followed(config)), has_neighbours=neighbours.exist())
        if self.follows_others:
            self._restarts.learn(neighbours.written())
        given = self._restarts.marked()
        self.targets = [*given, *implicit_namespaces(given, context.policy, sorted(namespaces))]
        self.wait = Wait(context)
        self._context = context
        self._journal = context.journal
        self._bundle = bundle
        self._batch = Batch(context, self.targets, bundle, has_other_addons=neighbours.exist())
        self.needed_by = self._batch.dependencies.needed_by()
        self._journal.expect(self.targets)
        self._recording = bundle and Recording(context, bundle, self._batch.applier, self.targets)
        if bundle:
            bundle.store.provide_namespace = self._batch.provide_namespace

    @property
    def wanted(self) -> list[Identity]:
        return self._recording.wanted if self._recording else []

    @property
    def follows_others(self) -> bool:
        """Whether another add-on may change what makes its workloads restart."""
        return bool(self._restarts.foreign)

    def dropped(self) -> Members:
        """What a prune is about: what the record had, or was given for it, and the input no longer has."""
        if not (self._bundle and self._context.policy.prune):
            return {}
        bundle, wanted = self._bundle, set(self.wanted)
        members = with_true_scopes({**bundle.inherited, **bundle.at_start}, wanted)
        return {
            key: line for key, line in members.items() if key not in wanted and key != bundle.record.render_identity
        }

    def overridden(self) -> list[Overridden]:
        """Read the objects, and say which of a chart's values others have changed. `apply` goes on from that read."""
        applier, rendered = (
            self._batch.applier,
            [self._journal[each].target for each in self.targets if each.is_rendered],
        )
        applier.snapshot.read(self.targets)
        applier.snapshot.complete(rendered)
        found = self._context.retry("comparing with the saved render", lambda: list(map(applier.overridden, rendered)))
        return list(filter(None, found))

    def forget(self) -> None:
        """What has been read is getting old."""
        self._batch.applier.snapshot.forget(*self.targets)

    def apply_foundations(self) -> None:
        """Namespaces and the chart's crds/, for the sake of the hooks."""
        foundations = [each for each in self.targets if each.is_chart_crd or each.identity.built_in_kind == "Namespace"]
        self._apply(foundations, None)
        timeout = max(self._context.policy.wait_timeout, _MIN_CRD_TIMEOUT)
        if not self._journal.failed:
            Wait(self._context.but(wait=True, wait_exclude=None, wait_timeout=timeout)).until(Goal(), foundations)
        self.record()

    def apply(self, awaited_later: Collection[Identity]) -> None:
        awaited = (each.identity for each in self.targets if self.wait.covers(each))
        self._apply(self.targets, {*awaited, *awaited_later, *self.needed_by})

    def follow_others(self) -> bool:
        """Restart what uses configuration that has been written since. Says whether there was any."""
        self._restarts.learn(self._neighbours.written())
        workloads = [each for each in self._restarts.marked() if each.identity.built_in_kind in ROLLING_KINDS]
        bodies = {each.key: each.body for each in workloads if not self._is_done(each)}
        due = [each for each in self.targets if each.key in bodies]
        for each in due:
            self._journal.place(replace(each, body=bodies[each.key]))
        self._batch.run(due)
        return bool(due)

    def blocking_services(self) -> Members:
        """Those that are to be pruned, if their ports or addresses are all that holds their successors up."""
        failed = [each for each in self._journal if each.error]
        is_only_cause = failed and all(getattr(each.error, "is_already_allocated", False) for each in failed)
        bodies = [each.target.without_nulls for each in failed]
        holders: Members = {}
        for identity, line in self.dropped().items() if is_only_cause and not self._journal.problems else ():
            if identity.built_in_kind == "Service":
                find = partial(self._context.session.reader.get, SERVICES, identity.namespace, identity.name)
                live = self._context.retry(f"reading {identity}", find)
                if live and any(without_allocations(body, [live]) != body for body in bodies):
                    holders[identity] = line
        return holders

    def apply_again(self) -> None:
        self._batch.run([each for each in self.targets if not self._journal[each].succeeded])

    def secure(self) -> None:
        """Start over for any namespace that has vanished, and record. A run that only read needs no such check."""
        may_have_lost = not self._journal.failed and any(each.writes or each.attempts > 1 for each in self._journal)
        if may_have_lost and self._context.cluster.wait(self._batch.find_lost_namespaces):
            self._batch.restore_lost_namespaces()
        self.record()

    def await_ready(self) -> None:
        find_lost = self._batch.find_lost_namespaces
        while not self._journal.failed and (awaited := self.wait.due(self.targets)):
            status = self._context.cluster.wait(partial(self.wait.watch, awaited, Goal(), find_lost))
            if status is None:
                return
            if not find_lost():
                self.wait.conclude(awaited, status, Goal())
                self.record()
                break
            self._batch.restore_lost_namespaces()
            self.record()
        self.wait.announce("ready")

    def record(self) -> None:
        if self._recording:
            awaited = {each.target.identity for each in self.wait.due(self.targets)}
            was_lost = self._context.policy.bundle_namespace in self._batch.restored_namespaces
            self._recording.add_outcomes(awaited=awaited, was_lost=was_lost)

    def _apply(self, targets: Sequence[Desired], must_succeed: Collection[Identity] | None) -> None:
        """Without `must_succeed`, there are no Jobs among them."""
        due = [each for each in targets if not self._is_done(each)]
        for each in due:
            self._journal.place(each)
        self._batch.applier.snapshot.read(due)
        finished: list[Desired] = []
        if self._recording:
            finished = [] if must_succeed is None else self._recording.finished_jobs(must_succeed)
            self._recording.add_input(due, finished)
        self._batch.run([each for each in due if not self._is_done(each)], finished)

    def _is_done(self, target: Desired) -> bool:
        """In an earlier phase, or out of turn for the record's sake."""
        history = self._journal[target]
        return history.succeeded and history.target.role is target.role and same_json(history.target.body, target.body)
