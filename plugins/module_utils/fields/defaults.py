"""Recognise the API server's defaults and canonical forms without a dry run. Only known defaults count.

This is relied on alone only for a user who may not make a dry run. Where a bundle's record confirms it, it saves any
user that request.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..common.objects import Json, dig, same_json
from ..common.quantities import is_same_quantity
from .proof import Mismatch

# Whether a manifest's value and the live one agree. It is also given the keys that lead to them.
Comparison = Callable[[Any, Any, tuple[str, ...]], bool]

# What built-in kinds gain inside atomic values, and in a mapping that is given empty.
_DEFAULTS: dict[str, tuple[Any, ...]] = {
    "apiGroup": ("rbac.authorization.k8s.io", ""),
    "apiVersion": ("v1",),
    "creationTimestamp": (None,),
    "divisor": ("0",),
    "expirationSeconds": (3600,),
    "kind": ("PersistentVolumeClaim",),
    "matchPolicy": ("Equivalent",),
    "metadata": ({}, {"creationTimestamp": None}),
    "namespaceSelector": ({},),
    "objectSelector": ({},),
    "port": (443,),
    "protocol": ("TCP",),
    "rollingUpdate": (
        {"maxSurge": "25%", "maxUnavailable": "25%"},
        {"maxSurge": 0, "maxUnavailable": 1},
        {"partition": 0},
    ),
    "scope": ("*",),
    "status": ({"phase": "Pending"},),
    "type": ("RollingUpdate",),
    "volumeMode": ("Filesystem",),
}
# The server stores no `false`, `0` or `{}` for these. Most others, such as `runAsUser: 0`, differ from no value.
_OMITTED_WHEN_ZERO = {
    *("globalDefault", "hostIPC", "hostNetwork", "hostPID", "paused", "publishNotReadyAddresses", "readOnly"),
    *("stdin", "stdinOnce", "tty", "unschedulable"),
    *("healthCheckNodePort", "hostPort", "initialDelaySeconds", "minReadySeconds", "nodePort"),
    *("limits", "requests"),
}
_STRING_MAPS = {"annotations", "binaryData", "data", "labels", "matchLabels", "nodeSelector", "parameters", "selector"}
_QUANTITY_MAPS = {"capacity", "default", "defaultRequest", "hard", "limits", "max", "min", "overhead", "requests"}
_QUANTITY_FIELDS = {"averageValue", "divisor", "sizeLimit"}


def is_server_default(mismatch: Mismatch, agrees: Comparison) -> bool:
    """Return whether a mismatch is only the server's default or canonical form of the manifest's value."""
    if mismatch.is_about_value:
        return agrees(mismatch.wanted, mismatch.live, mismatch.keys)
    # Nobody can own an empty list whose items merge.
    return mismatch.wanted == [] and mismatch.live is None


def agrees_as_built_in(wanted: Any, live: Any, keys: tuple[str, ...]) -> bool:
    """Return whether the server would store `wanted` as `live`. `keys` lead to the value, without list indexes."""
    if same_json(wanted, live) or (live is None and _is_omitted_by_server(wanted, keys)):
        return True
    if isinstance(wanted, dict) and isinstance(live, dict):
        is_defaulted = all(live[key] in _DEFAULTS.get(key, ()) for key in live.keys() - wanted.keys())
        return is_defaulted and all(agrees_as_built_in(wanted[key], live.get(key), (*keys, key)) for key in wanted)
    if isinstance(wanted, list) and isinstance(live, list):
        return len(wanted) == len(live) and all(
            agrees_as_built_in(item, other, keys) for item, other in zip(wanted, live)
        )
    is_quantity = keys[0] != "data" and (keys[-1] in _QUANTITY_FIELDS or not _QUANTITY_MAPS.isdisjoint(keys[-2:-1]))
    return is_quantity and is_same_quantity(wanted, live)


def agrees_by_schema(schema: Json, wanted: Any, live: Any, keys: tuple[str, ...]) -> bool:
    """Return whether `live` is `wanted` with the defaults of a custom kind's OpenAPI schema."""
    for key in keys:
        schema = _schema_of(schema.get("items", schema), key)
    return same_json(_with_defaults(wanted, schema), live)


def as_the_server_stores(merged: Any, live: Any, agrees: Comparison, keys: tuple[str, ...] = ()) -> Any:
    """Return `merged` with the live value wherever the two agree, so that a diff shows only what would change."""
    if keys and live is not None and agrees(merged, live, keys):
        return live
    if isinstance(merged, dict) and isinstance(live, dict):
        kept = {key: child for key, child in merged.items() if key in live or not agrees(child, None, (*keys, key))}
        return {key: as_the_server_stores(child, live.get(key), agrees, (*keys, key)) for key, child in kept.items()}
    if isinstance(merged, list) and isinstance(live, list) and len(merged) == len(live):
        return [as_the_server_stores(item, other, agrees, keys) for item, other in zip(merged, live)]
    return merged


def _is_omitted_by_server(wanted: Any, keys: tuple[str, ...]) -> bool:
    if wanted == "":
        return _STRING_MAPS.isdisjoint(keys[-2:-1]) and keys[-1] != "storageClassName"
    return wanted in (None, []) or (not wanted and keys[-1] in _OMITTED_WHEN_ZERO | _STRING_MAPS)


def _schema_of(schema: Json, key: str) -> Json:
    found = dig(schema, "properties", key) or schema.get("additionalProperties")
    return found if isinstance(found, dict) else {}


def _with_defaults(value: Any, schema: Json) -> Any:
    if isinstance(value, list):
        return [_with_defaults(item, schema.get("items") or {}) for item in value]
    if not isinstance(value, dict):
        return value
    defaults = {key: each["default"] for key, each in (schema.get("properties") or {}).items() if "default" in each}
    return {key: _with_defaults(child, _schema_of(schema, key)) for key, child in {**defaults, **value}.items()}
