"""Keep up a Node that has no kubelet behind it. This is the only part of the sandbox that is not real."""

from __future__ import annotations

import contextlib
import datetime
import platform
import threading

from ..common.objects import Json
from .api import ApiError, NoAnswerError, SandboxApi
from .pod_status import timestamp
from .ports import LOOPBACK
from .simulated_pods import SimulatedPods

NODE_NAME = "sandbox-node"
ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
CAPACITY = {"pods": "100000", "cpu": "100000", "memory": "1000Ti", "ephemeral-storage": "1000Ti"}
HEARTBEAT_SECONDS = 5


class SimulatedNode:
    """Keeps a Node alive and reports on its pods as their `sandbox.slipway/state` annotation directs."""

    def __init__(self, api: SandboxApi, kubelet_port: int, name: str = NODE_NAME) -> None:
        self.name = name
        self._path = f"/api/v1/nodes/{name}"
        self._api = api
        self._kubelet_port = kubelet_port
        self._ready = True
        self._status_lock = threading.Lock()
        self._stopped = threading.Event()
        self._pods = SimulatedPods(api, self.name)
        self._threads: list[threading.Thread] = []

    def start(self, **labels: str) -> None:
        labels |= {"kubernetes.io/os": "linux", "kubernetes.io/arch": ARCHITECTURE, "kubernetes.io/hostname": self.name}
        node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": self.name, "labels": labels}}
        self._api.request("POST", "/api/v1/nodes?fieldManager=kubelet", {**node, "status": self._initial_status()})
        # Admission taints every new node as not ready, and there may be no controller manager to undo that.
        self._api.request(
            "PATCH", f"{self._path}?fieldManager=kubelet", {"spec": {"taints": None}}, "application/merge-patch+json"
        )
        for loop in (self._keep_alive, *self._pods.loops()):
            thread = threading.Thread(target=loop, name="sandbox-node", daemon=True)
            thread.start()
            self._threads.append(thread)

    def stop(self) -> None:
        self._stopped.set()
        self._pods.stop()

    def join(self) -> None:
        """Wait for the threads. The API server must be gone, as that is what ends the watch."""
        for thread in self._threads:
            thread.join(timeout=10)

    def set_ready(self, ready: bool) -> None:
        """Set the Node's Ready condition. Its pods are not Ready either while it is false."""
        with self._status_lock:
            self._ready = ready
            self._pods.set_node_ready(ready)
            self._report_conditions()

    def _keep_alive(self) -> None:
        while not self._stopped.is_set():
            with contextlib.suppress(ApiError, NoAnswerError):  # the next beat tries again
                self._renew_lease()
                with self._status_lock:
                    self._report_conditions()
            self._stopped.wait(HEARTBEAT_SECONDS)

    def _renew_lease(self) -> None:
        now = datetime.datetime.now(datetime.timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        lease = {
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": {"name": self.name, "namespace": "kube-node-lease"},
            "spec": {"holderIdentity": self.name, "leaseDurationSeconds": 40, "renewTime": now},
        }
        path = f"/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/{self.name}"
        self._api.request("PATCH", f"{path}?fieldManager=kubelet&force=true", lease, "application/apply-patch+yaml")

    def _report_conditions(self) -> None:
        """Write the conditions if they differ, as they do when the controller manager has given the node up."""
        node = self._api.request("GET", self._path)
        current = {condition["type"]: condition["status"] for condition in node["status"].get("conditions", [])}
        if changed := [wanted for wanted in self._conditions() if current.get(wanted["type"]) != wanted["status"]]:
            path = f"{self._path}/status?fieldManager=kubelet"
            patch = {"status": {"conditions": changed}}
            self._api.request("PATCH", path, patch, "application/strategic-merge-patch+json")

    def _conditions(self) -> list[Json]:
        now = timestamp()
        ready = ("True", "KubeletReady", "kubelet is posting ready status")
        not_ready = ("False", "KubeletNotReady", "the simulated node was told not to be ready")
        conditions = {
            "MemoryPressure": ("False", "KubeletHasSufficientMemory", "kubelet has sufficient memory available"),
            "DiskPressure": ("False", "KubeletHasNoDiskPressure", "kubelet has no disk pressure"),
            "PIDPressure": ("False", "KubeletHasSufficientPID", "kubelet has sufficient PID available"),
            "Ready": ready if self._ready else not_ready,
        }
        times = {"lastHeartbeatTime": now, "lastTransitionTime": now}
        return [
            {"type": name, "status": status, "reason": reason, "message": message, **times}
            for name, (status, reason, message) in conditions.items()
        ]

    def _initial_status(self) -> Json:
        return {
            "capacity": CAPACITY,
            "allocatable": CAPACITY,
            "conditions": self._conditions(),
            "addresses": [{"type": "InternalIP", "address": LOOPBACK}],
            # Nothing listens there, so a request for logs is refused at once.
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self._kubelet_port}},
            "nodeInfo": {
                "operatingSystem": "linux",
                "architecture": ARCHITECTURE,
                "kubeletVersion": self._api.request("GET", "/version")["gitVersion"],
                "containerRuntimeVersion": "simulated://0",
            },
        }
