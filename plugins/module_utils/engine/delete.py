"""Delete objects in the reverse of the order in which they are applied, for prunes, teardowns and rollbacks."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from ..cluster.errors import Cause, ClusterError, ignoring
from ..common.errors import TransientError
from ..common.objects import POD_RUNNERS, Json, namespace_identity, uid_of
from ..common.text import some
from ..plan.operations import Delete
from ..plan.order import CRD_REMOVAL, CUSTOM_RESOURCE_REMOVAL, WORKLOAD_REMOVAL, removal_tier
from ..plan.outcome import Action
from ..plan.target import Target
from ..readiness.goal import Goal
from ..readiness.rules import why_still_there
from .context import Context, step_for
from .dependents import Dependents
from .scheduler import Step
from .wait import Wait

# Even a CRD with no resources takes a moment to be deleted, however little time the user allows.
_MIN_TIMEOUT = 5
# An operator may still be creating something for a resource that has just been deleted.
_OPERATOR_LAG_SECONDS = 1
_GONE = (Cause.NOT_FOUND, Cause.NAMESPACE_MISSING, Cause.KIND_NOT_SERVED)


def delete(context: Context, operation: Delete) -> None:
    """Make one attempt to delete an object, and set the object's result."""
    try:
        # The server answers with the object if it lingers.
        is_gone = context.write(operation).body.get("kind") == "Status"
    except ClusterError as error:
        if error.cause not in _GONE:
            raise
        is_gone = True
    context.journal.set_result(operation.target, Action.ABSENT)
    context.journal.set_readiness(operation.target, is_ready=is_gone)


def find_remains(context: Context, target: Target) -> Json | None:
    """Return a deleted object if it is still there. Its kind may be gone, along with its CRD."""
    with ignoring(*_GONE):
        return context.cluster.find(target)
    return None


def in_waves(
    context: Context,
    targets: Sequence[Target],
    attempt: Callable[[Target], None],
    *,
    until_gone: bool = False,
    wait: Wait | None = None,
    already_gone: Sequence[Target] = (),
) -> None:
    """Delete the targets in waves, so that an operator's resources are gone before the operator is deleted.

    With `wait`, the objects that a workload or a custom resource owns must be gone before those that they may use.
    A target that has failed already is not tried, but holds back what it may need.
    An earlier run may have deleted those that are `already_gone`, and have given up on what they owned.
    """
    journal = context.journal
    waves: defaultdict[int, list[Target]] = defaultdict(list)
    wait = wait if context.policy.wait else None
    has_workloads = wait and any(each.identity.built_in_kind in POD_RUNNERS for each in targets)
    last_tiers = [CUSTOM_RESOURCE_REMOVAL, CRD_REMOVAL]
    if has_workloads:
        last_tiers.append(WORKLOAD_REMOVAL)
    for target in targets:
        waves[sum(removal_tier(target.identity) > tier for tier in last_tiers)].append(target)
    order = [waves[number] for number in sorted(waves)]
    owners = [each for each in already_gone if wait and _may_own_pods(each) and not wait.awaits_pods_of(each)]
    context.cluster.unless_check_mode(partial(_await_dependents, context, _by_namespace(context, owners)))
    if _hold_back(context, owners, [each for each in targets if not journal[each].error]):
        return
    for index, wave in enumerate(order):
        later = [each for rest in order[index + 1 :] for each in rest if not journal[each].error]
        if wait and any(map(_may_own_pods, wave)):
            _delete_owners(context, wave, attempt, wait, until_gone=until_gone, is_last=not later)
        else:
            _delete_wave(context, wave, attempt, until_gone=until_gone or bool(later))
        if _hold_back(context, wave, later):
            return


def _hold_back(context: Context, wave: Sequence[Target], later: Sequence[Target]) -> bool:
    """Skip the later targets if one of a wave is not gone, and return whether that is so."""
    journal = context.journal
    stuck = next((each for each in wave if journal[each].error or journal[each].why_not_ready), None)
    if stuck:
        for each in later:
            journal.set_result(each, Action.SKIPPED, f"{stuck.identity} is not gone, and may need it")
    return stuck is not None


def _delete_wave(
    context: Context, wave: Sequence[Target], attempt: Callable[[Target], None], *, until_gone: bool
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
            journal.set_result(namespace, Action.SKIPPED, f"{target.identity} failed")
            del steps[namespace]
    timeout = max(policy.wait_timeout if policy.wait else policy.retry_timeout, _MIN_TIMEOUT)
    waits = {
        each: Step(step.name, partial(_await_gone, context, each), 0, False, [step], timeout)
        for each, step in steps.items()
        if until_gone
    }
    context.run_steps(steps, list(waits.values()))
    for target, wait in waits.items():
        if wait.error:
            journal.fail(target, wait.error, Action.ABSENT)


def _delete_owners(
    context: Context,
    wave: Sequence[Target],
    attempt: Callable[[Target], None],
    wait: Wait,
    *,
    until_gone: bool,
    is_last: bool,
) -> None:
    """Delete a wave with workloads or custom resources, and wait until what they own is gone.

    `wait_exclude` does not lift this wait: it usually names an object that never reports being ready.
    """
    journal = context.journal
    # A workload that the wait covers is deleted in the foreground, and so outlasts its pods.
    workloads = [each for each in wave if wait.awaits_pods_of(each)]
    owners = [each for each in wave if _may_own_pods(each) and each not in workloads and not journal[each].error]
    groups = _by_namespace(context, owners)
    has_dependents = [
        context.cluster.unless_check_mode(partial(context.retry, f"listing what {group[0].identity} owns", each.exist))
        for each, group in groups.items()
    ]
    may_have_finalizers = _is_custom(wave[0]) and (not is_last or any(has_dependents))
    _delete_wave(context, wave, attempt, until_gone=until_gone or may_have_finalizers)
    if (owners or not is_last) and not any(journal[each].error for each in wave):
        wait.until(Goal("absent"), [*workloads, *owners])
    context.cluster.unless_check_mode(partial(_await_dependents, context, groups))


def _is_custom(target: Target) -> bool:
    return removal_tier(target.identity) == CUSTOM_RESOURCE_REMOVAL


def _may_own_pods(target: Target) -> bool:
    return _is_custom(target) or target.identity.built_in_kind in POD_RUNNERS


def _by_namespace(context: Context, owners: Sequence[Target]) -> dict[Dependents, list[Target]]:
    groups: defaultdict[str, list[Target]] = defaultdict(list)
    for each in owners:
        groups[context.journal[each].target.identity.namespace].append(each)
    return {
        Dependents(context, namespace, [context.journal[each].uid for each in group]): group
        for namespace, group in groups.items()
    }


def _await_dependents(context: Context, groups: Mapping[Dependents, Sequence[Target]]) -> None:
    journal, timeout = context.journal, max(context.policy.wait_timeout, _MIN_TIMEOUT)
    waits = {
        dependents: Step(str(group[0].identity), dependents.check_gone, 0, False, [], timeout)
        for dependents, group in groups.items()
        if not any(journal[each].error or journal[each].why_not_ready for each in group)
    }
    if waits:
        time.sleep(_OPERATOR_LAG_SECONDS)
    context.run_steps({}, list(waits.values()))
    for dependents, wait in waits.items():
        if wait.error:
            journal.problems.append(f"{some([each.identity for each in groups[dependents]])}: {wait.error}")
            for each in groups[dependents]:
                journal.set_readiness(each, is_ready=True, why_not_ready=str(wait.error))


def _await_gone(context: Context, target: Target) -> None:
    history = context.journal[target]
    if history.verdict is Action.ABSENT and not history.is_ready:
        live = context.cluster.unless_check_mode(partial(find_remains, context, history.target))
        if live and uid_of(live) == history.uid:
            raise TransientError(why_still_there(live))
        context.journal.set_readiness(target, is_ready=True)
