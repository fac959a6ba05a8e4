"""Apply all entries in order, and again where a namespace vanishes and takes its contents along."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Collection, Sequence

from ..cluster.discovery import NAMESPACES
from ..cluster.errors import NAMESPACE_GONE, ClusterError
from ..common.errors import SlipwayError
from ..common.graphs import reachable
from ..common.objects import Identity, is_terminating, namespace_identity
from ..common.threads import for_each
from ..execute.scheduler import Step
from ..readiness.workloads import POD_OWNERS
from .context import Context
from .entry import Action, Entry
from .gates import Gate
from .order import WEBHOOKS, Dependencies, apply_tier, intercepts
from .snapshot import Snapshot
from .sparing import SYSTEM_NAMESPACES
from .steps import run_steps, step_for
from .writer import Writer

_MAX_RESTORATIONS = 5


def implicit_namespaces(context: Context, entries: Sequence[Entry]) -> list[Entry]:
    """Entries for what `create_namespace` may have to create."""
    if not context.settings.create_namespace or not entries:
        return []
    names = dict.fromkeys(entry.identity.namespace for entry in entries)
    if context.settings.bundle:
        names[context.settings.bundle_namespace] = None
    given = {entry.identity for entry in entries}
    return [
        Entry(
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}},
            "create_namespace",
            namespace_identity(name),
            NAMESPACES,
            implicit=True,
        )
        for name in names
        if name and name not in SYSTEM_NAMESPACES and namespace_identity(name) not in given
    ]


class Convergence:
    def __init__(self, context: Context, entries: Sequence[Entry]) -> None:
        self._context = context
        self._entries = entries
        self._dependencies = Dependencies(entries)
        self.snapshot = Snapshot(context, entries)
        self._writer = Writer(context, self._dependencies, self.snapshot)
        # The namespaces that this run can bring back.
        self._namespaces = {
            entry.identity.name: entry for entry in entries if entry.identity.built_in_kind == "Namespace"
        }
        self._namespace_lock = threading.Lock()
        self._lost: set[str] = set()
        self._restorations = 0
        self.problems: list[str] = []
        self.unready_dependencies: set[Identity] = set()
        self._resting: set[Entry] = set()

    def run_all(self, resting: Collection[Entry]) -> None:
        """`resting` are Jobs that have run and are gone. They run again only if something else changes."""
        self._resting = set(resting)
        self._run(self._entries)
        if self._resting and self._has_changed() and not any(entry.error for entry in self._entries):
            self._run([entry for entry in self._entries if entry in self._resting and entry.action is None])
        for job in self._resting:
            if job.action is None:
                job.action, job.reason = Action.UNCHANGED, "it has run for this input, and its TTL removed it"

    def needed_by(self) -> dict[Identity, Identity]:
        return {need: entry.identity for entry, needs in self._dependencies.declared.items() for need in needs}

    def _has_changed(self) -> bool:
        return any(entry.changed for entry in self._entries)

    def _run(self, entries: Collection[Entry]) -> None:
        steps = {entry: step_for(entry, self._attempt, apply_tier(entry.identity)) for entry in entries}
        gates: dict[Identity, Gate] = {}
        for entry, step in steps.items():
            namespace, definition = self._dependencies.namespace_of(entry), self._dependencies.definition_of(entry)
            step.needs += [steps[namespace]] if namespace in steps else []
            for identity in dict.fromkeys([*([definition.identity] if definition else ()), *self._declared(entry)]):
                step.needs += self._readiness_of(identity, steps, gates)
        self._free_tiers_of_declared_waits(steps)
        run_steps(self._context, steps, [gate.step for gate in gates.values()])
        for gate in gates.values():
            gate.close()
        self.unready_dependencies |= {identity for identity, gate in gates.items() if gate.step.error}
        self.problems += [gate.problem() for gate in gates.values() if gate.step.error]

    def provide_namespace(self, name: str) -> bool:
        """Make sure of a namespace out of turn, if it is ours to make."""
        entry = self._namespaces.get(name)
        if entry is None:
            return False
        with self._namespace_lock:
            self._attempt_namespace(entry)
        return True

    def find_lost_namespaces(self) -> bool:
        snapshot = Snapshot(self._context, self._applied_namespaces())

        def check(entry: Entry) -> None:
            live = self._context.retry("checking the namespaces", lambda: snapshot.take(NAMESPACES, entry.identity))
            if live is None or is_terminating(live) or live["metadata"]["uid"] != entry.uid:
                self._lost.add(entry.identity.name)

        for_each(self._applied_namespaces(), check, workers=self._context.settings.concurrency)
        return bool(self._lost)

    def restore_lost_namespaces(self) -> None:
        """Objects that are still there are only read, so none that succeeded is sent again."""
        while self._lost:
            lost, self._lost = self._lost, set()
            self._restorations += 1
            if self._restorations > _MAX_RESTORATIONS:
                raise SlipwayError(f"the namespace {min(lost)} keeps being deleted while this task fills it")
            inside = [
                entry
                for entry in self._entries
                if entry.succeeded and (entry.identity.namespace in lost or entry in map(self._namespaces.get, lost))
            ]
            self._run(inside)
            self.find_lost_namespaces()

    def _applied_namespaces(self) -> list[Entry]:
        return [entry for entry in self._namespaces.values() if entry.succeeded and entry.uid]

    def _declared(self, entry: Entry) -> list[Identity]:
        if entry.succeeded and entry.identity.built_in_kind == "Namespace":
            # It was made out of turn, for the bundle's record.
            return []
        declared = self._dependencies.declared[entry]
        if declared:
            # It may be a long wait, after which the snapshot would be out of date.
            self.snapshot.forget(entry.identity)
        return declared

    def _readiness_of(self, identity: Identity, steps: dict[Entry, Step], gates: dict[Identity, Gate]) -> list[Step]:
        target = self._dependencies.by_identity.get(identity)
        applied = [steps[target]] if target in steps else []
        if self._context.check_mode:
            return applied
        if identity not in gates:
            gates[identity] = Gate(self._context, identity, target)
            gates[identity].step.needs = applied
        return [gates[identity].step]

    def _free_tiers_of_declared_waits(self, steps: dict[Entry, Step]) -> None:
        """What an object waits for by `depends-on` may well be in a later tier than its own."""
        waiting = [entry for entry in steps if self._dependencies.declared[entry]]
        dependents: dict[Entry, list[Entry]] = {}
        for entry in steps if waiting else ():
            for need in self._dependencies.within_input(entry):
                dependents.setdefault(need, []).append(entry)
        delayed = reachable(waiting, dependents)
        for entry in delayed:
            steps[entry].holds_back_higher_tiers = False
        # A webhook that overtook its own back end would keep it out for good.
        for webhook in (entry for entry in steps if entry.identity.built_in_kind in WEBHOOKS):
            after_webhook = reachable([webhook], dependents)
            for entry in delayed - after_webhook:
                if entry.identity.built_in_kind in POD_OWNERS and intercepts(webhook, entry):
                    steps[webhook].needs.append(steps[entry])
                    dependents.setdefault(entry, []).append(webhook)

    def _attempt(self, entry: Entry) -> None:
        if entry in self._resting:
            # Secrets have had their turn by now, and any other change of the input would not have let it rest.
            entry.settled = not self._has_changed()
            if entry.settled:
                return
            self._resting.remove(entry)
        if entry.identity.built_in_kind == "Namespace":
            self._attempt_namespace(entry)
            return
        try:
            self._writer.attempt(entry)
        except ClusterError as error:
            if error.cause in NAMESPACE_GONE:
                self._react_to_missing_namespace(entry.identity.namespace)
            raise

    def _attempt_namespace(self, entry: Entry) -> None:
        earlier_uid = entry.uid
        self._writer.attempt(entry)
        if earlier_uid and entry.uid != earlier_uid:
            self._context.warn(f"The namespace {entry.identity.name} was deleted during the run, and was created again")

    def _react_to_missing_namespace(self, name: str) -> None:
        # Whoever brings it back, what was put there before is gone.
        self._lost.add(name)
        # While it is still terminating this fails too, and the object's own error says as much.
        with contextlib.suppress(ClusterError):
            self.provide_namespace(name)
