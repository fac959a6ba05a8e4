"""What only a workload's pods tell: its own status counts a container as ready the moment that it starts again."""

from __future__ import annotations

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace

from ..cluster.session import Session
from .goal import Goal
from .list_watch import ListWatch
from .observed import ObservedObject
from .pods import RESTART_SECONDS
from .selection import Selection
from .verdict import Status, Verdict, failed, pending
from .wait_status import WaitStatus, assess, too_many_restarts

# For more workloads than this in a namespace, one list of it takes the place of a list for each.
_MAX_NARROW_LISTS = 12


class WorkloadPods:
    def __init__(self, session: Session, goal: Goal, changed: threading.Event) -> None:
        self.list_watches: dict[tuple[str, str], ListWatch] = {}
        self._session = session
        self._goal = goal
        self._changed = changed

    def amend(self, status: WaitStatus, refresh: Callable[[list[ListWatch]], None]) -> None:
        """`refresh` is given the lists that have not been read yet."""
        crowd = Counter(each.identity.namespace for each in status.objects if each.pod_selector is not None)
        is_deciding = status.is_met or self._goal.max_restarts is not None
        keys = {
            index: (namespace, each.pod_selector if crowd[namespace] <= _MAX_NARROW_LISTS else "")
            for index, each in enumerate(status.objects)
            if is_deciding and each.pod_selector is not None and self._needs_pods(each)
            for namespace in [each.identity.namespace]
        }
        refresh([self._add(*key) for key in set(keys.values()) - self.list_watches.keys()])
        pods: defaultdict[str, list[ObservedObject]] = defaultdict(list)
        for list_watch in map(self.list_watches.__getitem__, set(keys.values())):
            self._note_error(list_watch, status)
            for pod in list_watch.snapshot().values():
                for owner in (*pod.owners, pod.deployment):
                    pods[owner].append(pod)
        for index in keys:
            workload = status.objects[index]
            verdicts = (self._objection(workload, pod) for pod in (*pods[workload.uid], *pods[str(workload.identity)]))
            if workload.verdict.status is not Status.FAILED and (verdict := next(filter(None, verdicts), None)):
                status.objects[index] = replace(workload, verdict=verdict)

    def _needs_pods(self, workload: ObservedObject) -> bool:
        is_in_doubt = workload.may_hide_restarts and (workload.min_ready_seconds > 0 or workload.has_new_status)
        return is_in_doubt or self._goal.max_restarts is not None

    def _add(self, namespace: str, selector: str) -> ListWatch:
        selection = Selection("Pod", "v1", namespace, selector, min_count=0)
        goal = Goal(max_restarts=self._goal.max_restarts)
        list_watch = ListWatch(self._session, selection, goal, keep_bodies=False, changed=self._changed)
        self.list_watches[namespace, selector] = list_watch
        return list_watch

    def _note_error(self, list_watch: ListWatch, status: WaitStatus) -> None:
        """Someone who may not list pods can still wait for a workload."""
        if list_watch.error and (list_watch.error.transient or self._goal.max_restarts is not None):
            status.list_problems += assess(list_watch, Goal()).list_problems
        elif list_watch.error and any(each.min_ready_seconds for each in status.objects):
            self._session.feedback.warn(f"`min_ready_seconds` may miss a restart: {list_watch.error}")

    def _objection(self, workload: ObservedObject, pod: ObservedObject) -> Verdict | None:
        if reason := too_many_restarts(pod, self._goal.max_restarts):
            return failed(f"in pod {pod.identity.name}, {reason}")
        is_fresh = time.monotonic() - pod.restarted_at < max(RESTART_SECONDS, workload.min_ready_seconds)
        if is_fresh and workload.may_hide_restarts and workload.verdict.status is Status.READY and not pod.disregarded:
            return pending(f"pod {pod.identity.name} has only just restarted")
        return None
