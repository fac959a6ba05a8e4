"""Bring an object that exists in line with its manifest, writing only if that changes something."""

from __future__ import annotations

from ..cluster.errors import Cause, ClusterError
from ..common.objects import LAST_APPLIED, Json, annotation, dig
from ..common.text import some
from ..fields.compare import content, differs
from ..fields.fieldsets import Path, own_entry, spell
from ..fields.proof import proves_unchanged
from .adoption import Preparation, predecessors, prepare, version_migration
from .autoscaling import is_autoscaled
from .context import Context
from .entry import Action, Entry
from .ignoring import ignored_pointers, leave_alone, with_live_values
from .ownership import (
    describe_conflicts,
    foreign_conflicts,
    leftovers,
    with_foreign_twins,
    without_conflicts,
    without_controller_fields,
)
from .prediction import concerns, content_patch, overlay, without
from .sender import Sender


class Update:
    def __init__(self, context: Context, sender: Sender, entry: Entry, live: Json) -> None:
        self._context = context
        self._sender = sender
        self._entry = entry
        self._live = live
        self._manager = context.settings.field_manager
        self._ignored = ignored_pointers(entry, context.settings.ignore_fields)
        autoscaled = is_autoscaled(context.session.client, entry.body, live)
        self._body = without_controller_fields(entry.body, autoscaled=autoscaled)
        if self._ignored:
            self._body = leave_alone(self._body, live, self._ignored, self._manager)
        self._force = False
        self._wanted = with_live_values(entry.body, live, self._ignored) if self._ignored else entry.body
        self._predecessors = predecessors(self._wanted, live, self._manager)
        self._notes: list[str] = []
        if autoscaled and dig(live, "spec", "replicas") != dig(entry.body, "spec", "replicas"):
            self._notes.append(f"left .spec.replicas at {dig(live, 'spec', 'replicas')}, as an autoscaler set it")

    def run(self) -> Json | None:
        """The object after the change, or None if it needs none."""
        preparation = prepare(self._wanted, self._live, self._manager, self._predecessors)
        try:
            outcome = self._run_prepared(preparation) if preparation.patch else self._run_plain()
        except ClusterError as error:
            if error.cause is Cause.OWNED_IN_OLD_VERSION and (patch := version_migration(self._live)):
                return self._run_migrated(patch)
            raise with_foreign_twins(error, self._live, self._manager) from None
        finally:
            self._entry.reason = "; ".join(self._notes) or self._entry.reason
        return outcome

    def _run_plain(self) -> Json | None:
        outcome = self._rehearse()
        if outcome is None or not differs(self._live, outcome, self._manager):
            return None
        self._note_ownership(outcome, [])
        return outcome if self._context.check_mode else self._write(self._live)

    def _run_prepared(self, preparation: Preparation) -> Json:
        """The rehearsal comes first so that a refusal leaves the object alone, though it cannot see the patch."""
        dropped = preparation.dropped
        try:
            rehearsed = self._rehearse() or self._live
        except ClusterError as error:
            if error.cause is not Cause.INVALID or not concerns(error, dropped):
                raise
            rehearsed = overlay(self._live, self._body)
            outcome = without(rehearsed, dropped, self._body)
            if self._context.check_mode:
                self._context.warn(f"{self._entry.identity} was not validated: fields must be removed from it first")
        else:
            outcome = without(rehearsed, dropped, self._body)
            if patch := content_patch(self._live, outcome) if dropped else None:
                # The server may refuse the object without those fields, or fill in defaults for them.
                outcome = {**self._sender.patch(patch, None), "metadata": outcome["metadata"]}
        self._note_ownership(rehearsed, dropped)
        if self._context.check_mode:
            return outcome
        prepared = self._sender.patch(preparation.patch, Action.UPDATED)
        self._entry.begun = Action.UPDATED
        return self._write(prepared)

    def _run_migrated(self, patch: list[Json]) -> Json:
        if self._context.check_mode:
            self._context.warn(f"{self._entry.identity} was not validated: it must move to its new API version first")
            return overlay(self._live, self._body)
        self._live = self._sender.patch(patch, Action.UPDATED)
        self._predecessors = predecessors(self._wanted, self._live, self._manager)
        self._entry.begun = Action.UPDATED
        return self.run() or self._live

    def _rehearse(self) -> Json | None:
        """What the server would make of the manifest, or None if that is provably what it has."""
        if proves_unchanged(self._body, self._live, self._manager):
            return None
        try:
            return self._sender.apply(self._body, None, force=self._force)[1]
        except ClusterError as error:
            if error.cause is not Cause.FIELD_CONFLICT or self._force:
                raise
            self._resolve(error)
        return self._rehearse()

    def _resolve(self, refusal: ClusterError) -> None:
        conflicts = foreign_conflicts(refusal.fields, [self._manager, *self._adopted_from()])
        policy = self._context.settings.on_conflict
        if conflicts and policy == "fail":
            owners = describe_conflicts(conflicts, "is owned by")
            raise ClusterError(Cause.FIELD_CONFLICT, f"{owners}, and `on_conflict` is `fail`")
        if conflicts and policy == "keep":
            body = without_conflicts(self._body, self._live, conflicts)
            if body is None or body == self._body:
                raise ClusterError(Cause.STALE, str(refusal))
            self._body = body
            self._notes.append(f"left {describe_conflicts(conflicts, 'to')}")
            return
        if conflicts:
            self._notes.append(f"took {describe_conflicts(conflicts, 'from')}")
        self._force = True

    def _adopted_from(self) -> list[str]:
        return [entry["manager"] for entry in self._predecessors]

    def _note_ownership(self, rehearsed: Json, dropped: list[Path]) -> None:
        adopted = [] if own_entry(self._live, self._manager) else self._predecessors
        if adopted:
            self._notes.append(f"adopted from {some(self._adopted_from())}")
        if dropped:
            fields = some([spell(path) for path in dropped])
            self._notes.append(f"removed {fields}")
            if adopted and annotation(self._live, LAST_APPLIED):
                self._context.warn(
                    f"{self._entry.identity} loses {fields}, which kubectl applied and the manifest lacks"
                )
        elif left := leftovers(self._wanted, self._live, rehearsed, self._manager, adopted):
            self._notes.append(f"did not remove {describe_conflicts(left, 'because of')}")
        if not self._notes and content(rehearsed, with_status=True) == content(self._live, with_status=True):
            self._notes.append("only the ownership of fields changed")

    def _write(self, current: Json) -> Json:
        body = self._body
        takes_all = self._context.settings.on_conflict == "force"
        if self._ignored or (self._force and not takes_all):
            # Copied values and the decision to force hold only for the version that they were made from.
            version = current["metadata"]["resourceVersion"]
            body = {**body, "metadata": {**body["metadata"], "resourceVersion": version}}
        try:
            return self._sender.apply(body, Action.UPDATED, force=self._force)[1]
        except ClusterError as error:
            # Someone took a field after the rehearsal. The next attempt decides what to do about that.
            if error.cause is Cause.FIELD_CONFLICT:
                raise ClusterError(Cause.STALE, str(error)) from None
            raise
