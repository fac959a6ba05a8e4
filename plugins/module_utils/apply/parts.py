"""Tell a manifest that only adds to someone else's object from one that describes all of it.

Nothing in a manifest says which it is. Where the signs are unclear it counts as a part, which loses nothing.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from ..objects import HEADER_KEYS, LAST_APPLIED, Json, annotation, built_in_kind_of, dig
from ..options.apply import DEFAULT_FIELD_MANAGER
from .fieldsets import Path, fields_of, leaves, locate, managers, own_entry

_WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet")
_KEY_STORES = ("ConfigMap", "Secret")
_IDENTIFYING = (("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace"))


def is_part(wanted: Json, live: Json, manager: str, *, was_part: bool = False) -> bool:
    if is_part_of_workload(wanted):
        return True
    applied = last_applied(live)
    if applied is not None:
        return is_part_of_applied(wanted, applied, live, manager)
    named = [locate(path, wanted) is not None for path in _content_of_others(live, manager)]
    if built_in_kind_of(live) in _KEY_STORES:
        return not all(named)
    # Once we have applied content, what others hold is more likely a controller's addition to ours.
    is_in_doubt = was_part or not own_entry(live, manager) or not _has_content(wanted)
    return is_in_doubt and bool(named) and not any(named)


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


def _content_of_others(live: Json, manager: str) -> Iterator[Path]:
    """For a ConfigMap or Secret, only the keys that they hold."""
    is_store = built_in_kind_of(live) in _KEY_STORES
    ours = set(leaves(fields_of(own_entry(live, manager))))
    for entry in managers(live):
        if entry.get("manager") != manager and not entry.get("subresource"):
            for path in leaves(fields_of(entry)):
                is_content = path[0][2:] not in (*HEADER_KEYS, "status") and (len(path) > 1 or not is_store)
                if is_content and not (is_store and path in ours):
                    yield path
