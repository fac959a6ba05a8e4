"""What is never deleted, and why."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ..bundles.record import Member
from ..common.objects import Identity, Json, annotation, dig
from ..fields.fieldsets import managers

SYSTEM_NAMESPACES = frozenset(("default", "kube-system", "kube-public", "kube-node-lease"))
_KEEP_ANNOTATIONS = ("helm.sh/resource-policy", "cli-utils.sigs.k8s.io/on-remove")
_HOLDS_DATA = ("Namespace", "PersistentVolumeClaim", "PersistentVolume", "CustomResourceDefinition")


class Spared(NamedTuple):
    reason: str
    # The reason may pass, so the bundle's record keeps the object for a later run to delete.
    for_now: bool = False


def protection(identity: Identity, live: Json, *, allow_data_loss: bool) -> Spared | None:
    """What the object itself says against its deletion."""
    for key in _KEEP_ANNOTATIONS:
        if str(annotation(live, key)).strip().lower() == "keep":
            return Spared(f"it is annotated {key}: keep")
    if identity.built_in_kind == "Namespace" and identity.name in SYSTEM_NAMESPACES:
        return Spared("it is a system namespace")
    if identity.built_in_kind in _HOLDS_DATA and not allow_data_loss:
        return Spared(f"deleting a {identity.kind} can lose data, and `allow_data_loss` is not set", for_now=True)
    return None


def foreignness(member: Member, live: Json, manager: str, *, pruning: bool) -> Spared | None:
    """Whether the object under a recorded name is somebody else's."""
    if member.part:
        return Spared("someone else made it, and this bundle applied only a part")
    writers = {entry.get("manager") for entry in managers(live) if not entry.get("subresource")}
    if member.uid == live["metadata"].get("uid") or manager in writers:
        return None
    if not member.uid:
        # An object that is only a name has no managers, whoever made it.
        return Spared("this bundle never applied it") if writers else None
    return Spared("someone else has replaced it since it was applied") if pruning else None


class Tenants:
    """Who still has something in a namespace or of a custom kind, and would lose it with that."""

    def __init__(self) -> None:
        self._by_namespace: dict[str, Spared] = {}
        self._by_kind: dict[tuple[str, str], Spared] = {}

    def add(self, identities: Iterable[Identity], who: str, *, for_now: bool) -> None:
        for identity in identities:
            if identity.namespace not in self._by_namespace or identity[:2] not in self._by_kind:
                spared = Spared(f"{identity} would go with it, and {who}", for_now)
                self._by_namespace.setdefault(identity.namespace, spared)
                self._by_kind.setdefault(identity[:2], spared)

    def objection(self, identity: Identity, live: Json) -> Spared | None:
        if identity.built_in_kind == "Namespace":
            return self._by_namespace.get(identity.name)
        if identity.built_in_kind == "CustomResourceDefinition":
            return self._by_kind.get((dig(live, "spec", "group"), dig(live, "spec", "names", "kind")))
        return None
