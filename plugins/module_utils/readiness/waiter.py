"""The wait loop: list, watch between lists, and stop when the goal is met, lost or out of time."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence

from ..cluster.client import MAX_WATCHES
from ..cluster.session import Session
from ..common.time_limit import TimeLimit
from .diagnosis import pod_trouble
from .facts import FactFinder
from .goal import Goal
from .list_watch import ExtraLists, ListWatch, refresh_all
from .pod_controllers import missing_pods
from .selection import Selection
from .wait_status import WaitStatus, assess
from .workload_pods import check_workload_pods

# A burst of events is judged together rather than one by one.
_SETTLE_SECONDS = 0.02
_TICK_SECONDS = 0.2


class Waiter:
    def __init__(
        self,
        session: Session,
        selections: Sequence[Selection],
        goal: Goal,
        *,
        watch: bool = True,
        poll_interval: float = 1,
        keep_bodies: bool = False,
    ) -> None:
        self._session = session
        self._goal = goal
        self._watch = watch
        self._poll_interval = poll_interval
        self._changed = threading.Event()
        self._list_watches = [
            ListWatch(session, each, goal, keep_bodies=keep_bodies, changed=self._changed) for each in selections
        ]
        self._extra = ExtraLists(session, goal, self._changed)
        self._standing = WaitStatus()
        self._reconsidered_at = self._judged_at = time.monotonic()

    def run(self, timeout: float, *, label: str = "", on_missing: Callable[[], bool] | None = None) -> WaitStatus:
        """While an object is missing, `on_missing` is asked now and then whether to stop early."""
        deadline = time.monotonic() + timeout
        asked_at = float("-inf")
        try:
            with (
                TimeLimit(timeout).applied(),
                self._session.feedback.activity(label, self._progress),
            ):
                while True:
                    if time.monotonic() >= deadline:
                        return self._last_look(may_retry=timeout > 0)
                    status = self._look()
                    if status.is_met or status.is_hopeless:
                        return status
                    is_missing = any(not observed.exists for observed in status.unready)
                    if on_missing and is_missing and time.monotonic() - asked_at >= self._poll_interval:
                        if on_missing():
                            return status
                        asked_at = time.monotonic()
                    self._start_watches()
                    self._pause(deadline)
        finally:
            self._stop_watches()

    def _all_list_watches(self) -> list[ListWatch]:
        return [*self._list_watches, *self._extra.list_watches.values()]

    def _progress(self) -> str:
        """The pods are read only when a line is asked for, which is every few seconds."""
        status = self._standing
        awaited = [] if status.list_problems else status.unready[:1]
        troubles = (pod_trouble(self._session, each, self._goal) for each in awaited)
        return "; ".join([status.summary(self._goal), *filter(None, troubles)])

    def _look(self) -> WaitStatus:
        """A quiet watch may be a dead one. So before the wait passes, what has sent no news is listed again."""
        now, judged_at = time.monotonic(), self._judged_at
        status = self._judge([each for each in self._all_list_watches() if self._next_list(each) <= now])
        quiet = [each for each in self._all_list_watches() if each.heard_at < judged_at and not each.error]
        return self._judge(quiet) if status.is_met and quiet else status

    def _last_look(self, *, may_retry: bool) -> WaitStatus:
        """Only a fresh list can fail the wait. One that fails may have met a dead connection, and gets a new one."""
        status = self._judge(self._all_list_watches())
        if may_retry and status.has_failed_read and not status.is_hopeless:
            self._session.client.close()
            with TimeLimit(0).applied():
                return self._judge(self._all_list_watches())
        return status

    def _judge(self, due: Sequence[ListWatch]) -> WaitStatus:
        """List those that are `due`, and return where the wait stands."""
        self._changed.clear()
        refresh_all(self._session, due)
        self._judged_at = now = time.monotonic()
        if now - self._reconsidered_at >= self._poll_interval:
            self._reconsidered_at, finder = now, FactFinder(self._session.reader)
            for list_watch in self._list_watches:
                list_watch.reconsider(finder)
        status = WaitStatus()
        for part in map(assess, self._list_watches):
            status.objects += part.objects
            status.list_problems += part.list_problems
        if status.is_met or self._goal.max_restarts is not None:
            check_workload_pods(status, self._goal, self._extra)
        if status.is_met and self._goal.state == "ready":
            for list_watch in self._list_watches:
                status.list_problems += missing_pods(list_watch, self._extra)
        self._standing = status
        return status

    def _next_list(self, list_watch: ListWatch) -> float:
        if list_watch.watching:
            return float("inf")
        return list_watch.listed_at + max(self._poll_interval, list_watch.error.retry_after if list_watch.error else 0)

    def _start_watches(self) -> None:
        if not self._watch:
            return
        list_watches = self._all_list_watches()
        free = MAX_WATCHES - sum(list_watch.has_watcher for list_watch in list_watches)
        for list_watch in [list_watch for list_watch in list_watches if not list_watch.has_watcher][:free]:
            list_watch.start_watch()

    def _stop_watches(self) -> None:
        for list_watch in self._all_list_watches():
            list_watch.stop_watch()

    def _pause(self, deadline: float) -> None:
        now = time.monotonic()
        wake = min(deadline, now + _TICK_SECONDS, *map(self._next_list, self._all_list_watches()))
        if self._changed.wait(max(0, wake - now)):
            time.sleep(_SETTLE_SECONDS)
