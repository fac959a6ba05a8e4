"""Delete objects in reverse order, each with its own retry loop."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from ..cluster.errors import Cause, ClusterError
from ..common.errors import SlipwayError, TransientError
from ..common.objects import Json, namespace_identity, uid_of
from ..common.text import some
from ..plan.desired import Desired
from ..plan.operations import Delete
from ..plan.order import CRD_REMOVAL, CUSTOM_RESOURCE_REMOVAL, WORKLOAD_REMOVAL, removal_tier
from ..plan.outcome import Action
from ..readiness.goal import Goal
from ..readiness.rules import why_still_there
from .context import Context, step_for
from .owned_pods import OwnedPods
from .scheduler import Step
from .wait import Wait

# Even a CRD with no resources takes a moment to go, however little time the user allows.
_MIN_TIMEOUT = 5
_GONE = (Cause.NOT_FOUND, Cause.NAMESPACE_MISSING, Cause.KIND_NOT_SERVED)


def delete(context: Context, operation: Delete) -> None:
    """One attempt."""
    try:
        # The server answers with the object if it lingers.
        is_gone = context.write(operation).body.get("kind") == "Status"
    except ClusterError as error:
        if error.cause not in _GONE:
            raise
        is_gone = True
    context.journal.conclude(operation.target, Action.ABSENT)
    context.journal.sight(operation.target, is_settled=is_gone)


def find_remains(context: Context, target: Desired) -> Json | None:
    """Its kind may have gone with its CRD."""
    try:
        return context.cluster.find(target)
    except ClusterError as error:
        if error.cause in _GONE:
            return None
        raise


def in_waves(
    context: Context,
    targets: Sequence[Desired],
    attempt: Callable[[Desired], None],
    *,
    until_gone: bool = False,
    wait: Wait | None = None,
) -> None:
    """What an operator may have to finalize must be gone before the operator goes.

    With `wait`, so must pods before what they use.
    A target that has failed already is not tried, but holds back what it may need.
    """
    journal = context.journal
    waves: defaultdict[int, list[Desired]] = defaultdict(list)
    workloads = [each for each in targets if wait and wait.awaits_pods_of(each)]
    ends = (CUSTOM_RESOURCE_REMOVAL, CRD_REMOVAL, *([WORKLOAD_REMOVAL] if workloads else ()))
    for target in targets:
        waves[sum(removal_tier(target.identity) > end for end in ends)].append(target)
    order = [waves[number] for number in sorted(waves)]
    for index, wave in enumerate(order):
        later = [each for rest in order[index + 1 :] for each in rest if not journal[each].error]
        if wait and workloads and workloads[0] in wave:
            _delete_wave(context, wave, attempt, until_gone=until_gone)
            if later and not any(journal[each].error for each in wave):
                wait.until(Goal("absent"), workloads)
        else:
            owners = [each for each in wave if wait and wait.covers(each) and _may_own_pods(context, each)]
            pods = context.cluster.wait(partial(_find_owned_pods, context, owners)) or {}
            _delete_wave(context, wave, attempt, until_gone=until_gone or bool(later or pods))
            _await_owned_pods(context, pods)
        stuck = next((each for each in wave if journal[each].error or journal[each].unsettled), None)
        if stuck:
            for each in later:
                journal.conclude(each, Action.SKIPPED, f"{stuck.identity} is not gone, and may need it")
            return


def _delete_wave(
    context: Context, wave: Sequence[Desired], attempt: Callable[[Desired], None], *, until_gone: bool
) -> None:
    journal, policy = context.journal, context.policy
    steps = {each: step_for(each, attempt, removal_tier(each.identity)) for each in wave if not journal[each].error}
    by_identity = {each.identity: each for each in steps}
    for target in wave:
        # Deleting the namespace would get round the refusal to delete something in it.
        namespace = by_identity.get(namespace_identity(target.identity.namespace))
        if namespace in steps and target in steps:
            steps[namespace].needs.append(steps[target])
        elif namespace in steps:
            journal.conclude(namespace, Action.SKIPPED, f"{target.identity} failed")
            del steps[namespace]
    timeout = max(policy.wait_timeout if policy.wait else policy.retry_timeout, _MIN_TIMEOUT)
    waits = {
        each: Step(step.name, partial(_await_gone, context, each), 0, False, [step], timeout)
        for each, step in (steps.items() if until_gone else ())
    }
    context.run_steps(steps, list(waits.values()))
    for target, wait in waits.items():
        if wait.error:
            journal.fail(target, wait.error, Action.ABSENT)


def _may_own_pods(context: Context, target: Desired) -> bool:
    return removal_tier(target.identity) == CUSTOM_RESOURCE_REMOVAL and not context.journal[target].error


def _find_owned_pods(context: Context, owners: Sequence[Desired]) -> dict[OwnedPods, list[Desired]]:
    by_namespace: defaultdict[str, list[Desired]] = defaultdict(list)
    for each in owners:
        by_namespace[context.journal[each].target.identity.namespace].append(each)
    found = {}
    for namespace, group in by_namespace.items():
        pods = OwnedPods(context, namespace, {context.journal[each].uid for each in group})
        try:
            if context.retry(f"looking for the pods of {group[0].identity}", pods.look):
                found[pods] = group
        except SlipwayError as error:
            context.warn(f"The pods of {group[0].identity} are not waited for: {error}")
    return found


def _await_owned_pods(context: Context, found: Mapping[OwnedPods, Sequence[Desired]]) -> None:
    journal, timeout = context.journal, max(context.policy.wait_timeout, _MIN_TIMEOUT)
    waits = {
        pods: Step(str(group[0].identity), pods.demand_gone, 0, False, [], timeout)
        for pods, group in found.items()
        if all(journal[each].is_settled for each in group)
    }
    context.run_steps({}, list(waits.values()))
    for pods, wait in waits.items():
        if wait.error:
            journal.problems.append(f"{some([each.identity for each in found[pods]])}: {wait.error}")
            for each in found[pods]:
                journal.sight(each, is_settled=True, unsettled=str(wait.error))


def _await_gone(context: Context, target: Desired) -> None:
    history = context.journal[target]
    if history.verdict is Action.ABSENT and not history.is_settled:
        live = context.cluster.wait(partial(find_remains, context, history.target))
        if live and uid_of(live) == history.uid:
            raise TransientError(why_still_there(live))
        context.journal.sight(target, is_settled=True)
