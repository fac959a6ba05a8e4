"""One `apply`, from manifests to outcomes. Its two phases let a bootstrap prune after all add-ons."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from ..bundles.record import Members
from ..cluster.errors import ClusterError
from ..common.complaints import Fault
from ..common.errors import SlipwayError
from ..common.objects import Identity, has_ttl
from ..common.redaction import distinctive, secret_values
from ..common.resources import SERVICES
from ..fields.nulls import without_nulls
from ..manifests.load import Manifest
from ..plan.apply import without_allocations
from ..plan.desired import Desired, by_name, from_manifests, implicit_namespaces, resolve_scopes
from ..plan.outcome import Action, Report
from ..readiness.goal import Goal
from .apply_wait import ApplyWait
from .applying import Applying
from .context import Context
from .discovering import discover
from .ownership_evidence import Owners
from .progress import Progress
from .recording import Recording
from .removal import Removal
from .restarts import mark_for_restarts


class Run:
    def __init__(
        self,
        context: Context,
        manifests: Sequence[Manifest] | None,
        wanted_elsewhere: Callable[[], Mapping[Identity, str]] = dict,
        *,
        namespaces: Collection[str] = (),
        selected_uids: Mapping[Identity, str] | None = None,
    ) -> None:
        """Without manifests, as against with none, `state: absent` goes by the bundle's record.

        `wanted_elsewhere` gives the objects of other add-ons, which are not deleted. `create_namespace` also creates
        `namespaces`. `state: absent` leaves an object whose uid is not the one in `selected_uids`.
        """
        self._context = context
        self._policy = policy = context.policy
        self._by_record_alone = manifests is None
        self._objects = [Progress(each) for each in from_manifests(manifests or ())]
        self._namespaces = sorted(namespaces)
        self._selected_uids = selected_uids
        self._bundle = context.new_bundle() if policy.bundle else None
        # `before_wait` said not to go on.
        self.is_halted = False
        self._applying: Applying | None = None
        self._recording: Recording | None = None
        self._wait = ApplyWait(context)
        self._problems: list[str] = []
        # Those of the objects that come from the record, and not from the input.
        self._recorded: set[Progress] = set()
        self._unready: set[Identity] = set()
        self._wanted_elsewhere = wanted_elsewhere
        for each in self._objects:
            context.session.secrets |= distinctive(secret_values(each.desired.body))

    @property
    def desired(self) -> list[Desired]:
        return [each.desired for each in self._objects if each not in self._recorded]

    @property
    def objects(self) -> Sequence[Progress]:
        return self._objects

    @property
    def failed(self) -> bool:
        return bool(self._problems) or any(each.error for each in self._objects)

    @property
    def has_render(self) -> bool:
        """Whether the record lists a chart's saved render. That is no object of a run, and goes last."""
        return self._bundle is not None and self._context.renders.identity in self._bundle.members

    @property
    def has_dropped(self) -> bool:
        dropped = self._recording.dropped() if self._recording and self._policy.prune else {}
        return bool(dropped.keys() - {self._context.renders.identity})

    def apply(self, before_wait: Callable[[], bool] = lambda: True, awaited_later: Collection[Identity] = ()) -> None:
        """`before_wait` is called once all objects are applied, and says whether to go on and wait for them."""
        if not self._objects and not self._namespaces:
            consequence = ", so nothing is pruned" if self._policy.prune else ""
            self._context.warn(f"{self._context.label or 'The input'} has no objects{consequence}")
            return
        with self._noting_failure():
            applying = self._apply_objects(awaited_later)
            try:
                if self.failed or applying.problems or before_wait():
                    self._wait_until_ready(applying)
                else:
                    self.is_halted = True
                    self._record(())
            finally:
                self._problems += applying.problems

    def remove(self) -> None:
        """Prune after an apply that went well, or do the whole of `state: absent`."""
        with self._noting_failure():
            if self._policy.state == "absent":
                self._tear_down()
            elif self._policy.prune and self._recording and not self.failed:
                self._prune(self._recording.dropped())

    def finished_jobs(self) -> set[Identity]:
        """Those that have succeeded and remove themselves, so that a later wait might not find them."""
        return {each.identity for each in self._objects if each.is_settled and has_ttl(each.desired.body)}

    def note_wait(self, *, ready: Collection[Identity], unready: Iterable[Identity]) -> None:
        """Take in what a later wait has seen, so that a Job runs again unless it succeeded."""
        for each in self._objects:
            each.is_settled = each.is_settled or each.identity in ready
        with self._noting_failure():
            self._record(unready)

    def report(self) -> Report:
        manager = self._policy.field_manager
        shown = [
            each.outcome(manager) for each in self._objects if not each.desired.implicit or each.changed or each.error
        ]
        is_awaited = self._policy.wait and self._context.executor.has_effect and bool(self._objects)
        goal = "gone" if self._policy.state == "absent" else "ready"
        is_met = goal == "ready" or all(each.action not in (Action.KEPT, Action.UPDATED) for each in shown)
        record_changed = self._bundle is not None and self._bundle.changed
        return Report(shown, self._problems, record_changed, goal if is_awaited and is_met else "")

    @contextlib.contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except SlipwayError as error:
            self._problems.append(str(error))
            for each in self._objects:
                if each.action is None and isinstance(error, ClusterError):
                    each.fail(error)
                elif each.action is None:
                    each.skip("")

    def _plan(self) -> list[Desired]:
        context, given = self._context, [each.desired for each in self._objects]
        desired = resolve_scopes(given, discover(context, given), context.default_namespace, context.warn)
        if self._policy.restart_on_change and self._policy.state != "absent":
            desired = mark_for_restarts(context, desired)
        self._objects = [Progress(each) for each in desired]
        if self._bundle:
            self._bundle.load()
        return desired

    def _apply_objects(self, awaited_later: Collection[Identity]) -> Applying:
        desired = self._plan()
        self._objects += map(Progress, implicit_namespaces(desired, self._policy, self._namespaces))
        owners = Owners(self._context, self._bundle)
        applying = self._applying = Applying(self._context, list(self._objects), owners)
        finished_jobs: list[Progress] = []
        if self._bundle:
            self._bundle.provide_namespace = applying.provide_namespace
            recording = Recording(self._context, self._bundle, self._objects)
            awaited = (each.identity for each in self._objects if self._wait.covers(each))
            finished_jobs = recording.finished_jobs(applying.snapshot, {*awaited, *awaited_later, *applying.needed_by})
            recording.add_input(applying.snapshot, owners, finished_jobs)
            self._recording = recording
        applying.run_all(finished_jobs)
        self._free_allocations(applying)
        return applying

    def _free_allocations(self, applying: Applying) -> None:
        """A Service that is to be pruned goes first, if its port or address is all that holds its successor up."""
        failed = [each for each in self._objects if each.error]
        faults = {each.fault for progress in failed for each in getattr(progress.error, "complaints", ())}
        is_only_cause = faults == {Fault.ALLOCATED} and all(getattr(each.error, "complaints", ()) for each in failed)
        if not (is_only_cause and self._policy.prune and self._recording) or applying.problems:
            return
        holders: Members = {}
        for identity, member in self._recording.dropped().items():
            if identity.built_in_kind == "Service":
                path = SERVICES.path(*identity[2:])
                live = self._context.retry(f"reading {identity}", partial(self._context.session.client.find, path))
                bodies = (without_nulls(each.desired.body) for each in failed)
                if live and any(without_allocations(body, [live]) != body for body in bodies):
                    holders[identity] = member
        if holders:
            self._prune(holders, until_gone=True)
            applying.run_again()

    def _wait_until_ready(self, applying: Applying) -> None:
        """Start over for any namespace that has vanished. A run that only read needs no such check."""
        may_have_lost = self._context.executor.has_effect and any(
            each.changed or each.attempts > 1 for each in self._objects
        )
        while True:
            if may_have_lost and not self.failed and applying.find_lost_namespaces():
                applying.restore_lost_namespaces()
            self._record(applying.unready_dependencies)
            awaited = [] if self.failed or applying.problems else self._wait.due(self._objects)
            if not awaited:
                return
            status = self._wait.run(awaited, Goal(), on_missing=applying.find_lost_namespaces)
            may_have_lost = applying.find_lost_namespaces()
            if not may_have_lost:
                self._problems += self._wait.conclude(awaited, status, Goal(), also_fine=self._count_settled())
                self._record(each.identity for each in status.unready)
                return

    def _record(self, unready: Iterable[Identity]) -> None:
        self._unready.update(unready)
        if self._recording and self._applying:
            was_lost = self._policy.bundle_namespace in self._applying.restored_namespaces
            self._recording.add_outcomes(
                awaited=set(self._wait.due(self._objects)), unready=self._unready, was_lost=was_lost
            )

    def _prune(self, members: Members, *, until_gone: bool = False) -> None:
        handled = {each.planned.identity for each in self._objects}
        dropped = self._add_recorded({key: member for key, member in members.items() if key not in handled})
        if dropped and self._recording:
            removal = Removal(self._context, self._bundle, dropped, staying=self._recording.wanted)
            self._carry_out(removal, dropped, until_gone=until_gone)

    def _tear_down(self) -> None:
        given = {each.identity for each in self._plan()}
        named = list(self._objects)
        if self._bundle and (self._by_record_alone or (self._policy.prune and named)):
            self._add_recorded({key: member for key, member in self._bundle.members.items() if key not in given})
        if self._objects:
            removal = Removal(self._context, self._bundle, self._objects, named=named, uids=self._selected_uids)
            self._carry_out(removal, self._objects)

    def _add_recorded(self, members: Members) -> list[Progress]:
        recorded = [
            by_name(key, member.api_version, f"bundle {self._policy.bundle}")
            for key, member in members.items()
            if key != self._context.renders.identity
        ]
        resources = discover(self._context, recorded)
        added = [Progress(replace(each, resource=resources[each.api_version, each.identity.kind])) for each in recorded]
        self._recorded.update(added)
        self._objects += added
        return added

    def _carry_out(self, removal: Removal, objects: Sequence[Progress], *, until_gone: bool = False) -> None:
        removal.run(self._wanted_elsewhere(), self._applying.needed_by if self._applying else {}, until_gone=until_gone)
        awaited = [] if self.failed else self._wait.due([each for each in objects if each.uid])
        lingering: set[Identity] = set()
        if awaited:
            goal = Goal("absent")
            status = self._wait.run(awaited, goal)
            self._problems += self._wait.conclude(awaited, status, goal, also_fine=self._count_settled())
            lingering = {each.identity for each in status.unready}
        removal.remove_from_record(lingering)

    def _count_settled(self) -> int:
        return sum(
            each.is_settled and not each.desired.implicit and each.action is not Action.KEPT for each in self._objects
        )
