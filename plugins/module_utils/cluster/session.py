"""Everything that one task needs to talk to one cluster."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator

from ..common.feedback import Feedback
from ..common.objects import Json
from ..common.redaction import distinctive
from .client import Client
from .connection import resolve_connection
from .discovery import Discovery


class SecretValues:
    """What to mask in others' text. Any thread may add to it while another reads it."""

    def __init__(self) -> None:
        self._values: frozenset[str] = frozenset()
        self._lock = threading.Lock()

    def __ior__(self, values: Iterable[str]) -> SecretValues:
        added = distinctive(values)
        with self._lock:
            if not added <= self._values:
                self._values |= added
        return self

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)


class Session:
    def __init__(self, options: Json, feedback: Feedback, *, concurrency: int) -> None:
        self.feedback = feedback
        connection = resolve_connection(options)
        self.cluster: Json = {"server": connection.server, "context": connection.context}
        feedback.clusters.append(self.cluster)
        self.client = Client(connection, concurrency=concurrency, warn=feedback.warn)
        self.discovery = Discovery(self.client)
        self.default_namespace = self.client.connection.namespace
        self.concurrency = concurrency
        self.secrets = SecretValues()
        # The field manager of each namespace that `create_namespace` has made during this task, by uid.
        self.created_namespaces: dict[str, str] = {}

    def close(self) -> None:
        self.feedback.is_unreachable |= self.client.is_unreachable
        self.client.close()
