"""Wait on a selection, for the module `wait` and for the gates of add-ons."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..cluster.session import Session
from ..common.objects import Identity
from ..common.text import count
from ..plan.outcome import JobRun
from ..readiness.api import Readiness
from ..readiness.goal import Goal
from ..readiness.observed import ObservedObject
from ..readiness.selection import Selection
from ..readiness.ttl_jobs import KnownJob, known_jobs
from ..readiness.wait_status import WaitStatus


class WaitTask(NamedTuple):
    # None stands for the API server itself.
    selections: Sequence[Selection] | None
    goal: Goal
    timeout: float = 0
    watch: bool = True
    poll_interval: float = 1
    keep_bodies: bool = False
    # The one Job that it awaits by name, if so.
    job: Identity | None = None
    # What an earlier task knew of the Jobs with a TTL among them.
    job_runs: Mapping[Identity, JobRun] = {}


class Waited(NamedTuple):
    is_met: bool
    message: str
    elapsed: float
    objects: list[ObservedObject]
    has_failed_read: bool = False


def wait_for(session: Session, task: WaitTask, *, label: str = "", is_one_look: bool = False) -> Waited:
    """With `is_one_look`, any time that the task allows is only for reads that fail, and a message names none."""
    started, goal, readiness = time.monotonic(), task.goal, Readiness(session, task.goal.rule)
    is_timed = bool(task.timeout) and not is_one_look
    if task.selections is None:
        trouble = readiness.wait_for_server(
            task.timeout, poll_interval=task.poll_interval, steady_for=goal.min_ready_seconds
        )
        elapsed = time.monotonic() - started
        after = f" after {elapsed:.0f}s" if is_timed else ""
        message = f"The API server is not ready{after}: {trouble}" if trouble else "The API server is ready."
        return Waited(not trouble, message, elapsed, [])
    for identity, run in task.job_runs.items():
        known_jobs(session.reader).setdefault(identity, KnownJob(run, {}))
    status = readiness.wait(
        task.selections,
        goal,
        task.timeout,
        label=label,
        watch=task.watch,
        poll_interval=task.poll_interval,
        keep_bodies=task.keep_bodies,
    )
    elapsed = time.monotonic() - started
    message = _success(status, goal) if status.is_met else readiness.diagnose(status, goal, elapsed if is_timed else 0)
    return Waited(status.is_met, message, elapsed, list(status.objects), status.has_failed_read)


def _success(status: WaitStatus, goal: Goal) -> str:
    word = "gone" if goal.state == "absent" else goal.state
    if len(status.objects) == 1:
        return f"{status.objects[0].identity} is {word}."
    return f"{count(len(status.objects), 'object')} are {word}." if status.objects else "Nothing matches."
