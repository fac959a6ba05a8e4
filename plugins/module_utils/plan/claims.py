"""Which PersistentVolumeClaims and Secrets belong to a workload."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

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


class StayingClaims:
    """Tells which claims outlive a set of deletions, and would be of no use without a Secret or a volume among them."""

    def __init__(
        self, going: Mapping[Identity, Json], existing: Mapping[str, Collection[str] | None], *, is_chart: bool
    ) -> None:
        """`going` are the objects to be deleted, and `existing` has the names of the claims in each namespace."""
        self._going = going
        self._existing = existing
        self._is_chart = is_chart
        self._workloads = [each for each in going.values() if uses_claims(each)]

    def of(self, live: Json, noted: Collection[str]) -> list[Identity]:
        """`noted` are the names of the claims for which an earlier run kept this Secret."""
        identity = identity_of(live)
        if identity.built_in_kind == "PersistentVolume" and dig(live, "status", "phase") == "Bound":
            claims = [claim_identity(*(dig(live, "spec", "claimRef", key) for key in ("namespace", "name")))]
        elif identity.built_in_kind == "Secret":
            existing = self._existing.get(identity.namespace)
            names = {name for name in noted if existing is None or name in existing}
            names.update(*(claims_of(each, existing) for each in self._workloads if self._needs(each, identity)))
            claims = [claim_identity(identity.namespace, name) for name in sorted(names)]
        else:
            claims = []
        return [each for each in claims if not self._goes(each)]

    def _needs(self, workload: Json, secret: Identity) -> bool:
        """A chart's Secrets are generated together, and pods that name no Secret may read one through the API."""
        named = secrets_of(workload)
        is_neighbour = workload["metadata"].get("namespace") == secret.namespace
        return is_neighbour and (self._is_chart or secret in named or not named)

    def _goes(self, claim: Identity) -> bool:
        if claim in self._going or namespace_identity(claim.namespace) in self._going:
            return True
        neighbours = (each for each in self._workloads if each["metadata"].get("namespace") == claim.namespace)
        return any(takes_claims_along(each) and is_claim_of(claim.name, each) for each in neighbours)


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
