"""Help the client to tell whether a 404 really means that something does not exist.

A gateway with no route answers 404 too, in the very text that the API server has for a group it does not serve.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import unquote

from ..common.objects import Json, dig, mappings


class ApiPath(NamedTuple):
    """What a path under /api or /apis asks for. A part that it does not name is empty."""

    group: str
    version: str
    plural: str
    name: str
    namespace: str

    @classmethod
    def of(cls, path: str) -> ApiPath:
        root, *parts = map(unquote, path.strip("/").split("/"))
        parts = ["", *parts] if root == "api" else parts
        namespace = ""
        if len(parts) > 4 and parts[2] == "namespaces" and parts[4] not in ("status", "finalize"):
            namespace = parts[3]
            del parts[2:4]
        group, version, plural, name = [*parts, "", "", "", ""][:4]
        return cls(group, version, plural, name, namespace)


def is_api_path(path: str) -> bool:
    return path.split("/")[1] in ("api", "apis")


def is_from_api_server(response: Any) -> bool:
    """Look for the header that the API server sends even if auditing is off. A gateway may strip it."""
    return "Audit-Id" in response.headers


def missing_object(data: bytes) -> tuple[str, str] | None:
    """Return the plural and name that a Status says it did not find."""
    try:
        status = json.loads(data)
    except ValueError:
        return None
    name = dig(status, "details", "name")
    return (dig(status, "details", "kind"), name) if name else None


def is_about(target: ApiPath, plural: str, name: str) -> bool:
    """Return whether the missing object is the one that was asked for, or its namespace.

    A gateway that is built on Kubernetes answers with a Status too, about its own record of the cluster.
    """
    return (plural, name) in ((target.plural, target.name), ("namespaces", target.namespace))


def discovery_lacks(target: ApiPath, read: Callable[[str], Json]) -> bool:
    """Return whether the server's discovery leaves out the target's group, version or resource."""
    root = "/api/v1"
    if target.group:
        groups = [group for group in mappings(read("/apis"), "groups") if group.get("name") == target.group]
        versions = [version for group in groups for version in mappings(group, "versions")]
        matching = [version for version in versions if target.version in ("", version.get("version"))]
        if not matching:
            return True
        root = f"/apis/{matching[0]['groupVersion']}"
    elif target.version not in ("", "v1"):
        return target.version not in read("/api").get("versions", ())
    return bool(target.plural) and all(each.get("name") != target.plural for each in mappings(read(root), "resources"))
