"""One attempt to make one object exist as its manifest says."""

from __future__ import annotations

import time

from ..cluster.discovery import Resource
from ..cluster.errors import NAMESPACE_GONE, Cause, ClusterError
from ..common.objects import Json, is_terminating
from ..manifests.clean import clean
from ..readiness.facts import local_facts
from ..readiness.rules import judge, why_still_there
from ..readiness.verdict import Status
from .context import Context
from .entry import Action, Entry
from .ignoring import ignored_pointers, with_live_values
from .order import Dependencies
from .ownership import without_controller_fields
from .parts import is_part
from .recreate import delete_for_successor
from .sender import Sender
from .snapshot import Snapshot
from .update import Update

# The server goes on validating with a definition's old schema for a moment after it has changed.
_SCHEMA_LAG_SECONDS = 5
# In check mode, an earlier object or task would have brought what is missing.
_NOT_THERE_YET = {*NAMESPACE_GONE, Cause.KIND_NOT_SERVED, Cause.PREREQUISITE_MISSING, Cause.BEING_DELETED}


class Writer:
    def __init__(self, context: Context, dependencies: Dependencies, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._context = context
        self._dependencies = dependencies
        self._updated_at: dict[Entry | None, float] = {}

    def attempt(self, entry: Entry) -> None:
        entry.attempts += 1
        live = None
        try:
            resource = self._resolve(entry)
            try:
                live = self._snapshot.take(resource, entry.identity)
            except ClusterError as error:
                # Someone who may not read namespaces can still work in one that exists.
                if not (entry.implicit and error.cause is Cause.FORBIDDEN):
                    raise
                entry.finish(Action.UNCHANGED)
                return
            self._converge(entry, resource, live)
        except ClusterError as error:
            self._recover(entry, live, error)

    def _resolve(self, entry: Entry) -> Resource:
        resource = entry.resource or self._context.session.discovery.resource(entry.api_version, entry.identity.kind)
        entry.resource = resource
        entry.place(namespaced=resource.namespaced, default_namespace=self._context.default_namespace)
        if resource.has_status:
            entry.body.pop("status", None)
        return resource

    def _converge(self, entry: Entry, resource: Resource, live: Json | None) -> None:
        sender = Sender(self._context, entry, resource, live)
        if entry.in_doubt is Action.RECREATED and (live is None or is_terminating(live)):
            entry.begun = Action.RECREATED
        if live is None:
            self._create(entry, resource, sender)
        elif is_terminating(live):
            raise ClusterError(Cause.BEING_DELETED, why_still_there(live))
        elif self._only_creates(entry):
            self._conclude(entry, Action.UNCHANGED, live, live)
        else:
            self._update(entry, resource, sender, live)

    def _only_creates(self, entry: Entry) -> bool:
        return entry.implicit or self._context.settings.state == "created"

    def _create(self, entry: Entry, resource: Resource, sender: Sender) -> None:
        body = without_controller_fields(entry.body)
        try:
            if self._only_creates(entry):
                # An apply would update an object that someone has made since we looked.
                is_new, outcome = True, sender.create(body, Action.CREATED)
            else:
                is_new, outcome = sender.apply(body, Action.CREATED, force=False)
        except ClusterError as error:
            if error.cause not in (Cause.ALREADY_EXISTS, Cause.FIELD_CONFLICT):
                raise
            live = self._snapshot.take(resource, entry.identity)
            if live is None:
                raise ClusterError(Cause.STALE, str(error)) from None
            self._converge(entry, resource, live)
        else:
            entry.is_part = False if is_new else entry.is_part
            self._conclude(entry, Action.CREATED if is_new else entry.in_doubt or Action.UPDATED, None, outcome)

    def _update(self, entry: Entry, resource: Resource, sender: Sender, live: Json) -> None:
        settings = self._context.settings
        if entry.is_part is not False and (settings.bundle or settings.recreate):
            entry.is_part = is_part(entry.body, live, settings.field_manager, was_part=bool(entry.is_part))
        try:
            outcome = Update(self._context, sender, entry, live).run()
        except ClusterError as error:
            if error.cause is not Cause.IMMUTABLE:
                raise
            ignored = ignored_pointers(entry, settings.ignore_fields)
            successor = without_controller_fields(with_live_values(entry.body, live, ignored))
            clean(successor)
            # A later attempt, with the old object gone, must still create this one.
            entry.body = successor
            delete_for_successor(self._context, sender, entry, live, successor, error)
            entry.reason = "an immutable field changed"
            entry.note_diff(live, successor)
            if self._context.check_mode:
                entry.finish(Action.RECREATED)
                return
            remains = self._snapshot.take(resource, entry.identity)
            if remains:
                raise ClusterError(Cause.BEING_DELETED, why_still_there(remains)) from None
            self._create(entry, resource, sender)
        else:
            if entry.is_part and settings.bundle:
                note = "it is taken for a part of someone else's object, which the bundle will not delete"
                entry.reason = f"{entry.reason}; {note}" if entry.reason else note
            self._conclude(entry, Action.UPDATED if outcome else Action.UNCHANGED, live, outcome or live)

    def _conclude(self, entry: Entry, action: Action, before: Json | None, after: Json) -> None:
        if action is Action.UPDATED:
            self._updated_at[entry] = time.monotonic()
        if before or not self._context.check_mode:
            entry.uid = after["metadata"].get("uid", "")
        if entry.resource and not self._context.check_mode:
            facts = local_facts(self._context.session.client, entry.resource, after)
            entry.settled = judge(after, facts).status is Status.READY
        if entry.begun is Action.RECREATED and entry.before:
            entry.note_diff(entry.before, after)
        elif action is not Action.UNCHANGED:
            entry.note_diff(before, after)
        entry.finish(action)

    def _recover(self, entry: Entry, live: Json | None, error: ClusterError) -> None:
        """Raise the error, unless check mode explains it."""
        definition = self._dependencies.definition_of(entry)
        schema_changed_at = self._updated_at.get(definition) if error.cause is Cause.INVALID else None
        if self._context.check_mode and (error.cause in _NOT_THERE_YET or schema_changed_at):
            self._context.warn(f"Check mode could not validate {_unvalidated(entry, error)}")
            exists = live is not None and not is_terminating(live)
            self._conclude(entry, Action.UPDATED if exists else Action.CREATED, live if exists else None, entry.body)
        elif schema_changed_at and time.monotonic() - schema_changed_at < _SCHEMA_LAG_SECONDS:
            raise ClusterError(Cause.STALE, str(error))
        else:
            if error.outcome_unknown and not entry.after and entry.in_doubt:
                entry.note_diff(live, entry.body)
            raise error


def _unvalidated(entry: Entry, error: ClusterError) -> str:
    """Worded so that objects with the same cause share one warning."""
    if error.cause in NAMESPACE_GONE:
        return f"the objects in the namespace {entry.identity.namespace}, which is not there yet"
    if error.cause is Cause.KIND_NOT_SERVED:
        return f"{entry.identity.kind} objects, because the cluster does not serve them in {entry.api_version} yet"
    if error.cause is Cause.INVALID:
        return f"{entry.identity.kind} objects, because their definition would change first"
    return f"{entry.identity}: {error}"
