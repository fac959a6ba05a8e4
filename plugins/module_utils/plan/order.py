"""Define the order in which objects are applied and deleted: by tiers of kinds, and by their own dependencies.

engine/step_graph.py builds the graph of a run from this.
"""

from __future__ import annotations

from collections.abc import Sequence

from ..common.errors import InputError, raise_faults
from ..common.graphs import find_cycle
from ..common.objects import WEBHOOKS, Identity, annotation, dig, is_built_in, mappings, namespace_identity
from ..manifests.check import is_path_segment
from ..transforms.restarts import is_marked, used_by
from .target import Target

DEPENDS_ON = "config.kubernetes.io/depends-on"

_FOUNDATIONS = (
    "Namespace",
    "CustomResourceDefinition",
    "ServiceAccount",
    "Role",
    "ClusterRole",
    "ConfigMap",
    "LimitRange",
    "ResourceQuota",
    "NetworkPolicy",
    "PersistentVolume",
    "CSIDriver",
    "DeviceClass",
    "IngressClass",
    "PriorityClass",
    "RuntimeClass",
    "StorageClass",
    "VolumeAttributesClass",
)
# A binding needs its role, a token Secret its ServiceAccount and a PVC its class. Pods learn of Services at start.
_USERS_OF_FOUNDATIONS = ("RoleBinding", "ClusterRoleBinding", "Secret", "PersistentVolumeClaim", "Service")
# These make the API server call out or refuse, and must not get in the way of their own back end.
_INTERCEPTORS = (*WEBHOOKS, "MutatingAdmissionPolicyBinding", "ValidatingAdmissionPolicyBinding", "APIService")
_WORKLOAD_TIER, _LAST_TIER = 2, 3
_TIERS = {
    **dict.fromkeys(_FOUNDATIONS, 0),
    **dict.fromkeys(_USERS_OF_FOUNDATIONS, 1),
    **dict.fromkeys(_INTERCEPTORS, _LAST_TIER),
}

CUSTOM_RESOURCE_REMOVAL, CRD_REMOVAL, WORKLOAD_REMOVAL = 0, 2, 3


def apply_tier(identity: Identity) -> int:
    return _TIERS.get(identity.built_in_kind, _WORKLOAD_TIER)


def removal_tier(identity: Identity) -> int:
    """Return the reverse of the apply order, but delete custom resources and CRDs while their operator still runs."""
    if not is_built_in(identity.group):
        return CUSTOM_RESOURCE_REMOVAL
    if identity.kind == "CustomResourceDefinition":
        return CRD_REMOVAL
    if identity.kind == "Namespace":
        return CRD_REMOVAL + _LAST_TIER + 1
    tier = apply_tier(identity)
    return 1 if tier == _LAST_TIER else CRD_REMOVAL + _LAST_TIER - tier


def intercepts(configuration: Target, workload: Target) -> bool:
    """Return whether a configuration's webhooks, while they are down, may block a workload or its pods.

    Only the rules' resources and the failure policy are read, so the answer errs towards yes.
    """
    plural = workload.resource.plural if workload.resource else ""
    return any(
        str(resource).removesuffix("/*") in ("*", "pods", "replicasets", plural)
        for webhook in mappings(configuration.body, "webhooks")
        if webhook.get("failurePolicy") != "Ignore"
        for rule in mappings(webhook, "rules")
        if isinstance(rule.get("resources"), list)
        for resource in rule["resources"]
    )


class Dependencies:
    """The objects that each object needs. `default_namespace` is for objects whose scope is not known yet."""

    def __init__(self, objects: Sequence[Target], default_namespace: str = "") -> None:
        self.by_identity = {each.identity: each for each in objects}
        for each in objects:
            if default_namespace and not each.identity.namespace:
                self.by_identity.setdefault(each.identity._replace(namespace=default_namespace), each)
        self._crds = {each.defined_kind: each for each in objects}
        self.declared: dict[Target, list[Identity]] = {}
        faults = []
        for each in objects:
            try:
                self.declared[each] = parse_depends_on(annotation(each.body, DEPENDS_ON) or "")
            except InputError as error:
                faults.append(f"{each.source}: {error}")
        raise_faults(faults)
        if any(self.declared.values()):
            self._refuse_cycles(objects)

    def namespace_of(self, target: Target) -> Target | None:
        return self.by_identity.get(namespace_identity(target.identity.namespace))

    def crd_of(self, target: Target) -> Target | None:
        return self._crds.get(target.identity.group_kind)

    def holders_of(self, target: Target) -> list[Target]:
        """Return the objects without which Kubernetes would accept this one and then delete it."""
        identity, body = target.identity, target.body
        names = {
            "Secret": ("ServiceAccount", identity.namespace, annotation(body, "kubernetes.io/service-account.name")),
            "Endpoints": ("Service", identity.namespace, identity.name),
            "Pod": ("Node", "", dig(body, "spec", "nodeName")),
        }
        kind, namespace, name = names.get(identity.built_in_kind, ("", "", ""))
        holder = self.by_identity.get(Identity("", kind, namespace, str(name)))
        return [holder] if holder else []

    def config_of(self, target: Target) -> list[Target]:
        """Return the input's ConfigMaps and Secrets that must be applied before a workload with `restart_on_change`.

        Otherwise the workload could restart with the old configuration, and no later run would restart it again. One
        that has a `depends-on` is left out, since it may be waiting for this very workload.
        """
        if not is_marked(target.body):
            return []
        used = sorted(used_by(target.identity, target.body))
        return [each for each in map(self.by_identity.get, used) if each and not self.declared[each]]

    def within_input(self, target: Target) -> list[Target]:
        """Return the object's Namespace, its CRD and what its `depends-on` names, where the input has them."""
        declared = map(self.by_identity.get, self.declared[target])
        return [need for need in (self.namespace_of(target), self.crd_of(target), *declared) if need]

    def needed_by(self) -> dict[Identity, Identity]:
        """Map each object that a `depends-on` names to the object that names it."""
        return {need: each.identity for each, needs in self.declared.items() for need in needs}

    def _refuse_cycles(self, objects: Sequence[Target]) -> None:
        cycle = find_cycle({each: self.within_input(each) for each in objects})
        if cycle:
            chain = " -> ".join(str(each.identity) for each in cycle)
            raise InputError(f"{cycle[0].source}: {DEPENDS_ON} forms a cycle: {chain}")


def parse_depends_on(text: str) -> list[Identity]:
    """Return the objects that the text of a `depends-on` annotation names."""
    identities = []
    for reference in filter(None, (part.strip() for part in text.split(","))):
        parts = reference.split("/")
        is_namespaced = len(parts) == 5 and parts[1] == "namespaces"
        if not (is_namespaced or len(parts) == 3) or not all(map(is_path_segment, parts[1:])):
            forms = "GROUP/KIND/NAME or GROUP/namespaces/NAMESPACE/KIND/NAME, with no GROUP for core kinds"
            raise InputError(f"{DEPENDS_ON} has {reference!r}, which is not {forms}")
        identities.append(Identity(parts[0], parts[-2], parts[2] if is_namespaced else "", parts[-1]))
    return identities
