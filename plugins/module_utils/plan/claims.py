"""Which PersistentVolumeClaims and Secrets belong to a workload."""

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
    retention = dig(body, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
    return bool(_prefixes(body)) and retention == "Delete"


def fate_of_claims(body: Json) -> str:
    """Say whether a StatefulSet's claims are deleted with it. They are in no bundle, so nothing else mentions them."""
    if not _prefixes(body):
        return ""
    return f"its PersistentVolumeClaims {'go' if takes_claims_along(body) else 'do not go'} with it"


def is_claim_of(name: str, stateful_set: Json) -> bool:
    """Whether a claim has the name that one of the StatefulSet's `volumeClaimTemplates` gives it."""
    return any(re.fullmatch(rf"{re.escape(prefix)}\d+", name) for prefix in _prefixes(stateful_set))


def uses_claims(body: Json) -> bool:
    return bool(_prefixes(body) or _mounted_claims(body))


def claims_of(workload: Json, existing: Collection[str] | None) -> set[str]:
    """Return the names of a workload's claims. `existing` has those of its namespace, or is None if they are unknown.

    The claims of a StatefulSet's replicas always count, since its controller may be about to create them.
    """
    first, replicas = dig(workload, "spec", "ordinals", "start") or 0, dig(workload, "spec", "replicas")
    numbers = range(first, first + (1 if replicas is None else replicas))
    names = {f"{prefix}{number}" for prefix in _prefixes(workload) for number in numbers}
    if existing is None:
        return names | _mounted_claims(workload) | {f"{prefix}{first}" for prefix in _prefixes(workload)}
    return names | {name for name in existing if is_claim_of(name, workload) or name in _mounted_claims(workload)}


def secrets_of(workload: Json) -> set[Identity]:
    used = used_by_pod(_pod_spec(workload), identity_of(workload).namespace)
    return {each for each in used if each.kind == "Secret"}


class Leaving(NamedTuple):
    """A workload or a custom resource with claims, which the run deletes, or keeps only for the sake of its data."""

    workload: Json
    is_deleted: bool = True
    owned_claims: Sequence[Identity] = ()
    # A chart's Secrets are generated together, so all of them count as each workload's.
    is_of_chart: bool = False
    # It is in another bundle than the Secrets, which are then its own only if it names them.
    is_elsewhere: bool = False

    def needs(self, secret: Identity) -> bool:
        if identity_of(self.workload).namespace != secret.namespace:
            return False
        named = secrets_of(self.workload)
        # Pods that name no Secret may read one through the API, and so may a custom resource's operator.
        return secret in named or (not self.is_elsewhere and (self.is_of_chart or not named))

    def takes_along(self, claim: Identity) -> bool:
        is_neighbour = identity_of(self.workload).namespace == claim.namespace
        is_own = is_neighbour and takes_claims_along(self.workload) and is_claim_of(claim.name, self.workload)
        return is_own or claim in self.owned_claims


class StayingClaims:
    """Tells which claims outlive a set of deletions, and would be of no use without a Secret or a volume among them."""

    def __init__(
        self,
        going: Mapping[Identity, Json],
        existing: Mapping[str, Collection[str] | None],
        leaving: Sequence[Leaving],
    ) -> None:
        """`going` are the objects to be deleted, and `existing` has the names of the claims in each namespace."""
        self._going = going
        self._existing = existing
        self._leaving = leaving

    def of(self, live: Json, noted: Collection[str]) -> list[Identity]:
        """`noted` are the names of the claims for which an earlier run kept this Secret."""
        identity = identity_of(live)
        if identity.built_in_kind == "PersistentVolume" and dig(live, "status", "phase") == "Bound":
            claims = [claim_identity(*(dig(live, "spec", "claimRef", key) for key in ("namespace", "name")))]
        elif identity.built_in_kind == "Secret":
            existing = self._existing.get(identity.namespace)
            names = {name for name in noted if existing is None or name in existing}
            for each in self._leaving:
                if each.needs(identity):
                    names |= claims_of(each.workload, existing) | {claim.name for claim in each.owned_claims}
            claims = [claim_identity(identity.namespace, name) for name in sorted(names)]
        else:
            claims = []
        return [each for each in claims if not self._goes(each)]

    def _goes(self, claim: Identity) -> bool:
        if claim in self._going or namespace_identity(claim.namespace) in self._going:
            return True
        return any(each.takes_along(claim) for each in self._leaving if each.is_deleted)


def _prefixes(body: Json) -> list[str]:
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
