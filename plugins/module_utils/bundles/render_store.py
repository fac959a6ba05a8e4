"""Read, write and delete the Secrets of one bundle's saved render.

The first Secret, the head, names the others. It is written last, so a killed run damages nothing.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from secrets import token_hex

from ..cluster.errors import Cause, ClusterError, ignoring
from ..common.errors import SlipwayError
from ..common.objects import Json, uid_of
from ..common.resources import SECRETS
from ..common.selectors import by_labels
from ..formats.record import Record
from ..formats.render import LABEL, RenderStatus, SavedRender, decode, encode, part_names, with_status
from ..plan.operations import Create, Delete, Operation, Replace, Reply
from ..plan.outcome import Action
from ..plan.target import Target, bookkeeping
from .access import Access, Result

_Write = Callable[[Operation], Reply]


class RenderStore:
    """Each update has the precondition that the head is still as this run has seen it."""

    def __init__(self, access: Access, record: Record) -> None:
        self.identity = record.render_identity
        self.place = f"The saved render of bundle {record.name} (Secret {self.identity.qualified_name})"
        self.is_touched = False
        # As last read or written.
        self.latest: SavedRender | None = None
        self._access = access
        self._bundle = record.name
        self._head: Json | None = None

    @property
    def uid(self) -> str:
        return uid_of(self._head) if self._head else ""

    def read_head(self) -> None:
        """Read the first Secret, which names the others."""
        self._head = self._retry("read", lambda: self._find(self.identity.name))

    def content(self) -> SavedRender | None:
        """Read the other Secrets that the head names, and return the render."""
        if self._head is None:
            return None
        data = self._head.get("data") or {}
        parts = self._retry("read", lambda: {name: self._find(name) for name in part_names(data)})
        self.latest = decode(
            data, {name: part and (part.get("data") or {}) for name, part in parts.items()}, self.place
        )
        return self.latest

    def write(self, render: SavedRender, *, is_change: bool) -> None:
        """Write a render. Unless it `is_change`, the result does not count that as a change."""
        head, parts = encode(render, f"slipway-part-{self._bundle}-{token_hex(4)}")
        outdated = self._part_names()

        def write(operation: Operation) -> Reply:
            return self._access.write(operation if is_change else replace(operation, action=None))

        def step() -> None:
            for name, data in parts.items():
                with ignoring(Cause.ALREADY_EXISTS):
                    write(self._creation(name, data))
            self._write_head(head, write)
            for name in outdated:
                self._delete(name, write)

        self._retry("written", step)
        self.latest = render

    def write_status(self, status: RenderStatus) -> None:
        if self._head:
            data = with_status(self._head["data"], status)
            self._retry("written", lambda: self._write_head(data, self._access.write))

    def delete(self) -> None:
        """Delete the head first, so that a killed run leaves none that lacks its parts, and then all parts."""

        def step() -> None:
            names = set(self._part_names())
            self._delete(self.identity.name, self._access.write)
            with ignoring(Cause.FORBIDDEN):
                # A killed run may have left parts that nothing names.
                found = self._access.cluster.items(SECRETS, self.identity.namespace, by_labels({LABEL: self._bundle}))
                names.update(each["metadata"]["name"] for each in found)
            for name in sorted(names - {self.identity.name}):
                self._delete(name, self._access.write)

        self._retry("deleted", step)
        self._head = None

    def _retry(self, verb: str, step: Callable[[], Result]) -> Result:
        try:
            return self._access.retry("keeping the saved render", step)
        except ClusterError as error:
            raise SlipwayError(f"{self.place} cannot be {verb}: {error}") from None

    def _part_names(self) -> list[str]:
        return part_names((self._head or {}).get("data") or {})

    def _write_head(self, data: Json, write: _Write) -> None:
        """Create or replace the head. Raise if someone else has written another one since it was read."""
        name, head = self.identity.name, self._head
        self.is_touched = True
        operation: Operation = self._creation(name, data)
        if head:
            operation = Replace(self._target(name), Action.UPDATED, {**head, "data": data}, head)
        try:
            self._head = write(operation).body
        except ClusterError as error:
            if error.cause not in (Cause.STALE, Cause.ALREADY_EXISTS):
                raise
            # It may be our own write, whose reply was lost.
            current = self._find(name)
            if current is None or any((current.get("data") or {}).get(key, "") != text for key, text in data.items()):
                raise SlipwayError(f"{self.place} was changed by someone else during this run") from None
            self._head = current

    def _creation(self, name: str, data: Json) -> Create:
        metadata = {"name": name, "namespace": self.identity.namespace, "labels": {LABEL: self._bundle}}
        body = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": LABEL, "data": data}
        return Create(self._target(name), Action.CREATED, body)

    def _target(self, name: str) -> Target:
        return bookkeeping(SECRETS, self.identity._replace(name=name))

    def _find(self, name: str) -> Json | None:
        return self._access.cluster.find(self._target(name), may_be_cached=True)

    def _delete(self, name: str, write: _Write) -> None:
        with ignoring(Cause.NOT_FOUND, Cause.NAMESPACE_MISSING):
            write(Delete(self._target(name), Action.DELETED))
