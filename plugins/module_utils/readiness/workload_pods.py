"""Check a workload's pods before a wait passes.

Its own status counts a container as ready the moment that it starts again.
"""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from dataclasses import replace

from ..cluster.list_or_get import prefers_narrow_lists
from .goal import Goal
from .list_watch import ExtraLists
from .observed import ObservedObject
from .pods import RESTART_SECONDS
from .selection import Selection
from .verdict import Status, Verdict, failed, pending
from .wait_status import WaitStatus, assess, too_many_restarts


def check_workload_pods(status: WaitStatus, goal: Goal, extra: ExtraLists) -> None:
    """Correct the verdicts in `status` of the workloads whose pods have restarted."""
    per_namespace = Counter(each.identity.namespace for each in status.objects if each.pod_selector is not None)
    selections = {}
    for index, each in enumerate(status.objects):
        if each.pod_selector is not None and _needs_pods(each, goal):
            selector = each.pod_selector if prefers_narrow_lists(per_namespace[each.identity.namespace]) else ""
            selections[index] = Selection("Pod", "v1", each.identity.namespace, selector, min_count=0)
    lists = dict(zip(selections, extra.read(list(selections.values()))))
    must_see_pods = goal.max_restarts is not None or goal.must_see_pods
    pods: defaultdict[str, list[ObservedObject]] = defaultdict(list)
    for list_watch in dict.fromkeys(lists.values()):
        if list_watch.error and list_watch.error.transient:
            status.list_problems += assess(list_watch).list_problems
        elif list_watch.error and must_see_pods:
            [problem] = assess(list_watch).list_problems
            option = "min_ready_seconds" if goal.max_restarts is None else "max_restarts"
            status.list_problems.append(problem._replace(reason=f"`{option}` needs to see them: {problem.reason}"))
        for pod in list_watch.snapshot().values():
            for owner in (*pod.owners, str(pod.deployment)):
                pods[owner].append(pod)
    for index, list_watch in lists.items():
        workload = status.objects[index]
        verdicts = [_objection(workload, pod, goal) for pod in (*pods[workload.uid], *pods[str(workload.identity)])]
        if list_watch.error and time.monotonic() - workload.changed_at < workload.min_ready_seconds:
            # A pod that goes down and comes back changes its workload's status.
            verdicts.append(pending(f"its status has been steady for less than {workload.min_ready_seconds:g}s"))
        verdict = next(filter(None, verdicts), None)
        if verdict and workload.verdict.status is not Status.FAILED:
            status.objects[index] = replace(workload, verdict=verdict)


def _needs_pods(workload: ObservedObject, goal: Goal) -> bool:
    is_in_doubt = workload.may_hide_restarts and (workload.min_ready_seconds > 0 or workload.has_new_status)
    return is_in_doubt or goal.max_restarts is not None


def _objection(workload: ObservedObject, pod: ObservedObject, goal: Goal) -> Verdict | None:
    if reason := too_many_restarts(pod, goal.max_restarts):
        return failed(f"in pod {pod.identity.name}, {reason}")
    is_fresh = time.monotonic() - pod.restarted_at < max(RESTART_SECONDS, workload.min_ready_seconds)
    if is_fresh and workload.may_hide_restarts and workload.verdict.status is Status.READY and not pod.is_ignored:
        return pending(f"pod {pod.identity.name} has only just restarted")
    return None
