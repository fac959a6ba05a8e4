"""Whether an object's replicas are an autoscaler's to set."""

from __future__ import annotations

from collections.abc import Iterable

from ..cluster.client import Client
from ..cluster.errors import ClusterError
from ..common.objects import Json, dig
from ..common.resources import Resource
from ..fields.controllers import is_scaled_by_autoscaler
from ..plan.desired import Desired

_AUTOSCALERS = Resource("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers", namespaced=True)


class Autoscalers:
    def __init__(self, client: Client, objects: Iterable[Desired]) -> None:
        self._client = client
        self._in_input = {_target(each.body) for each in objects if dig(each.body, "spec", "scaleTargetRef")}
        self._in_cluster: dict[str, set[tuple[str, ...]]] = {}

    def has_replicas_of(self, wanted: Json, live: Json) -> bool:
        answer = is_scaled_by_autoscaler(wanted, live)
        if answer is not None:
            return answer
        namespace = live["metadata"].get("namespace", "")
        target = (namespace, live["kind"], live["metadata"]["name"])
        if target in self._in_input:
            return True
        try:
            if namespace not in self._in_cluster:
                self._in_cluster[namespace] = set(map(_target, self._client.items(_AUTOSCALERS.path(namespace), {})))
        except ClusterError as error:
            if error.transient:
                raise
            # Without the list, only what something has scaled to a number of its own is left alone.
            return dig(wanted, "spec", "replicas") is not None and live["spec"]["replicas"] != 0
        return target in self._in_cluster[namespace]


def _target(autoscaler: Json) -> tuple[str, ...]:
    """KEDA's ScaledObject has the same reference, in which the kind is optional."""
    kind, name = (dig(autoscaler, "spec", "scaleTargetRef", key) for key in ("kind", "name"))
    return autoscaler["metadata"].get("namespace", ""), str(kind or "Deployment"), str(name)
