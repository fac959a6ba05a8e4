"""Check mode: subclasses of the executor and of the stores that write nothing."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from ..bundles.record import Members, Record
from ..bundles.render import SavedRender, Status
from ..bundles.render_store import RenderStore
from ..bundles.store import RecordStore
from ..cluster.client import JSON
from ..cluster.errors import NAMESPACE_GONE, Cause, ClusterError
from ..cluster.session import Session
from ..common.objects import Json, built_in_kind_of, uid_of
from ..common.resources import Resource
from ..plan.apply import Existing, without_allocations
from ..plan.change import Change, Verb
from ..plan.outcome import Action
from .executor import Executor
from .progress import Progress
from .read_only import READ_ONLY_WARNING, LocalValidation
from .requests import Requests

# An earlier object or task would have brought what is missing.
_NOT_THERE_YET = {*NAMESPACE_GONE, Cause.KIND_NOT_SERVED, Cause.PREREQUISITE_MISSING, Cause.BEING_DELETED}


class _DryRunRequests(Requests):
    deleted_services: Sequence[Json] = ()

    def apply(self, body: Json, action: Action | None, *, force: bool) -> tuple[bool, Json]:
        body = without_allocations(body, self.deleted_services) if self.deleted_services else body
        return super().apply(body, action, force=force)

    def _send(
        self, method: str, path: str, body: Any, query: Json, action: Action | None, content_type: str = JSON
    ) -> tuple[int, Json]:
        # When a DELETE has a body, the server reads its options from there alone.
        body = {**body, "dryRun": ["All"]} if method == "DELETE" else body
        return super()._send(method, path, body, query, None, content_type)


class DryRunExecutor(Executor):
    has_effect = False

    def __init__(self, session: Session, manager: str) -> None:
        super().__init__(session, manager)
        self._deleted_services: list[Json] = []
        self._local_validation = LocalValidation(session.client)

    def requests(self, progress: Progress, resource: Resource, live: Json | None) -> Requests:
        requests = _DryRunRequests(self._session, self._manager, progress, resource, live)
        requests.deleted_services = self._deleted_services
        return requests

    def validate(self, requests: Requests, existing: Existing, change: Change) -> Change:
        try:
            return super().validate(requests, existing, change)
        except ClusterError as error:
            if not error.may_not_write:
                raise
        change = self._local_validation.run(existing, change)
        return change if change.verb is Verb.NOTHING else change.warning(READ_ONLY_WARNING)

    def create(self, requests: Requests, change: Change, *, never_update: bool) -> tuple[bool, Json]:
        is_new, outcome = True, change.body
        with self._tolerating_read_only():
            is_new, outcome = super().create(requests, change, never_update=never_update)
        return is_new, {**outcome, "metadata": {**outcome["metadata"], "uid": ""}}

    def update(self, requests: Requests, change: Change, live: Json) -> Json:
        if change.is_preliminary:
            identity = requests.progress.identity
            self._session.feedback.warn(f"{identity} was not validated: it must move to its new API version first")
        return change.predicted or live

    def recreate(self, requests: Requests, change: Change, live: Json) -> Json:
        with self._tolerating_read_only():
            requests.delete({"uid": uid_of(live)}, Action.RECREATED)
        requests.progress.begun = Action.RECREATED
        return change.body

    def delete(self, requests: Requests, live: Json, action: Action, *, is_pinned: bool) -> bool:
        if built_in_kind_of(live) == "Service":
            self._deleted_services.append(live)
        with self._tolerating_read_only():
            super().delete(requests, live, action, is_pinned=False)
        self._session.planned.deletions.add(requests.progress.identity)
        return True

    def contest(self, requests: Requests, live: Json) -> Json:
        return live

    def rediscover(self, progress: Progress, *, is_namespaced: bool) -> Resource:
        raise ClusterError(Cause.KIND_NOT_SERVED, "its CRD would be recreated first")

    def excuses(self, progress: Progress, error: ClusterError, *, crd_changed: bool) -> bool:
        if error.cause not in _NOT_THERE_YET and not (error.cause is Cause.INVALID and crd_changed):
            return False
        self._session.feedback.warn(f"Check mode could not validate {_unvalidated(progress, error)}")
        return True

    @contextlib.contextmanager
    def _tolerating_read_only(self) -> Iterator[None]:
        try:
            yield
        except ClusterError as error:
            if not error.may_not_write:
                raise
            self._session.feedback.warn(READ_ONLY_WARNING)

    def _count_as_applied(self, requests: Requests, live: Json) -> Json:
        return live


class DryRunRecordStore(RecordStore):
    """Remembers what it would have written, for the other add-ons of the task to find."""

    def __init__(self, session: Session) -> None:
        super().__init__(session.client)
        self._written = session.planned.records

    def read(self, name: str, namespace: str) -> tuple[Members, Json | None]:
        written = self._written.get((name, namespace))
        return (written.members, None) if written else super().read(name, namespace)

    def write(self, record: Record, content: Json | None, stored: Json | None, manager: str) -> Json | None:
        self._written[record.name, record.namespace] = record
        return stored

    def read_all(self, namespace: str, *, but: tuple[str | None, str]) -> list[Record]:
        records = {(each.name, each.namespace): each for each in super().read_all(namespace, but=but)}
        return [each for place, each in {**records, **self._written}.items() if each.members and place != but]


class DryRunRenderStore(RenderStore):
    def write(self, render: SavedRender) -> None:
        pass

    def write_status(self, status: Status) -> None:
        pass

    def delete(self) -> None:
        pass


def _unvalidated(progress: Progress, error: ClusterError) -> str:
    """Worded so that objects with the same cause share one warning."""
    identity = progress.identity
    if error.cause in NAMESPACE_GONE:
        return f"the objects in the namespace {identity.namespace}, which is not there yet"
    if error.cause is Cause.KIND_NOT_SERVED:
        version = progress.desired.api_version
        return f"{identity.kind} objects, because the cluster does not serve them in {version} yet"
    if error.cause is Cause.INVALID:
        return f"{identity.kind} objects, because their CRD would change first"
    return f"{identity}: {error}"
