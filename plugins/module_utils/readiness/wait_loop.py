"""Carry out a wait: list the objects, watch them between lists, and stop when the goal is met, lost or out of time."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..cluster.client import MAX_WATCHES
from ..cluster.errors import ClusterError
from ..cluster.session import Session
from ..common.text import one_line, some
from ..common.time_limit import TimeLimit
from .diagnosis import Diagnosis
from .facts import FactFinder
from .list_watch import ExtraLists, ListWatch, refresh_all
from .pod_controllers import missing_pods
from .ttl_jobs import KnownJob, known_jobs
from .wait import WaitTask
from .wait_status import ListProblem, WaitStatus, assess
from .workload_pods import check_workload_pods

# A burst of events is judged together rather than one by one.
_SETTLE_SECONDS = 0.02
_TICK_SECONDS = 0.2


@dataclass
class WaitResult(WaitStatus):
    """The verdicts at the end of a wait. The diagnosis costs requests, so it is made only on demand."""

    session: Session
    task: WaitTask
    elapsed: float

    def diagnose(self, elapsed: float | None = None, *, also_ready: int = 0) -> str:
        """Return why the wait failed. This reads pods, events and logs.

        `elapsed` replaces the time that the message names, and 0 leaves it out. `also_ready` counts objects that
        needed no wait.
        """
        if elapsed is None:
            elapsed = self.elapsed if self.task.timeout else 0
        after = f" after {elapsed:.0f}s" if elapsed else ""
        if self.task.selections is None:
            return f"The API server is not ready{after}: {self.list_problems[0].reason}"
        return Diagnosis(self.session, self, self.task.goal, after).message(also_ready)


def run_wait(session: Session, task: WaitTask, label: str, should_stop: Callable[[], bool] | None) -> WaitResult:
    started = time.monotonic()
    for identity, run in task.job_runs.items():
        known_jobs(session.reader).setdefault(identity, KnownJob(run, {}))
    if task.selections is None:
        trouble = _wait_for_server(session, task)
        status = WaitStatus([], [ListProblem("the API server", trouble)] if trouble else [])
    else:
        status = _WaitLoop(session, task).run(label, should_stop)
    return WaitResult(status.objects, status.list_problems, session, task, time.monotonic() - started)


def _wait_for_server(session: Session, task: WaitTask) -> str:
    """Poll /readyz. Return an empty string once it succeeds, or else why it does not."""
    limit, min_seconds = TimeLimit(task.timeout), task.goal.min_ready_seconds
    ready_since: float | None = None
    trouble = "no answer yet"
    with limit.applied(), session.feedback.activity("", lambda: f"waiting for the API server: {trouble}"):
        while True:
            try:
                session.reader.check_readyz()
            except ClusterError as error:
                failing = error.failing_checks
                ready_since, trouble = None, f"failing checks: {some(failing)}" if failing else one_line(str(error))
                if not error.transient:
                    return trouble
            else:
                ready_since = ready_since or time.monotonic()
                if time.monotonic() - ready_since >= min_seconds:
                    return ""
                trouble = f"ready for less than {min_seconds:g}s so far"
            remaining = limit.remaining()
            if remaining <= 0:
                return trouble
            time.sleep(min(task.poll_interval, remaining))


class _WaitLoop:
    def __init__(self, session: Session, task: WaitTask) -> None:
        self._session = session
        self._task = task
        self._changed = threading.Event()
        self._list_watches = [
            ListWatch(session, each, task.goal, keep_bodies=task.keep_bodies, changed=self._changed)
            for each in task.selections or ()
        ]
        self._extra = ExtraLists(session, task.goal, self._changed)
        self._status = WaitStatus([], [])
        self._reconsidered_at = self._judged_at = time.monotonic()

    def run(self, label: str, should_stop: Callable[[], bool] | None) -> WaitStatus:
        seconds = 0 if self._task.once else self._task.timeout
        deadline = time.monotonic() + seconds
        asked_at = float("-inf")
        try:
            with TimeLimit(self._task.timeout).applied(), self._session.feedback.activity(label, self._progress):
                while time.monotonic() < deadline:
                    status = self._look()
                    if status.is_met or status.is_hopeless:
                        return status
                    is_missing = any(not observed.exists for observed in status.unready)
                    if should_stop and is_missing and time.monotonic() - asked_at >= self._task.poll_interval:
                        if should_stop():
                            return status
                        asked_at = time.monotonic()
                    if self._task.watch:
                        self._start_watches()
                    self._pause(deadline)
                return self._last_look(may_retry=seconds > 0)
        finally:
            for list_watch in self._all_list_watches():
                list_watch.stop_watch()

    def _all_list_watches(self) -> list[ListWatch]:
        return [*self._list_watches, *self._extra.list_watches.values()]

    def _progress(self) -> str:
        """Return a line of progress. It reads pods, which is fine since a line is asked for only every few seconds."""
        status, goal = self._status, self._task.goal
        if status.list_problems or not status.unready:
            return status.summary(goal)
        first = status.unready[0]
        trouble = Diagnosis(self._session, WaitStatus([first], []), goal).pod_trouble(first)
        return f"{status.summary(goal)}; {trouble}" if trouble else status.summary(goal)

    def _look(self) -> WaitStatus:
        """List what is due, and judge.

        A quiet watch may be a dead one. So before the wait passes, whatever has sent no event is listed again.
        """
        now, judged_at = time.monotonic(), self._judged_at
        status = self._judge([each for each in self._all_list_watches() if self._next_list(each) <= now])
        quiet = [each for each in self._all_list_watches() if each.last_update_at < judged_at and not each.error]
        return self._judge(quiet) if status.is_met and quiet else status

    def _last_look(self, *, may_retry: bool) -> WaitStatus:
        """List everything again, since only a fresh list may fail the wait.

        A list that fails may have met a dead connection. With `may_retry`, it gets a new one.
        """
        status = self._judge(self._all_list_watches())
        if may_retry and status.has_failed_read and not status.is_hopeless:
            self._session.client.close()
            with TimeLimit(0).applied():
                return self._judge(self._all_list_watches())
        return status

    def _judge(self, due: Sequence[ListWatch]) -> WaitStatus:
        """List those that are `due`, and return the status of the whole wait."""
        self._changed.clear()
        refresh_all(self._session, due)
        self._list_watches = [part for each in self._list_watches for part in each.split_if_crowded()]
        self._judged_at = now = time.monotonic()
        if now - self._reconsidered_at >= self._task.poll_interval:
            self._reconsidered_at, finder = now, FactFinder(self._session.reader)
            for list_watch in self._list_watches:
                list_watch.reconsider(finder)
        status = WaitStatus([], [])
        for part in map(assess, self._list_watches):
            status.objects += part.objects
            status.list_problems += part.list_problems
        if status.is_met or self._task.goal.max_restarts is not None:
            check_workload_pods(status, self._task.goal, self._extra)
        if status.is_met and self._task.goal.state == "ready":
            for list_watch in self._list_watches:
                status.list_problems += missing_pods(list_watch, self._extra)
        self._status = status
        return status

    def _next_list(self, list_watch: ListWatch) -> float:
        """Return when the list is next due, on the monotonic clock."""
        if list_watch.watching:
            return float("inf")
        retry_after = list_watch.error.retry_after if list_watch.error else 0
        return list_watch.listed_at + max(self._task.poll_interval, retry_after)

    def _start_watches(self) -> None:
        list_watches = self._all_list_watches()
        free = MAX_WATCHES - sum(list_watch.has_watcher for list_watch in list_watches)
        for list_watch in [list_watch for list_watch in list_watches if not list_watch.has_watcher][:free]:
            list_watch.start_watch()

    def _pause(self, deadline: float) -> None:
        now = time.monotonic()
        wake = min(deadline, now + _TICK_SECONDS, *map(self._next_list, self._all_list_watches()))
        if self._changed.wait(max(0, wake - now)):
            time.sleep(_SETTLE_SECONDS)
