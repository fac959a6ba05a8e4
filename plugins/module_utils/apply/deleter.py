"""Delete objects in reverse order, each with its own retry loop."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from ..cluster.discovery import Resource
from ..cluster.errors import Cause, ClusterError
from ..common.objects import Json, is_terminating, namespace_identity
from ..common.retry import TransientError
from ..execute.scheduler import Step
from ..readiness.rules import why_still_there
from .context import Context
from .entry import Action, Entry
from .order import CUSTOM_RESOURCE_REMOVAL, DEFINITION_REMOVAL, removal_tier
from .sender import Sender
from .sparing import Spared
from .steps import run_steps, step_for

# Even an empty definition takes a moment to go, however little time the user allows.
_MIN_TIMEOUT = 5
_GONE = (Cause.NOT_FOUND, Cause.NAMESPACE_MISSING, Cause.KIND_NOT_SERVED)


class Deleter:
    def __init__(
        self, context: Context, live: dict[Entry, Json], objection: Callable[[Entry, Json], Spared | None]
    ) -> None:
        self._context = context
        self._live = live
        self._objection = objection
        self._action = Action.DELETED if context.settings.state == "absent" else Action.PRUNED

    def run(self, entries: Sequence[Entry]) -> None:
        """In waves. What an operator may have to finalize must be gone before the operator goes."""
        waves: defaultdict[int, list[Entry]] = defaultdict(list)
        for entry in entries:
            if entry.action is not Action.ABSENT:
                tier = removal_tier(entry.identity)
                waves[(tier > CUSTOM_RESOURCE_REMOVAL) + (tier > DEFINITION_REMOVAL)].append(entry)
        order = [waves[number] for number in sorted(waves)]
        for index, wave in enumerate(order):
            later = [entry for rest in order[index + 1 :] for entry in rest if entry.action is None]
            self._delete_wave(wave, await_gone=bool(later) and not self._context.check_mode)
            stuck = next((entry for entry in wave if entry.error), None)
            if stuck:
                for entry in later:
                    entry.skip(f"{stuck.identity} is not gone, and may need it")
                return

    def _delete_wave(self, wave: Sequence[Entry], *, await_gone: bool) -> None:
        due = [entry for entry in wave if entry.action is None]
        steps = {entry: step_for(entry, self._attempt, removal_tier(entry.identity)) for entry in due}
        namespaces = {entry.identity: entry for entry in due}
        for entry in wave:
            # Deleting the namespace would get round the refusal to delete something in it.
            namespace = namespaces.get(namespace_identity(entry.identity.namespace))
            if namespace in steps and entry in steps:
                steps[namespace].needs.append(steps[entry])
            elif namespace in steps:
                namespace.skip(f"{entry.identity} failed")
                del steps[namespace]
        gates = {entry: self._gone_gate(entry, step) for entry, step in steps.items()} if await_gone else {}
        run_steps(self._context, steps, list(gates.values()))
        for entry, gate in gates.items():
            entry.error = entry.error or gate.error

    def _gone_gate(self, entry: Entry, deletion: Step) -> Step:
        settings = self._context.settings
        timeout = max(settings.wait_timeout if settings.wait else settings.retry_timeout, _MIN_TIMEOUT)
        check = partial(self._check_gone, entry)
        return Step(deletion.name, check, holds_back_higher_tiers=False, needs=[deletion], timeout=timeout)

    def _check_gone(self, entry: Entry) -> None:
        if entry.resource and entry.action is not Action.KEPT and not entry.settled:
            live = self._find(entry, entry.resource)
            if live and live["metadata"].get("uid") == entry.uid:
                raise TransientError(why_still_there(live))
            entry.settled = True

    def _find(self, entry: Entry, resource: Resource) -> Json | None:
        try:
            return self._context.session.client.get(resource.path(*entry.identity[2:]))
        except ClusterError as error:
            if error.cause in _GONE:
                return None
            raise

    def _attempt(self, entry: Entry) -> None:
        live = self._live[entry]
        if is_terminating(live) or entry.resource is None:
            entry.reason = "it was already being deleted"
            entry.finish(Action.ABSENT)
            return
        entry.note_diff(live, None)
        try:
            answer = Sender(self._context, entry, entry.resource, live).delete(entry.uid, self._action)
        except ClusterError as error:
            self._recover(entry, entry.resource, error)
        else:
            # The server answers with the object if it lingers, and with a Status if it is gone.
            entry.settled = answer.get("kind") == "Status"
            entry.finish(self._action)

    def _recover(self, entry: Entry, resource: Resource, error: ClusterError) -> None:
        successor = self._find(entry, resource) if error.cause is Cause.STALE else None
        if error.cause in _GONE:
            entry.settled = True
            entry.finish(Action.ABSENT)
            return
        if successor:
            spared = self._objection(entry, successor)
            if spared:
                entry.reason = spared.reason
                entry.finish(Action.KEPT)
                return
            self._live[entry], entry.uid = successor, successor["metadata"].get("uid", "")
        # The first attempt was counted when the object was read.
        entry.attempts += error.transient
        raise error
