"""Look up what the readiness rules need to know besides the object itself."""

from __future__ import annotations

import re
import threading
from weakref import WeakKeyDictionary

from ..cluster.client import Client
from ..cluster.errors import ClusterError
from ..common.objects import Json, annotation, built_in_kind_of, dig, is_terminating, mappings, timestamp
from ..common.resources import PODS, Resource
from .conventions import is_inconclusive
from .verdict import Facts

_STORAGE_CLASSES = Resource("storage.k8s.io/v1", "StorageClass", "storageclasses", namespaced=False)
_CRDS = Resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", namespaced=False)
_READY_COLUMN = re.compile(r"""\.status\.conditions\[\?\(\s*@\.type\s*==\s*["']Ready["']\s*\)\]""")
# For each task's client: by the name of a CRD, the API versions in which it promises a Ready condition.
_promises: WeakKeyDictionary[Client, dict[str, set[str]]] = WeakKeyDictionary()
_reading_crd = threading.Lock()


def note_crd(client: Client, crd: Json) -> None:
    """A CRD that has been seen need not be read."""
    _promises.setdefault(client, {})[crd["metadata"]["name"]] = {
        f"{crd['spec']['group']}/{version['name']}"
        for version in mappings(crd, "spec", "versions")
        for column in mappings(version, "additionalPrinterColumns")
        if _READY_COLUMN.match(column["jsonPath"])
    }


def _crd_name(resource: Resource) -> str:
    return f"{resource.plural}.{resource.group}"


def _promises_ready(client: Client, resource: Resource, body: Json) -> bool | None:
    if built_in_kind_of(body) or not resource.has_status or is_terminating(body) or not is_inconclusive(body):
        return False
    versions = _promises.get(client, {}).get(_crd_name(resource))
    return None if versions is None else resource.api_version in versions


def local_facts(client: Client, resource: Resource, body: Json) -> Facts:
    """Those that cost no request."""
    created = timestamp(dig(body, "metadata", "creationTimestamp"))
    return Facts(
        age=client.now() - (created or 0),
        has_status_subresource=resource.has_status,
        promises_ready=_promises_ready(client, resource, body),
        other_names=(resource.plural, *resource.short_names),
    )


class FactFinder:
    """Good for one round of a wait: it remembers its answers."""

    def __init__(self, client: Client, timeout: float | None = None) -> None:
        self._client = client
        self._timeout = timeout
        self._crds_tried: set[str] = set()
        self._binds_late: dict[str, bool] = {}
        self._pvcs_in_use: dict[str, set[str]] = {}

    def facts(self, resource: Resource, body: Json) -> Facts:
        facts = local_facts(self._client, resource, body)
        if facts.promises_ready is None:
            self._read_crd(_crd_name(resource))
            return local_facts(self._client, resource, body)
        if built_in_kind_of(body) != "PersistentVolumeClaim" or dig(body, "status", "phase") == "Bound":
            return facts
        try:
            return facts._replace(awaits_first_consumer=self._awaits_first_consumer(body))
        except ClusterError:
            # The PVC then counts as pending, which is what its own status says.
            return facts

    def _read_crd(self, name: str) -> None:
        with _reading_crd:
            known = _promises.setdefault(self._client, {})
            if name in known or name in self._crds_tried:
                return
            self._crds_tried.add(name)
            try:
                note_crd(self._client, self._client.get(_CRDS.path(name=name), timeout=self._timeout))
            except ClusterError as error:
                # The user may not read CRDs, or an aggregated API serves the kind.
                if not error.transient:
                    known[name] = set()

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
