"""The workloads whose pods a drain moves, and whether they have them back."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping

from ..common.errors import TransientError
from ..common.objects import Identity, Json, dig, identity_of, is_terminating
from ..common.owners import controller_of, owner_identity
from ..common.resources import DEPLOYMENTS, PODS, REPLICA_SETS, STATEFUL_SETS, workload_resource
from ..common.selectors import by_labels, pod_selector_of, selects
from ..common.text import count
from ..engine.context import Context
from ..readiness.pods import obstacle
from ..readiness.verdict import holds

_SCALED = {
    (each.group, each.kind): each
    for each in (DEPLOYMENTS, REPLICA_SETS, STATEFUL_SETS, workload_resource("v1", "ReplicationController"))
}
# Says whether a workload is worth waiting for, from its unready pods and whether it is known to want more pods.
IsAwaited = Callable[[list[Json], bool], bool]


class Workloads:
    """Reads workloads and their pods. Each method makes one attempt, and callers decide what to retry."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._top_owner = functools.cache(self._deployment_or_itself)

    def of(self, pod: Json) -> Identity | None:
        """Return the pod's workload, or None unless it has a controller and is meant to keep running."""
        owner = _owner_of(pod)
        return self._top_owner(owner) if owner and dig(pod, "spec", "restartPolicy") == "Always" else None

    def find(self, workload: Identity) -> Json | None:
        return self._context.session.reader.get(_SCALED[workload.group_kind], workload.namespace, workload.name)

    def ready_pods(self, workload: Identity) -> int:
        return sum(holds(pod, "Ready") for pod in self._pods_and_replicas(workload)[0])

    def check_ready(self, awaited: dict[Identity, int], is_awaited: IsAwaited) -> None:
        """Raise for the first workload that lacks pods. Those before it are removed from `awaited`."""
        for workload, shortfall in self.shortfalls(dict(awaited), is_awaited):
            if shortfall:
                raise TransientError(shortfall)
            del awaited[workload]

    def shortfalls(self, awaited: Mapping[Identity, int], is_awaited: IsAwaited) -> Iterator[tuple[Identity, str]]:
        """Yield each workload with what it lacks of the ready pods that it had, which is empty if nothing."""
        for workload, before in awaited.items():
            pods, replicas = self._pods_and_replicas(workload)
            unready = _newest_unready(pods)
            ready, wanted = len(pods) - len(unready), before if replicas is None else min(before, replicas)
            # The newest stand in for the missing pods. An older one that has no node was waiting for one before.
            unready = [pod for rank, pod in enumerate(unready) if rank < wanted - ready or pod["spec"].get("nodeName")]
            if ready < wanted and is_awaited(unready, len(pods) < (replicas or 0)):
                yield workload, f"{workload} has {ready} of {count(wanted, 'ready pod')}; {_why_not_ready(unready)}"
            else:
                yield workload, ""

    def why_no_ready_replacement(self, workload: Identity) -> str:
        return _why_not_ready(_newest_unready(self._pods_and_replicas(workload)[0]))

    def _pods_and_replicas(self, workload: Identity) -> tuple[list[Json], int | None]:
        """Return the workload's pods, and its replicas if its kind is known.

        The pods are listed because the workload's status lags behind an eviction.
        """
        items = functools.partial(self._context.cluster.items, PODS, workload.namespace)
        if workload.group_kind not in _SCALED:
            return [pod for pod in items() if _owner_of(pod) == workload and not is_terminating(pod)], None
        live = self.find(workload)
        if live is None or is_terminating(live):
            return [], 0
        selector = pod_selector_of(live) or {}
        pods = (pod for pod in items(by_labels(selector.get("matchLabels") or {})) if selects(selector, pod))
        return [pod for pod in pods if not is_terminating(pod) and self.of(pod) == workload], live["spec"]["replicas"]

    def _deployment_or_itself(self, owner: Identity) -> Identity:
        replica_set = self.find(owner) if owner.group_kind == ("apps", "ReplicaSet") else None
        above = _owner_of(replica_set) if replica_set else None
        return above if above and above.group_kind == ("apps", "Deployment") else owner


def _newest_unready(pods: list[Json]) -> list[Json]:
    """Return the unready pods, newest first. Of those from the same second, one without a node comes first."""
    unready = (pod for pod in pods if not holds(pod, "Ready"))
    return sorted(
        unready, key=lambda pod: (pod["metadata"]["creationTimestamp"], "nodeName" not in pod["spec"]), reverse=True
    )


def _why_not_ready(unready: list[Json]) -> str:
    return f"{identity_of(unready[0])}: {obstacle(unready[0]).text}" if unready else "no successor has been created"


def _owner_of(body: Json) -> Identity | None:
    owner, namespace = controller_of(body), body["metadata"]["namespace"]
    return owner_identity(owner, namespace) if owner else None
