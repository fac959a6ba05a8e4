"""What goes before what."""

from __future__ import annotations

from collections.abc import Sequence

from ..common.errors import InputError, raise_faults
from ..common.graphs import find_cycle
from ..common.objects import Identity, annotation, is_built_in, mappings, namespace_identity
from ..manifests.check import is_path_segment
from .entry import Entry
from .plan import defined_kind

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
# A binding needs its role, a token Secret its account and a claim its class. Pods learn of Services at start.
_USERS_OF_FOUNDATIONS = ("RoleBinding", "ClusterRoleBinding", "Secret", "PersistentVolumeClaim", "Service")
WEBHOOKS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
# These make the API server call out or refuse, and must not get in the way of their own back end.
_GATEKEEPERS = (*WEBHOOKS, "MutatingAdmissionPolicyBinding", "ValidatingAdmissionPolicyBinding", "APIService")
_WORKLOAD_TIER, _LAST_TIER = 2, 3
_TIERS = {
    **dict.fromkeys(_FOUNDATIONS, 0),
    **dict.fromkeys(_USERS_OF_FOUNDATIONS, 1),
    **dict.fromkeys(_GATEKEEPERS, _LAST_TIER),
}

CUSTOM_RESOURCE_REMOVAL, DEFINITION_REMOVAL = 0, 2


def apply_tier(identity: Identity) -> int:
    return _TIERS.get(identity.built_in_kind, _WORKLOAD_TIER)


def removal_tier(identity: Identity) -> int:
    """The reverse, except that custom resources and their definitions go while their operator still runs."""
    if not is_built_in(identity.group):
        return CUSTOM_RESOURCE_REMOVAL
    if identity.kind == "CustomResourceDefinition":
        return DEFINITION_REMOVAL
    if identity.kind == "Namespace":
        return DEFINITION_REMOVAL + _LAST_TIER + 1
    tier = apply_tier(identity)
    return 1 if tier == _LAST_TIER else DEFINITION_REMOVAL + _LAST_TIER - tier


def intercepts(configuration: Entry, workload: Entry) -> bool:
    """Whether its webhooks, while they are down, may keep a workload or its pods from being made."""
    plural = workload.resource.plural if workload.resource else ""
    return any(
        resource in ("*", "*/*", "pods", "replicasets", plural)
        for webhook in mappings(configuration.body, "webhooks")
        if webhook.get("failurePolicy") != "Ignore"
        for rule in mappings(webhook, "rules")
        if isinstance(rule.get("resources"), list)
        for resource in rule["resources"]
    )


class Dependencies:
    """What each entry cannot do without. `default_namespace` is for entries whose scope is not settled yet."""

    def __init__(self, entries: Sequence[Entry], default_namespace: str = "") -> None:
        self.by_identity = {entry.identity: entry for entry in entries}
        for entry in entries if default_namespace else ():
            if not entry.identity.namespace:
                self.by_identity.setdefault(entry.identity._replace(namespace=default_namespace), entry)
        self._definitions = {defined_kind(entry): entry for entry in entries}
        self.declared: dict[Entry, list[Identity]] = {}
        faults = []
        for entry in entries:
            try:
                self.declared[entry] = parse_depends_on(annotation(entry.body, DEPENDS_ON) or "")
            except InputError as error:
                faults.append(f"{entry.source}: {error}")
        raise_faults(faults)
        if any(self.declared.values()):
            self._refuse_cycles(entries)

    def namespace_of(self, entry: Entry) -> Entry | None:
        return self.by_identity.get(namespace_identity(entry.identity.namespace))

    def definition_of(self, entry: Entry) -> Entry | None:
        return self._definitions.get(entry.identity[:2])

    def within_input(self, entry: Entry) -> list[Entry]:
        declared = map(self.by_identity.get, self.declared[entry])
        return [need for need in (self.namespace_of(entry), self.definition_of(entry), *declared) if need]

    def _refuse_cycles(self, entries: Sequence[Entry]) -> None:
        cycle = find_cycle({entry: self.within_input(entry) for entry in entries})
        if cycle:
            chain = " -> ".join(str(entry.identity) for entry in cycle)
            raise InputError(f"{cycle[0].source}: {DEPENDS_ON} forms a cycle: {chain}")


def parse_depends_on(text: str) -> list[Identity]:
    identities = []
    for reference in filter(None, (part.strip() for part in text.split(","))):
        parts = reference.split("/")
        is_namespaced = len(parts) == 5 and parts[1] == "namespaces"
        if not (is_namespaced or len(parts) == 3) or not all(map(is_path_segment, parts[1:])):
            forms = "GROUP/KIND/NAME or GROUP/namespaces/NAMESPACE/KIND/NAME, with no GROUP for core kinds"
            raise InputError(f"{DEPENDS_ON} has {reference!r}, which is not {forms}")
        identities.append(Identity(parts[0], parts[-2], parts[2] if is_namespaced else "", parts[-1]))
    return identities
