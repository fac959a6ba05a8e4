"""Find the PersistentVolumeClaims and Secrets of a workload, so that removal.py keeps what its data needs."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ..common.objects import (
    POD_OWNERS,
    Identity,
    Json,
    built_in_kind_of,
    dig,
    identity_of,
    mappings,
    namespace_identity,
)
from ..transforms.restarts import used_by_pod


def claim_identity(namespace: str, name: str) -> Identity:
    return Identity("", "PersistentVolumeClaim", namespace, name)


def takes_claims_along(body: Json) -> bool:
    """Return whether the object is a StatefulSet whose claims are deleted with it."""
    retention = dig(body, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
    return bool(_claim_prefixes(body)) and retention == "Delete"


def fate_of_claims(body: Json) -> str:
    """Say whether a StatefulSet's claims are deleted with it. They are in no bundle, so nothing else mentions them."""
    if not _claim_prefixes(body):
        return ""
    return f"its PersistentVolumeClaims {'are' if takes_claims_along(body) else 'are not'} deleted with it"


def is_claim_of(name: str, stateful_set: Json) -> bool:
    """Return whether a claim has a name that one of the StatefulSet's `volumeClaimTemplates` would give it."""
    return any(re.fullmatch(rf"{re.escape(prefix)}\d+", name) for prefix in _claim_prefixes(stateful_set))


def uses_claims(body: Json) -> bool:
    return bool(_claim_prefixes(body) or _mounted_claims(body))


def claims_of(workload: Json, existing: Collection[str] | None) -> set[str]:
    """Return the names of a workload's claims. `existing` has those of its namespace, or is None if they are unknown.

    The claims of a StatefulSet's replicas always count, since its controller may be about to create them.
    """
    first, replicas = dig(workload, "spec", "ordinals", "start") or 0, dig(workload, "spec", "replicas")
    numbers = range(first, first + (1 if replicas is None else replicas))
    names = {f"{prefix}{number}" for prefix in _claim_prefixes(workload) for number in numbers}
    if existing is None:
        return names | _mounted_claims(workload) | {f"{prefix}{first}" for prefix in _claim_prefixes(workload)}
    return names | {name for name in existing if is_claim_of(name, workload) or name in _mounted_claims(workload)}


def secrets_of(workload: Json) -> set[Identity]:
    used = used_by_pod(_pod_spec(workload), identity_of(workload).namespace)
    return {each for each in used if each.kind == "Secret"}


class Leaving(NamedTuple):
    """A workload or a custom resource with claims, which the run deletes, or keeps only to protect its data."""

    workload: Json
    is_deleted: bool = True
    owned_claims: Sequence[Identity] = ()
    # A chart's Secrets are generated together, so all of them count as each workload's.
    is_of_chart: bool = False
    # It is in another bundle than the Secrets, which are then its own only if it names them.
    is_elsewhere: bool = False

    def needs(self, secret: Identity) -> bool:
        """Return whether the Secret may have the password for this workload's data."""
        if identity_of(self.workload).namespace != secret.namespace:
            return False
        named = secrets_of(self.workload)
        # Pods that name no Secret may read one through the API, and so may a custom resource's operator.
        return secret in named or (not self.is_elsewhere and (self.is_of_chart or not named))

    def deletes(self, claim: Identity) -> bool:
        """Return whether the claim is deleted together with this workload."""
        is_same_namespace = identity_of(self.workload).namespace == claim.namespace
        is_own = is_same_namespace and takes_claims_along(self.workload) and is_claim_of(claim.name, self.workload)
        return is_own or claim in self.owned_claims


class StayingClaims:
    """Finds the claims that outlive a set of deletions, and that need a Secret or a volume among them."""

    def __init__(
        self,
        deleted: Mapping[Identity, Json],
        existing: Mapping[str, Collection[str] | None],
        workloads: Sequence[Leaving],
    ) -> None:
        """`deleted` has the objects to be deleted, and `existing` the names of the claims in each namespace."""
        self._deleted = deleted
        self._existing = existing
        self._workloads = workloads

    def of(self, live: Json, recorded: Collection[str]) -> list[Identity]:
        """Return the kept claims that need a Secret or a volume. `recorded` names those that an earlier run found."""
        identity = identity_of(live)
        if identity.built_in_kind == "PersistentVolume" and dig(live, "status", "phase") == "Bound":
            claims = [claim_identity(*(dig(live, "spec", "claimRef", key) for key in ("namespace", "name")))]
        elif identity.built_in_kind == "Secret":
            existing = self._existing.get(identity.namespace)
            names = {name for name in recorded if existing is None or name in existing}
            for each in self._workloads:
                if each.needs(identity):
                    names |= claims_of(each.workload, existing) | {claim.name for claim in each.owned_claims}
            claims = [claim_identity(identity.namespace, name) for name in sorted(names)]
        else:
            claims = []
        return [each for each in claims if not self._is_deleted(each)]

    def _is_deleted(self, claim: Identity) -> bool:
        if claim in self._deleted or namespace_identity(claim.namespace) in self._deleted:
            return True
        return any(each.deletes(claim) for each in self._workloads if each.is_deleted)


def _claim_prefixes(body: Json) -> list[str]:
    templates = mappings(body, "spec", "volumeClaimTemplates") if built_in_kind_of(body) == "StatefulSet" else []
    return [f"{dig(each, 'metadata', 'name')}-{body['metadata']['name']}-" for each in templates]


def _mounted_claims(body: Json) -> set[str]:
    names = (dig(volume, "persistentVolumeClaim", "claimName") for volume in mappings(_pod_spec(body), "volumes"))
    return set(filter(None, names))


def _pod_spec(body: Json) -> Json | None:
    kind = built_in_kind_of(body)
    if kind == "CronJob":
        return dig(body, "spec", "jobTemplate", "spec", "template", "spec")
    if kind in POD_OWNERS:
        return dig(body, "spec", "template", "spec")
    return body.get("spec") if kind == "Pod" else None
