"""What keeps an object from being deleted, whatever `allow_data_loss` says."""

from __future__ import annotations

from collections.abc import Iterable

from ..common.objects import Identity, Json, annotation, dig
from .change import Change, keep
from .desired import SYSTEM_NAMESPACES

_KEEP_ANNOTATIONS = ("helm.sh/resource-policy", "cli-utils.sigs.k8s.io/on-remove")


def protection(identity: Identity, live: Json) -> str:
    """Return why the object itself rules out its deletion, or an empty string."""
    for key in _KEEP_ANNOTATIONS:
        if str(annotation(live, key)).strip().lower() == "keep":
            return f"it is annotated {key}: keep"
    is_system_namespace = identity.built_in_kind == "Namespace" and identity.name in SYSTEM_NAMESPACES
    return "it is a system namespace" if is_system_namespace else ""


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
