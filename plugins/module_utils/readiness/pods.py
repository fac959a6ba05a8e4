"""When a pod is ready, and what holds it back when it is not."""

from __future__ import annotations

from typing import NamedTuple

from ..common.objects import Json, dig, is_terminating, mappings, timestamp
from ..common.owners import controller_of
from ..common.text import count, some
from .verdict import Facts, Status, Verdict, condition, holds, pending, ready, status_of

# A container that has crashed counts as ready only once it has run for this long again.
RESTART_SECONDS = 10
_STARTING = ("ContainerCreating", "PodInitializing")
_PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff")


class Obstacle(NamedTuple):
    """What keeps a pod from being ready."""

    text: str
    # Equal for pods with the same trouble, whatever their restart counts.
    signature: str
    # The container whose log may say more.
    container: str = ""
    # The run that failed is the one before the current one.
    restarted: bool = False
    # The status says all there is, so events would only repeat it.
    conclusive: bool = False
    # Kubernetes' reason, such as ErrImagePull, if the pod cannot be scheduled or a container cannot be started.
    start_failure: str = ""


def pod_rule(pod: Json, facts: Facts) -> Verdict:
    phase = dig(pod, "status", "phase")
    if phase == "Succeeded":
        return ready("it has completed")
    if phase == "Failed":
        # A controller will replace it.
        return Verdict(Status.PENDING if controller_of(pod) else Status.FAILED, obstacle(pod).text)
    if not holds(pod, "Ready"):
        return pending(obstacle(pod).text)
    if seconds_since_restart(pod, facts) < RESTART_SECONDS and (crash := last_crash(pod)):
        return Verdict(Status.PENDING, f"it has only just started again: {crash.text}", provisional=True)
    return ready("it is ready")


def seconds_since_restart(pod: Json, facts: Facts) -> float:
    """Return the time since a container last restarted: infinite if none has, and 0 while one is down."""
    times = [float("inf")]
    for label, status in _container_statuses(pod):
        started = timestamp(dig(status, "state", "running", "startedAt"))
        if started and dig(status, "lastState", "terminated"):
            times.append(max(0, facts.now(pod) - started))
        elif label == "container" and (dig(status, "lastState", "terminated") or dig(status, "state", "terminated")):
            times.append(0)
    return min(times)


def restart_counts(pod: Json) -> dict[str, int]:
    return {status["name"]: status.get("restartCount", 0) for _label, status in _container_statuses(pod)}


def obstacle(pod: Json) -> Obstacle:
    """Return the main reason why a pod is not ready."""
    status = pod.get("status") or {}
    if status.get("phase") == "Failed" and status.get("reason"):
        return _plain(f"it failed ({status['reason']}): {status.get('message', '')}".rstrip(": "), conclusive=True)
    scheduled = condition(pod, "PodScheduled")
    if status_of(scheduled) == "False":
        text = f"cannot be scheduled: {scheduled.get('message') or scheduled.get('reason')}"
        return Obstacle(text, text, conclusive=True, start_failure="Unschedulable")
    found = [_container_obstacle(label, container) for label, container in _container_statuses(pod)]
    troubles = [trouble for trouble in found if trouble]
    if troubles:
        return next((trouble for trouble in troubles if trouble.conclusive), troubles[0])
    if status.get("phase") == "Failed":
        return _plain("it failed")
    if not dig(pod, "spec", "nodeName"):
        return _plain("not scheduled yet")
    if status.get("phase") == "Running":
        return _plain(condition(pod, "Ready").get("message") or "running but not ready")
    return _plain("not started yet")


def last_crash(pod: Json) -> Obstacle | None:
    """Describe the last crash of the container that restarted most often, even if it runs again."""
    crashed = [each for each in _container_statuses(pod) if dig(each[1], "lastState", "terminated")]
    if not crashed:
        return None
    label, status = max(crashed, key=lambda each: each[1].get("restartCount", 0))
    return _crash(f'{label} "{status["name"]}"', status, status["lastState"]["terminated"])


def why_not_stopped(pod: Json) -> Obstacle:
    if not is_terminating(pod):
        return _plain("it has not been deleted yet", conclusive=True)
    if finalizers := dig(pod, "metadata", "finalizers"):
        return _plain(f"it is held by the finalizer {some(finalizers)}", conclusive=True)
    node, grace = dig(pod, "spec", "nodeName"), dig(pod, "metadata", "deletionGracePeriodSeconds")
    # The kubelet sets it to 0 once the containers have ended.
    return _plain(f"it is still stopping on node {node}" + (f", with a grace period of {grace}s" if grace else ""))


def _plain(text: str, *, conclusive: bool = False) -> Obstacle:
    return Obstacle(text, text, conclusive=conclusive)


def _container_statuses(pod: Json) -> list[tuple[str, Json]]:
    return [
        *(("init container", status) for status in mappings(pod, "status", "initContainerStatuses")),
        *(("container", status) for status in mappings(pod, "status", "containerStatuses")),
    ]


def _container_obstacle(label: str, status: Json) -> Obstacle | None:
    name = status["name"]
    subject = f'{label} "{name}"'
    waiting, ended = dig(status, "state", "waiting"), dig(status, "state", "terminated")
    earlier = dig(status, "lastState", "terminated")
    reason = dig(waiting, "reason")
    if status.get("ready") or dig(ended, "exitCode") == 0:
        return None
    if reason in _PULL_FAILURES:
        text = f'{subject} cannot pull the image "{status.get("image")}" ({reason}): {waiting.get("message", "")}'
        return Obstacle(
            text.rstrip(": "), f"{subject} pull {status.get('image')}", conclusive=True, start_failure=reason
        )
    if reason and reason not in (*_STARTING, "CrashLoopBackOff"):
        text = f"{subject} cannot start ({reason}): {waiting.get('message', '')}".rstrip(": ")
        return Obstacle(text, text, conclusive=True, start_failure=reason)
    if ended or earlier:
        return _crash(subject, status, ended or earlier)
    if waiting is not None:
        return _plain(f"{subject} has not started yet")
    text = f"{subject} is still running" if label == "init container" else f"{subject} is running but not ready"
    return Obstacle(text, text, name)


def _crash(subject: str, status: Json, ended: Json) -> Obstacle:
    """Describe a crash. A crash loop passes through waiting, running and terminated, and all get one signature."""
    state = status.get("state") or {}
    details = [f"exit code {ended.get('exitCode')}"]
    if ended.get("reason") not in (None, "Error", "Completed"):
        details.append(ended["reason"])
    if status.get("restartCount"):
        details.append(count(status["restartCount"], "restart"))
    if dig(state, "waiting", "reason") == "CrashLoopBackOff":
        verb = "is in CrashLoopBackOff"
    else:
        restarted = "has restarted" if status.get("ready") else "is not ready since it restarted"
        verb = restarted if "running" in state else "has failed"
    message = f": {ended['message']}" if ended.get("message") else ""
    return Obstacle(
        f"{subject} {verb} ({', '.join(details)}){message}",
        f"{subject} exit {ended.get('exitCode')}",
        status["name"],
        restarted="terminated" not in state,
        # A signal from outside, such as a failing liveness probe's, is explained only by events.
        conclusive=ended.get("exitCode") not in (0, 137, 143) or ended.get("reason") == "OOMKilled",
    )
