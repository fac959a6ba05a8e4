"""Kubernetes objects as plain JSON, and what identifies one."""

from __future__ import annotations

import json
from datetime import datetime
from typing import Any, NamedTuple

Json = dict[str, Any]

# What every object has, whatever its kind.
HEADER_KEYS = frozenset(("apiVersion", "kind", "metadata"))
# The keys of `metadata` that the server updates when an object is written, and all that it sets on any object.
WRITE_METADATA = ("managedFields", "resourceVersion", "generation")
SERVER_METADATA = (*WRITE_METADATA, "uid", "creationTimestamp", "selfLink")
# What results and records say of a chart, with each key's name in Chart.yaml.
CHART_KEYS = {"name": "name", "version": "version", "app_version": "appVersion"}
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
# On a Secret, for `restart_on_change`. It is as secret as the values.
RESTART_KEY = "slipway.k8s/restart-key"
CONTENT_DIGEST = "slipway.k8s/content-digest"
WEBHOOKS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
# Their pods are meant to run for good.
POD_KEEPERS = ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "ReplicationController")
POD_OWNERS = (*POD_KEEPERS, "Job")
POD_RUNNERS = (*POD_OWNERS, "CronJob", "Pod")

# Groups that the API server itself serves. A kind missing from one of them will not appear later.
_BUILT_IN_GROUPS = frozenset(
    ["", "apps", "autoscaling", "batch", "extensions", "policy"]
    + [
        f"{name}.k8s.io"
        for name in (
            "admissionregistration",
            "apiextensions",
            "apiregistration",
            "authentication",
            "authorization",
            "certificates",
            "coordination",
            "discovery",
            "events",
            "flowcontrol.apiserver",
            "networking",
            "node",
            "rbac.authorization",
            "resource",
            "scheduling",
            "storage",
        )
    ]
)


class Identity(NamedTuple):
    """Names an object whatever its API version. `namespace` is empty for a cluster-scoped one."""

    group: str
    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.qualified_name}"

    @property
    def qualified_name(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    @property
    def group_kind(self) -> tuple[str, str]:
        return self.group, self.kind

    @property
    def built_in_kind(self) -> str:
        return built_in_kind(self.group, self.kind)

    def describe(self, api_version: str) -> Json:
        """Return the keys that name an object in a task's result."""
        return {"api_version": api_version, "kind": self.kind, "namespace": self.namespace or None, "name": self.name}


def identity_of(body: Json) -> Identity:
    metadata = body["metadata"]
    return Identity(group_of(body["apiVersion"]), body["kind"], metadata.get("namespace") or "", metadata["name"])


def namespace_identity(name: str) -> Identity:
    return Identity("", "Namespace", "", name)


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def is_built_in(group: str) -> bool:
    return group in _BUILT_IN_GROUPS


def can_be_defined(group: str) -> bool:
    """Return whether a CRD can add kinds to this group. Its name needs a dot for that, which `core` lacks."""
    return "." in group and not is_built_in(group)


def built_in_kind(group: str, kind: str) -> str:
    """Return the kind, or nothing for a custom one: Knative's Service must not pass for the core Service."""
    return kind if is_built_in(group) else ""


def built_in_kind_of(body: Json) -> str:
    return built_in_kind(group_of(body["apiVersion"]), body["kind"])


def dig(value: Any, *keys: str) -> Any:
    """Return the value under nested keys, or None if a key is missing or its parent is not a mapping."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def mappings(value: Any, *keys: str) -> list[Json]:
    """Return the mappings in the list under nested keys. Custom kinds may hold anything there."""
    found = dig(value, *keys)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def annotation(body: Json, key: str) -> Any:
    return dig(body, "metadata", "annotations", key)


def has_ttl(body: Json) -> bool:
    return built_in_kind_of(body) == "Job" and dig(body, "spec", "ttlSecondsAfterFinished") is not None


def is_terminating(body: Json) -> bool:
    return bool(dig(body, "metadata", "deletionTimestamp"))


def is_finished(pod: Json) -> bool:
    return dig(pod, "status", "phase") in ("Succeeded", "Failed")


def without_server_metadata(body: Json) -> Json:
    return {**body, "metadata": {key: value for key, value in body["metadata"].items() if key not in SERVER_METADATA}}


def canonical_json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def same_json(left: Any, right: Any) -> bool:
    """Compare two values. Unlike Python's equality, this tells true from 1 at any depth."""
    if left is right:
        return True
    return left == right and (isinstance(left, str) or canonical_json(left) == canonical_json(right))


def copy_json(value: Any) -> Any:
    return json.loads(json.dumps(value))


def timestamp(text: Any) -> float | None:
    """Return an RFC 3339 time as seconds since the epoch, without its fraction."""
    if not isinstance(text, str):
        return None
    zone = text[19:].lstrip(".0123456789").upper().replace("Z", "+00:00")
    try:
        return datetime.fromisoformat(text[:19] + zone).timestamp()
    except ValueError:
        return None


def uid_of(body: Json) -> str:
    return body["metadata"].get("uid", "")


def version_of(body: Json) -> str:
    return body["metadata"].get("resourceVersion", "")


def status_written_at(live: Json) -> float:
    """Return when the status was last written, or infinity if managedFields do not say."""
    writes = (each for each in mappings(live, "metadata", "managedFields") if each.get("subresource") == "status")
    return max((timestamp(each.get("time")) or 0 for each in writes), default=float("inf"))
