"""Look up what the readiness rules need to know besides the object itself."""

from __future__ import annotations

import contextlib
import re
import threading
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ..cluster.errors import Cause, ClusterError, ignoring
from ..cluster.reader import Reader
from ..common.objects import Json, annotation, built_in_kind_of, dig, is_terminating, mappings, timestamp
from ..common.resources import CRDS, PODS, STORAGE_CLASSES, Resource
from .conventions import has_no_status, is_inconclusive, may_get_a_status
from .verdict import Facts

_READY_COLUMN = re.compile(r"""\.status\.conditions\[\?\(\s*@\.type\s*==\s*["']Ready["']\s*\)\]""")
_reading_crd = threading.Lock()


class _CrdHints(NamedTuple):
    """Whether one version of a CRD announces a Ready condition, and any status at all."""

    ready: bool = False
    status: bool = False
    # It has a column named Ready, whose source is not known.
    has_ready_column: bool = False


# For each task's reader, by the API version and the plural.
_hints: WeakKeyDictionary[Reader, dict[tuple[str, str], _CrdHints]] = WeakKeyDictionary()


def note_crd(reader: Reader, crd: Json) -> None:
    """Remember the hints of a CRD, so that no wait has to read it."""
    for version in mappings(crd, "spec", "versions"):
        columns = [str(each.get("jsonPath")) for each in mappings(version, "additionalPrinterColumns")]
        in_schema = dig(version, "schema", "openAPIV3Schema", "properties", "status")
        status = in_schema is not None or any(each.startswith(".status") for each in columns)
        key = (f"{crd['spec']['group']}/{version['name']}", dig(crd, "spec", "names", "plural"))
        _hints.setdefault(reader, {})[key] = _CrdHints(any(map(_READY_COLUMN.match, columns)), status)


def local_facts(reader: Reader, resource: Resource, body: Json) -> Facts:
    """Return the facts that cost no request."""
    age = reader.now() - (timestamp(dig(body, "metadata", "creationTimestamp")) or 0)
    facts = Facts(age, resource.has_status, other_names=(resource.plural, *resource.short_names))
    if built_in_kind_of(body) or is_terminating(body):
        return facts
    if not (is_inconclusive(body) if resource.has_status else may_get_a_status(body, age)):
        return facts
    hints = _hints.get(reader, {}).get((resource.api_version, resource.plural))
    if hints is None:
        return facts._replace(promises_ready=None)
    promises_ready = hints.ready or (hints.has_ready_column and has_no_status(body))
    return facts._replace(promises_ready=resource.has_status and promises_ready, promises_status=hints.status)


class FactFinder:
    """Finds the facts that cost requests. It caches its answers, so it serves for one round of a wait."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._crds_tried: set[tuple[str, str]] = set()
        self._binds_late: dict[str, bool] = {}
        self._pvcs_in_use: dict[str, set[str]] = {}

    def facts(self, resource: Resource, body: Json) -> Facts:
        facts = local_facts(self._reader, resource, body)
        if facts.promises_ready is None:
            self._learn_hints(resource, body)
            return local_facts(self._reader, resource, body)
        if built_in_kind_of(body) != "PersistentVolumeClaim" or dig(body, "status", "phase") == "Bound":
            return facts
        try:
            return facts._replace(awaits_first_consumer=self._awaits_first_consumer(body))
        except ClusterError:
            # The PVC then counts as pending, which is what its own status says.
            return facts

    def _learn_hints(self, resource: Resource, body: Json) -> None:
        with _reading_crd:
            known, key = _hints.setdefault(self._reader, {}), (resource.api_version, resource.plural)
            if key in known or key in self._crds_tried:
                return
            self._crds_tried.add(key)
            try:
                if not self._read_crd(resource):
                    known[key] = self._published_hints(resource, body)
            except ClusterError as error:
                if error.transient:
                    return
            # An aggregated API has no CRD, and so no hints.
            known.setdefault(key, _CrdHints())

    def _read_crd(self, resource: Resource) -> bool:
        """Note the resource's CRD, if it has one. Return False if the user may not read CRDs."""
        with ignoring(Cause.FORBIDDEN):
            if crd := self._reader.get(CRDS, "", f"{resource.plural}.{resource.group}"):
                note_crd(self._reader, crd)
            return True
        return False

    def _published_hints(self, resource: Resource, body: Json) -> _CrdHints:
        """Read what the server shows of a CRD to anyone who may read its resources: the columns and the schema."""
        namespace, name = body["metadata"].get("namespace", ""), body["metadata"]["name"]
        columns = self._reader.printer_columns(resource, namespace, name)
        # The server describes a column by its JSONPath, unless the CRD has a description for it.
        descriptions = [str(each.get("description")) for each in columns]
        described = [each for each in columns if "JSONPath" not in str(each.get("description"))]
        return _CrdHints(
            any(map(_READY_COLUMN.search, descriptions)),
            resource.has_status or any(" .status" in each for each in descriptions) or self._may_have_status(resource),
            any(str(each.get("name")).lower() == "ready" for each in described),
        )

    def _may_have_status(self, resource: Resource) -> bool:
        """Return False only if the published schema shows that the kind has none. That of a new CRD comes late."""
        with contextlib.suppress(ClusterError):
            schema = self._reader.schemas(resource.api_version).get(resource.kind)
            return schema is None or dig(schema, "properties", "status") is not None
        return True

    def _awaits_first_consumer(self, pvc: Json) -> bool:
        name = dig(pvc, "spec", "storageClassName")
        if not name or dig(pvc, "spec", "volumeName") or annotation(pvc, "volume.kubernetes.io/selected-node"):
            return False
        if name not in self._binds_late:
            self._binds_late[name] = False
            storage_class = self._reader.get(STORAGE_CLASSES, "", name)
            self._binds_late[name] = dig(storage_class, "volumeBindingMode") == "WaitForFirstConsumer"
        if not self._binds_late[name]:
            return False
        namespace = pvc["metadata"]["namespace"]
        if namespace not in self._pvcs_in_use:
            pods = self._reader.list(PODS, namespace)
            self._pvcs_in_use[namespace] = {used for pod in pods for used in pvcs_of(pod)}
        return pvc["metadata"]["name"] not in self._pvcs_in_use[namespace]


def pvcs_of(pod: Json) -> list[str]:
    names = (dig(volume, "persistentVolumeClaim", "claimName") for volume in mappings(pod, "spec", "volumes"))
    return [name for name in names if name]
