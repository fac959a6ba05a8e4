"""The writes that concern one object."""

from __future__ import annotations

from typing import Any

from ..cluster.client import JSON
from ..cluster.discovery import Resource
from ..cluster.errors import Cause, ClusterError
from ..common.objects import Json
from ..common.redaction import redact, secret_values
from .context import Context
from .entry import Action, Entry


class Sender:
    """Masks a Secret's values in what the server answers, and notes the writes whose fate is unknown.

    Each method takes the action that its write amounts to, or None for a dry run. Check mode makes all dry.
    """

    def __init__(self, context: Context, entry: Entry, resource: Resource, live: Json | None) -> None:
        self._context = context
        self._entry = entry
        self._live = live
        self._collection = resource.path(entry.identity.namespace)
        self._path = resource.path(entry.identity.namespace, entry.identity.name)
        self._query = {"fieldManager": context.settings.field_manager, "fieldValidation": "Strict"}

    def apply(self, body: Json, action: Action | None, *, force: bool) -> tuple[bool, Json]:
        """Whether the object was new, and what the server made of it."""
        query = {**self._query, "force": "true" if force else None}
        status, outcome = self._send("PATCH", self._path, body, query, action, "application/apply-patch+yaml")
        return status == 201, outcome

    def create(self, body: Json, action: Action | None) -> Json:
        return self._send("POST", self._collection, body, self._query, action)[1]

    def patch(self, operations: list[Json], action: Action | None) -> Json:
        return self._send("PATCH", self._path, operations, self._query, action, "application/json-patch+json")[1]

    def delete(self, uid: str, action: Action) -> Json:
        # A Job's default would orphan its pods.
        options: Json = {"propagationPolicy": "Background", "preconditions": {"uid": uid}}
        if self._context.check_mode:
            # When a DELETE has a body, the server reads its options from there alone.
            options["dryRun"] = ["All"]
        return self._send("DELETE", self._path, options, {}, action)[1]

    def _send(
        self, method: str, path: str, body: Any, query: Json, action: Action | None, content_type: str = JSON
    ) -> tuple[int, Json]:
        is_real = action is not None and not self._context.check_mode
        try:
            answer = self._context.session.client.send(
                method,
                path,
                body,
                query if is_real else {**query, "dryRun": "All"},
                content_type=content_type,
                warn=lambda text: self._context.warn(self._masked(text)),
            )
        except ClusterError as error:
            if is_real and error.outcome_unknown:
                self._entry.in_doubt = self._entry.in_doubt or action
            # What is not found on a create or apply is something that the object refers to, such as a role.
            refers = error.cause is Cause.NOT_FOUND and method != "DELETE"
            cause = Cause.PREREQUISITE_MISSING if refers else error.cause
            text = self._masked(str(error))
            raise ClusterError(cause, text, retry_after=error.retry_after, fields=error.fields) from None
        self._entry.wrote = self._entry.wrote or is_real
        return answer

    def _masked(self, text: str) -> str:
        return redact(text, secret_values(self._entry.body) | secret_values(self._live))
