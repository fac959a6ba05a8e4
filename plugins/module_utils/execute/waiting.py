"""`wait: true`: wait until the objects of an apply are ready, or gone, within one time limit."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from ..common.objects import has_ttl
from ..readiness.diagnosis import diagnose
from ..readiness.goal import Goal
from ..readiness.selection import Expected, select_each
from ..readiness.standing import Standing
from ..readiness.verdict import Status
from ..readiness.waiter import Waiter
from .context import Context
from .progress import Progress
from .wait import warn_of_unknown_outcomes


class Waiting:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._policy = context.policy
        self._waited = 0.0

    def covers(self, progress: Progress) -> bool:
        desired = progress.desired
        return (
            self._policy.wait
            and not desired.implicit
            and not any(map(desired.matches, self._policy.wait_exclude or ()))
        )

    def due(self, objects: Sequence[Progress]) -> list[Progress]:
        return [
            each for each in objects if self._context.executor.has_effect and not each.is_settled and self.covers(each)
        ]

    def run(self, objects: Sequence[Progress], goal: Goal, *, on_missing: Callable[[], bool] | None = None) -> Standing:
        expected = [
            Expected(each.desired.resource.api_version, *each.identity[1:], each.uid, has_ttl(each.desired.body))
            for each in objects
            if each.desired.resource
        ]
        started = time.monotonic()
        remaining = max(0, self._policy.wait_timeout - self._waited)
        waiter = Waiter(self._context.session, select_each(expected), goal)
        standing = waiter.run(remaining, label=self._context.label, on_missing=on_missing)
        self._waited += time.monotonic() - started
        return standing

    def conclude(self, awaited: Sequence[Progress], standing: Standing, goal: Goal, *, also_fine: int) -> list[str]:
        """Note how each object was left. Gives the diagnosis, if the wait failed."""
        session = self._context.session
        warn_of_unknown_outcomes(session, standing)
        settled = {each.identity for each in standing.having(Status.READY)}
        reasons = {each.identity: each.verdict.reason for each in standing.unready}
        for each in awaited:
            each.is_settled = each.identity in settled
            if each.identity in reasons:
                each.reason = f"not {'gone' if goal.state == 'absent' else 'ready'}: {reasons[each.identity]}"
        return [] if standing.is_met else [diagnose(session, standing, goal, self._waited, also_fine=also_fine)]
