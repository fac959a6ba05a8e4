"""Look up what the readiness rules need to know besides the object itself."""

from __future__ import annotations

from ..cluster.client import Client
from ..cluster.errors import ClusterError
from ..common.objects import Json, annotation, built_in_kind_of, dig, mappings, timestamp
from ..common.resources import PODS, Resource
from .verdict import Facts

_STORAGE_CLASSES = Resource("storage.k8s.io/v1", "StorageClass", "storageclasses", namespaced=False)


def local_facts(client: Client, resource: Resource, body: Json) -> Facts:
    """Those that cost no request."""
    created = timestamp(dig(body, "metadata", "creationTimestamp"))
    return Facts(age=client.now() - (created or 0), has_status_subresource=resource.has_status)


class FactFinder:
    """Good for one round of a wait: it remembers its answers."""

    def __init__(self, client: Client, timeout: float | None = None) -> None:
        self._client = client
        self._timeout = timeout
        self._binds_late: dict[str, bool] = {}
        self._pvcs_in_use: dict[str, set[str]] = {}

    def facts(self, resource: Resource, body: Json) -> Facts:
        facts = local_facts(self._client, resource, body)
        if built_in_kind_of(body) != "PersistentVolumeClaim" or dig(body, "status", "phase") == "Bound":
            return facts
        try:
            return facts._replace(awaits_first_consumer=self._awaits_first_consumer(body))
        except ClusterError:
            # The PVC then counts as pending, which is what its own status says.
            return facts

    def _awaits_first_consumer(self, pvc: Json) -> bool:
        name = dig(pvc, "spec", "storageClassName")
        if not name or dig(pvc, "spec", "volumeName") or annotation(pvc, "volume.kubernetes.io/selected-node"):
            return False
        if name not in self._binds_late:
            self._binds_late[name] = False
            storage_class = self._client.get(_STORAGE_CLASSES.path(name=name), timeout=self._timeout)
            self._binds_late[name] = storage_class.get("volumeBindingMode") == "WaitForFirstConsumer"
        if not self._binds_late[name]:
            return False
        namespace = pvc["metadata"]["namespace"]
        if namespace not in self._pvcs_in_use:
            pods = self._client.items(PODS.path(namespace), {}, timeout=self._timeout)
            self._pvcs_in_use[namespace] = {used for pod in pods for used in pvcs_of(pod)}
        return pvc["metadata"]["name"] not in self._pvcs_in_use[namespace]


def pvcs_of(pod: Json) -> list[str]:
    names = (dig(volume, "persistentVolumeClaim", "claimName") for volume in mappings(pod, "spec", "volumes"))
    return [name for name in names if name]
