"""Keep one bundle's saved render in the cluster. The first Secret is written last, so a killed run damages nothing."""

from __future__ import annotations

import contextlib
import secrets
from collections.abc import Iterator

from ..cluster.client import Client
from ..cluster.errors import Cause, ClusterError
from ..common.objects import Json, uid_of
from ..common.resources import SECRETS
from ..plan.membership import another_run
from .render import LABEL, SavedRender, Status, decode, encode, part_names, render_identity, with_status


class RenderStore:
    """Each request is tried once, and each method can be called again after a failure."""

    def __init__(self, client: Client, bundle: str, namespace: str, manager: str) -> None:
        self.identity = render_identity(bundle, namespace)
        self.place = f"The saved render of bundle {bundle} (Secret {self.identity.qualified_name})"
        self._client = client
        self._bundle = bundle
        self._namespace = namespace
        self._query = {"fieldManager": manager}
        self._head: Json | None = None
        self._encoded: tuple[SavedRender, Json, dict[str, Json]] | None = None

    @property
    def uid(self) -> str:
        """Of the first Secret, as last read or written."""
        return uid_of(self._head) if self._head else ""

    def read(self) -> SavedRender | None:
        self._head = self._find(self.identity.name)
        if self._head is None:
            return None
        data = self._head.get("data") or {}
        parts = {name: self._find(name) for name in part_names(data)}
        return decode(data, {name: part and (part.get("data") or {}) for name, part in parts.items()}, self.place)

    def write(self, render: SavedRender) -> None:
        if self._encoded is None or self._encoded[0] is not render:
            self._encoded = (render, *encode(render, f"slipway-part-{self._bundle}-{secrets.token_hex(4)}"))
        _render, head, parts = self._encoded
        for name, data in parts.items():
            with _ignoring(Cause.ALREADY_EXISTS):
                self._client.send("POST", SECRETS.path(self._namespace), self._secret(name, data), self._query)
        outdated = set(part_names((self._head or {}).get("data") or {})) - parts.keys()
        self._write_head(head)
        for name in outdated:
            self._delete(name)

    def write_status(self, status: Status) -> None:
        if self._head:
            self._write_head(with_status(self._head["data"], status))

    def delete(self) -> None:
        names = set(part_names((self._head or {}).get("data") or {}))
        self._delete(self.identity.name)
        with _ignoring(Cause.FORBIDDEN):
            # A killed run may have left parts that nothing names.
            found = self._client.items(SECRETS.path(self._namespace), {"labelSelector": f"{LABEL}={self._bundle}"})
            names.update(each["metadata"]["name"] for each in found)
        for name in names:
            self._delete(name)
        self._head = None

    def _write_head(self, data: Json) -> None:
        method, name = ("PUT", self.identity.name) if self._head else ("POST", "")
        body = {**self._head, "data": data} if self._head else self._secret(self.identity.name, data)
        try:
            self._head = self._client.send(method, SECRETS.path(self._namespace, name), body, self._query)[1]
        except ClusterError as error:
            if error.cause not in (Cause.STALE, Cause.ALREADY_EXISTS, Cause.NOT_FOUND):
                raise
            # It may be our own write, whose reply was lost.
            current = self._find(self.identity.name)
            if current is None or any((current.get("data") or {}).get(key, "") != text for key, text in data.items()):
                raise another_run(self.identity) from None
            self._head = current

    def _secret(self, name: str, data: Json) -> Json:
        metadata = {"name": name, "labels": {LABEL: self._bundle}}
        return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": LABEL, "data": data}

    def _find(self, name: str) -> Json | None:
        return self._client.find(SECRETS.path(self._namespace, name))

    def _delete(self, name: str) -> None:
        with _ignoring(Cause.NOT_FOUND, Cause.NAMESPACE_MISSING):
            self._client.send("DELETE", SECRETS.path(self._namespace, name), {})


@contextlib.contextmanager
def _ignoring(*causes: Cause) -> Iterator[None]:
    try:
        yield
    except ClusterError as error:
        if error.cause not in causes:
            raise
