"""`wait: true`: wait until the objects of a run are ready, or gone, within one time limit."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Sequence

from ..common.objects import POD_RUNNERS
from ..common.redaction import redact
from ..plan.desired import Desired
from ..plan.journal import History
from ..plan.outcome import Action
from ..plan.staying_up import seconds_to_stay_up
from ..readiness.goal import Goal
from ..readiness.selection import Expected, select_each
from ..readiness.verdict import Status
from ..readiness.wait_status import WaitStatus
from .context import Context


class Wait:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._policy = context.policy
        self._journal = context.journal
        self._waited = 0.0

    def covers(self, target: Desired) -> bool:
        return (
            self._policy.wait and not target.implicit and not any(map(target.matches, self._policy.wait_exclude or ()))
        )

    def awaits_pods_of(self, target: Desired) -> bool:
        return self.covers(target) and target.identity.built_in_kind in POD_RUNNERS

    def due(self, targets: Iterable[Desired]) -> list[History]:
        histories = (self._journal[each] for each in targets)
        return [each for each in histories if not each.is_settled and self.covers(each.target)]

    def until(self, goal: Goal, targets: Iterable[Desired]) -> None:
        awaited = self.due(targets)
        if awaited and (status := self._context.cluster.wait(lambda: self.watch(awaited, goal))):
            self.conclude(awaited, status, goal)

    def announce(self, state: str) -> None:
        """Have the result say that all objects were awaited to be so."""
        self._journal.awaited = state if self._policy.wait else ""

    def watch(self, awaited: Sequence[History], goal: Goal, on_missing: Callable[[], bool] | None = None) -> WaitStatus:
        expected = [self._expected(each) for each in awaited if each.target.resource]
        timeout = self._policy.wait_timeout + max((each.min_ready_seconds for each in expected), default=0)
        started, remaining = time.monotonic(), max(0, timeout - self._waited)
        goal = goal._replace(must_see_pods=bool(self._policy.min_ready_seconds))
        status = self._context.readiness.wait(
            select_each(expected), goal, remaining, label=self._context.label, on_missing=on_missing
        )
        self._waited += time.monotonic() - started
        return status

    def conclude(self, awaited: Sequence[History], status: WaitStatus, goal: Goal) -> None:
        """Write down how each object was left, and the diagnosis if the wait failed."""
        readiness, secrets = self._context.readiness, self._context.session.secrets
        if not status.is_met:
            fine = sum(
                each.is_settled and not each.target.implicit and each.action is not Action.KEPT
                for each in self._journal
            )
            self._journal.problems.append(readiness.diagnose(status, goal, self._waited, also_fine=fine))
        settled = {each.identity for each in status.having(Status.READY)}
        word = "gone" if goal.state == "absent" else "ready"
        reasons = {each.identity: f"not {word}: {redact(each.verdict.reason, secrets)}" for each in status.unready}
        for each in awaited:
            identity = each.target.identity
            self._journal.sight(each.target, is_settled=identity in settled, unsettled=reasons.get(identity, ""))

    def _expected(self, history: History) -> Expected:
        target, seconds = history.target, seconds_to_stay_up(history, self._policy)
        return Expected.of(
            target.served.api_version,
            target.identity,
            history.uid,
            is_new=history.is_new,
            min_ready_seconds=seconds,
        )
