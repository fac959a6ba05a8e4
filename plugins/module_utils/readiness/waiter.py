"""The wait loop: list, watch between lists, and stop when the goal is met, lost or out of time."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from ..cluster.client import MAX_WATCHES
from ..cluster.session import Session
from ..common.graphs import reachable
from ..common.threads import for_each
from .facts import FactFinder
from .feed import Feed
from .goal import Goal
from .selection import Selection
from .standing import Standing, assess, too_many_restarts
from .verdict import Status, failed
from .workloads import POD_OWNERS

# A burst of events is judged together rather than one by one.
_SETTLE_SECONDS = 0.02
_TICK_SECONDS = 0.2
# Even the last look, at the deadline, gets this long for an answer.
_MIN_REQUEST_SECONDS = 5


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
        self._feeds = [Feed(session, each, goal, keep_bodies=keep_bodies, changed=self._changed) for each in selections]
        # With max_restarts: the pods of awaited workloads, and the ReplicaSets that lead to them.
        self._side_feeds: dict[tuple[str, str], Feed] = {}
        self._standing = Standing()
        self._reconsidered_at = time.monotonic()

    def run(self, timeout: float, *, label: str = "", on_missing: Callable[[], bool] | None = None) -> Standing:
        """While an object is missing, `on_missing` is asked now and then whether to stop early."""
        deadline = time.monotonic() + timeout
        asked_at = float("-inf")
        try:
            with self._session.feedback.activity(label, lambda: self._standing.summary(self._goal)):
                while True:
                    # A silent watch may be a dead one, so only a fresh list can fail the wait.
                    last_look = time.monotonic() >= deadline
                    standing = self._look(deadline, everything=last_look)
                    if standing.is_met or standing.is_hopeless or last_look:
                        return standing
                    is_missing = any(not sighting.exists for sighting in standing.unready)
                    if on_missing and is_missing and time.monotonic() - asked_at >= self._poll_interval:
                        if on_missing():
                            return standing
                        asked_at = time.monotonic()
                    self._start_watches()
                    self._pause(deadline)
        finally:
            self._stop_watches()

    def _all_feeds(self) -> list[Feed]:
        return [*self._feeds, *self._side_feeds.values()]

    def _look(self, deadline: float, *, everything: bool) -> Standing:
        self._changed.clear()
        now = time.monotonic()
        timeout = max(deadline - now, _MIN_REQUEST_SECONDS)
        finder = FactFinder(self._session.client, timeout)
        due = [feed for feed in self._all_feeds() if everything or self._next_list(feed) <= now]
        for_each(due, lambda feed: feed.refresh(finder, timeout), workers=self._session.concurrency)
        if now - self._reconsidered_at >= self._poll_interval:
            self._reconsidered_at = now
            for feed in self._feeds:
                feed.reconsider(finder)
        standing = Standing()
        for part in (assess(feed, self._goal) for feed in self._feeds):
            standing.objects += part.objects
            standing.gaps += part.gaps
        if self._goal.max_restarts is not None:
            self._fail_restarting_workloads(standing, self._goal.max_restarts)
        self._standing = standing
        return standing

    def _next_list(self, feed: Feed) -> float:
        if feed.watching:
            return float("inf")
        return feed.listed_at + max(self._poll_interval, feed.error.retry_after if feed.error else 0)

    def _start_watches(self) -> None:
        if not self._watch:
            return
        feeds = self._all_feeds()
        spare = MAX_WATCHES - sum(feed.has_watcher for feed in feeds)
        for feed in [feed for feed in feeds if not feed.has_watcher][:spare]:
            feed.start_watch()

    def _stop_watches(self) -> None:
        for feed in self._all_feeds():
            feed.stop_watch()

    def _pause(self, deadline: float) -> None:
        now = time.monotonic()
        wake = min(deadline, now + _TICK_SECONDS, *map(self._next_list, self._all_feeds()))
        if self._changed.wait(max(0, wake - now)):
            time.sleep(_SETTLE_SECONDS)

    def _fail_restarting_workloads(self, standing: Standing, limit: int) -> None:
        workloads = [sighting for sighting in standing.objects if sighting.identity.built_in_kind in POD_OWNERS]
        for namespace in {workload.identity.namespace for workload in workloads}:
            for kind, api_version in (("Pod", "v1"), ("ReplicaSet", "apps/v1")):
                if (kind, namespace) not in self._side_feeds:
                    selection = Selection(kind, api_version, namespace, min_count=0)
                    feed = Feed(self._session, selection, self._goal, keep_bodies=False, changed=self._changed)
                    self._side_feeds[kind, namespace] = feed
        others = [sighting for feed in self._side_feeds.values() for sighting in feed.snapshot().values()]
        owners = {sighting.uid: sighting.owners for sighting in others}
        reasons = {
            uid: f"in pod {pod.identity.name}, {too_many_restarts(pod, limit)}"
            for pod in others
            if too_many_restarts(pod, limit)
            for uid in reachable(pod.owners, owners)
        }
        for index, sighting in enumerate(standing.objects):
            if sighting.uid in reasons and sighting.verdict.status is not Status.FAILED:
                standing.objects[index] = replace(sighting, verdict=failed(reasons[sighting.uid]))
        for feed in self._side_feeds.values():
            if feed.error and not feed.error.transient:
                standing.gaps += assess(feed, self._goal).gaps
