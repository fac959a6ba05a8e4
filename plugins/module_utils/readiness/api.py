"""The earlier interface to `wait_for`, for hooks and rollback."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..cluster.session import Session
from .goal import Goal
from .rules import Rule, judge
from .selection import Selection
from .wait import WaitResult, WaitTask, wait_for


class Readiness(NamedTuple):
    session: Session
    rule: Rule = judge
    is_ready: Callable[..., Any] = bool

    def wait(self, selections: Sequence[Selection], goal: Goal, timeout: float, *, label: str) -> WaitResult:
        return wait_for(self.session, WaitTask(selections, goal._replace(rule=self.rule), timeout), label=label)

    def diagnose(self, result: WaitResult, _goal: Goal, elapsed: float) -> str:
        return result.diagnose(elapsed)
