"""Keep bundles' records in the cluster, safely beside other runs."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from ..cluster.client import Client
from ..cluster.errors import NAMESPACE_GONE, Cause, ClusterError
from ..common.objects import Json
from ..common.resources import CONFIG_MAPS
from .record import LABEL, NAME_PREFIX, Members, Record, decode, encode

Result = TypeVar("Result")

# Losing a race with another run is no failure, so these are tried again even with `retry_timeout: 0`.
_RACES = (Cause.STALE, Cause.ALREADY_EXISTS, Cause.NOT_FOUND)
MAX_RACES = 20


class RecordStore:
    """The records of one cluster. Each request is tried once."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def read(self, name: str, namespace: str) -> tuple[Members, Json | None]:
        """The members, and the ConfigMap that the next write must succeed."""
        path = CONFIG_MAPS.path(namespace, NAME_PREFIX + name)
        is_known, stored = self._client.prefetched.lookup(path)
        stored = stored if is_known else self._client.find(path)
        return decode(stored) if stored else {}, stored

    def write(self, record: Record, content: Json | None, stored: Json | None, manager: str) -> Json | None:
        """With no content, the record is deleted."""
        path, query = CONFIG_MAPS.path(*record.identity[2:]), {"fieldManager": manager}
        if stored is None:
            metadata = {"name": record.identity.name, "labels": {LABEL: record.name}}
            body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, **(content or {})}
            return self._client.send("POST", CONFIG_MAPS.path(record.namespace), body, query)[1]
        if content:
            return self._client.send("PUT", path, {**stored, **content}, query)[1]
        preconditions = {key: stored["metadata"][key] for key in ("uid", "resourceVersion")}
        self._client.send("DELETE", path, {"preconditions": preconditions})
        return None

    def read_all(self, namespace: str, *, but: tuple[str | None, str]) -> list[Record]:
        found = (
            (each["metadata"]["name"].removeprefix(NAME_PREFIX), each["metadata"]["namespace"], each)
            for each in self._client.items(CONFIG_MAPS.path(namespace), {"labelSelector": LABEL})
            if each["metadata"]["name"].startswith(NAME_PREFIX)
        )
        return [Record(name, home, decode(stored)) for name, home, stored in found if (name, home) != but]


class Bundle:
    def __init__(
        self,
        store: RecordStore,
        name: str,
        namespace: str,
        manager: str,
        retry: Callable[[str, Callable[[], None]], None],
    ) -> None:
        self.name = name
        self.namespace = namespace
        self.members: Members = {}
        # A run that began earlier or later may add members. Those are not this run's to prune.
        self.at_start: Members = {}
        # Asked to bring the record's namespace into being, and says whether it could.
        self.provide_namespace: Callable[[str], bool] = lambda _name: False
        self._store = store
        self._manager = manager
        self._retry = retry
        self._place = f"The record of bundle {name} (ConfigMap {namespace}/{NAME_PREFIX}{name})"
        self._stored: Json | None = None
        self._is_current = False
        self._wrote = False
        self._is_in_doubt = False
        self._lock = threading.RLock()

    @property
    def record(self) -> Record:
        return Record(self.name, self.namespace, self.members)

    @property
    def changed(self) -> bool:
        """Having seen a Job succeed is news of the cluster, and no change to it."""
        now, before = (
            {key: line._replace(unverified=False) for key, line in each.items()}
            for each in (self.members, self.at_start)
        )
        return self._is_in_doubt or (self._wrote and now != before)

    def load(self) -> None:
        self._with_retries("read", self._read)
        self.at_start = self.members

    def current_members(self) -> Members:
        return self._store.read(self.name, self.namespace)[0]

    def update(self, edit: Callable[[Members], Members]) -> None:
        """`edit` runs again on a fresh copy whenever another run has written first."""
        with self._lock:
            self._with_retries("written", partial(self._compare_and_swap, edit))

    def _with_retries(self, verb: str, step: Callable[[], None]) -> None:
        try:
            self._retry(f"keeping the record of bundle {self.name}", step)
        except ClusterError as error:
            hint = "; `bundle_namespace` sets where it is kept" if error.cause is Cause.FORBIDDEN else ""
            raise ClusterError(error.cause, f"{self._place} cannot be {verb}: {error}{hint}") from None

    def _read(self) -> None:
        self.members, self._stored = self._store.read(self.name, self.namespace)
        self._is_current = True

    def _compare_and_swap(self, edit: Callable[[Members], Members]) -> None:
        for races in range(MAX_RACES + 1):
            if not self._is_current:
                self._read()
            members = edit(self.members)
            if members == self.members:
                return
            content = encode(members, self._place, self._stored) if members else None
            try:
                self._stored = self._store.write(
                    self.record._replace(members=members), content, self._stored, self._manager
                )
            except ClusterError as error:
                self._is_current = False
                self._is_in_doubt = self._is_in_doubt or error.outcome_unknown
                can_go_on = error.cause in _RACES or (
                    error.cause in NAMESPACE_GONE and (not members or self.provide_namespace(self.namespace))
                )
                if not can_go_on or races == MAX_RACES:
                    raise
            else:
                self.members, self._wrote = members, True
                return
