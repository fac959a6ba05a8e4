"""Cordon nodes, move their pods in rounds until none is left, and take the cordon back if that fails."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

from ..cluster.errors import Cause, ClusterError, ignoring
from ..common.errors import SlipwayError, TransientError
from ..common.objects import Identity, Json, identity_of, is_terminating, uid_of
from ..common.owners import controller_of
from ..common.text import one_line
from ..engine.context import Context, step_for
from ..engine.delete import delete, find_remains
from ..plan.cordon import Cordon, after_drain, after_failure, while_draining
from ..plan.eviction import DrainRules, tolerates, why_not_evicted
from ..plan.journal import Write
from ..plan.operations import Delete, Evict, Patch
from ..plan.outcome import Action
from ..plan.target import Target
from ..readiness.pods import why_not_stopped
from ..readiness.verdict import holds
from .cordon import Nodes
from .kubelet import pods_on
from .maintenance import refuse_other_nodes_down
from .moves import Move, MovePlanner, pod_target
from .workloads import Workloads

# The scheduler may put a pod that tolerates the cordon on the same node by chance.
_ROUNDS_FOR_ONE_OWNER = 3


class Drain:
    def __init__(self, context: Context, nodes: Nodes, rules: DrainRules) -> None:
        self._context = context
        self._journal = context.journal
        self._nodes = nodes
        self._rules = rules
        self._workloads = Workloads(context)
        self._planner = MovePlanner(context, rules, self._workloads)
        self._deadline = time.monotonic() + context.policy.wait_timeout
        self._rounds: Counter[str] = Counter()
        # The ready pods of each workload before the drain, and those of them that are not known to be back.
        self._counts: dict[Identity, int] = {}
        self._awaited: dict[Identity, int] = {}
        for cordon_state in nodes.cordon_states().values():
            if cordon_state.is_ours or nodes.run.wait_for_pods:
                self._add_counts(cordon_state.awaited)
        self._has_moved_pods = bool(self._counts)

    def run(self) -> None:
        with self._context.noting_failure():
            self._empty_nodes()
        self._context.cluster.unless_check_mode(self._give_up if self._journal.failed else self._finish)

    def _empty_nodes(self) -> None:
        pods: list[Json] | None = self._pods_to_move()
        if self._nodes.run.holder and self._rules.pod_selector:
            # The pods that are not moved are restarted with the host, and the role waits for them afterwards.
            every = self._context.retry("listing pods", self._pods)
            self._counts = self._planner.ready_counts([pod for pod in every if not why_not_evicted(pod)]) | self._counts
        is_first_round = True
        while pods is not None:
            moves = self._prepare(pods)
            if not self._journal.failed:
                self._nodes.change(partial(while_draining, dict(self._counts), self._nodes.run))
            if self._nodes.run.holder and is_first_round and not self._journal.failed:
                self._context.cluster.unless_check_mode(partial(refuse_other_nodes_down, self._context, self._nodes))
            if not self._journal.failed:
                self._has_moved_pods = True
                self._carry_out(moves)
            if self._journal.failed:
                return
            pods = self._context.cluster.unless_check_mode(partial(self._next_round, moves))
            is_first_round = False

    def _pods_to_move(self) -> list[Json]:
        to_move = []
        for pod in self._context.retry("listing pods", partial(self._pods, self._rules.pod_selector)):
            if reason := why_not_evicted(pod):
                self._journal.set_result(pod_target(pod), Action.KEPT, reason)
            else:
                to_move.append(pod)
        return to_move

    def _pods(self, selector: str = "") -> list[Json]:
        return [pod for name in self._nodes.names for pod in pods_on(self._context, name, selector)]

    def _prepare(self, pods: Sequence[Json]) -> list[Move]:
        """Return the moves of one round, or fail the pods whose controller keeps putting them back."""
        self._rounds.update({owner["uid"] for pod in pods if (owner := controller_of(pod))})
        for pod in pods:
            self._journal.set_result(pod_target(pod), Action.SKIPPED, "the drain is blocked")
            if self._rounds[controller_of(pod).get("uid", "")] > _ROUNDS_FOR_ONE_OWNER:
                cause = "its controller's pods keep coming back to the cordoned node (`pod_selectors` can leave them)"
                self._journal.fail(pod_target(pod), SlipwayError(cause))
        if not pods or self._journal.failed:
            return []
        moves = self._planner.moves(pods)
        if (self._rules.wait_for_replacements or self._nodes.run.holder) and not self._journal.failed:
            self._add_counts(self._planner.ready_counts(pods))
        return moves

    def _add_counts(self, counts: Mapping[Identity, int]) -> None:
        for workload, ready in counts.items():
            self._counts[workload] = max(ready, self._counts.get(workload, 0))
            if self._rules.wait_for_replacements:
                self._awaited[workload] = self._counts[workload]

    def _carry_out(self, moves: Sequence[Move]) -> None:
        restarts = {
            move.operation.target.identity: move.operation for move in moves if isinstance(move.operation, Patch)
        }
        steps = {each.target: step_for(each.target, partial(self._restart, each)) for each in restarts.values()}
        for move in moves:
            target, operation = move.target, move.operation
            if isinstance(operation, Delete):
                steps[target] = step_for(target, partial(self._evict, move, operation))
            elif operation:
                self._journal.set_result(target, Action.DELETED, f"{operation.target.identity} is rolled")
            else:
                self._journal.set_result(target, Action.ABSENT)
        self._context.run_steps({target: replace(step, timeout=self._remaining()) for target, step in steps.items()})
        if self._journal.failed:
            self._context.cluster.unless_check_mode(self._report_missing_replacements)

    def _restart(self, patch: Patch, target: Target) -> None:
        self._journal.begin(target)
        self._context.write(replace(patch, expected=self._context.cluster.dry_run_patch(patch)))
        self._journal.set_result(target, Action.UNCHANGED)

    def _evict(self, move: Move, operation: Delete, target: Target) -> None:
        """Evict or delete one pod. A disruption budget's refusal is raised as an error that is retried."""
        self._journal.begin(target)
        try:
            delete(self._context, operation)
        except ClusterError as error:
            if error.cause is Cause.DENIED and isinstance(operation, Evict) and not self._context.cluster.has_effect:
                # Check mode sets no cordon, so it cannot know what the answer would be after one.
                self._planner.warn(target, move.refusal or str(error))
                self._journal.add(Write(operation, None))
                self._journal.set_result(target, Action.ABSENT)
                return
            # The server's answer for a pod under several budgets sounds final, but an operator may remove one.
            is_delay = error.cause is Cause.EVICTION_REFUSED or (error.cause is Cause.DENIED and move.budget_count > 1)
            if is_delay and move.refusal:
                message = f"{str(error).rstrip('.')}; before the cordon, {move.refusal}"
                raise ClusterError(Cause.EVICTION_REFUSED, message, retry_after=error.retry_after or 1) from None
            if error.cause not in (Cause.STALE, Cause.NAMESPACE_TERMINATING):
                raise
            live = find_remains(self._context, target)
            if live and uid_of(live) == uid_of(target.body) and not is_terminating(live):
                raise
            self._journal.set_result(target, Action.ABSENT)

    def _next_round(self, moves: Sequence[Move]) -> list[Json] | None:
        """Wait for the moves to end. Return the pods that have come since, or None if the drain is over."""
        self._await_gone(moves)
        check = partial(self._workloads.check_ready, self._awaited, self._can_move)
        if self._journal.failed or (self._awaited and self._context.poll("successors", check, self._remaining())):
            self._report_missing_replacements()
            return None
        return self._pods_to_move() or None

    def _await_gone(self, moves: Sequence[Move]) -> None:
        by_uid = {uid_of(each.target.body): each for each in moves}
        left: list[Json] = []

        def check() -> None:
            # No selector is used, since a pod's labels may change while it stops.
            left[:] = [pod for pod in self._pods() if uid_of(pod) in by_uid]
            if left:
                raise TransientError(f"{identity_of(left[0])}: {self._why_not_gone(by_uid[uid_of(left[0])], left[0])}")

        if moves and (error := self._context.poll("pods to stop", check, self._remaining())):
            if not isinstance(error, TransientError):
                raise error
            for node in self._nodes.live:
                self._context.retry("reading nodes", partial(self._nodes.read, node))
            for pod in left:
                move = by_uid[uid_of(pod)]
                cause = self._context.retry("reading successors", partial(self._why_not_gone, move, pod))
                self._journal.fail(move.target, SlipwayError(cause), Action.ABSENT)

    def _why_not_gone(self, move: Move, pod: Json) -> str:
        if isinstance(move.operation, Patch) and not is_terminating(pod):
            owner = move.operation.target.identity
            cause = self._workloads.why_no_ready_replacement(owner)
            return f"`restart_blocked` has rolled {owner}, which keeps this pod until a new one is ready; {cause}"
        cause = why_not_stopped(pod).text
        down = [target.identity.name for target, node in self._nodes.live.items() if not holds(node, "Ready")]
        # No grace period helps against a finalizer.
        is_up_to_kubelet = is_terminating(pod) and not pod["metadata"].get("finalizers")
        if is_up_to_kubelet and pod["spec"]["nodeName"] in down:
            cause += "; that node is not Ready, so no kubelet confirms it"
            if self._rules.grace_period != 0:
                cause += " (`grace_period: 0` does not wait)"
        return cause

    @cached_property
    def _schedulable_nodes(self) -> list[Json]:
        with ignoring(Cause.FORBIDDEN):
            others = self._nodes.others()
            return [each for each in others if holds(each, "Ready") and not each["spec"].get("unschedulable")]
        # A user who may not list nodes is assumed to have one that takes any pod.
        return [{}]

    def _can_move(self, successors: list[Json], _lacks_pods: bool) -> bool:
        """Return whether the successors have nodes already, or may get one. If not, warn that none is awaited."""
        unplaced = [each for each in successors if not each["spec"].get("nodeName")]
        if successors and not unplaced:
            return True
        if any(not unplaced or any(tolerates(pod, node) for pod in unplaced) for node in self._schedulable_nodes):
            return True
        self._context.warn("No other node is schedulable for some evicted pods, so their successors were not awaited.")
        return False

    def _report_missing_replacements(self) -> None:
        find = partial(self._workloads.shortfalls, self._awaited, self._can_move)
        found = self._context.retry("reading successors", lambda: dict(find()))
        if shortfalls := [one_line(each) for each in found.values() if each]:
            self._journal.problems += [*shortfalls, "`wait_for_replacements: false` goes on without successors."]
        elif not self._journal.failed:
            self._journal.problems.append("`wait_timeout` ran out just before the last successor was ready.")

    def _remaining(self) -> float:
        return max(0, self._deadline - time.monotonic())

    def _finish(self) -> None:
        self._nodes.clean_up(after_drain)
        for target, cordon_state in self._nodes.cordon_states().items():
            if cordon_state.cordon is Cordon.NONE:
                self._journal.fail(target, SlipwayError("someone has uncordoned it during the drain"))

    def _give_up(self) -> None:
        self._nodes.clean_up(partial(after_failure, self._nodes.run, self._has_moved_pods))
        for target, cordon_state in self._nodes.cordon_states().items():
            history = self._journal[target]
            if cordon_state.cordon is Cordon.NONE and history.writes and not history.error:
                self._journal.set_result(target, Action.ROLLED_BACK, "the drain failed, so its cordon was taken back")
