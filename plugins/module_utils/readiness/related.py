"""Read the pods, events and logs for a diagnosis. A read that fails costs only its part of the message."""

from __future__ import annotations

import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

from ..cluster.errors import Cause, ClusterError
from ..cluster.list_or_get import prefers_narrow_lists
from ..cluster.session import Session
from ..common.objects import POD_RUNNERS, Identity, Json, dig, is_terminating
from ..common.owners import controller_of, owner_uids
from ..common.redaction import redact
from ..common.resources import EVENTS, JOBS, NAMESPACES, PODS, REPLICA_SETS, SERVICES, WORKLOADS, Resource
from ..common.selectors import EVERYTHING, Selector, by_labels
from ..common.text import one_line
from ..common.time_limit import TimeLimit
from .facts import local_facts, pvcs_of
from .goal import Goal
from .observed import ObservedObject
from .pods import Obstacle, last_crash, obstacle, pod_rule, why_not_stopped
from .verdict import Facts, Status, holds
from .workloads import is_of_earlier_revision

_WORKLOADS = (*WORKLOADS, JOBS)
_TOTAL_SECONDS = 10
_LOG_LINES = 3
EARLIER_REVISION = Obstacle(
    "the pod is of an earlier revision and must be deleted, since Kubernetes does not replace it",
    "revision",
    conclusive=True,
)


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
    def __init__(self, session: Session, unready: Sequence[ObservedObject], goal: Goal) -> None:
        self._session = session
        self._goal = goal
        self._unready = unready
        self._logs: dict[str, list[str]] = {}
        self._selectors: dict[str, list[Selector]] = {}
        self._deadline = time.monotonic() + _TOTAL_SECONDS
        self._objects: dict[tuple[Resource, str, str], Json | None] = {}
        self._lists: dict[tuple[Resource, str, Selector], list[Any]] = {}
        self._pods_by_uid: dict[str, dict[str, list[BlockedPod]]] = {}

    def namespace_trouble(self, name: str) -> str:
        """Say so if the namespace is missing or being deleted, or else return an empty string."""
        namespace = self._get(NAMESPACES, "", name) if name else {}
        if namespace is None:
            return f"the namespace {name} does not exist"
        return f"the namespace {name} is being deleted" if is_terminating(namespace) else ""

    def body(self, observed: ObservedObject) -> Json:
        identity = observed.identity
        with contextlib.suppress(ClusterError), self._time_limited():
            resource = self._session.discovery.resource(observed.api_version, identity.kind)
            return self._get(resource, identity.namespace, identity.name) or {}
        return {}

    def blocked_pods_by_uid(self, namespace: str) -> dict[str, list[BlockedPod]]:
        """Return the blocked pods of a namespace, each under its own uid and under those of its owners."""
        if namespace not in self._pods_by_uid:
            by_uid = self._pods_by_uid[namespace] = defaultdict(list)
            for pod in self._list(PODS, namespace, self._blocked_pod, self._pod_selectors(namespace)):
                for uid in (pod.uid, *pod.owners):
                    by_uid[uid].append(pod)
        return self._pods_by_uid[namespace]

    def pods_behind(self, namespace: str, service: str) -> list[BlockedPod]:
        selector = dig(self._get(SERVICES, namespace, service), "spec", "selector")
        return self._list(PODS, namespace, self._blocked_pod, [by_labels(selector)]) if selector else []

    def children(self, namespace: str, *, of_any_kind: bool) -> dict[str, list[str]]:
        """Map each owner's uid to the uids of the workloads that it owns."""
        children = defaultdict(list)
        # A Deployment's ReplicaSets have the labels of its pods.
        selectors = [each for each in self._pod_selectors(namespace) if not each.name]
        for resource in (REPLICA_SETS, *(_WORKLOADS if of_any_kind else ())):
            lineages = self._list(
                resource, namespace, lambda body: (body["metadata"]["uid"], owner_uids(body)), selectors
            )
            for uid, owners in lineages:
                for owner in owners:
                    children[owner].append(uid)
        return children

    def events(self, namespace: str, field: str, values: Collection[str]) -> list[Event]:
        """Return events that report trouble, newest first.

        They include at least all those whose object has one of `values` as its `field`.
        """
        narrow = [Selector(fields=f"involvedObject.{field}={value}") for value in sorted(values)]
        selectors = narrow if prefers_narrow_lists(len(narrow)) else [EVERYTHING]
        dated = self._list(EVENTS, namespace or "default", _dated_event, selectors)
        return [event for _time, event in sorted(dated, reverse=True)]

    def log(self, pod: BlockedPod) -> list[str]:
        """Return the last lines of the container that holds the pod up, if one does."""
        if pod.uid not in self._logs:
            self._logs[pod.uid] = self._read_log(pod) if pod.obstacle.container else []
        return self._logs[pod.uid]

    def _read_log(self, pod: BlockedPod) -> list[str]:
        """Read the log of the run that failed, or of the current one if the kubelet has dropped the other."""
        identity, container = Identity("", "Pod", pod.namespace, pod.name), pod.obstacle.container
        for previous in dict.fromkeys((pod.obstacle.restarted, False)):
            try:
                # A log comes from a node, whose silence says nothing about the API server.
                with self._time_limited(silence_is_final=False):
                    text = self._session.reader.log(
                        identity, container, previous=previous, tail_lines=_LOG_LINES, limit_bytes=65536
                    )
            except ClusterError:
                continue
            lines = [one_line(line, 200) for line in redact(text, self._session.secrets).splitlines() if line.strip()]
            if lines and not lines[0].startswith("unable to retrieve container logs"):
                return lines[-_LOG_LINES:]
        return []

    def _blocked_pod(self, pod: Json) -> BlockedPod | None:
        found = _obstacle_to(self._goal, pod, local_facts(self._session.reader, PODS, pod))
        if not found:
            return None
        if (
            self._goal.state == "ready"
            and not holds(pod, "Ready")
            and is_of_earlier_revision(pod, self._workload_of(pod))
        ):
            found = EARLIER_REVISION
        metadata = pod["metadata"]
        labels = metadata.get("labels") or {}
        return BlockedPod(
            metadata["namespace"], metadata["name"], metadata["uid"], owner_uids(pod), labels, pvcs_of(pod), found
        )

    def _workload_of(self, pod: Json) -> Json:
        """Return the pod's StatefulSet or DaemonSet. These two may keep a pod after their template has changed."""
        owner = controller_of(pod)
        for resource in WORKLOADS:
            if (resource.api_version, resource.kind) == (owner.get("apiVersion"), owner.get("kind")):
                return self._get(resource, pod["metadata"]["namespace"], owner["name"]) or {}
        return {}

    def _pod_selectors(self, namespace: str) -> list[Selector]:
        """Return selectors that cover the pods of every unready object, and as few others as can be told."""
        if namespace not in self._selectors:
            objects = [
                each
                for each in self._unready
                if each.exists
                and each.identity.namespace == namespace
                and each.identity.built_in_kind in ("", *POD_RUNNERS)
            ]
            narrow = [self._pod_selector(each) for each in objects] if prefers_narrow_lists(len(objects)) else []
            self._selectors[namespace] = narrow if narrow and EVERYTHING not in narrow else [EVERYTHING]
        return self._selectors[namespace]

    def _pod_selector(self, observed: ObservedObject) -> Selector:
        kind = observed.identity.built_in_kind
        if kind == "Pod":
            return Selector(name=observed.identity.name)
        labels = dig(self.body(observed), "spec", "selector", "matchLabels") if kind else None
        return by_labels(labels or {})

    @contextlib.contextmanager
    def _time_limited(self, *, silence_is_final: bool = True) -> Iterator[None]:
        if time.monotonic() >= self._deadline:
            raise ClusterError(Cause.NO_REPLY, "no time is left for the diagnosis")
        with TimeLimit(0).applied() as limit:
            try:
                yield
            finally:
                if limit.silence and silence_is_final:
                    self._deadline = 0

    def _get(self, resource: Resource, namespace: str, name: str) -> Json | None:
        """Return an object. It is None if it does not exist, and empty if it cannot be read."""
        if (key := (resource, namespace, name)) not in self._objects:
            self._objects[key] = {}
            with contextlib.suppress(ClusterError), self._time_limited():
                self._objects[key] = self._session.reader.get(*key)
        return self._objects[key]

    def _list(
        self, resource: Resource, namespace: str, reduce: Callable[[Json], Any], selectors: Sequence[Selector]
    ) -> list[Any]:
        found = []
        for selector in dict.fromkeys(selectors):
            key = (resource, namespace, selector)
            if key not in self._lists:
                self._lists[key] = []
                with contextlib.suppress(ClusterError), self._time_limited():
                    for page in self._session.reader.pages(resource, namespace, selector):
                        self._lists[key] += filter(None, map(reduce, page.items))
                        if time.monotonic() >= self._deadline:
                            break
            found += self._lists[key]
        return found


def _obstacle_to(goal: Goal, pod: Json, facts: Facts) -> Obstacle | None:
    if goal.state == "absent":
        return why_not_stopped(pod)
    if is_terminating(pod):
        return None
    if pod_rule(pod, facts).status is not Status.READY:
        return last_crash(pod) if holds(pod, "Ready") else obstacle(pod)
    return None if goal.max_restarts is None else last_crash(pod)


def _dated_event(event: Json) -> tuple[str, Event] | None:
    subject = event.get("involvedObject") or {}
    # Why a PersistentVolumeClaim is not bound is told in Normal events.
    if event.get("type") != "Warning" and subject.get("kind") != "PersistentVolumeClaim":
        return None
    when = dig(event, "series", "lastObservedTime") or event.get("lastTimestamp") or event.get("eventTime") or ""
    text = f"{event.get('reason')}: {event.get('message', '')}"
    return when, Event(subject.get("uid", ""), subject.get("kind", ""), subject.get("name", ""), text)
