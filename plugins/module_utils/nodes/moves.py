"""Plan how each pod leaves its node, and find what would be lost with it, before a drain writes anything."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ..cluster.errors import Cause, ClusterError
from ..common.errors import SlipwayError, TransientError
from ..common.objects import Identity, Json, identity_of, is_terminating
from ..common.resources import BUDGETS, DEPLOYMENTS, PODS
from ..common.threads import for_each
from ..engine.context import Context, step_for
from ..plan.eviction import (
    DrainRules,
    budgets_covering,
    expected_refusal,
    is_observed,
    losses,
    sync_failure,
    why_no_safe_rollout,
)
from ..plan.operations import Delete, Evict, Operation, Patch, Precondition
from ..plan.outcome import Action
from ..plan.patch import MERGE_PATCH, restart_patch
from ..plan.target import Target, by_name
from ..readiness.verdict import holds
from .workloads import Workloads

# The eviction itself will meet these, and knows what to do.
_HANDLED_BY_EVICTION = (
    Cause.EVICTION_REFUSED,
    Cause.NOT_FOUND,
    Cause.STALE,
    Cause.NAMESPACE_MISSING,
    Cause.NAMESPACE_TERMINATING,
)


class Move(NamedTuple):
    target: Target
    # An eviction, a deletion, or the restart of its Deployment. None if it is leaving already.
    operation: Operation | None
    # Why the server is expected to refuse the eviction, and what the user can do.
    refusal: str = ""
    budget_count: int = 0


def pod_target(pod: Json) -> Target:
    return Target(pod, pod["spec"]["nodeName"], identity_of(pod), PODS)


class MovePlanner:
    def __init__(self, context: Context, rules: DrainRules, workloads: Workloads) -> None:
        self._context = context
        self._rules = rules
        self._workloads = workloads

    def moves(self, pods: Sequence[Json]) -> list[Move]:
        """Return a move for each pod that can leave. One that is blocked is failed in the journal."""
        context, targets = self._context, list(map(pod_target, pods))
        budgets = [] if self._rules.disable_eviction else context.retry("reading budgets", partial(self._budgets, pods))
        moves: dict[Target, Move] = {}
        # One dry run in each namespace shows whether the user may evict.
        samples = {each.identity.namespace: each for each in targets}.values()

        def attempt(target: Target) -> None:
            moves[target] = move = self._move(target, budgets_covering(target.body, budgets))
            is_eviction = isinstance(move.operation, Evict)
            if move.refusal:
                self.warn(target, move.refusal)
            try:
                if move.operation and (not is_eviction or target in samples):
                    context.cluster.check_possible(move.operation)
            except ClusterError as error:
                # The cordon may change the mind of whoever denies an eviction.
                if error.cause not in _HANDLED_BY_EVICTION and not (is_eviction and error.cause is Cause.DENIED):
                    raise

        context.run_steps({each: step_for(each, attempt) for each in targets})
        return [moves[each] for each in targets if each in moves]

    def ready_counts(self, pods: Sequence[Json]) -> dict[Identity, int]:
        """Count the ready pods of each workload that has a ready pod among these.

        A pod that does not work now is not expected to work elsewhere.
        """
        context, owners, counts = self._context, set(), {}

        def find(pod: Json) -> None:
            owners.add(context.retry(f"reading the owner of {identity_of(pod)}", partial(self._workloads.of, pod)))

        def count(owner: Identity) -> None:
            counts[owner] = context.retry(f"reading {owner}", partial(self._workloads.ready_pods, owner))

        working = [pod for pod in pods if holds(pod, "Ready") and not is_terminating(pod)]
        for_each(working, find, workers=context.policy.concurrency)
        for_each([each for each in owners if each], count, workers=context.policy.concurrency)
        return counts

    def warn(self, target: Target, refusal: str) -> None:
        message = f"cannot be evicted unless this changes after the cordon: {refusal}"
        self._context.session.feedback.warn_grouped(target.identity, message, "")

    def _budgets(self, pods: Sequence[Json]) -> list[Json]:
        try:
            budgets = self._context.cluster.items(BUDGETS)
        except ClusterError as error:
            if error.cause is not Cause.FORBIDDEN or self._rules.restart_blocked:
                raise
            # The server enforces them all the same. Only the early warnings are lost.
            return []
        if self._rules.restart_blocked:
            # Whether to roll a Deployment is decided only once, from these counts.
            for budget in (each for pod in pods for each in budgets_covering(pod, budgets)):
                if not (is_observed(budget) or sync_failure(budget)):
                    raise TransientError(f"{identity_of(budget)} has not been seen by its controller")
        return budgets

    def _move(self, target: Target, budgets: Sequence[Json]) -> Move:
        pod, rules = target.body, self._rules
        if lost := losses(pod, rules):
            raise SlipwayError("; ".join(lost))
        if is_terminating(pod) and rules.grace_period is None:
            return Move(target, None)
        if refusal := expected_refusal(budgets, is_pod_ready=holds(pod, "Ready")):
            restart, advice = self._restart(pod)
            if restart:
                return Move(target, restart)
            refusal += f" ({advice})" if advice else ""
        remove = Delete if rules.disable_eviction else Evict
        operation = remove(
            target, Action.DELETED, before=pod, precondition=Precondition.UID, grace_period=rules.grace_period
        )
        return Move(target, operation, refusal, len(budgets))

    def _restart(self, pod: Json) -> tuple[Patch | None, str]:
        """Return the patch that rolls the pod's Deployment, or else advice for the user."""
        owner = self._workloads.of(pod)
        live = self._workloads.find(owner) if owner and owner.group_kind == ("apps", "Deployment") else None
        if not (owner and live):
            return None, ""
        if cause := why_no_safe_rollout(live):
            return None, f"`restart_blocked` cannot roll {owner}, as {cause}"
        if not self._rules.restart_blocked:
            return None, f"`restart_blocked: true` rolls {owner} instead"
        target = replace(by_name(owner, DEPLOYMENTS.api_version, "drain"), resource=DEPLOYMENTS)
        body = restart_patch(self._context.now())
        return Patch(target, Action.UPDATED, body, live, precondition=Precondition.UID, content_type=MERGE_PATCH), ""
