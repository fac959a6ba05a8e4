"""The writes that concern one object."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..cluster.client import JSON
from ..cluster.errors import Cause, ClusterError
from ..cluster.session import Session
from ..common.complaints import Fault
from ..common.objects import Json
from ..common.redaction import redact, secret_values
from ..common.resources import Resource
from ..plan.outcome import Action
from .progress import Progress


class Requests:
    """Masks a Secret's values in what the server answers, and notes the writes whose fate is unknown.

    Each method takes the action that its write amounts to, or None for a dry run.
    """

    def __init__(
        self, session: Session, manager: str, progress: Progress, resource: Resource, live: Json | None
    ) -> None:
        self.progress = progress
        self._session = session
        self._live = live
        self._collection = resource.path(progress.identity.namespace)
        self._path = resource.path(*progress.identity[2:])
        self._query = {"fieldManager": manager, "fieldValidation": "Strict"}

    def read(self) -> Json | None:
        return self._session.client.find(self._path)

    def apply(self, body: Json, action: Action | None, *, force: bool) -> tuple[bool, Json]:
        """Whether the object was new, and what the server made of it."""
        query = {**self._query, "force": "true" if force else None}
        status, outcome = self._send("PATCH", self._path, body, query, action, "application/apply-patch+yaml")
        return status == 201, outcome

    def create(self, body: Json, action: Action | None) -> Json:
        return self._send("POST", self._collection, body, self._query, action)[1]

    def patch(self, operations: Sequence[Json], action: Action | None, *, pinned_to: Json | None = None) -> Json:
        if pinned_to:
            version = pinned_to["metadata"]["resourceVersion"]
            operations = [*operations, {"op": "replace", "path": "/metadata/resourceVersion", "value": version}]
        return self._send("PATCH", self._path, operations, self._query, action, "application/json-patch+json")[1]

    def delete(self, preconditions: Json, action: Action) -> Json:
        # A Job's default would orphan its pods.
        options = {"propagationPolicy": "Background", "preconditions": preconditions}
        return self._send("DELETE", self._path, options, {}, action)[1]

    def check_creatable(self, body: Json) -> None:
        """Raise what the server would say to this object if it had no namesake."""
        try:
            self.create(body, None)
        except ClusterError as error:
            # The server looks for a namesake last, after validation and admission.
            if error.cause is not Cause.ALREADY_EXISTS:
                raise

    def is_complete(self, body: Json) -> bool:
        """Whether the server finds no required field missing. If it will not say, that is a no."""
        try:
            self.check_creatable(body)
        except ClusterError as error:
            if error.transient:
                raise
            return error.cause is Cause.INVALID and all(each.fault is not Fault.REQUIRED for each in error.complaints)
        return True

    def _send(
        self, method: str, path: str, body: Any, query: Json, action: Action | None, content_type: str = JSON
    ) -> tuple[int, Json]:
        try:
            answer = self._session.client.send(
                method,
                path,
                body,
                query if action else {**query, "dryRun": "All"},
                content_type=content_type,
                warn=lambda text: self._session.feedback.warn(self._masked(text)),
            )
        except ClusterError as error:
            if error.outcome_unknown:
                self.progress.in_doubt = self.progress.in_doubt or action
            # What is not found on a create or apply is something that the object refers to, such as a role.
            refers = error.cause is Cause.NOT_FOUND and method != "DELETE"
            cause = Cause.PREREQUISITE_MISSING if refers else error.cause
            text = self._masked(str(error))
            raise ClusterError(cause, text, retry_after=error.retry_after, complaints=error.complaints) from None
        self.progress.wrote = self.progress.wrote or action is not None
        return answer

    def _masked(self, text: str) -> str:
        return redact(text, secret_values(self.progress.desired.body) | secret_values(self._live))
