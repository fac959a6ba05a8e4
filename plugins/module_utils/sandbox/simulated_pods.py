"""Report on the pods of one node as a kubelet would, and finish their deletion, without running anything."""

from __future__ import annotations

import ipaddress
import itertools
import logging
import threading
import time
from collections.abc import Callable

from ..common.objects import Json
from .api import ApiError, NoAnswerError, SandboxApi
from .pod_status import FINAL_PHASES, requested_state, says_the_same, status_for

FIRST_POD_ADDRESS = ipaddress.IPv4Address("127.128.0.1")
WORKERS = 4
RETRY_SECONDS = 0.1

log = logging.getLogger(__name__)


class SimulatedPods:
    def __init__(self, api: SandboxApi, node_name: str) -> None:
        self._api = api
        self._selector = f"spec.nodeName={node_name}"
        self._addresses = itertools.count()
        self._node_ready = True
        self._stopped = False
        self._changed = threading.Condition()
        # All by uid. A pod is with one worker at a time, so an older status never lands after a newer one.
        self._pods: dict[str, Json] = {}
        self._queued: dict[str, None] = {}
        self._busy: set[str] = set()

    def loops(self) -> list[Callable[[], None]]:
        """Return the functions to run, each in a thread of its own, until `stop`."""
        return [self._follow_pods, *[self._work] * WORKERS]

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()

    def set_node_ready(self, ready: bool) -> None:
        with self._changed:
            self._node_ready = ready
            self._queued.update(dict.fromkeys(self._pods))
            self._changed.notify_all()

    def _follow_pods(self) -> None:
        while not self._stopped:
            try:
                listing = self._api.request("GET", f"/api/v1/pods?fieldSelector={self._selector}")
                with self._changed:
                    self._pods.clear()
                for pod in listing["items"]:
                    self._observe("ADDED", pod)
                version = listing["metadata"]["resourceVersion"]
                while not self._stopped:
                    for event in self._api.watch("/api/v1/pods", fieldSelector=self._selector, resourceVersion=version):
                        version = event["object"]["metadata"]["resourceVersion"]
                        self._observe(event["type"], event["object"])
            except (ApiError, NoAnswerError):
                time.sleep(0 if self._stopped else RETRY_SECONDS)

    def _observe(self, event_type: str, pod: Json) -> None:
        uid = pod["metadata"]["uid"]
        pod["metadata"].pop("managedFields", None)  # most of a pod's size
        with self._changed:
            if event_type == "DELETED":
                self._pods.pop(uid, None)
            else:
                self._pods[uid] = pod
                self._queued[uid] = None
                self._changed.notify()

    def _work(self) -> None:
        while uid := self._take():
            pod = self._pods.get(uid)
            retry = pod is not None and not self._try_to_reconcile(pod)
            if retry:
                time.sleep(RETRY_SECONDS)
            with self._changed:
                self._busy.remove(uid)
                if retry:
                    self._queued[uid] = None

    def _take(self) -> str | None:
        with self._changed:
            while not self._stopped:
                if uid := next((uid for uid in self._queued if uid not in self._busy), None):
                    del self._queued[uid]
                    self._busy.add(uid)
                    return uid
                self._changed.wait()
        return None

    def _try_to_reconcile(self, pod: Json) -> bool:
        """Return False if it is worth another try."""
        try:
            self._reconcile(pod)
        except NoAnswerError:
            return False
        except ApiError as error:
            if error.status == 422:
                log.warning("The simulated node cannot update pod %s: %s", pod["metadata"]["name"], error)
            # After 404 or 409 the pod has changed, and the watch brings the news.
            return error.status in (404, 409, 422)
        return True

    def _reconcile(self, pod: Json) -> None:
        metadata, state = pod["metadata"], requested_state(pod)
        path = f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}"
        if "deletionTimestamp" in metadata:
            # Only a finalizer keeps the pod long enough for anyone to see how it ended. Jobs wait for that.
            if metadata.get("finalizers") and state != "manual" and pod["status"].get("phase") not in FINAL_PHASES:
                self._write_status(path, pod, "failed")
            if metadata.get("deletionGracePeriodSeconds"):
                self._api.request("DELETE", path, {"gracePeriodSeconds": 0, "preconditions": {"uid": metadata["uid"]}})
        elif state != "manual":
            self._write_status(path, pod, state)

    def _write_status(self, path: str, pod: Json, state: str) -> None:
        address = pod["status"].get("podIP") or str(FIRST_POD_ADDRESS + next(self._addresses))
        status = status_for(pod, state, address, self._node_ready)
        if not says_the_same(pod["status"], status):
            # The version keeps this write off a pod that a test has just switched to `manual`.
            patch = {"metadata": {"resourceVersion": pod["metadata"]["resourceVersion"]}, "status": status}
            self._api.request(
                "PATCH", f"{path}/status?fieldManager=kubelet", patch, "application/strategic-merge-patch+json"
            )
