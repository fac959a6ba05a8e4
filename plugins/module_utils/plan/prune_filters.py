"""Prune filters: each gives a reason to keep an object, or nothing."""

from __future__ import annotations

from collections.abc import Iterable

from ..common.objects import Identity, Json, annotation, dig
from .change import Change, keep
from .desired import SYSTEM_NAMESPACES, Desired

_KEEP_ANNOTATIONS = ("helm.sh/resource-policy", "cli-utils.sigs.k8s.io/on-remove")
HOLDS_DATA = ("Namespace", "PersistentVolumeClaim", "PersistentVolume", "CustomResourceDefinition")


def protection(identity: Identity, live: Json, *, allow_data_loss: bool) -> Change | None:
    """What the object itself says against its deletion."""
    for key in _KEEP_ANNOTATIONS:
        if str(annotation(live, key)).strip().lower() == "keep":
            return keep(f"it is annotated {key}: keep")
    kind = identity.built_in_kind
    if kind == "Namespace" and identity.name in SYSTEM_NAMESPACES:
        return keep("it is a system namespace")
    if allow_data_loss:
        return None
    if kind in HOLDS_DATA:
        return keep(f"deleting a {kind} can lose data, and `allow_data_loss` is not set", stays_recorded=True)
    if _has_claims(identity, live) and _deletes_claims(live):
        reason = "its PersistentVolumeClaims would go with it (whenDeleted: Delete), and `allow_data_loss` is not set"
        return keep(reason, stays_recorded=True)
    return None


def fate_of_claims(identity: Identity, live: Json) -> str:
    """Those that a StatefulSet has made are in no bundle, so nothing else would mention them."""
    if not _has_claims(identity, live):
        return ""
    return f"its PersistentVolumeClaims {'go' if _deletes_claims(live) else 'do not go'} with it"


def holds_data(identity: Identity, live: Json) -> bool:
    return identity.built_in_kind in HOLDS_DATA or (_has_claims(identity, live) and _deletes_claims(live))


def leaves_claims(desired: Desired) -> bool:
    """Whether it is a claim, or makes claims that outlive it."""
    return desired.identity.built_in_kind == "PersistentVolumeClaim" or _has_claims(desired.identity, desired.body)


def _has_claims(identity: Identity, live: Json) -> bool:
    return identity.built_in_kind == "StatefulSet" and bool(dig(live, "spec", "volumeClaimTemplates"))


def _deletes_claims(live: Json) -> bool:
    return dig(live, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"


class Tenants:
    """Who still has something in a namespace or of a custom kind, and would lose it with that."""

    def __init__(self) -> None:
        self._by_namespace: dict[str, Change] = {}
        self._by_kind: dict[tuple[str, str], Change] = {}

    def add(self, identities: Iterable[Identity], who: str, *, stays_recorded: bool = True) -> None:
        for identity in identities:
            if identity.namespace not in self._by_namespace or identity.group_kind not in self._by_kind:
                kept = keep(f"{identity} would go with it, and {who}", stays_recorded=stays_recorded)
                self._by_namespace.setdefault(identity.namespace, kept)
                self._by_kind.setdefault(identity.group_kind, kept)

    def protection(self, identity: Identity, live: Json) -> Change | None:
        if identity.built_in_kind == "Namespace":
            return self._by_namespace.get(identity.name)
        if identity.built_in_kind == "CustomResourceDefinition":
            return self._by_kind.get((dig(live, "spec", "group"), dig(live, "spec", "names", "kind")))
        return None
