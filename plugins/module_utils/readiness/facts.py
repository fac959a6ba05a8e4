"""Look up what the readiness rules need to know besides the object itself."""

from __future__ import annotations

import re
import threading
from collections.abc import Collection
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ..cluster.client import Client
from ..cluster.errors import ClusterError
from ..common.objects import Json, annotation, built_in_kind_of, dig, is_terminating, mappings, timestamp
from ..common.resources import PODS, Resource
from .conventions import is_inconclusive, may_get_a_status
from .verdict import Facts

_STORAGE_CLASSES = Resource("storage.k8s.io/v1", "StorageClass", "storageclasses", namespaced=False)
_CRDS = Resource("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", namespaced=False)
_READY_COLUMN = re.compile(r"""\.status\.conditions\[\?\(\s*@\.type\s*==\s*["']Ready["']\s*\)\]""")
_reading_crd = threading.Lock()


class _Promises(NamedTuple):
    """The API versions in which a CRD promises a Ready condition, and any status at all."""

    ready: Collection[str] = ()
    status: Collection[str] = ()


# For each task's client, by the name of the CRD.
_promises: WeakKeyDictionary[Client, dict[str, _Promises]] = WeakKeyDictionary()


def note_crd(client: Client, crd: Json) -> None:
    """A CRD that has been seen need not be read."""
    ready, status = set(), set()
    for version in mappings(crd, "spec", "versions"):
        api_version = f"{crd['spec']['group']}/{version['name']}"
        columns = [str(each.get("jsonPath")) for each in mappings(version, "additionalPrinterColumns")]
        if any(map(_READY_COLUMN.match, columns)):
            ready.add(api_version)
        in_schema = dig(version, "schema", "openAPIV3Schema", "properties", "status")
        if in_schema is not None or any(each.startswith(".status") for each in columns):
            status.add(api_version)
    _promises.setdefault(client, {})[crd["metadata"]["name"]] = _Promises(ready, status)


def _crd_name(resource: Resource) -> str:
    return f"{resource.plural}.{resource.group}"


def local_facts(client: Client, resource: Resource, body: Json) -> Facts:
    """Those that cost no request."""
    age = client.now() - (timestamp(dig(body, "metadata", "creationTimestamp")) or 0)
    facts = Facts(age, resource.has_status, other_names=(resource.plural, *resource.short_names))
    if built_in_kind_of(body) or is_terminating(body):
        return facts
    if not (is_inconclusive(body) if resource.has_status else may_get_a_status(body, age)):
        return facts
    promises = _promises.get(client, {}).get(_crd_name(resource))
    if promises is None:
        return facts._replace(promises_ready=None)
    return facts._replace(
        promises_ready=resource.has_status and resource.api_version in promises.ready,
        promises_status=resource.api_version in promises.status,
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
                    known[name] = _Promises()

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
