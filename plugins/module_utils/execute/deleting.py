"""Carry out deletions in reverse order, each with its own retry loop."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

from ..bundles.store import MAX_RACES, Bundle
from ..cluster.errors import Cause, ClusterError
from ..common.errors import SlipwayError, TransientError
from ..common.objects import Identity, Json, is_terminating, namespace_identity, uid_of
from ..common.resources import Resource
from ..plan.change import Change, Verb, keep
from ..plan.membership import another_run, given_up
from ..plan.order import CRD_REMOVAL, CUSTOM_RESOURCE_REMOVAL, removal_tier
from ..plan.outcome import Action
from ..plan.removal import own_protection
from ..readiness.rules import why_still_there
from .context import Context
from .progress import Progress
from .scheduler import Step
from .steps import run_steps, step_for

# Even a CRD with no resources takes a moment to go, however little time the user allows.
_MIN_TIMEOUT = 5
_GONE = (Cause.NOT_FOUND, Cause.NAMESPACE_MISSING, Cause.KIND_NOT_SERVED)


class Deleting:
    def __init__(
        self,
        context: Context,
        changes: Mapping[Progress, Change],
        live: dict[Progress, Json],
        bundle: Bundle | None,
        marked: Collection[Identity],
    ) -> None:
        """`marked` are the members that this run has marked as leaving, and that another may take back."""
        self._context = context
        self._changes = changes
        self._live = live
        self._bundle = bundle
        self._marked = marked
        self._action = Action.DELETED if context.policy.state == "absent" else Action.PRUNED

    def run(self, objects: Sequence[Progress], *, until_gone: bool) -> None:
        """In waves. What an operator may have to finalize must be gone before the operator goes."""
        waves: defaultdict[int, list[Progress]] = defaultdict(list)
        for each in objects:
            if each in self._changes and self._changes[each].verb is Verb.KEEP:
                _keep(each, self._changes[each])
            elif each.action is not Action.ABSENT:
                tier = removal_tier(each.identity)
                waves[(tier > CUSTOM_RESOURCE_REMOVAL) + (tier > CRD_REMOVAL)].append(each)
        order = [waves[number] for number in sorted(waves)]
        for index, wave in enumerate(order):
            later = [each for rest in order[index + 1 :] for each in rest if each.action is None]
            self._delete_wave(wave, await_gone=(until_gone or bool(later)) and self._context.executor.has_effect)
            stuck = next((each for each in wave if each.error), None)
            if stuck:
                for each in later:
                    each.skip(f"{stuck.identity} is not gone, and may need it")
                return

    def _delete_wave(self, wave: Sequence[Progress], *, await_gone: bool) -> None:
        due = [each for each in wave if each.action is None]
        steps = {each: step_for(each, self._attempt, removal_tier(each.identity)) for each in due}
        namespaces = {each.identity: each for each in due}
        for each in wave:
            # Deleting the namespace would get round the refusal to delete something in it.
            namespace = namespaces.get(namespace_identity(each.identity.namespace))
            if namespace in steps and each in steps:
                steps[namespace].needs.append(steps[each])
            elif namespace in steps:
                namespace.skip(f"{each.identity} failed")
                del steps[namespace]
        gates = {each: self._gone_gate(each, step) for each, step in steps.items()} if await_gone else {}
        run_steps(self._context, steps, list(gates.values()))
        for each, gate in gates.items():
            each.error = each.error or gate.error

    def _gone_gate(self, progress: Progress, deletion: Step) -> Step:
        policy = self._context.policy
        timeout = max(policy.wait_timeout if policy.wait else policy.retry_timeout, _MIN_TIMEOUT)
        check = partial(self._check_gone, progress)
        return Step(deletion.name, check, holds_back_higher_tiers=False, needs=[deletion], timeout=timeout)

    def _check_gone(self, progress: Progress) -> None:
        if progress.desired.resource and not progress.is_settled:
            live = self._find(progress, progress.desired.resource)
            if live and uid_of(live) == progress.uid:
                raise TransientError(why_still_there(live))
            progress.is_settled = True

    def _find(self, progress: Progress, resource: Resource) -> Json | None:
        try:
            return self._context.session.client.get(resource.path(*progress.identity[2:]))
        except ClusterError as error:
            if error.cause in _GONE:
                return None
            raise

    def _attempt(self, progress: Progress) -> None:
        resource, change = progress.desired.resource, self._changes[progress]
        for races in range(MAX_RACES + 1):
            live = self._live[progress]
            if is_terminating(live) or resource is None:
                progress.reason = "it was already being deleted"
                progress.finish(Action.ABSENT)
                return
            try:
                self._carry_out(progress, resource, change, live)
            except ClusterError as error:
                if error.cause in _GONE:
                    _find_gone(progress)
                elif error.cause is not Cause.STALE or races == MAX_RACES:
                    # The first attempt was counted when the object was read.
                    progress.attempts += error.transient
                    raise
                elif self._is_still_due(progress, resource):
                    continue
            return

    def _carry_out(self, progress: Progress, resource: Resource, change: Change, live: Json) -> None:
        executor = self._context.executor
        requests = executor.requests(progress, resource, live)
        if change.verb is Verb.UPDATE:
            try:
                predicted = requests.apply(change.body, None, force=False)[1]
            except ClusterError as error:
                if error.cause not in (Cause.INVALID, Cause.IMMUTABLE):
                    raise
                cause = "it counts as someone else's, and cannot do without what the manifest set"
                raise SlipwayError(f"{cause}; to delete it, give only its kind and name: {error}") from None
            progress.note_change(
                live, executor.update(requests, replace(change, predicted=predicted, is_pinned=True), live)
            )
            progress.reason, progress.is_settled = change.reason, True
            progress.finish(Action.UPDATED)
            return
        progress.note_change(live, None)
        is_pinned = progress.planned.identity in self._marked
        progress.is_settled = executor.delete(requests, live, self._action, is_pinned=is_pinned)
        progress.finish(self._action)

    def _is_still_due(self, progress: Progress, resource: Resource) -> bool:
        """After the object has changed. It is read before the record, so that a run which takes it back is noticed."""
        live, key = self._find(progress, resource), progress.planned.identity
        if live is None:
            _find_gone(progress)
            return False
        if self._bundle and key in self._marked:
            members = self._bundle.current_members()
            if not given_up(members, [key]):
                raise another_run(progress.identity)
        kept = own_protection(progress.identity, live, self._context.policy)
        if uid_of(live) != progress.uid:
            kept = keep("someone else has replaced it since it was applied")
        if kept and (self._changes[progress].verb is Verb.DELETE or uid_of(live) != progress.uid):
            _keep(progress, kept)
            return False
        self._live[progress] = live
        return True


def _keep(progress: Progress, change: Change) -> None:
    progress.reason, progress.is_settled = change.reason, True
    progress.finish(Action.KEPT)


def _find_gone(progress: Progress) -> None:
    progress.is_settled = True
    progress.finish(Action.ABSENT)
