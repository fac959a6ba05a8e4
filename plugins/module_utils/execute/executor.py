"""Carry out changes. Every write to an object of an apply starts here; dry_run.py has the twin for check mode."""

from __future__ import annotations

from ..bundles.store import MAX_RACES
from ..cluster.errors import Cause, ClusterError
from ..cluster.session import Session
from ..common.objects import Json, pointer, uid_of
from ..common.resources import Resource
from ..fields.handover import own_updates_as_applied
from ..plan.apply import Existing, amend_input
from ..plan.change import Change
from ..plan.outcome import Action
from ..readiness.rules import why_still_there
from .progress import Progress
from .requests import Requests
from .validation import Validation

_CONTESTED = "slipway.k8s/contested"


class Executor:
    # Whether its changes take effect, so that there is something to wait for.
    has_effect = True

    def __init__(self, session: Session, manager: str) -> None:
        self._session = session
        self._manager = manager

    def requests(self, progress: Progress, resource: Resource, live: Json | None) -> Requests:
        return Requests(self._session, self._manager, progress, resource, live)

    def validate(self, requests: Requests, existing: Existing, change: Change) -> Change:
        return Validation(requests, existing, change).run()

    def create(self, requests: Requests, change: Change, *, never_update: bool) -> tuple[bool, Json]:
        """Whether the object was new, since an apply would update one that someone has made since we looked."""
        while True:
            try:
                if change.duplicate_keys:
                    return True, self._count_as_applied(requests, requests.create(change.body, Action.CREATED))
                if never_update:
                    return True, requests.create(change.body, Action.CREATED)
                return requests.apply(change.body, Action.CREATED, force=False)
            except ClusterError as error:
                amended = amend_input(change, error.complaints)
                if amended is None:
                    raise
                change = amended

    def update(self, requests: Requests, change: Change, live: Json) -> Json:
        if change.patch:
            live = requests.patch(change.patch, Action.UPDATED, pinned_to=live)
            requests.progress.begun = Action.UPDATED
        if change.is_preliminary:
            return live
        if change.duplicate_keys:
            return self._count_as_applied(requests, live)
        body = change.body
        if change.is_pinned:
            body = {**body, "metadata": {**body["metadata"], "resourceVersion": live["metadata"]["resourceVersion"]}}
        try:
            return requests.apply(body, Action.UPDATED, force=change.force)[1]
        except ClusterError as error:
            # Someone took a field after the dry run. The next attempt decides what to do about that.
            if error.cause is Cause.FIELD_CONFLICT:
                raise ClusterError(Cause.STALE, str(error)) from None
            raise

    def recreate(self, requests: Requests, change: Change, live: Json) -> Json:
        requests.delete({"uid": uid_of(live)}, Action.RECREATED)
        requests.progress.begun = Action.RECREATED
        remains = requests.read()
        if remains:
            raise ClusterError(Cause.BEING_DELETED, why_still_there(remains))
        return self.create(requests, change, never_update=False)[1]

    def delete(self, requests: Requests, live: Json, action: Action, *, is_pinned: bool) -> bool:
        """Whether it is gone already. The server answers with the object if it lingers."""
        keys = ("uid", "resourceVersion") if is_pinned else ("uid",)
        return requests.delete({key: live["metadata"].get(key) for key in keys}, action).get("kind") == "Status"

    def contest(self, requests: Requests, live: Json) -> Json:
        """Give the object a new resourceVersion, so that a deletion which is already decided on is refused."""
        path = pointer("metadata", "annotations", _CONTESTED)
        annotations = {**(live["metadata"].get("annotations") or {}), _CONTESTED: live["metadata"]["resourceVersion"]}
        wrote = requests.progress.wrote
        requests.patch(
            [{"op": "add", "path": "/metadata/annotations", "value": annotations}], Action.UPDATED, pinned_to=live
        )
        live = requests.patch([{"op": "remove", "path": path}], Action.UPDATED)
        requests.progress.wrote = wrote
        return live

    def rediscover(self, progress: Progress, *, is_namespaced: bool) -> Resource:
        """After its CRD was recreated, which took the object along."""
        discovery, desired = self._session.discovery, progress.desired
        discovery.served(desired.api_version, max_age=0)
        resource = discovery.resource(desired.api_version, desired.identity.kind)
        if resource.namespaced != is_namespaced:
            raise ClusterError(Cause.KIND_NOT_SERVED, "the cluster still serves its kind in the old scope")
        return resource

    def excuses(self, progress: Progress, error: ClusterError, *, crd_changed: bool) -> bool:
        """Whether the error comes only of an earlier change that was not made."""
        return False

    def _count_as_applied(self, requests: Requests, live: Json) -> Json:
        for races_left in reversed(range(MAX_RACES)):
            patch = own_updates_as_applied(live, self._manager)
            try:
                return requests.patch(patch, Action.UPDATED, pinned_to=live) if patch else live
            except ClusterError as error:
                # The object's controller has just been woken by our write.
                if error.cause is not Cause.STALE or not races_left:
                    raise
            live = requests.read() or live
        return live
