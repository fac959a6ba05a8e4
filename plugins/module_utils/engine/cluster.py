"""Send operations to the API server, for `Context.write` and for dry runs.

This is the cluster of a real run. dry_run.py has the subclass for check mode.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

from ..cluster.errors import Cause, ClusterError
from ..cluster.session import Session
from ..common.objects import Identity, Json, dig
from ..common.redaction import redact
from ..common.resources import Resource
from ..common.selectors import EVERYTHING, Selector
from ..plan.change import Change
from ..plan.operations import Delete, Operation, Patch, Replace, Reply
from ..plan.target import Target

if TYPE_CHECKING:
    from ..plan.apply import Existing

Result = TypeVar("Result")


class Cluster:
    """Each request is tried once: callers decide what to retry."""

    # Whether its writes are stored.
    has_effect = True

    def __init__(self, session: Session, manager: str, label: str) -> None:
        self._session = session
        self._label = label
        self._manager = manager

    def writing_as(self, manager: str) -> Cluster:
        return Cluster(self._session, manager, self._label)

    def carry_out(self, operation: Operation) -> Reply:
        return self._send(operation, dry_run=False)

    def dry_run(self, operation: Operation) -> Json:
        """Send the operation as a dry run, and return the object that the server would store."""
        return self._send(operation, dry_run=True).body

    def check_possible(self, operation: Operation) -> None:
        """Raise now the error that the operation would meet later, so that nothing is left half done."""
        self.dry_run(operation)

    def dry_run_patch(self, patch: Patch) -> Json:
        """Do as `dry_run` does. Check mode patches a copy itself where the server cannot."""
        return self.dry_run(patch)

    def validate(self, existing: Existing, change: Change) -> Change:
        """Put an update to the server as a dry run, and return the change that it would accept."""
        from .validation import Validation

        return Validation(self.dry_run, existing, change).run()

    def unless_check_mode(self, step: Callable[[], Result]) -> Result | None:
        """Run a step that needs the effect of earlier writes, such as a wait. Check mode skips it, and returns None."""
        return step()

    def find(self, target: Target, *, may_be_cached: bool = False) -> Json | None:
        """Do as `Reader.get` does, but show the object as it is after this cluster's writes."""
        identity, reader = target.identity, self._session.reader
        live = reader.get(target.served, identity.namespace, identity.name, may_be_cached=may_be_cached)
        return self.with_planned_writes(target, live)

    def items(self, resource: Resource, namespace: str = "", selector: Selector = EVERYTHING) -> list[Json]:
        """Do as `Reader.list` does, but show the objects as they are after this cluster's writes."""
        return list(self._session.reader.list(resource, namespace, selector))

    def with_planned_writes(self, target: Target, live: Json | None) -> Json | None:
        """Return an object that was read earlier, as it is after this cluster's writes."""
        return live

    def is_deleted(self, identity: Identity) -> bool:
        """Return whether check mode has pretended to delete the object, which the server still shows."""
        return False

    def definitions(self) -> Sequence[Target]:
        """Return the CRDs that check mode has pretended to write, which discovery cannot know."""
        return ()

    def unseen_writes(self) -> Mapping[Identity, Json]:
        """Return the objects that check mode has pretended to write, which the server does not show."""
        return {}

    def rediscover(self, target: Target, crd: Target) -> Resource:
        """Look up an object's resource again after its CRD was recreated."""
        discovery = self._session.discovery
        discovery.served(target.api_version, max_age=0)
        resource = discovery.resource(target.api_version, target.identity.kind)
        if resource.namespaced != (dig(crd.body, "spec", "scope") != "Cluster"):
            raise ClusterError(Cause.KIND_NOT_SERVED, "the cluster still serves its kind in the old scope")
        return resource

    def is_expected(self, target: Target, error: ClusterError, *, crd_changed: bool) -> bool:
        """Return whether the error only arises because check mode has not stored an earlier write."""
        return False

    def _send(self, operation: Operation, *, dry_run: bool) -> Reply:
        method, path, body, query, content_type = operation.request(self._manager)
        if dry_run:
            query = {**query, "dryRun": "All"}
            # When a DELETE has a body, the server reads its options from there alone.
            body = {**body, "dryRun": ["All"]} if method == "DELETE" else body
        else:
            self._session.reader.clear_cache()
            if operation.target.identity.built_in_kind in ("CustomResourceDefinition", "APIService"):
                self._session.discovery.is_outdated = True

        def masked(text: str) -> str:
            name = str(operation.target.identity)
            return redact(text, {*operation.secrets(), *(each for each in self._session.secrets if each not in name)})

        def warn(text: str) -> None:
            self._session.feedback.warn_grouped(operation.target.identity, masked(text), self._label)

        try:
            status, answer = self._session.client.send(method, path, body, query, content_type=content_type, warn=warn)
        except ClusterError as error:
            text, cause = masked(str(error)), error.cause
            if cause is Cause.NOT_FOUND and not isinstance(operation, Delete):
                # What a create or an apply does not find is something that the object refers to, such as a role.
                cause = Cause.STALE if isinstance(operation, (Patch, Replace)) else Cause.PREREQUISITE_MISSING
            raise ClusterError(cause, text, retry_after=error.retry_after, status_causes=error.status_causes) from None
        return Reply(answer, is_new=status == 201 or method == "POST")
