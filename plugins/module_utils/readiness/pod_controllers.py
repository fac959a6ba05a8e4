"""Hold back a wait on pods by selector while their controller wants more of them than there are.

A StatefulSet, for one, creates its second pod only once the first is ready. In between, all pods that exist are ready.
The same goes for a Deployment that cannot create the pods of its new template.
"""

from __future__ import annotations

import time
from collections import defaultdict

from ..cluster.list_or_get import prefers_narrow_lists
from ..common.objects import Json, dig, is_terminating
from ..common.resources import workload_resource
from ..common.selectors import by_labels
from ..common.text import count
from .list_watch import ExtraLists, ListWatch
from .observed import Controller, ObservedObject
from .selection import Selection
from .wait_status import ListProblem, assess
from .workloads import pods_to_roll_out, pods_wanted, with_replica_failure

# These leave out no pod that is ready. Any other field may pick some of a controller's pods on purpose.
_WIDE_FIELD_SELECTORS = {"", "status.phase=Running", "status.phase!=Failed", "status.phase!=Succeeded"}
# Where the controller cannot be read: the time that it gets to create the next pod after the last change to one.
_NEXT_POD_SECONDS = 5


def missing_pods(pods: ListWatch, extra: ExtraLists) -> list[ListProblem]:
    """Return a problem for each controller of the selected pods that wants more of them."""
    selection = pods.selection
    fields = set(selection.field_selector.replace("==", "=").split(","))
    if selection.name or selection.expected or not fields <= _WIDE_FIELD_SELECTORS:
        return []
    by_controller: defaultdict[Controller, list[ObservedObject]] = defaultdict(list)
    for pod in pods.snapshot().values():
        if controller := _controller_of(pod, selection):
            by_controller[controller].append(pod)

    def list_with(controller: Controller) -> Selection:
        name = controller.identity.name if prefers_narrow_lists(len(by_controller)) else ""
        kind, api_version = controller.identity.kind, controller.api_version
        resource = workload_resource(api_version, kind)
        return Selection(kind, api_version, selection.namespace, name=name, min_count=0, resource=resource)

    problems = []
    lists = extra.read([list_with(each) for each in by_controller], keep_bodies=True)
    for (controller, own), controllers in zip(by_controller.items(), lists):
        identity, reason = controller.identity, ""
        found = controllers.snapshot().get((identity.namespace, identity.name))
        if controllers.error and controllers.error.transient:
            problems += assess(controllers).list_problems
        elif controllers.error and any(time.monotonic() - pod.changed_at < _NEXT_POD_SECONDS for pod in own):
            reason = f"more may follow, and it cannot be asked: {controllers.error}"
        elif found and found.body and controller.uid in ("", found.uid):
            reason = _shortage(found.body, own, selection, extra)
        if reason:
            problems.append(ListProblem(f"the pods of {identity}", reason))
    return problems


def _controller_of(pod: ObservedObject, selection: Selection) -> Controller | None:
    """Return the pod's controller. A Deployment stands for its ReplicaSets, unless the selector picks one."""
    if pod.deployment and "pod-template-hash" not in selection.label_selector:
        return Controller("apps/v1", pod.deployment)
    return pod.controller


def _shortage(controller: Json, own: list[ObservedObject], selection: Selection, extra: ExtraLists) -> str:
    """Return how many more pods the controller wants, in words, or an empty string if it has them all."""
    labels = dig(controller, "spec", "template", "metadata", "labels") or {}
    if is_terminating(controller) or not selection.matches_labels(labels):
        return ""
    if outdated := pods_to_roll_out(controller):
        return with_replica_failure(controller, f"it wants {count(outdated, 'more pod')} of its latest template")
    succeeded = sum(pod.has_succeeded for pod in own)
    missing = pods_wanted(controller, succeeded) - sum(not (pod.is_ignored or pod.has_succeeded) for pod in own)
    if missing > 0 and selection.label_selector:
        missing -= _count_left_out(controller, own[0], selection, extra)
    return f"it wants {count(missing, 'more pod')}" if missing > 0 else ""


def _count_left_out(controller: Json, example: ObservedObject, selection: Selection, extra: ExtraLists) -> int:
    """Count the controller's pods that the selector leaves out, such as one that has been labelled as the leader."""
    labels = by_labels(dig(controller, "spec", "selector", "matchLabels") or {}).labels
    [siblings] = extra.read([Selection("Pod", "v1", controller["metadata"]["namespace"], labels)], keep_bodies=True)
    return sum(
        not selection.matches_labels(dig(pod.body, "metadata", "labels") or {})
        for pod in siblings.snapshot().values()
        if _controller_of(pod, selection) == _controller_of(example, selection)
        and not (pod.is_ignored or pod.has_succeeded)
    )
