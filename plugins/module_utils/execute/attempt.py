"""One attempt to make one object exist as its manifest says: read it, decide, validate, and carry the change out."""

from __future__ import annotations

import time
from dataclasses import replace

from ..cluster.errors import Cause, ClusterError
from ..common.objects import Json, dig, is_terminating, uid_of
from ..common.resources import Resource
from ..fields.fieldsets import own_entry
from ..plan.apply import Existing, decide_create, decide_update, stays_theirs
from ..plan.change import Change, Verb
from ..plan.outcome import Action
from ..plan.ownership import CREATED, Ownership
from ..readiness.rules import why_still_there
from .autoscalers import Autoscalers
from .context import Context
from .ownership_evidence import Owners
from .progress import Progress
from .requests import Requests
from .snapshot import Snapshot

# The server goes on validating with a CRD's old schema for a moment after it has changed.
_SCHEMA_LAG_SECONDS = 5


class Attempts:
    def __init__(self, context: Context, snapshot: Snapshot, owners: Owners, autoscalers: Autoscalers) -> None:
        self._context = context
        self._policy = context.policy
        self._executor = context.executor
        self._snapshot = snapshot
        self._owners = owners
        self._autoscalers = autoscalers
        self._updated_at: dict[Progress | None, float] = {}

    def attempt(self, progress: Progress, crd: Progress | None = None) -> None:
        progress.attempts += 1
        live = None
        try:
            resource = self._resolve(progress, crd)
            try:
                live = self._snapshot.take(resource, progress.identity)
            except ClusterError as error:
                # Someone who may not read namespaces can still work in one that exists.
                if not (progress.desired.implicit and error.cause is Cause.FORBIDDEN):
                    raise
                progress.finish(Action.UNCHANGED)
                return
            self._converge(progress, resource, live)
        except ClusterError as error:
            self._recover(progress, live, error, self._updated_at.get(crd))

    def _resolve(self, progress: Progress, crd: Progress | None) -> Resource:
        desired = progress.desired
        if crd and crd.action is Action.RECREATED:
            self._snapshot.forget(desired.identity)
            is_namespaced = dig(crd.desired.body, "spec", "scope") != "Cluster"
            resource = self._executor.rediscover(progress, is_namespaced=is_namespaced)
        elif desired.resource:
            return desired.resource
        else:
            resource = self._context.session.discovery.resource(desired.api_version, desired.identity.kind)
        progress.desired = desired.served_as(resource, self._context.default_namespace)
        return resource

    def _converge(self, progress: Progress, resource: Resource, live: Json | None) -> None:
        requests = self._executor.requests(progress, resource, live)
        if progress.in_doubt is Action.RECREATED and (live is None or is_terminating(live)):
            progress.begun = Action.RECREATED
        if live is None:
            self._create(requests, resource)
            return
        if is_terminating(live):
            raise ClusterError(Cause.BEING_DELETED, why_still_there(live))
        if progress.is_contested:
            live, progress.is_contested = self._executor.contest(requests, live), False
        if not self._only_creates(progress):
            self._update(requests, live)
            return
        line = self._owners.line_of(progress)
        is_our_creation = line is not None and not line.uid and line.is_about(live)
        self._conclude(progress, Action.UNCHANGED, live, self._owners.of(requests, live) if is_our_creation else None)

    def _only_creates(self, progress: Progress) -> bool:
        return progress.desired.implicit or self._policy.state == "created"

    def _create(self, requests: Requests, resource: Resource) -> None:
        progress = requests.progress
        if progress.desired.implicit and progress.identity.name in self._context.session.planned.namespaces:
            progress.finish(Action.UNCHANGED)
            return
        change = decide_create(progress.desired, self._policy)
        try:
            is_new, outcome = self._executor.create(requests, change, never_update=self._only_creates(progress))
        except ClusterError as error:
            if error.cause not in (Cause.ALREADY_EXISTS, Cause.FIELD_CONFLICT):
                raise
            live = requests.read()
            if live is None:
                raise ClusterError(Cause.STALE, str(error)) from None
            self._converge(progress, resource, live)
            return
        progress.note_change(None, outcome)
        if progress.identity.built_in_kind == "Namespace" and not self._executor.has_effect:
            self._context.session.planned.namespaces.add(progress.identity.name)
        if is_new and progress.desired.implicit:
            self._context.session.created_namespaces[uid_of(outcome)] = self._policy.field_manager
        if is_new:
            self._conclude(progress, Action.CREATED, outcome, CREATED)
        else:
            self._conclude(progress, progress.in_doubt or Action.UPDATED, outcome, self._owners.of(requests, outcome))

    def _update(self, requests: Requests, live: Json, *, may_start_over: bool = True) -> None:
        progress = requests.progress
        if not (progress.changed or progress.begun):
            # An attempt that lost a race wrote nothing, and what the winner wrote is not ours to roll back.
            progress.before = progress.after = None
        is_autoscaled = self._autoscalers.has_replicas_of(progress.desired.body, live)
        existing = Existing(progress.desired, live, self._owners.of(requests, live), self._policy, is_autoscaled)
        change = decide_update(existing)
        if change.verb is Verb.UPDATE:
            change = self._executor.validate(requests, existing, change)
        self._explain(progress, change, existing)
        if change.verb is Verb.NOTHING:
            # A line from release 1.0 is left as it is for as long as its object is.
            line = self._owners.line_of(progress)
            is_news = self._owners.is_open_question(progress, live) or bool(line and line.part)
            self._conclude(progress, Action.UNCHANGED, live, existing.ownership if is_news else None)
        elif change.verb is Verb.RECREATE:
            progress.note_change(live, change.body)
            # A later attempt, with the old object gone, must still create this one.
            progress.desired = replace(progress.desired, body=change.body)
            outcome = self._executor.recreate(requests, change, live)
            progress.note_change(live, outcome)
            self._conclude(progress, Action.CREATED, outcome, CREATED)
        else:
            if not existing.ownership.is_ours:
                self._owners.record_as_theirs(progress, live)
            progress.note_change(live, change.predicted)
            outcome = self._executor.update(requests, change, live)
            if change.is_preliminary and self._executor.has_effect and may_start_over:
                self._update(requests, outcome, may_start_over=False)
                return
            progress.note_change(live, outcome)
            self._conclude(progress, Action.UPDATED, outcome, existing.ownership)

    def _explain(self, progress: Progress, change: Change, existing: Existing) -> None:
        is_first_write = change.verb is Verb.UPDATE and not own_entry(existing.live, self._policy.field_manager)
        if (
            not existing.ownership.is_ours
            and change.verb is not Verb.RECREATE
            and (self._policy.bundle or is_first_write)
        ):
            change = change.noting(stays_theirs(self._policy))
        # An attempt that finishes what an earlier one began no longer sees what that one removed.
        reasons = (progress.reason, change.reason)
        progress.reason = next(filter(None, reasons if progress.begun is Action.UPDATED else reasons[::-1]), "")
        for warning in change.warnings:
            self._context.warn(warning)

    def _conclude(self, progress: Progress, action: Action, body: Json, ownership: Ownership | None) -> None:
        if action is Action.UPDATED:
            self._updated_at[progress] = time.monotonic()
        progress.uid = uid_of(body)
        # Only the verdict is kept: the evidence holds parts of the object.
        progress.ownership = ownership and Ownership(ownership.origin)
        if progress.desired.resource and self._executor.has_effect:
            progress.is_settled = self._context.readiness.is_ready(progress.desired.resource, body)
        elif progress.desired.resource and action is Action.UNCHANGED:
            progress.was_ready = self._context.readiness.is_ready(progress.desired.resource, body)
        progress.finish(action)

    def _recover(
        self, progress: Progress, live: Json | None, error: ClusterError, crd_changed_at: float | None
    ) -> None:
        """Raise the error, unless the executor explains it."""
        wanted = progress.desired.body
        if self._executor.excuses(progress, error, crd_changed=crd_changed_at is not None):
            existing = live if live and not is_terminating(live) else None
            progress.note_change(existing, wanted)
            self._conclude(progress, Action.UPDATED if existing else Action.CREATED, existing or wanted, None)
        elif (
            crd_changed_at and error.cause is Cause.INVALID and time.monotonic() - crd_changed_at < _SCHEMA_LAG_SECONDS
        ):
            raise ClusterError(Cause.STALE, str(error))
        else:
            if progress.in_doubt and progress.after is None:
                progress.note_change(live, wanted)
            raise error
