"""Helm's hook annotation, which the output of `helm template` still carries."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..common.objects import Json, dig
from .load import Manifest

_ON_THE_WAY_IN = {"pre-install", "post-install", "pre-upgrade", "post-upgrade", "crd-install"}
_ON_OTHER_OCCASIONS = {
    "pre-delete",
    "post-delete",
    "pre-rollback",
    "post-rollback",
    "test",
    "test-success",
    "test-failure",
}


def hook_events(body: Json) -> set[str]:
    """As Helm reads them: separated by commas, in any letter case."""
    annotation = dig(body, "metadata", "annotations", "helm.sh/hook") or ""
    return {event.strip().lower() for event in str(annotation).split(",")} - {""}


def without_idle_hooks(manifests: Sequence[Manifest], warn: Callable[[str], None]) -> list[Manifest]:
    """Leave out the hooks that neither an install nor an upgrade would run."""
    kept, left_out = [], []
    for manifest in manifests:
        body, events = manifest.body, hook_events(manifest.body)
        if events & _ON_OTHER_OCCASIONS and not events & _ON_THE_WAY_IN:
            left_out.append(f"{body['kind']} {body['metadata']['name']} ({', '.join(sorted(events))})")
        else:
            kept.append(manifest)
    if left_out:
        warn(f"Left out Helm hooks that are not for an install or upgrade: {', '.join(left_out)}")
    return kept
