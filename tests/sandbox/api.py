"""A small Kubernetes client for arranging and checking tests. It shares no code with the collection."""

from __future__ import annotations

import json
import ssl
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, urlencode

import urllib3

from .waiting import eventually

Object = dict[str, Any]
Objects = list[Object]
JsonPatch = list[Any]

REQUEST_TIMEOUT = 60
WATCH_SECONDS = 300
# A new CustomResourceDefinition takes a moment to reach discovery.
NEW_KIND_TIMEOUT = 15
# What a request raises when the server is down.
ConnectionFailure = urllib3.exceptions.HTTPError


class ApiError(Exception):
    """An error from the API server. `body` is its Status object."""

    def __init__(self, status: int, body: Object) -> None:
        super().__init__(status, body)
        self.status = status
        self.body = body

    def __str__(self) -> str:
        return f"{self.status}: {self.body.get('message', self.body)}"


class Api:
    """Safe to share between threads."""

    def __init__(self, url: str, tls: ssl.SSLContext, token: str) -> None:
        self._url = url
        self._headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, */*", "User-Agent": "test"}
        # By name, because urllib3 1.26 cannot have this context check an IP address.
        self._pool = urllib3.PoolManager(
            ssl_context=tls, server_hostname="localhost", maxsize=32, retries=False, timeout=REQUEST_TIMEOUT
        )
        self._resources: dict[str, dict[str, Object]] = {}

    def close(self) -> None:
        self._pool.clear()

    def request(self, method: str, path: str, body: Any = None, content_type: str = "application/json") -> Object:
        """Send `body` as JSON, or as it is if it is bytes. A reply that is not JSON comes back as {"message": text}."""
        headers = self._headers
        if body is not None:
            headers = {**headers, "Content-Type": content_type}
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
        deadline = time.monotonic() + REQUEST_TIMEOUT
        while True:
            response = self._pool.request(method, self._url + path, body=body, headers=headers)
            # The server asks for a retry while it fills the cache of a new kind.
            if response.status != 429 or "Retry-After" not in response.headers or time.monotonic() > deadline:
                break
            time.sleep(0.1)
        if response.status >= 400:
            raise ApiError(response.status, _decode(response.data))
        return _decode(response.data)

    def watch(self, path: str, **query: Any) -> Iterator[Object]:
        """Yield a collection's watch events until the server ends the watch."""
        url = self._url + _with_query(path, watch=True, timeoutSeconds=WATCH_SECONDS, **query)
        response = self._pool.request(
            "GET", url, headers=self._headers, preload_content=False, timeout=WATCH_SECONDS + REQUEST_TIMEOUT
        )
        try:
            if response.status >= 400:
                raise ApiError(response.status, _decode(response.data))
            unfinished = b""
            for chunk in response.stream(None):
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                for event in map(json.loads, lines):
                    if event["type"] == "ERROR":
                        raise ApiError(event["object"]["code"], event["object"])
                    yield event
        finally:
            response.close()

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
        listing = self.request("GET", _with_query(self.path(api_version, kind, None, namespace), **query))
        return [{"apiVersion": api_version, "kind": kind, **item} for item in listing["items"] or []]

    def create(self, obj: Object, manager: str = "test") -> Object:
        return self.request("POST", _with_query(self._path_once_served(obj, None), fieldManager=manager), obj)

    def apply(self, obj: Object, manager: str = "test", force: bool = True) -> Object:
        path = _with_query(self._path_once_served(obj, obj["metadata"]["name"]), fieldManager=manager, force=force)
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
        return self.request("PATCH", _with_query(path, fieldManager=manager), body, content_type)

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


def _with_query(path: str, **query: Any) -> str:
    pairs = {key: str(value).lower() if isinstance(value, bool) else value for key, value in query.items()}
    return f"{path}?{urlencode(pairs)}" if pairs else path


def _decode(data: bytes) -> Object:
    try:
        decoded = json.loads(data)
    except ValueError:
        decoded = None
    return decoded if isinstance(decoded, dict) else {"message": data.decode(errors="replace")}
