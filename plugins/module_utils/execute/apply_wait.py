"""`wait: true`: wait until the objects of an apply are ready, or gone, within one time limit."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

from ..common.objects import has_ttl
from ..common.redaction import redact
from ..readiness.goal import Goal
from ..readiness.selection import Expected, select_each
from ..readiness.verdict import Status
from ..readiness.wait_status import WaitStatus
from .context import Context
from .progress import Progress


class ApplyWait:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._policy = context.policy
        self._readiness = context.readiness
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

    def run(
        self, objects: Sequence[Progress], goal: Goal, *, on_missing: Callable[[], bool] | None = None
    ) -> WaitStatus:
        expected = [
            Expected(each.desired.resource.api_version, *each.identity[1:], each.uid, has_ttl(each.desired.body))
            for each in objects
            if each.desired.resource
        ]
        started = time.monotonic()
        remaining = max(0, self._policy.wait_timeout - self._waited)
        status = self._readiness.wait(
            select_each(expected), goal, remaining, label=self._context.label, on_missing=on_missing
        )
        self._waited += time.monotonic() - started
        return status

    def conclude(self, awaited: Sequence[Progress], status: WaitStatus, goal: Goal, *, also_fine: int) -> list[str]:
        """Note how each object was left. Gives the diagnosis, if the wait failed."""
        self._readiness.warn_of_unknown_outcomes(status)
        settled = {each.identity for each in status.having(Status.READY)}
        reasons = {each.identity: redact(each.verdict.reason, self._context.session.secrets) for each in status.unready}
        for each in awaited:
            each.is_settled = each.identity in settled
            if each.identity in reasons:
                each.reason = f"not {'gone' if goal.state == 'absent' else 'ready'}: {reasons[each.identity]}"
        return [] if status.is_met else [self._readiness.diagnose(status, goal, self._waited, also_fine=also_fine)]
