"""Find out whether an autoscaler sets an object's replicas, in which case apply.py leaves them alone."""

from __future__ import annotations

from collections.abc import Iterable

from ..cluster.errors import ClusterError
from ..common.errors import SlipwayError
from ..common.objects import Json, dig
from ..common.resources import AUTOSCALERS
from ..fields.controllers import REPLICAS, is_scaled_by_autoscaler
from ..plan.apply import Existing
from ..plan.ownership import OURS_BY_CREATION
from ..plan.target import Target
from .context import Context


class Autoscalers:
    def __init__(self, context: Context, objects: Iterable[Target]) -> None:
        self._reader = context.session.reader
        self._policy = context.policy
        self._in_input = {_target(each.body) for each in objects if dig(each.body, "spec", "scaleTargetRef")}
        self._in_cluster: dict[str, set[tuple[str, ...]]] = {}

    def has_replicas_of(self, target: Target, live: Json) -> bool:
        answer = is_scaled_by_autoscaler(target.body, live)
        if answer is not None:
            return answer
        namespace = live["metadata"].get("namespace", "")
        workload = (namespace, live["kind"], live["metadata"]["name"])
        if workload in self._in_input:
            return True
        try:
            if namespace not in self._in_cluster:
                self._in_cluster[namespace] = set(map(_target, self._reader.list(AUTOSCALERS, namespace)))
        except ClusterError as error:
            if error.transient:
                raise
            return self._without_the_list(target, live, error)
        return workload in self._in_cluster[namespace]

    def _without_the_list(self, target: Target, live: Json, error: ClusterError) -> bool:
        """Answer for a user who may not list autoscalers. Fail only if the answer decides whether it is scaled."""
        if dig(target.body, "spec", "replicas") is None:
            # Nothing has scaled it, so the count belongs to whoever wrote it.
            return False
        count = live["spec"]["replicas"]
        if dig(Existing(target, live, OURS_BY_CREATION, self._policy).wanted, "spec", "replicas") == count:
            return True
        raise SlipwayError(
            f"something has scaled it to {count}, and it takes `list` on horizontalpodautoscalers to tell whether that "
            f"was an autoscaler; grant that permission, or add {REPLICAS} to `ignore_fields`. The server says: {error}"
        )


def _target(autoscaler: Json) -> tuple[str, ...]:
    """Return the namespace, kind and name of what is scaled. In KEDA's ScaledObject, the kind is optional."""
    kind, name = (dig(autoscaler, "spec", "scaleTargetRef", key) for key in ("kind", "name"))
    return autoscaler["metadata"].get("namespace", ""), str(kind or "Deployment"), str(name)
