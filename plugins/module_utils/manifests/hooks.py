"""Read Helm's hook annotation, which rendered charts and the output of `helm template` carry."""

from __future__ import annotations

from typing import Any

from ..common.objects import Json, annotation, dig

_INSTALL_EVENTS = {"pre-install", "post-install", "pre-upgrade", "post-upgrade", "crd-install"}
_OTHER_EVENTS = {
    "pre-delete",
    "post-delete",
    "pre-rollback",
    "post-rollback",
    "test",
    "test-success",
    "test-failure",
}


def hook_events(body: Json) -> set[str]:
    """Return an object's hook events as Helm reads them: separated by commas, in any letter case."""
    events = annotation(body, "helm.sh/hook") or ""
    return {event.strip().lower() for event in str(events).split(",")} - {""}


def is_idle_hook(body: Json) -> bool:
    """Return whether the object is a hook that neither an install nor an upgrade would run."""
    events = hook_events(body)
    return bool(events & _OTHER_EVENTS) and not events & _INSTALL_EVENTS


def never_runs(body: Json) -> bool:
    """Return whether the object is only a test or rollback hook. Those are never run, so their faults are ignored."""
    return is_idle_hook(body) and hook_events(body).isdisjoint(("pre-delete", "post-delete"))


def inherit_helm_annotations(item: Any, list_object: Json) -> None:
    """Copy a List's `helm.sh/` annotations to one of its items. Helm applies them to every item of the List."""
    annotations, metadata = dig(list_object, "metadata", "annotations"), dig(item, "metadata")
    if not isinstance(annotations, dict) or not isinstance(metadata, dict):
        return
    inherited = {key: str(value) for key, value in annotations.items() if key.startswith("helm.sh/")}
    own = metadata.get("annotations") or {}
    if inherited and isinstance(own, dict):
        metadata["annotations"] = {**own, **inherited}
