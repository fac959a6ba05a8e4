"""Read the pods, events and logs for a diagnosis. A read that fails costs only its part of the message."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from ..cluster.errors import Cause, ClusterError
from ..cluster.session import Session
from ..common.objects import Json, dig, is_terminating
from ..common.redaction import redact
from ..common.resources import NAMESPACES, PODS, SERVICES, Resource
from ..common.text import one_line
from .facts import pvcs_of
from .observed import ObservedObject, owners_of
from .pods import Obstacle, obstacle, pod_rule
from .verdict import Facts, Status

_EVENTS = Resource("v1", "Event", "events", namespaced=True)
_REPLICA_SETS = Resource("apps/v1", "ReplicaSet", "replicasets", namespaced=True)
_WORKLOADS = (
    Resource("apps/v1", "Deployment", "deployments", namespaced=True),
    Resource("apps/v1", "StatefulSet", "statefulsets", namespaced=True),
    Resource("apps/v1", "DaemonSet", "daemonsets", namespaced=True),
    Resource("batch/v1", "Job", "jobs", namespaced=True),
)
_REQUEST_SECONDS = 5
_TOTAL_SECONDS = 15
_LOG_LINES = 3


class BlockedPod(NamedTuple):
    namespace: str
    name: str
    uid: str
    owners: tuple[str, ...]
    labels: dict[str, str]
    pvcs: list[str]
    obstacle: Obstacle


class Event(NamedTuple):
    uid: str
    kind: str
    name: str
    text: str


class RelatedObjects:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._deadline = time.monotonic() + _TOTAL_SECONDS
        self._lists: dict[str, list[Any]] = {}
        self._pods_by_uid: dict[str, dict[str, list[BlockedPod]]] = {}
        self._namespaces: dict[str, str] = {}

    def namespace_trouble(self, name: str) -> str:
        if name and name not in self._namespaces:
            try:
                namespace = self._session.client.get(NAMESPACES.path(name=name), timeout=self._timeout())
                trouble = f"the namespace {name} is being deleted" if is_terminating(namespace) else ""
            except ClusterError as error:
                trouble = f"the namespace {name} does not exist" if error.cause is Cause.NAMESPACE_MISSING else ""
            self._namespaces[name] = trouble
        return self._namespaces.get(name, "")

    def body(self, observed: ObservedObject) -> Json:
        identity = observed.identity
        resource = self._session.discovery.known(observed.api_version, identity.kind)
        try:
            resource = resource or self._session.discovery.resource(observed.api_version, identity.kind)
        except ClusterError:
            return {}
        return self._get(resource.path(identity.namespace, identity.name))

    def blocked_pods_by_uid(self, namespace: str) -> dict[str, list[BlockedPod]]:
        """Each is found under its own uid and under those of its owners."""
        if namespace not in self._pods_by_uid:
            by_uid = self._pods_by_uid[namespace] = defaultdict(list)
            for pod in self._list(PODS.path(namespace), _blocked_pod):
                for uid in (pod.uid, *pod.owners):
                    by_uid[uid].append(pod)
        return self._pods_by_uid[namespace]

    def pods_behind(self, namespace: str, service: str) -> list[BlockedPod]:
        selector = dig(self._get(SERVICES.path(namespace, service)), "spec", "selector")
        pods = self._list(PODS.path(namespace), _blocked_pod)
        return [pod for pod in pods if selector and selector.items() <= pod.labels.items()]

    def children(self, namespace: str, *, of_custom_kind: bool) -> dict[str, list[str]]:
        """From each owner's uid to the uids of the workloads that it owns."""
        children = defaultdict(list)
        for resource in (_REPLICA_SETS, *(_WORKLOADS if of_custom_kind else ())):
            lineages = self._list(resource.path(namespace), lambda body: (body["metadata"]["uid"], owners_of(body)))
            for uid, owners in lineages:
                for owner in owners:
                    children[owner].append(uid)
        return children

    def events(self, namespace: str) -> list[Event]:
        """Those that tell of trouble, newest first."""
        dated = self._list(_EVENTS.path(namespace or "default"), _dated_event)
        return [event for _time, event in sorted(dated, reverse=True)]

    def log(self, pod: BlockedPod) -> list[str]:
        """The run that failed, or the current one if the kubelet has dropped the other."""
        lines: list[str] = []
        for previous in dict.fromkeys((pod.obstacle.restarted, False)):
            query = {"container": pod.obstacle.container, "tailLines": _LOG_LINES, "limitBytes": 65536}
            try:
                path = f"{PODS.path(pod.namespace, pod.name)}/log"
                text = self._session.client.text(path, {**query, "previous": str(previous)}, timeout=self._timeout())
            except ClusterError:
                continue
            lines = [one_line(line, 200) for line in redact(text, self._session.secrets).splitlines() if line.strip()]
            if lines and not lines[0].startswith("unable to retrieve container logs"):
                return lines[-_LOG_LINES:]
        return []

    def _timeout(self) -> float:
        remaining = self._deadline - time.monotonic()
        if remaining <= 0:
            raise ClusterError(Cause.NO_REPLY, "no time is left for the diagnosis")
        return min(remaining, _REQUEST_SECONDS)

    def _get(self, path: str) -> Json:
        try:
            return self._session.client.get(path, timeout=self._timeout())
        except ClusterError:
            return {}

    def _list(self, path: str, reduce: Callable[[Json], Any]) -> list[Any]:
        if path not in self._lists:
            try:
                items = self._session.client.items(path, {}, timeout=self._timeout())
                self._lists[path] = [reduced for reduced in map(reduce, items) if reduced]
            except ClusterError:
                self._lists[path] = []
        return self._lists[path]


def _blocked_pod(pod: Json) -> BlockedPod | None:
    if is_terminating(pod) or pod_rule(pod, Facts()).status is Status.READY:
        return None
    metadata = pod["metadata"]
    labels = metadata.get("labels") or {}
    return BlockedPod(
        metadata["namespace"], metadata["name"], metadata["uid"], owners_of(pod), labels, pvcs_of(pod), obstacle(pod)
    )


def _dated_event(event: Json) -> tuple[str, Event] | None:
    subject = event.get("involvedObject") or {}
    # Why a PersistentVolumeClaim is not bound is told in Normal events.
    if event.get("type") != "Warning" and subject.get("kind") != "PersistentVolumeClaim":
        return None
    when = dig(event, "series", "lastObservedTime") or event.get("lastTimestamp") or event.get("eventTime") or ""
    text = f"{event.get('reason')}: {event.get('message', '')}"
    return when, Event(subject.get("uid", ""), subject.get("kind", ""), subject.get("name", ""), text)
