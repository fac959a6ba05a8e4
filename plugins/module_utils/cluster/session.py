"""Bring together everything that one task needs to talk to one cluster."""

from __future__ import annotations

from ..common.feedback import Feedback
from ..common.objects import Identity, Json
from .client import Client
from .connection import resolve_connection
from .discovery import Discovery
from .reader import Reader
from .reuse import Reusable, between_items


class Session:
    def __init__(self, options: Json, feedback: Feedback, *, concurrency: int) -> None:
        self.feedback = feedback
        connection = resolve_connection(options)
        self.cluster: Json = {"server": connection.server, "context": connection.context}
        feedback.clusters.append(self.cluster)
        pools, kinds = between_items.take(connection)
        self.client = Client(connection, concurrency=concurrency, warn=feedback.warn, pools=pools)
        self.reader = Reader(self.client)
        self.discovery = Discovery(self.client, feedback.warn, kinds)
        self.default_namespace = self.client.connection.namespace
        self.concurrency = concurrency
        self.secrets = feedback.secrets
        # The field manager of each namespace that `create_namespace` has made during this task, by uid.
        self.created_namespaces: dict[str, str] = {}
        # The workloads with claims that this task has decided to delete, in any of its add-ons.
        self.deleted_workloads: dict[Identity, Json] = {}

    def close(self) -> None:
        self.feedback.is_unreachable |= self.client.is_unreachable
        if between_items.is_enabled:
            reusable = Reusable(self.client.pools, self.discovery.for_next_item())
            between_items.keep(self.client.connection, reusable)
        else:
            self.client.close()
