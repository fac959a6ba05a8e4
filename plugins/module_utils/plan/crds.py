"""Compare two versions of a CRD, to find what its stored resources would lose by an update. See data_loss.py."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ..common.objects import HEADER_KEYS, Json, dig, identity_of, mappings
from ..common.text import some

Path = tuple[str, ...]

_KEEPS_UNKNOWN = "x-kubernetes-preserve-unknown-fields"


def has_more(crd: Json, other: Json) -> bool:
    """Return whether a CRD has a version or a field that the other lacks."""
    return _schemas(crd) != _schemas(other) and bool(_all_paths(crd) - _all_paths(other))


def drops_from_schema(live: Json, wanted: Json) -> bool:
    """Return whether an update removes a version or a field, or changes the storage version.

    A manifest without `versions` leaves them as they are.
    """
    return bool(_schemas(wanted)) and (has_more(live, wanted) or _storage_versions(live) != _storage_versions(wanted))


def lost_versions(live: Json, wanted: Json) -> str:
    """Describe the stored versions that an update would drop, or return an empty string."""
    dropped = [each for each in dig(live, "status", "storedVersions") or () if each not in _schemas(wanted)]
    return f"it would drop the version {some(dropped)}, in which resources are stored" if dropped else ""


def describe_lost_fields(wanted: Json, resources: Sequence[Json]) -> str:
    """Describe the fields that resources have and the new schema lacks, or return an empty string.

    The server hides such a field from the next read, and prunes it on the next write.
    """
    schemas, losses = _schemas(wanted), []
    is_converted = dig(wanted, "spec", "conversion", "strategy") == "Webhook"
    for resource in resources:
        versions = {resource["apiVersion"].rpartition("/")[2]}
        # Without a webhook, the same fields are stored under the schema of the storage version.
        if not is_converted:
            versions.update(_storage_versions(wanted))
        content = {key: value for key, value in resource.items() if key not in HEADER_KEYS}
        fields = {
            ".".join(path) for name in versions & schemas.keys() for path in _pruned_fields(content, schemas[name], ())
        }
        if fields:
            losses.append(f"{identity_of(resource)} would lose {some(sorted(fields))}")
    return some(losses, 5) if losses else ""


def _storage_versions(crd: Json) -> list[Any]:
    return [each.get("name") for each in mappings(crd, "spec", "versions") if each.get("storage")]


def _schemas(crd: Json) -> dict[Any, Any]:
    return {each.get("name"): dig(each, "schema", "openAPIV3Schema") for each in mappings(crd, "spec", "versions")}


def _all_paths(crd: Json) -> set[Path]:
    return {path for name, schema in _schemas(crd).items() for path in _paths(schema, (name,))}


def _paths(schema: Any, at: Path) -> Iterator[Path]:
    """Yield the path of each field that a schema allows, so that two schemas can be compared as sets."""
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


def _pruned_fields(value: Any, schema: Any, at: Path) -> Iterator[Path]:
    """Yield the path of each field in a value that the server would prune by this schema."""
    if isinstance(value, list):
        if dig(schema, "items"):
            for item in value:
                yield from _pruned_fields(item, schema["items"], at)
        elif any(isinstance(item, dict) and item for item in value) and not dig(schema, _KEEPS_UNKNOWN):
            # The field is no longer a list. The server keeps the items, but none of their fields.
            yield at
    if not isinstance(value, dict):
        return
    for key, child in value.items():
        if dig(schema, "x-kubernetes-embedded-resource") and key in HEADER_KEYS:
            continue
        part = dig(schema, "properties", key) or dig(schema, "additionalProperties")
        if isinstance(part, dict):
            yield from _pruned_fields(child, part, (*at, key))
        elif not (part or dig(schema, _KEEPS_UNKNOWN)):
            yield (*at, key)
