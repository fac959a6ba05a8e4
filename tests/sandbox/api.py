"""A small Kubernetes client for arranging and checking tests. It shares no code with the engine."""

from __future__ import annotations

import ssl
from typing import Any
from urllib.parse import quote

from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.api import ApiError, SandboxApi, with_query

from .waiting import eventually

Object = dict[str, Any]
Objects = list[Object]
JsonPatch = list[Any]

# A new CustomResourceDefinition takes a moment to reach discovery.
NEW_KIND_TIMEOUT = 15


class Api(SandboxApi):
    """Safe to share between threads."""

    def __init__(self, url: str, tls: ssl.SSLContext, token: str) -> None:
        super().__init__(url, tls, token, user_agent="test")
        self._resources: dict[str, dict[str, Object]] = {}

    def path(self, api_version: str, kind: str, name: str | None = None, namespace: str | None = None) -> str:
        """Return the path of an object, or without `name` of a collection.

        `namespace` is ignored for cluster-wide kinds. Without it, a named object is looked for in `default` and a
        collection spans all namespaces.
        """
        resource = self._resource(api_version, kind)
        if resource is None:
            raise ApiError(404, {"reason": "NotFound", "message": f"The server does not serve {api_version} {kind}."})
        parts = [_group_path(api_version)]
        if resource["namespaced"] and (namespace or name):
            parts += ["namespaces", namespace or "default"]
        parts.append(resource["name"])
        if name:
            parts.append(quote(name, safe=":"))
        return "/".join(parts)

    def get(self, api_version: str, kind: str, name: str, namespace: str | None = None) -> Object | None:
        """Return the object, or None if it is missing or its kind is not served."""
        try:
            return self.request("GET", self.path(api_version, kind, name, namespace))
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    def list(self, api_version: str, kind: str, namespace: str | None = None, **query: Any) -> Objects:
        """`query` takes the API's own parameter names, such as labelSelector."""
        listing = self.request("GET", with_query(self.path(api_version, kind, None, namespace), **query))
        return [{"apiVersion": api_version, "kind": kind, **item} for item in listing["items"] or []]

    def create(self, obj: Object, manager: str = "test") -> Object:
        return self.request("POST", with_query(self._path_once_served(obj, None), fieldManager=manager), obj)

    def apply(self, obj: Object, manager: str = "test", force: bool = True) -> Object:
        path = with_query(self._path_once_served(obj, obj["metadata"]["name"]), fieldManager=manager, force=force)
        return self.request("PATCH", path, obj, "application/apply-patch+yaml")

    def patch(
        self,
        api_version: str,
        kind: str,
        name: str,
        namespace: str | None,
        body: Object | JsonPatch,
        *,
        manager: str = "test",
        subresource: str | None = None,
    ) -> Object:
        """Send a merge patch for a dict, or a JSON patch for a list."""
        path = self.path(api_version, kind, name, namespace) + (f"/{subresource}" if subresource else "")
        content_type = "application/merge-patch+json" if isinstance(body, dict) else "application/json-patch+json"
        return self.request("PATCH", with_query(path, fieldManager=manager), body, content_type)

    def delete(
        self, api_version: str, kind: str, name: str, namespace: str | None = None, **delete_options: Any
    ) -> Object | None:
        """Return the server's reply, or None if there was nothing to delete."""
        try:
            return self.request("DELETE", self.path(api_version, kind, name, namespace), delete_options or None)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    def _path_once_served(self, obj: Object, name: str | None) -> str:
        api_version, kind = obj["apiVersion"], obj["kind"]
        eventually(lambda: self._resource(api_version, kind), NEW_KIND_TIMEOUT, f"{api_version} {kind} is not served")
        return self.path(api_version, kind, name, obj["metadata"].get("namespace") or "default")

    def _resource(self, api_version: str, kind: str) -> Object | None:
        if known := self._resources.get(api_version, {}).get(kind):
            return known
        try:
            served = self.request("GET", _group_path(api_version))["resources"]
        except ApiError as error:
            if error.status == 404:
                return None
            raise
        by_kind = {resource["kind"]: resource for resource in served if "/" not in resource["name"]}
        self._resources[api_version] = by_kind
        return by_kind.get(kind)


def _group_path(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
