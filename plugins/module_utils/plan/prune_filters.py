"""Find what protects an object from every deletion, whatever `allow_data_loss` says."""

from __future__ import annotations

from ..common.objects import Identity, Json, annotation
from .target import SYSTEM_NAMESPACES

_KEEP_ANNOTATIONS = ("helm.sh/resource-policy", "cli-utils.sigs.k8s.io/on-remove")


def protection(identity: Identity, live: Json) -> str:
    """Return why the object itself rules out its deletion, or an empty string."""
    for key in _KEEP_ANNOTATIONS:
        if str(annotation(live, key)).strip().lower() == "keep":
            return f"it is annotated {key}: keep"
    is_system_namespace = identity.built_in_kind == "Namespace" and identity.name in SYSTEM_NAMESPACES
    return "it is a system namespace" if is_system_namespace else ""
