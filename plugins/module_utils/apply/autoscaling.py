"""Whether an object's replicas are an autoscaler's to set."""

from __future__ import annotations

from ..cluster.client import Client
from ..cluster.discovery import Resource
from ..cluster.errors import ClusterError
from ..common.objects import Json, dig
from ..fields.fieldsets import fields_of, managers

_AUTOSCALERS = Resource("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers", namespaced=True)


def is_autoscaled(client: Client, body: Json, live: Json) -> bool:
    """`kubectl scale` uses the same subresource as an autoscaler, but that is a person's edit, which is mended."""
    wanted = dig(body, "spec", "replicas")
    if wanted is None:
        return False
    owners = [entry for entry in managers(live) if dig(fields_of(entry), "f:spec", "f:replicas") is not None]
    if owners:
        return any(
            entry.get("subresource") == "scale" and not entry.get("manager", "").startswith("kubectl")
            for entry in owners
        )
    # Scaling to zero leaves the field with no owner, so nothing in the object tells who did it.
    return dig(live, "spec", "replicas") == 0 and _has_autoscaler(client, live)


def _has_autoscaler(client: Client, live: Json) -> bool:
    metadata = live["metadata"]
    try:
        autoscalers = list(client.items(_AUTOSCALERS.path(metadata.get("namespace", "")), {}))
    except ClusterError as error:
        if error.transient:
            raise
        return False
    targets = (autoscaler["spec"]["scaleTargetRef"] for autoscaler in autoscalers)
    return any((target["kind"], target["name"]) == (live["kind"], metadata["name"]) for target in targets)
