"""Whether an update makes a CustomResourceDefinition smaller, and what stored resources would lose by that."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ..common.objects import HEADER_KEYS, Json, dig, identity_of, mappings
from ..common.text import some

Path = tuple[str, ...]

_KEEPS_UNKNOWN = "x-kubernetes-preserve-unknown-fields"


def has_more(crd: Json, other: Json) -> bool:
    """Whether it has a version or a field that the other lacks."""
    return _schemas(crd) != _schemas(other) and bool(_shape(crd) - _shape(other))


def drops_from_schema(live: Json, wanted: Json) -> bool:
    """Whether an update removes a version or a field, or stores resources by another version's schema.

    A manifest without `versions` leaves them as they are.
    """
    return bool(_schemas(wanted)) and (has_more(live, wanted) or _storage(live) != _storage(wanted))


def lost_versions(live: Json, wanted: Json) -> str:
    dropped = [each for each in dig(live, "status", "storedVersions") or () if each not in _schemas(wanted)]
    return f"it would drop the version {some(dropped)}, in which resources are stored" if dropped else ""


def lost_fields(wanted: Json, resources: Sequence[Json]) -> str:
    """The server prunes what a schema lacks on the next write, and hides it from the next read."""
    schemas, losses = _schemas(wanted), []
    is_converted = dig(wanted, "spec", "conversion", "strategy") == "Webhook"
    for resource in resources:
        versions = {resource["apiVersion"].rpartition("/")[2], *(() if is_converted else _storage(wanted))}
        content = {key: value for key, value in resource.items() if key not in HEADER_KEYS}
        fields = {".".join(path) for name in versions & schemas.keys() for path in _unknown(content, schemas[name], ())}
        losses += [f"{identity_of(resource)} would lose {some(sorted(fields))}"] if fields else []
    return some(losses, 5) if losses else ""


def _storage(crd: Json) -> list[Any]:
    return [each.get("name") for each in mappings(crd, "spec", "versions") if each.get("storage")]


def _schemas(crd: Json) -> dict[Any, Any]:
    return {each.get("name"): dig(each, "schema", "openAPIV3Schema") for each in mappings(crd, "spec", "versions")}


def _shape(crd: Json) -> set[Path]:
    return {path for name, schema in _schemas(crd).items() for path in _paths(schema, (name,))}


def _paths(schema: Any, at: Path) -> Iterator[Path]:
    yield at
    if dig(schema, _KEEPS_UNKNOWN):
        yield (*at, _KEEPS_UNKNOWN)
    properties = dig(schema, "properties")
    parts = {
        **(properties if isinstance(properties, dict) else {}),
        "[]": dig(schema, "items"),
        "*": dig(schema, "additionalProperties"),
    }
    for name, part in parts.items():
        if part is not None:
            yield from _paths(part, (*at, name))


def _unknown(value: Any, schema: Any, at: Path) -> Iterator[Path]:
    if isinstance(value, list) and dig(schema, "items"):
        for item in value:
            yield from _unknown(item, schema["items"], at)
    elif isinstance(value, list) and any(isinstance(item, dict) and item for item in value):
        # The field is no list any more. The server keeps the items, but none of their fields.
        yield from () if dig(schema, _KEEPS_UNKNOWN) else [at]
    for key, child in value.items() if isinstance(value, dict) else ():
        if dig(schema, "x-kubernetes-embedded-resource") and key in HEADER_KEYS:
            continue
        part = dig(schema, "properties", key) or dig(schema, "additionalProperties")
        if isinstance(part, dict):
            yield from _unknown(child, part, (*at, key))
        elif not (part or dig(schema, _KEEPS_UNKNOWN)):
            yield (*at, key)
