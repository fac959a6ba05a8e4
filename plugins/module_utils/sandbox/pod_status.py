"""Build the status that a kubelet would report for a pod, in each of the states that a test can ask for."""

from __future__ import annotations

import datetime
import hashlib
from typing import Any

from ..common.objects import Json
from .ports import LOOPBACK

STATE_ANNOTATION = "sandbox.slipway/state"
PHASES = {
    "ready": "Running",
    "unready": "Running",
    "crashloop": "Running",
    "imagepull": "Pending",
    "failed": "Failed",
    "succeeded": "Succeeded",
}
FINAL_PHASES = ("Failed", "Succeeded")


def timestamp() -> str:
    return datetime.datetime.now(datetime.timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def requested_state(pod: Json) -> str:
    metadata = pod["metadata"]
    state = metadata.get("annotations", {}).get(STATE_ANNOTATION, "ready")
    if state == "ready" and any(owner["kind"] == "Job" for owner in metadata.get("ownerReferences", [])):
        return "succeeded"
    return state


def status_for(pod: Json, state: str, address: str, node_ready: bool) -> Json:
    now = timestamp()
    spec, current = pod["spec"], pod.get("status", {})
    address = LOOPBACK if spec.get("hostNetwork") else current.get("podIP", address)
    status = {
        "phase": PHASES.get(state, "Pending"),
        "conditions": _conditions(pod, state, node_ready, now),
        "hostIP": LOOPBACK,
        "hostIPs": [{"ip": LOOPBACK}],
        "podIP": address,
        "podIPs": [{"ip": address}],
        "startTime": current.get("startTime", now),
        "containerStatuses": [_container_status(pod, container, state, now) for container in spec["containers"]],
        "initContainerStatuses": [
            _init_container_status(pod, container, state, now) for container in spec.get("initContainers", [])
        ],
    }
    if "generation" in pod["metadata"]:
        status["observedGeneration"] = pod["metadata"]["generation"]
    return status


def says_the_same(current: Json, wanted: Json) -> bool:
    """Compare two statuses, leaving aside their times and the conditions that others own."""
    return _conditions_of(wanted) <= _conditions_of(current) and _outline(current) == _outline(wanted)


def _conditions_of(status: Json) -> set[tuple[str, str]]:
    return {(condition["type"], condition["status"]) for condition in status.get("conditions", [])}


def _outline(status: Json) -> list[Any]:
    containers = [
        (container["image"], container["ready"], [(key, how.get("reason")) for key, how in container["state"].items()])
        for container in status.get("initContainerStatuses", []) + status.get("containerStatuses", [])
    ]
    return [status.get("phase"), status.get("observedGeneration"), containers]


def _conditions(pod: Json, state: str, node_ready: bool, now: str) -> list[Json]:
    previous = {condition["type"]: condition for condition in pod.get("status", {}).get("conditions", [])}
    finished = PHASES.get(state) in FINAL_PHASES

    # Each of these is None for a true condition, or else says why it is false.
    containers: Json | None = None
    if finished:
        containers = {"reason": "PodCompleted" if state == "succeeded" else "PodFailed"}
    elif state != "ready":
        names = " ".join(container["name"] for container in pod["spec"]["containers"])
        containers = {"reason": "ContainersNotReady", "message": f"containers with unready status: [{names}]"}
    ready = containers
    gates = [gate["conditionType"] for gate in pod["spec"].get("readinessGates", [])]
    if ready is None and any(previous.get(gate, {}).get("status") != "True" for gate in gates):
        ready = {"reason": "ReadinessGatesNotReady"}
    if ready is None and not node_ready:
        ready = {}  # as the controller manager marks the pods of such a node

    def condition(name: str, failure: Json | None) -> Json:
        value = "True" if failure is None else "False"
        before = previous.get(name, {})
        since = before.get("lastTransitionTime") if before.get("status") == value else now
        # In a patch, None removes an earlier reason and message.
        blank = {"reason": None, "message": None}
        return {"type": name, "status": value, "lastTransitionTime": since, **blank, **(failure or {})}

    return [
        condition("PodReadyToStartContainers", {} if finished else None),
        condition("Initialized", None),
        condition("Ready", ready),
        condition("ContainersReady", containers),
        condition("PodScheduled", None),
    ]


def _init_container_status(pod: Json, container: Json, state: str, now: str) -> Json:
    is_sidecar = container.get("restartPolicy") == "Always"
    if is_sidecar and PHASES.get(state) not in FINAL_PHASES:
        return _container_status(pod, container, "ready", now)
    return {**_container_status(pod, container, "succeeded", now), "ready": not is_sidecar}


def _container_status(pod: Json, container: Json, state: str, now: str) -> Json:
    metadata, name, image = pod["metadata"], container["name"], container["image"]
    running = state in ("ready", "unready")
    status = {"name": name, "image": image, "ready": state == "ready", "started": running, "restartCount": 0}
    if state == "imagepull":
        waiting = {"reason": "ImagePullBackOff", "message": f'Back-off pulling image "{image}"'}
        return {**status, "imageID": "", "state": {"waiting": waiting}}
    if state not in PHASES:
        message = f"{STATE_ANNOTATION} is {state!r}, and must be one of {', '.join(PHASES)} or manual"
        waiting = {"reason": "CreateContainerConfigError", "message": message}
        return {**status, "imageID": "", "state": {"waiting": waiting}}

    status["imageID"] = f"sha256:{_digest(image)}"
    status["containerID"] = f"simulated://{_digest(metadata['uid'] + name)}"

    def terminated(exit_code: int) -> Json:
        reason = "Error" if exit_code else "Completed"
        return {"terminated": {"exitCode": exit_code, "reason": reason, "startedAt": now, "finishedAt": now}}

    if running:
        return {**status, "state": {"running": {"startedAt": now}}}
    if state == "crashloop":
        pod_id = f"{metadata['name']}_{metadata['namespace']}({metadata['uid']})"
        message = f"back-off 2m40s restarting failed container={name} pod={pod_id}"
        waiting = {"reason": "CrashLoopBackOff", "message": message}
        return {**status, "restartCount": 5, "state": {"waiting": waiting}, "lastState": terminated(3)}
    return {**status, "state": terminated(1 if state == "failed" else 0)}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
