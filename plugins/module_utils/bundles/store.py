"""Keep a bundle's record in the cluster, safely beside other runs."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ..apply.context import Context
from ..cluster.discovery import CONFIG_MAPS
from ..cluster.errors import NAMESPACE_GONE, Cause, ClusterError
from ..common.objects import Json
from .record import LABEL, NAME_PREFIX, Members, decode, encode

# Losing a race with another run is no failure, so these are tried again even with `retry_timeout: 0`.
_RACES = (Cause.STALE, Cause.ALREADY_EXISTS, Cause.NOT_FOUND)
_MAX_RACES = 20


class OtherBundle(NamedTuple):
    name: str
    namespace: str
    members: Members


class Bundle:
    def __init__(self, context: Context, name: str) -> None:
        self.name = name
        self.namespace = context.settings.bundle_namespace
        self.members: Members = {}
        self.changed = False
        # Asked to bring the record's namespace into being, and says whether it could.
        self.provide_namespace: Callable[[str], bool] = lambda _name: False
        self._context = context
        self._client = context.session.client
        self._path = CONFIG_MAPS.path(self.namespace, NAME_PREFIX + name)
        self._place = f"The record of bundle {name} (ConfigMap {self.namespace}/{NAME_PREFIX}{name})"
        self._stored: Json | None = None
        self._is_current = False

    def load(self) -> None:
        self._retry("read", self._read)

    def update(self, change: Callable[[Members], None]) -> None:
        """`change` edits the members. It runs again on a fresh copy whenever another run has written first."""
        self._retry("written", lambda: self._compare_and_swap(change))

    def _retry(self, verb: str, step: Callable[[], None]) -> None:
        try:
            self._context.retry(f"keeping the record of bundle {self.name}", step)
        except ClusterError as error:
            hint = "; `bundle_namespace` sets where it is kept" if error.cause is Cause.FORBIDDEN else ""
            raise ClusterError(error.cause, f"{self._place} cannot be {verb}: {error}{hint}") from None

    def _read(self) -> None:
        self._stored = self._client.find(self._path)
        stored = decode(self._stored) if self._stored else {}
        self.members = self._context.pretended.get((self.name, self.namespace), stored)
        self._is_current = True

    def _compare_and_swap(self, change: Callable[[Members], None]) -> None:
        for races in range(_MAX_RACES + 1):
            if not self._is_current:
                self._read()
            members = dict(self.members)
            change(members)
            if members == self.members:
                return
            try:
                self._store(members)
            except ClusterError as error:
                self._is_current = False
                self.changed = self.changed or error.outcome_unknown
                can_go_on = error.cause in _RACES or (
                    error.cause in NAMESPACE_GONE and (not members or self.provide_namespace(self.namespace))
                )
                if not can_go_on or races == _MAX_RACES:
                    raise
            else:
                self.members, self.changed = members, True
                return

    def _store(self, members: Members) -> None:
        content = encode(members, self._place) if members else None
        if self._context.check_mode:
            self._context.pretended[self.name, self.namespace] = members
            return
        query = {"fieldManager": self._context.settings.field_manager}
        if self._stored is None:
            metadata = {"name": NAME_PREFIX + self.name, "labels": {LABEL: self.name}}
            body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, **(content or {})}
            self._stored = self._client.send("POST", CONFIG_MAPS.path(self.namespace), body, query)[1]
        elif content:
            self._stored = self._client.send("PUT", self._path, {**self._stored, **content}, query)[1]
        else:
            preconditions = {key: self._stored["metadata"][key] for key in ("uid", "resourceVersion")}
            self._client.send("DELETE", self._path, {"preconditions": preconditions})
            self._stored = None


def other_bundles(context: Context) -> list[OtherBundle] | None:
    """Every record but this task's own, as far as the user may look. None if that is nowhere."""
    settings = context.settings

    def read(namespace: str) -> list[Json]:
        return list(context.session.client.items(CONFIG_MAPS.path(namespace), {"labelSelector": LABEL}))

    for namespace in ("", settings.bundle_namespace):
        try:
            records = context.retry("reading the records of other bundles", partial(read, namespace))
        except ClusterError as error:
            if error.cause is not Cause.FORBIDDEN:
                raise
        else:
            found = (
                (record["metadata"]["name"].removeprefix(NAME_PREFIX), record["metadata"]["namespace"], record)
                for record in records
                if record["metadata"]["name"].startswith(NAME_PREFIX)
            )
            own = (settings.bundle, settings.bundle_namespace)
            members = {(name, home): decode(record) for name, home, record in found if (name, home) != own}
            members.update(context.pretended)
            return [OtherBundle(*place, each) for place, each in members.items() if each and place != own]
    return None
