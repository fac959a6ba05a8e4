"""Define `Resource`, a kind as the API server serves it, and the built-in resources that need no discovery."""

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


def api_root(api_version: str) -> str:
    return f"/apis/{quote(api_version)}" if "/" in api_version else f"/api/{quote(api_version)}"


def workload_resource(api_version: str, kind: str) -> Resource:
    """Return the resource of a built-in kind that owns pods. No discovery is needed for those."""
    return Resource(api_version, kind, f"{kind.lower()}s", namespaced=True, has_status=True)


# The usual kinds that every supported Kubernetes serves by default, by API version.
STABLE_RESOURCES: dict[str, list[Resource]] = {}


def _stable(
    api_version: str, kind: str, plural: str, *short: str, cluster: bool = False, status: bool = False
) -> Resource:
    resource = Resource(api_version, kind, plural, not cluster, status, short)
    STABLE_RESOURCES.setdefault(api_version, []).append(resource)
    return resource


_ADMISSION, _NETWORKING, _RBAC = (
    "admissionregistration.k8s.io/v1",
    "networking.k8s.io/v1",
    "rbac.authorization.k8s.io/v1",
)

CLAIMS = _stable("v1", "PersistentVolumeClaim", "persistentvolumeclaims", "pvc", status=True)
CONFIG_MAPS = _stable("v1", "ConfigMap", "configmaps", "cm")
EVENTS = _stable("v1", "Event", "events", "ev")
NAMESPACES = _stable("v1", "Namespace", "namespaces", "ns", cluster=True, status=True)
NODES = _stable("v1", "Node", "nodes", "no", cluster=True, status=True)
PODS = _stable("v1", "Pod", "pods", "po", status=True)
SECRETS = _stable("v1", "Secret", "secrets")
SERVICES = _stable("v1", "Service", "services", "svc", status=True)
_stable("v1", "Endpoints", "endpoints", "ep")
_stable("v1", "LimitRange", "limitranges", "limits")
_stable("v1", "PersistentVolume", "persistentvolumes", "pv", cluster=True, status=True)
_stable("v1", "ResourceQuota", "resourcequotas", "quota", status=True)
_stable("v1", "ServiceAccount", "serviceaccounts", "sa")
_stable("apiregistration.k8s.io/v1", "APIService", "apiservices", cluster=True, status=True)
DAEMON_SETS = _stable("apps/v1", "DaemonSet", "daemonsets", "ds", status=True)
DEPLOYMENTS = _stable("apps/v1", "Deployment", "deployments", "deploy", status=True)
REPLICA_SETS = _stable("apps/v1", "ReplicaSet", "replicasets", "rs", status=True)
STATEFUL_SETS = _stable("apps/v1", "StatefulSet", "statefulsets", "sts", status=True)
AUTOSCALERS = _stable("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers", "hpa", status=True)
JOBS = _stable("batch/v1", "Job", "jobs", status=True)
_stable("batch/v1", "CronJob", "cronjobs", "cj", status=True)
_stable(_NETWORKING, "Ingress", "ingresses", "ing", status=True)
_stable(_NETWORKING, "IngressClass", "ingressclasses", cluster=True)
_stable(_NETWORKING, "NetworkPolicy", "networkpolicies", "netpol")
BUDGETS = _stable("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", "pdb", status=True)
_stable(_RBAC, "ClusterRole", "clusterroles", cluster=True)
_stable(_RBAC, "ClusterRoleBinding", "clusterrolebindings", cluster=True)
_stable(_RBAC, "Role", "roles")
_stable(_RBAC, "RoleBinding", "rolebindings")
STORAGE_CLASSES = _stable("storage.k8s.io/v1", "StorageClass", "storageclasses", "sc", cluster=True)
_stable("storage.k8s.io/v1", "CSIDriver", "csidrivers", cluster=True)
_stable(_ADMISSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations", cluster=True)
_stable(_ADMISSION, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations", cluster=True)
CRDS = _stable(
    "apiextensions.k8s.io/v1",
    "CustomResourceDefinition",
    "customresourcedefinitions",
    "crd",
    "crds",
    cluster=True,
    status=True,
)
_stable("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", "pc", cluster=True)
LEASES = _stable("coordination.k8s.io/v1", "Lease", "leases")
_stable("discovery.k8s.io/v1", "EndpointSlice", "endpointslices")

WORKLOADS = (DEPLOYMENTS, STATEFUL_SETS, DAEMON_SETS)


def is_stable(resource: Resource) -> bool:
    return any(each.kind == resource.kind for each in STABLE_RESOURCES.get(resource.api_version, ()))
