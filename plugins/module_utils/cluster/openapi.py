"""Read the schemas that the server publishes. Everyone may read those, as against a CRD."""

from __future__ import annotations

from ..common.objects import Json, dig, mappings
from ..common.resources import api_root
from .client import Client


def published_schemas(client: Client, api_version: str, timeout: float | None = None) -> dict[str, Json]:
    """Return the schema of each custom kind of an API version, by the kind's name."""
    document = client.get(f"/openapi/v3{api_root(api_version)}", timeout=timeout)
    return {
        kind["kind"]: schema
        for schema in (dig(document, "components", "schemas") or {}).values()
        for kind in mappings(schema, "x-kubernetes-group-version-kind")
        if f"{kind.get('group')}/{kind.get('version')}" == api_version
    }
