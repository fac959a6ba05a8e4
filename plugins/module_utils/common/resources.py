"""`Resource`, a kind as the API server serves it, and the built-in resources that need no discovery."""

from __future__ import annotations

from typing import NamedTuple
from urllib.parse import quote

from .objects import Identity, group_of


class Resource(NamedTuple):
    api_version: str
    kind: str
    plural: str
    namespaced: bool
    has_status: bool = False
    short_names: tuple[str, ...] = ()
    # False for a kind such as SubjectAccessReview, which is a request that the server answers and forgets.
    is_stored: bool = True

    @property
    def group(self) -> str:
        return group_of(self.api_version)

    def path(self, namespace: str = "", name: str = "") -> str:
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace and self.namespaced else ""
        return f"{api_root(self.api_version)}{scope}/{self.plural}" + (f"/{quote(name, safe='')}" if name else "")

    def path_of(self, identity: Identity) -> str:
        return self.path(identity.namespace, identity.name)

    def answers_to(self, word: str) -> bool:
        return word.lower() in (self.kind.lower(), self.plural, *self.short_names)


def workload_resource(api_version: str, kind: str) -> Resource:
    """Return the resource of a built-in kind that owns pods. No discovery is needed for those."""
    return Resource(api_version, kind, f"{kind.lower()}s", namespaced=True, has_status=True)


BUDGETS = Resource("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", namespaced=True, has_status=True)
CONFIG_MAPS = Resource("v1", "ConfigMap", "configmaps", namespaced=True)
DEPLOYMENTS = workload_resource("apps/v1", "Deployment")
JOBS = workload_resource("batch/v1", "Job")
LEASES = Resource("coordination.k8s.io/v1", "Lease", "leases", namespaced=True)
NAMESPACES = Resource("v1", "Namespace", "namespaces", namespaced=False, has_status=True)
NODES = Resource("v1", "Node", "nodes", namespaced=False, has_status=True)
PODS = Resource("v1", "Pod", "pods", namespaced=True, has_status=True)
REPLICA_SETS = workload_resource("apps/v1", "ReplicaSet")
SECRETS = Resource("v1", "Secret", "secrets", namespaced=True)
SERVICES = Resource("v1", "Service", "services", namespaced=True)
STATEFUL_SETS = workload_resource("apps/v1", "StatefulSet")
WORKLOADS = (DEPLOYMENTS, STATEFUL_SETS, workload_resource("apps/v1", "DaemonSet"))


def api_root(api_version: str) -> str:
    return f"/apis/{quote(api_version)}" if "/" in api_version else f"/api/{quote(api_version)}"
