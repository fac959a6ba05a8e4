"""Make one object exist as its manifest says: get it, decide, dry run, and write.

batch.py has the scheduler call this for each object, and again after a transient error. The decisions are in
plan/apply.py.
"""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from ..cluster.errors import Cause, ClusterError
from ..common.objects import Json, is_built_in, is_terminating, uid_of
from ..common.retry import retry_on_conflict
from ..fields.creators import possible_creators
from ..fields.fieldsets import is_applier, own_entry
from ..fields.handover import own_updates_as_applied
from ..fields.overrides import Overrides, overrides_of
from ..fields.proof import server_defaults_of
from ..plan.affected import Affected
from ..plan.apply import (
    Existing,
    decide_create,
    decide_recreate,
    decide_update,
    only_takes_ownership,
    reruns_failed_job,
    stays_theirs,
    without_loss,
    work_around_refusal,
)
from ..plan.change import Change, Verb, keep
from ..plan.contents import Own
from ..plan.crds import drops_from_schema, has_more
from ..plan.journal import History, Write
from ..plan.operations import Apply, Create, Patch, Precondition, Reply
from ..plan.outcome import Action
from ..plan.ownership import OURS_BY_CREATION, Ownership
from ..plan.staying_up import seconds_to_stay_up
from ..plan.target import Target
from ..readiness.rules import why_still_there
from ..readiness.verdict import Status
from .autoscalers import Autoscalers
from .contents import claims_owned_by, list_contents
from .context import Context
from .crds import resources_after_run, why_larger_crd_is_kept, why_shared_crd_is_kept
from .ownership_evidence import Owners
from .snapshot import Snapshot
from .validation import check_creatable
from .wait import Wait

if TYPE_CHECKING:
    from ..bundles.bundle import Bundle

# The server goes on validating with a CRD's old schema for a moment after it has changed.
_SCHEMA_LAG_SECONDS = 5
# A controller that writes all the time must not keep a manifest out for good, so only so many writes have a
# precondition.
_GUARDED_WRITES = 5
_LOST_RACE = "someone else created it just before this task wrote to it"


class Overridden(NamedTuple):
    target: Target
    values: Overrides


class _RaceError(ClusterError):
    """Someone else wrote the object between our read and our write, so it is read again at once."""

    def __init__(self, refusal: ClusterError) -> None:
        super().__init__(Cause.STALE, str(refusal))


@dataclass
class _Attempt:
    """What one attempt at an object remembers when it has to read the object again."""

    target: Target
    # As it was last read.
    live: Json | None = None
    update_conflicts: int = 0
    # Those since the object was last seen to exist.
    create_conflicts: list[ClusterError] = field(default_factory=list)
    notes: Sequence[str] = ()


class Applier:
    def __init__(self, context: Context, targets: Sequence[Target], bundle: Bundle | None) -> None:
        self.snapshot = Snapshot(context)
        self.owners = Owners(context, bundle)
        self._context = context
        self._policy = context.policy
        self._journal = context.journal
        self._bundle = bundle
        self._autoscalers = Autoscalers(context, targets)

    def attempt(self, target: Target, crd: Target | None = None) -> None:
        """Apply one object and set its result, or raise. `crd` is the one in the input that defines its kind."""
        attempt = _Attempt(self._journal[target].target)
        self._journal.begin(attempt.target)
        try:
            attempt.target = self._resolve(attempt.target, crd)
            retry_on_conflict(lambda _conflicts: self._apply(attempt), when=lambda error: isinstance(error, _RaceError))
        except ClusterError as error:
            self._recover(attempt, error, self._journal[crd] if crd else None)

    def overridden(self, target: Target) -> Overridden | None:
        """Return the values that an attempt would take back from other field managers, going by the snapshot."""
        live, manager = self.snapshot.peek(target), self._policy.field_manager
        if target.is_drift_only and target.identity.built_in_kind == "Secret":
            # The server rewrites no value of a Secret, so another task's write under our own name shows too.
            manager = ""
        if not live or self._only_creates(target) or not overrides_of(target.without_nulls, live, manager):
            return None
        is_autoscaled = self._autoscalers.has_replicas_of(target, live)
        sent = decide_update(Existing(target, live, OURS_BY_CREATION, self._policy, is_autoscaled)).body
        values = overrides_of(sent, live, manager)
        return Overridden(replace(target, body=sent), values) if values else None

    def _apply(self, attempt: _Attempt) -> None:
        """Get the object, decide what must change, put that to the server as a dry run, and write it."""
        target = attempt.target
        try:
            live = attempt.live = self.snapshot.take(target)
        except ClusterError as error:
            # Someone who may not read namespaces can still work in one that exists.
            if not (target.implicit and error.cause is Cause.FORBIDDEN):
                raise
            self._journal.set_result(target, Action.UNCHANGED)
            return
        if live is None:
            self._create(attempt)
            return
        attempt.create_conflicts.clear()
        if is_terminating(live):
            raise ClusterError(Cause.BEING_DELETED, why_still_there(live))
        if self._only_creates(target):
            entry = self.owners.entry_of(target)
            is_our_creation = entry is not None and not entry.uid and entry.is_about(live)
            self._set_result(target, live, self.owners.of(target, live) if is_our_creation else None)
            return

        must_record_owner = self.owners.must_be_recorded(target, live)
        existing, change = self._decide(target, live, must_record_owner=must_record_owner)
        change = self._dry_run(existing, change)
        if change.verb is Verb.KEEP:
            self._context.warn(f"{target.identity} is kept as it is: {change.reason}")
            self._set_result(target, live, None, change.reason, Action.KEPT)
            return
        for warning in change.warnings:
            self._context.warn(warning)
        change = self._with_ownership_note(existing, change)
        if change.verb is Verb.NOTHING:
            reason = "" if self._journal[target].writes else change.reason
            self._set_result(target, live, existing.ownership if must_record_owner else None, reason)
            return

        self._write(attempt, existing, change.noting(*attempt.notes))
        if change.verb is Verb.RECREATE:
            attempt.target = replace(target, body=change.body)
            self._create(attempt)

    # Get and decide

    def _resolve(self, target: Target, crd: Target | None) -> Target:
        """Return the target with its resource, which discovery may not have known when the run began."""
        # An earlier attempt may have deleted the object in order to recreate it.
        target = replace(target, body=self._journal[target].successor or target.body)
        if crd and self._journal[crd].action is Action.RECREATED:
            self.snapshot.forget(target)
            resource = self._context.cluster.rediscover(target, crd)
        elif target.resource and not self._context.session.discovery.was_presumed_wrongly(target.resource):
            return target
        else:
            resource = self._context.session.discovery.resource(target.api_version, target.identity.kind)
        target = target.found_as(resource, self._context.default_namespace)
        self._journal.set_target(target)
        return target

    def _only_creates(self, target: Target) -> bool:
        return target.implicit or target.only_creates or self._policy.state == "created"

    def _decide(self, target: Target, live: Json, *, must_record_owner: bool) -> tuple[Existing, Change]:
        """Decide on a change. Finding out whose the object is may take requests, so that is only done if it matters."""
        is_autoscaled = self._autoscalers.has_replicas_of(target, live)
        entry = self.owners.entry_of(target)
        server_defaults = entry.server_defaults if entry and entry.is_about(live) else frozenset()
        existing = Existing(target, live, OURS_BY_CREATION, self._policy, is_autoscaled, server_defaults)
        has_no_other_creator = all(is_applier(each, self._policy.field_manager) for each in possible_creators(live))
        if has_no_other_creator and not must_record_owner and not self._reruns_job(existing):
            change = decide_update(existing)
            if change.verb is Verb.NOTHING:
                return existing, change
        existing = existing._replace(ownership=self.owners.of(target, live))
        change = decide_update(existing)
        if self._reruns_job(existing) and existing.ownership.is_ours:
            change = decide_recreate(existing, "it has failed", "it had failed")
        return existing, change

    def _reruns_job(self, existing: Existing) -> bool:
        # A Job that this very run has made is not run twice.
        return reruns_failed_job(existing) and not self._journal[existing.target].writes

    def _with_ownership_note(self, existing: Existing, change: Change) -> Change:
        is_first_write = change.verb is Verb.UPDATE and not own_entry(existing.live, self._policy.field_manager)
        is_theirs = not existing.ownership.is_ours and change.verb is not Verb.RECREATE
        if is_theirs and (self._policy.bundle or is_first_write):
            return change.noting(stays_theirs(self._policy))
        return change

    # Dry run

    def _dry_run(self, existing: Existing, change: Change) -> Change:
        """Return the change as the server would accept it. It may turn out to be none, a recreation, or a data loss."""
        context, target, live = self._context, existing.target, existing.live
        if change.verb is Verb.RECREATE:
            check_creatable(context.cluster.dry_run, target, change.body, live)
        if change.verb is not Verb.UPDATE:
            return change
        affected = Affected(is_ours=existing.ownership.is_ours)
        if target.defined_kind and drops_from_schema(live, existing.wanted):
            # This comes before the dry run, in which the server would refuse to drop a stored version.
            affected = affected._replace(resources=resources_after_run(context, live))
            intended = without_loss(replace(change, predicted=existing.wanted, affected=affected), existing)
            if intended.verb is Verb.KEEP:
                return intended
            if has_more(live, existing.wanted) and (reason := why_larger_crd_is_kept(context, target)):
                return keep(reason)
        change = context.cluster.validate(existing, change)
        if change.verb is Verb.NOTHING:
            self._note_server_defaults(target, change.body, live)
            return Change(Verb.NOTHING, notes=change.notes)
        if only_takes_ownership(change, existing):
            return Change(Verb.NOTHING)
        if target.defined_kind and (reason := why_shared_crd_is_kept(context, target, live)):
            return keep(reason)
        if change.verb is Verb.RECREATE and not (target.identity.built_in_kind or self._policy.allow_data_loss):
            affected = affected._replace(owned_claims=claims_owned_by(context, [live]).get(target.identity, ()))
        change = replace(change, affected=affected)
        return without_loss(change, existing) if change.verb is Verb.UPDATE else change

    # Write

    def _create(self, attempt: _Attempt) -> None:
        """Create the object. A run that may delete it again must know that it has, so it sends a precondition."""
        target, conflicts = attempt.target, attempt.create_conflicts
        # An aggregated API need not take the precondition, and cannot be told from a CRD's.
        wants_precondition = bool(self._bundle or self._policy.rollback) and is_built_in(target.identity.group)
        # After a conflict with an object that is not there, only a request without the precondition is worth a try.
        if len(conflicts) > (1 if wants_precondition else 0):
            raise ClusterError(Cause.STALE, str(conflicts[-1]))
        has_precondition = wants_precondition and not conflicts
        change = decide_create(target, self._policy)
        try:
            reply = self._send_creation(target, change, Precondition.ABSENCE if has_precondition else Precondition.NONE)
        except ClusterError as error:
            if error.cause in (Cause.ALREADY_EXISTS, Cause.FIELD_CONFLICT) or (error.is_conflict and has_precondition):
                conflicts.append(error)
                attempt.notes = [] if self._journal[target].writes else [_LOST_RACE]
                raise _RaceError(error) from None
            raise
        if reply.is_new and target.implicit:
            self._context.session.created_namespaces[uid_of(reply.body)] = self._policy.field_manager
        self._note_server_defaults(target, change.body, reply.body)
        self._set_result(target, reply.body, OURS_BY_CREATION if reply.is_new else self.owners.of(target, reply.body))

    def _send_creation(self, target: Target, change: Change, precondition: Precondition) -> Reply:
        write = self._context.write
        while True:
            try:
                if change.duplicate_keys:
                    created = write(Create(target, Action.CREATED, change.body)).body
                    return Reply(self._count_as_applied(target, created), is_new=True)
                if self._only_creates(target):
                    return write(Create(target, Action.CREATED, change.body))
                return write(Apply(target, Action.CREATED, change.body, precondition=precondition))
            except ClusterError as error:
                amended = work_around_refusal(change, error.status_causes)
                if amended is None:
                    raise
                change = amended

    def _write(self, attempt: _Attempt, existing: Existing, change: Change) -> None:
        """Update the object, or delete it if it is to be recreated. A bundle writes only the version that it read."""
        is_guarded = self._bundle is not None and attempt.update_conflicts < _GUARDED_WRITES
        if self._context.approved and not is_guarded:
            # The approval is about the values that were read.
            change = replace(change, needs_precondition=True)
        try:
            if change.verb is Verb.RECREATE:
                self._delete(existing, change, Precondition.VERSION if is_guarded else Precondition.UID)
            else:
                self._update(
                    existing,
                    change,
                    Precondition.VERSION if is_guarded or change.needs_precondition else Precondition.NONE,
                )
        except ClusterError as error:
            if error.cause is Cause.FIELD_CONFLICT:
                # Someone took a field after the dry run. The next attempt decides what to do about that.
                raise ClusterError(Cause.STALE, str(error)) from None
            has_moved_version = change.is_preliminary and not attempt.update_conflicts
            if error.is_conflict and (has_moved_version or (is_guarded and not change.needs_precondition)):
                attempt.update_conflicts += 1
                raise _RaceError(error) from None
            raise

    def _update(self, existing: Existing, change: Change, precondition: Precondition) -> None:
        target, live, write = existing.target, existing.live, self._context.write
        if not existing.ownership.is_ours:
            self.owners.record_as_theirs(target, live)
        if change.patch:
            patch = Patch(
                target, Action.UPDATED, change.patch, live, change.predicted, Precondition.VERSION, change.reason
            )
            live = write(replace(patch, affected=change.affected)).body
        if change.is_preliminary:
            raise ClusterError(Cause.STALE, "its fields are still owned in an old API version")
        if change.duplicate_keys:
            live = self._count_as_applied(target, live)
        else:
            live = write(existing._replace(live=live).update(change, precondition)).body
        self._note_server_defaults(target, change.body, live)
        self._set_result(target, live, existing.ownership)

    def _delete(self, existing: Existing, change: Change, precondition: Precondition) -> None:
        if existing.target.defined_kind:
            # An approval names the resources that are deleted with a CRD.
            contents = list_contents(self._context, existing.live, Own((), (), ""), is_decisive=False)
            change = replace(change, affected=Affected(contents, is_ours=existing.ownership.is_ours))
        self._context.write(existing.deletion(change, precondition))
        if remains := self.snapshot.take(existing.target):
            raise ClusterError(Cause.BEING_DELETED, why_still_there(remains))

    def _count_as_applied(self, target: Target, written: Json) -> Json:
        """Rewrite managedFields, so that what an ordinary write has set is owned as if it had been applied."""

        def rewrite(conflicts: int) -> Json:
            live = (self.snapshot.take(target) if conflicts else None) or written
            patch = own_updates_as_applied(live, self._policy.field_manager)
            if not patch:
                return live
            return self._context.write(
                Patch(target, Action.UPDATED, patch, live, precondition=Precondition.VERSION)
            ).body

        # Our write has just woken the object's controller.
        return retry_on_conflict(rewrite)

    # The result

    def _note_server_defaults(self, target: Target, sent: Json, stored: Json) -> None:
        # In check mode, a move to another API version has no body.
        if self._bundle and sent:
            self._journal.set_server_defaults(target, server_defaults_of(sent, stored, self._policy.field_manager))

    def _set_result(
        self,
        target: Target,
        live: Json,
        ownership: Ownership | None,
        reason: str = "",
        action: Action = Action.UNCHANGED,
    ) -> None:
        self._journal.set_result(target, action, reason)
        self._journal.set_live_object(target, live, ownership)
        verdict = self._context.judge(target.served, live)
        if verdict.status is Status.READY and not seconds_to_stay_up(self._journal[target], self._policy):
            Wait(self._context).note_ready(target, verdict)
        else:
            self._journal.set_readiness(target, is_ready=False)

    def _recover(self, attempt: _Attempt, error: ClusterError, crd: History | None) -> None:
        """Raise the error, unless it is to be expected in check mode, or while a CRD's new schema takes effect."""
        crd = crd if crd and crd.action is Action.UPDATED else None
        if self._context.cluster.is_expected(attempt.target, error, crd_changed=crd is not None):
            target = self._journal[attempt.target].target
            existing = attempt.live if attempt.live and not is_terminating(attempt.live) else None
            apply = Apply(target, Action.UPDATED if existing else Action.CREATED, target.body, existing)
            self._context.check_approved(apply)
            self._journal.add(Write(apply, Reply(target.body, is_new=existing is None), time.monotonic()))
            self._journal.set_result(target, Action.UNCHANGED)
        elif crd and error.cause is Cause.INVALID and time.monotonic() - crd.writes[-1].at < _SCHEMA_LAG_SECONDS:
            raise ClusterError(Cause.STALE, str(error))
        else:
            raise error
