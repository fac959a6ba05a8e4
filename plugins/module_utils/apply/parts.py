"""Tell a manifest that only adds to someone else's object from one that describes all of it.

Nothing in a manifest says which it is, so this goes by signs. docs/apply.md lists them.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import Any

from ..common.objects import HEADER_KEYS, LAST_APPLIED, Json, annotation, built_in_kind_of, dig
from ..fields.fieldsets import Path, fields_of, leaves, locate, managers, own_entry
from ..options.apply import DEFAULT_FIELD_MANAGER

_CLIENT_SIDE = "kubectl-client-side-apply"
# OpenAPI-Generator is what kubernetes.core writes as.
_OTHER_MAKERS = (
    "kubectl",
    "kubectl-create",
    "kubectl-expose",
    "kubectl-run",
    "before-first-apply",
    "OpenAPI-Generator",
)
_WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet")
_KEY_STORES = ("ConfigMap", "Secret")
_IDENTIFYING = (("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace"))


def is_part(wanted: Json, live: Json, manager: str, *, was_part: bool = False) -> bool:
    if is_part_of_workload(wanted):
        return True
    applied = last_applied(live)
    if applied is not None:
        return is_part_of_applied(wanted, applied, live, manager)
    is_store = built_in_kind_of(live) in _KEY_STORES
    others = [entry for entry in managers(live) if entry.get("manager") != manager and not entry.get("subresource")]
    # Where the maker is known, what controllers have added since says nothing about the manifest.
    makers = [entry for entry in others if entry.get("manager") in adoptable(manager)]
    named = [locate(path, wanted) is not None for path in _content(makers or others, keys_only=is_store)]
    # Otherwise we may be the maker ourselves, once we have applied anything.
    is_first_sight = was_part or not own_entry(live, manager)
    if is_store and not makers:
        return not all(named) and (is_first_sight or manager != DEFAULT_FIELD_MANAGER)
    return bool(named) and not any(named) and (is_first_sight or not _has_content(wanted))


def adoptable(manager: str) -> tuple[str, ...]:
    """Only client-side apply leaves a copy of its manifest, by which a task with its own manager can prove whole."""
    return (_CLIENT_SIDE, *_OTHER_MAKERS) if manager == DEFAULT_FIELD_MANAGER else (_CLIENT_SIDE,)


def is_part_of_workload(wanted: Json) -> bool:
    has_essentials = all(dig(wanted, "spec", key) for key in ("selector", "template"))
    return built_in_kind_of(wanted) in _WORKLOADS and not has_essentials


def is_part_of_applied(wanted: Json, applied: Json, live: Json, manager: str) -> bool:
    """Whether a manifest adds to what `kubectl apply` last sent, rather than being its next version."""
    if manager != DEFAULT_FIELD_MANAGER:
        held = (path for entry in managers(live) for path in leaves(fields_of(entry)))
        return any(locate(path, applied) and not locate(path, wanted) for path in held if path[0] != "f:status")
    named = [dig(wanted, *keys) is not None for keys in settings_of(applied)]
    return bool(named) and (not any(named) or (_has_content(applied) and not _has_content(wanted)))


def last_applied(live: Json) -> Json | None:
    try:
        applied = json.loads(annotation(live, LAST_APPLIED) or "")
    except ValueError:
        return None
    if not isinstance(applied, dict):
        return None
    if built_in_kind_of(live) == "Secret" and isinstance(applied.get("stringData"), dict):
        applied["data"] = {**(applied.get("data") or {}), **applied.pop("stringData")}
    return applied


def settings_of(value: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """The keys that lead to each list and plain value that a manifest sets."""
    if isinstance(value, dict):
        for key, child in value.items() if keys != ("status",) else ():
            yield from settings_of(child, (*keys, key))
    elif value is not None and keys not in _IDENTIFYING:
        yield keys


def _has_content(body: Json) -> bool:
    return any(body[key] for key in body.keys() - HEADER_KEYS)


def _content(entries: Iterable[Json], *, keys_only: bool) -> Iterator[Path]:
    for entry in entries:
        for path in leaves(fields_of(entry)):
            if path[0][2:] not in (*HEADER_KEYS, "status") and (len(path) > 1 or not keys_only):
                yield path
