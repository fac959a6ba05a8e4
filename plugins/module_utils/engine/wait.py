"""`wait: true`: pass the objects of a run to `wait_for`, and write its verdicts into the journal."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from ..common.objects import POD_RUNNERS
from ..common.redaction import redact
from ..plan.journal import History
from ..plan.outcome import Action
from ..plan.staying_up import seconds_to_stay_up
from ..plan.target import Target
from ..readiness.goal import Goal
from ..readiness.selection import Expected, select_each
from ..readiness.verdict import ASSUMED_READY, Status, Verdict
from ..readiness.wait import WaitTask, wait_for
from .context import Context

if TYPE_CHECKING:
    from ..readiness.wait_loop import WaitResult


class Wait:
    """All waits of one run, which share one `wait_timeout`."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._policy = context.policy
        self._journal = context.journal
        self._waited = 0.0

    def covers(self, target: Target) -> bool:
        """Return whether the task's options ask to wait for this object."""
        return (
            self._policy.wait and not target.implicit and not any(map(target.matches, self._policy.wait_exclude or ()))
        )

    def awaits_pods_of(self, target: Target) -> bool:
        return self.covers(target) and target.identity.built_in_kind in POD_RUNNERS

    def due(self, targets: Iterable[Target]) -> list[History]:
        """Return the histories of the covered objects that have not been seen ready or gone yet."""
        histories = (self._journal[each] for each in targets)
        return [each for each in histories if not each.is_ready and self.covers(each.target)]

    def until(self, goal: Goal, targets: Iterable[Target]) -> None:
        awaited = self.due(targets)
        if awaited and (status := self._context.cluster.unless_check_mode(lambda: self.watch(awaited, goal))):
            self.record_outcome(awaited, status, goal)

    def note_ready(self, target: Target, verdict: Verdict) -> None:
        """Note that the object is ready. If the task really waits for it, also note whether that is only assumed."""
        is_awaited = self.covers(target) and self._context.cluster.has_effect
        self._journal.set_readiness(target, is_ready=True, is_assumed=is_awaited and verdict is ASSUMED_READY)

    def announce(self, state: str) -> None:
        """Have the task's result say that all objects are in this state, if the task waits."""
        self._journal.awaited = state if self._policy.wait else ""

    def watch(
        self, awaited: Sequence[History], goal: Goal, should_stop: Callable[[], bool] | None = None
    ) -> WaitResult:
        context = self._context
        expected = [self._expected(each) for each in awaited if each.target.resource]
        timeout = self._policy.wait_timeout + max((each.min_ready_seconds for each in expected), default=0)
        goal = goal._replace(rule=context.readiness_rule, must_see_pods=bool(self._policy.min_ready_seconds))
        task = WaitTask(select_each(expected), goal, max(0, timeout - self._waited))
        result = wait_for(context.session, task, label=context.label, should_stop=should_stop)
        self._waited += result.elapsed
        return result

    def record_outcome(self, awaited: Sequence[History], result: WaitResult, goal: Goal) -> None:
        """Write each object's verdict into the journal, and the diagnosis if the wait failed."""
        if not result.is_met:
            others = (each for each in self._journal if each.is_ready and not each.target.implicit)
            # A prune's journal also has the objects that were applied. Those are ready, and not gone.
            verdict = Action.ABSENT if goal.state == "absent" else Action.UNCHANGED
            also_ready = sum(each.verdict is verdict for each in others)
            self._journal.problems.append(result.diagnose(self._waited, also_ready=also_ready))
        ready = {each.identity: each.verdict for each in result.having(Status.READY)}
        secrets = self._context.session.secrets
        reasons = {each.identity: f"not {goal.word}: {redact(each.verdict.reason, secrets)}" for each in result.unready}
        for each in awaited:
            identity = each.target.identity
            if identity in ready:
                self.note_ready(each.target, ready[identity])
            else:
                self._journal.set_readiness(each.target, is_ready=False, why_not_ready=reasons.get(identity, ""))

    def _expected(self, history: History) -> Expected:
        target, seconds = history.target, seconds_to_stay_up(history, self._policy)
        return Expected.of(
            target.served.api_version,
            target.identity,
            history.uid,
            is_new=history.is_new,
            min_ready_seconds=seconds,
        )
