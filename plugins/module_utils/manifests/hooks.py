"""Helm's hook annotation, which the output of `helm template` still carries."""

from __future__ import annotations

from typing import Any

from ..common.objects import Json, dig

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


def is_idle_hook(body: Json) -> bool:
    """Neither an install nor an upgrade would run it."""
    events = hook_events(body)
    return bool(events & _ON_OTHER_OCCASIONS) and not events & _ON_THE_WAY_IN


def never_runs(body: Json) -> bool:
    """A test or rollback hook, whose faults are nobody's concern."""
    return is_idle_hook(body) and hook_events(body).isdisjoint(("pre-delete", "post-delete"))


def inherit_helms_annotations(item: Any, holder: Json) -> None:
    """To Helm a List is one document, whose annotations say what becomes of all its items."""
    given, metadata = dig(holder, "metadata", "annotations"), dig(item, "metadata")
    marks = (
        {key: value for key, value in given.items() if key.startswith("helm.sh/")} if isinstance(given, dict) else {}
    )
    if marks and isinstance(metadata, dict) and isinstance(metadata.get("annotations") or {}, dict):
        metadata["annotations"] = {**(metadata.get("annotations") or {}), **{key: str(marks[key]) for key in marks}}
