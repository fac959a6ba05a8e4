"""Provide `wait_for`, the one way to wait for objects to be ready, present or gone.

The module `wait`, gates, `wait: true`, hooks, rollback and drift checks all describe their wait as a `WaitTask`.
wait_loop.py carries it out.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ..cluster.session import Session
from ..common.objects import Identity
from ..plan.outcome import JobRun
from .goal import Goal
from .selection import Selection

if TYPE_CHECKING:
    from .wait_loop import WaitResult


class WaitTask(NamedTuple):
    """What to wait for, and how. With no timeout, the wait looks once."""

    # None stands for the API server itself.
    selections: Sequence[Selection] | None
    goal: Goal
    timeout: float = 0
    watch: bool = True
    poll_interval: float = 1
    keep_bodies: bool = False
    # Look only once. The timeout then only limits the requests.
    once: bool = False
    # Set if it waits for one Job by name.
    job: Identity | None = None
    # What an earlier task knew of the selected Jobs that have a TTL.
    job_runs: Mapping[Identity, JobRun] = {}


def wait_for(
    session: Session, task: WaitTask, *, label: str = "", should_stop: Callable[[], bool] | None = None
) -> WaitResult:
    """Block until the task's goal is met, lost or out of time.

    `label` starts each line of progress. While an object is missing, `should_stop` is asked at every poll interval.
    """
    from .wait_loop import run_wait

    return run_wait(session, task, label, should_stop)
