"""Read the pods, events and logs for a diagnosis. A read that fails costs only its part of the message."""

from __future__ import annotations

import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

from ..cluster.errors import Cause, ClusterError
from ..cluster.session import Session
from ..common.objects import POD_RUNNERS, Json, dig, is_terminating
from ..common.owners import controller_of, owner_uids
from ..common.redaction import redact
from ..common.resources import NAMESPACES, PODS, SERVICES, WORKLOADS, Resource
from ..common.text import one_line
from ..common.time_limit import TimeLimit
from .facts import local_facts, pvcs_of
from .goal import Goal
from .observed import ObservedObject
from .pods import Obstacle, last_crash, obstacle, pod_rule, why_not_stopped
from .selection import Selection, by_labels
from .ttl_jobs import JOBS
from .verdict import Facts, Status, holds
from .workloads import is_of_earlier_revision

_EVENTS = Resource("v1", "Event", "events", namespaced=True)
_REPLICA_SETS = Resource("apps/v1", "ReplicaSet", "replicasets", namespaced=True)
_WORKLOADS = (*WORKLOADS, JOBS)
_TOTAL_SECONDS = 10
# For more objects than this, one list of the namespace takes the place of a list for each.
_MAX_NARROW_LISTS = 12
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
        self._controllers: dict[str, Json] = {}
        self._unready = unready
        self._queries: dict[str, list[Json]] = {}
        self._deadline = time.monotonic() + _TOTAL_SECONDS
        self._lists: dict[tuple[str, str], list[Any]] = {}
        self._pods_by_uid: dict[str, dict[str, list[BlockedPod]]] = {}
        self._namespaces: dict[str, str] = {}

    def namespace_trouble(self, name: str) -> str:
        if name and name not in self._namespaces:
            try:
                with self._in_time():
                    namespace = self._session.client.get(NAMESPACES.path(name=name))
                trouble = f"the namespace {name} is being deleted" if is_terminating(namespace) else ""
            except ClusterError as error:
                trouble = f"the namespace {name} does not exist" if error.cause is Cause.NAMESPACE_MISSING else ""
            self._namespaces[name] = trouble
        return self._namespaces.get(name, "")

    def body(self, observed: ObservedObject) -> Json:
        identity = observed.identity
        resource = self._session.discovery.known(observed.api_version, identity.kind)
        try:
            with self._in_time():
                resource = resource or self._session.discovery.resource(observed.api_version, identity.kind)
        except ClusterError:
            return {}
        return self._get(resource.path(identity.namespace, identity.name))

    def blocked_pods_by_uid(self, namespace: str) -> dict[str, list[BlockedPod]]:
        """Each is found under its own uid and under those of its owners."""
        if namespace not in self._pods_by_uid:
            by_uid = self._pods_by_uid[namespace] = defaultdict(list)
            for pod in self._list(PODS.path(namespace), self._blocked_pod, self._pod_queries(namespace)):
                for uid in (pod.uid, *pod.owners):
                    by_uid[uid].append(pod)
        return self._pods_by_uid[namespace]

    def pods_behind(self, namespace: str, service: str) -> list[BlockedPod]:
        selector = dig(self._get(SERVICES.path(namespace, service)), "spec", "selector")
        return self._list(PODS.path(namespace), self._blocked_pod, [by_labels(selector)]) if selector else []

    def children(self, namespace: str, *, of_any_kind: bool) -> dict[str, list[str]]:
        """From each owner's uid to the uids of the workloads that it owns."""
        children = defaultdict(list)
        # A Deployment's ReplicaSets have the labels of its pods.
        queries = [query for query in self._pod_queries(namespace) if not query.get("fieldSelector")]
        for resource in (_REPLICA_SETS, *(_WORKLOADS if of_any_kind else ())):
            lineages = self._list(
                resource.path(namespace), lambda body: (body["metadata"]["uid"], owner_uids(body)), queries
            )
            for uid, owners in lineages:
                for owner in owners:
                    children[owner].append(uid)
        return children

    def events(self, namespace: str, field: str, values: Collection[str]) -> list[Event]:
        """Those that tell of trouble, newest first: at least all whose object has one of `values` as its `field`."""
        queries = [{"fieldSelector": f"involvedObject.{field}={value}"} for value in sorted(values)]
        path = _EVENTS.path(namespace or "default")
        dated = self._list(path, _dated_event, queries if len(queries) <= _MAX_NARROW_LISTS else [{}])
        return [event for _time, event in sorted(dated, reverse=True)]

    def log(self, pod: BlockedPod) -> list[str]:
        """The run that failed, or the current one if the kubelet has dropped the other."""
        lines: list[str] = []
        for previous in dict.fromkeys((pod.obstacle.restarted, False)):
            query = {"container": pod.obstacle.container, "tailLines": _LOG_LINES, "limitBytes": 65536}
            try:
                path = f"{PODS.path(pod.namespace, pod.name)}/log"
                # A log comes from a node, whose silence says nothing about the API server.
                with self._in_time(silence_is_final=False):
                    text = self._session.client.text(path, {**query, "previous": str(previous)})
            except ClusterError:
                continue
            lines = [one_line(line, 200) for line in redact(text, self._session.secrets).splitlines() if line.strip()]
            if lines and not lines[0].startswith("unable to retrieve container logs"):
                return lines[-_LOG_LINES:]
        return []

    def _blocked_pod(self, pod: Json) -> BlockedPod | None:
        found = _obstacle_to(self._goal, pod, local_facts(self._session.client, PODS, pod))
        if not found:
            return None
        if self._goal.state == "ready" and not holds(pod, "Ready") and is_of_earlier_revision(pod, self._keeper(pod)):
            found = EARLIER_REVISION
        metadata = pod["metadata"]
        labels = metadata.get("labels") or {}
        return BlockedPod(
            metadata["namespace"], metadata["name"], metadata["uid"], owner_uids(pod), labels, pvcs_of(pod), found
        )

    def _keeper(self, pod: Json) -> Json:
        """Return the pod's StatefulSet or DaemonSet. These two may keep a pod after their template has changed."""
        owner = controller_of(pod)
        for resource in WORKLOADS:
            is_owner = (resource.api_version, resource.kind) == (owner.get("apiVersion"), owner.get("kind"))
            if is_owner and owner["uid"] not in self._controllers:
                self._controllers[owner["uid"]] = self._get(resource.path(pod["metadata"]["namespace"], owner["name"]))
        return self._controllers.get(owner.get("uid", ""), {})

    def _pod_queries(self, namespace: str) -> list[Json]:
        """Lists that hold the pods of every unready object, and as few others as can be told."""
        if namespace not in self._queries:
            objects = [
                each
                for each in self._unready
                if each.exists
                and each.identity.namespace == namespace
                and each.identity.built_in_kind in ("", *POD_RUNNERS)
            ]
            queries = [self._pod_query(each) for each in objects] if len(objects) <= _MAX_NARROW_LISTS else []
            self._queries[namespace] = queries if queries and all(queries) else [{}]
        return self._queries[namespace]

    def _pod_query(self, observed: ObservedObject) -> Json:
        kind = observed.identity.built_in_kind
        if kind == "Pod":
            return Selection(kind, name=observed.identity.name).query()
        labels = dig(self.body(observed), "spec", "selector", "matchLabels") if kind else None
        return by_labels(labels) if labels else {}

    @contextlib.contextmanager
    def _in_time(self, *, silence_is_final: bool = True) -> Iterator[None]:
        if time.monotonic() >= self._deadline:
            raise ClusterError(Cause.NO_REPLY, "no time is left for the diagnosis")
        with TimeLimit(0).applied() as limit:
            try:
                yield
            finally:
                if limit.silence and silence_is_final:
                    self._deadline = 0

    def _get(self, path: str) -> Json:
        try:
            with self._in_time():
                return self._session.client.get(path)
        except ClusterError:
            return {}

    def _list(self, path: str, reduce: Callable[[Json], Any], queries: Sequence[Json]) -> list[Any]:
        found = []
        for key, query in {(path, str(query)): query for query in queries}.items():
            if key not in self._lists:
                self._lists[key] = []
                with contextlib.suppress(ClusterError), self._in_time():
                    for page in self._session.client.pages(path, query):
                        self._lists[key] += filter(None, map(reduce, page["items"]))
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
