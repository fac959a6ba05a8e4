"""One attempt to make one object exist as its manifest says: read it, decide, validate, and write."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ..bundles.bundle import Bundle
from ..bundles.record_store import MAX_RACES
from ..cluster.errors import Cause, ClusterError
from ..common.objects import Json, is_built_in, is_terminating, uid_of
from ..fields.fieldsets import is_applier, own_entry
from ..fields.handover import own_updates_as_applied
from ..fields.makers import possible_makers
from ..fields.overrides import Overrides, overrides_of
from ..fields.proof import respellings
from ..plan.affected import Affected
from ..plan.apply import (
    Existing,
    amend_input,
    decide_create,
    decide_recreate,
    decide_update,
    is_only_a_claim,
    reruns_failed_job,
    stays_theirs,
    without_loss,
)
from ..plan.change import Change, Verb, keep
from ..plan.contents import Own
from ..plan.crds import drops_from_schema, has_more
from ..plan.desired import Desired
from ..plan.journal import History, Write
from ..plan.operations import Apply, Create, Patch, Pin, Reply
from ..plan.outcome import Action
from ..plan.ownership import CREATED, Ownership
from ..plan.staying_up import seconds_to_stay_up
from ..readiness.rules import why_still_there
from .autoscalers import Autoscalers
from .contents import claims_owned_by, list_contents
from .context import Context
from .crds import resources_after_run, why_not_cut_back, why_not_mended
from .ownership_evidence import Owners
from .snapshot import Snapshot
from .validation import check_creatable

# The server goes on validating with a CRD's old schema for a moment after it has changed.
_SCHEMA_LAG_SECONDS = 5
# A controller that writes all the time must not keep a manifest out for good, so the last try is not pinned.
_PINNED_TRIES = 5
_LOST_RACE = "someone else created it just before this task wrote to it"


class Overridden(NamedTuple):
    target: Desired
    values: Overrides


class Applier:
    def __init__(self, context: Context, targets: Sequence[Desired], bundle: Bundle | None) -> None:
        self.snapshot = Snapshot(context)
        self.owners = Owners(context, bundle)
        self._context = context
        self._policy = context.policy
        self._journal = context.journal
        self._bundle = bundle
        self._autoscalers = Autoscalers(context, targets)

    def attempt(self, target: Desired, crd: Desired | None = None) -> None:
        target, live = self._journal[target].target, None
        self._journal.begin(target)
        try:
            target = self._resolve(target, crd)
            try:
                live = self.snapshot.take(target)
            except ClusterError as error:
                # Someone who may not read namespaces can still work in one that exists.
                if not (target.implicit and error.cause is Cause.FORBIDDEN):
                    raise
                self._journal.conclude(target, Action.UNCHANGED)
                return
            self._converge(target, live)
        except ClusterError as error:
            self._recover(target, live, error, self._journal[crd] if crd else None)

    def overridden(self, target: Desired) -> Overridden | None:
        """What an attempt would take back from others, going by the snapshot."""
        live, manager = self.snapshot.peek(target), self._policy.field_manager
        if target.is_settled and target.identity.built_in_kind == "Secret":
            # The server respells nothing in it, so another task's write under our own name shows too.
            manager = ""
        if not live or self._only_creates(target) or not overrides_of(target.without_nulls, live, manager):
            return None
        is_autoscaled = self._autoscalers.has_replicas_of(target, live)
        sent = decide_update(Existing(target, live, CREATED, self._policy, is_autoscaled)).body
        values = overrides_of(sent, live, manager)
        return Overridden(replace(target, body=sent), values) if values else None

    def _resolve(self, target: Desired, crd: Desired | None) -> Desired:
        # With the old object gone, it is still its successor that must be created.
        target = replace(target, body=self._journal[target].successor or target.body)
        if crd and self._journal[crd].action is Action.RECREATED:
            self.snapshot.forget(target)
            resource = self._context.cluster.rediscover(target, crd)
        elif target.resource:
            return target
        else:
            resource = self._context.session.discovery.resource(target.api_version, target.identity.kind)
        target = target.found_as(resource, self._context.default_namespace)
        self._journal.place(target)
        return target

    def _converge(self, target: Desired, live: Json | None, tries: int = 1, notes: Sequence[str] = ()) -> None:
        if live is None:
            self._create(target)
            return
        if is_terminating(live):
            raise ClusterError(Cause.BEING_DELETED, why_still_there(live))
        if self._only_creates(target):
            line = self.owners.line_of(target)
            is_our_creation = line is not None and not line.uid and line.is_about(live)
            self._conclude(target, live, self.owners.of(target, live) if is_our_creation else None)
            return
        self._update(target, live, tries, notes)

    def _only_creates(self, target: Desired) -> bool:
        return target.implicit or target.only_creates or self._policy.state == "created"

    def _create(self, target: Desired, *, may_pin: bool = True) -> None:
        # An aggregated API need not take the pin, and cannot be told from a CRD's.
        is_pinned = may_pin and bool(self._bundle or self._policy.rollback) and is_built_in(target.identity.group)
        change = decide_create(target, self._policy)
        try:
            reply = self._send_creation(target, change, is_pinned=is_pinned)
        except ClusterError as error:
            if error.cause not in (Cause.ALREADY_EXISTS, Cause.FIELD_CONFLICT, *[Cause.STALE] * is_pinned):
                raise
            live = self.snapshot.take(target)
            if live:
                self._converge(target, live, notes=[] if self._journal[target].writes else [_LOST_RACE])
            elif is_pinned:
                self._create(target, may_pin=False)
            else:
                raise ClusterError(Cause.STALE, str(error)) from None
            return
        if reply.is_new and target.implicit:
            self._context.session.created_namespaces[uid_of(reply.body)] = self._policy.field_manager
        self._learn(target, change.body, reply.body)
        self._conclude(target, reply.body, CREATED if reply.is_new else self.owners.of(target, reply.body))

    def _send_creation(self, target: Desired, change: Change, *, is_pinned: bool) -> Reply:
        write, pin = self._context.write, Pin.ABSENCE if is_pinned else Pin.NOTHING
        while True:
            try:
                if change.duplicate_keys:
                    created = write(Create(target, Action.CREATED, change.body)).body
                    return Reply(self._count_as_applied(target, created), is_new=True)
                if self._only_creates(target):
                    return write(Create(target, Action.CREATED, change.body))
                return write(Apply(target, Action.CREATED, change.body, pin=pin))
            except ClusterError as error:
                amended = amend_input(change, error.complaints)
                if amended is None:
                    raise
                change = amended

    def _update(self, target: Desired, live: Json, tries: int, notes: Sequence[str]) -> None:
        is_autoscaled = self._autoscalers.has_replicas_of(target, live)
        line = self.owners.line_of(target)
        known = line.respellings if line and line.is_about(live) else frozenset()
        existing = Existing(target, live, CREATED, self._policy, is_autoscaled, known)
        # A line from release 1.0 is left as it is for as long as its object is.
        is_news = self.owners.is_open_question(target, live) or bool(line and line.part)
        has_no_predecessor = all(is_applier(each, self._policy.field_manager) for each in possible_makers(live))
        # A Job that this very run has made is not run twice.
        is_rerun = reruns_failed_job(existing) and not self._journal[target].writes
        is_plain = has_no_predecessor and not (is_news or is_rerun)
        if not is_plain or (change := decide_update(existing)).verb is not Verb.NOTHING:
            # Otherwise nothing depends on whose it is.
            existing = existing._replace(ownership=self.owners.of(target, live))
            change = decide_update(existing)
        if is_rerun and existing.ownership.is_ours:
            change = decide_recreate(existing, "it has failed", "it had failed")
            check_creatable(self._context.cluster.try_out, target, change.body, live)
        elif change.verb is Verb.UPDATE:
            change = self._validated(existing, change)
        if change.verb is Verb.KEEP:
            self._context.warn(f"{target.identity} is kept as it is: {change.reason}")
            self._conclude(target, live, None, change.reason, Action.KEPT)
            return
        change = self._explained(change, existing)
        if change.verb is Verb.NOTHING:
            reason = "" if self._journal[target].writes else change.reason
            self._conclude(target, live, existing.ownership if is_news else None, reason)
            return
        is_fenced = self._bundle is not None and tries <= _PINNED_TRIES
        if self._context.approved and not is_fenced:
            # The approval is about the values that were read.
            change = replace(change, is_pinned=True)
        try:
            self._send_update(existing, change.noting(*notes), is_fenced=is_fenced)
        except ClusterError as error:
            is_race = is_fenced and not change.is_pinned
            if error.cause is Cause.STALE and (is_race or (change.is_preliminary and tries == 1)):
                self._converge(target, self.snapshot.take(target), tries + 1, notes)
            elif error.cause is Cause.FIELD_CONFLICT:
                # Someone took a field after the dry run. The next attempt decides what to do about that.
                raise ClusterError(Cause.STALE, str(error)) from None
            else:
                raise

    def _validated(self, existing: Existing, change: Change) -> Change:
        context, target, live = self._context, existing.desired, existing.live
        affected = Affected(is_ours=existing.ownership.is_ours)
        if target.defined_kind and drops_from_schema(live, existing.wanted):
            # This comes before the dry run, in which the server would refuse to drop a stored version.
            affected = affected._replace(resources=resources_after_run(context, live))
            intended = without_loss(replace(change, predicted=existing.wanted, affected=affected), existing)
            if intended.verb is Verb.KEEP:
                return intended
            if has_more(live, existing.wanted) and (reason := why_not_cut_back(context, target)):
                return keep(reason)
        change = context.cluster.validate(existing, change)
        if change.verb is Verb.NOTHING or is_only_a_claim(change, existing):
            if change.verb is Verb.NOTHING:
                self._learn(target, change.body, live)
            return Change(Verb.NOTHING, notes=change.notes if change.verb is Verb.NOTHING else ())
        if target.defined_kind and (reason := why_not_mended(context, target, live)):
            return keep(reason)
        if change.verb is Verb.RECREATE and not (target.identity.built_in_kind or self._policy.allow_data_loss):
            affected = affected._replace(owned_claims=claims_owned_by(context, [live]).get(target.identity, ()))
        change = replace(change, affected=affected)
        return without_loss(change, existing) if change.verb is Verb.UPDATE else change

    def _send_update(self, existing: Existing, change: Change, *, is_fenced: bool) -> None:
        target, live, write = existing.desired, existing.live, self._context.write
        if change.verb is Verb.RECREATE:
            if target.defined_kind:
                # An approval names the resources that go with a CRD.
                contents = list_contents(self._context, live, Own((), (), ""), is_decisive=True)
                change = replace(change, affected=Affected(contents, is_ours=existing.ownership.is_ours))
            write(existing.deletion(change, Pin.VERSION if is_fenced else Pin.UID))
            if remains := self.snapshot.take(target):
                raise ClusterError(Cause.BEING_DELETED, why_still_there(remains))
            self._create(replace(target, body=change.body))
            return
        if not existing.ownership.is_ours:
            self.owners.record_as_theirs(target, live)
        if change.patch:
            patch = Patch(target, Action.UPDATED, change.patch, live, change.predicted, Pin.VERSION, change.reason)
            live = write(replace(patch, affected=change.affected)).body
        if change.is_preliminary:
            raise ClusterError(Cause.STALE, "its fields are still owned in an old API version")
        if change.duplicate_keys:
            live = self._count_as_applied(target, live)
        else:
            pin = Pin.VERSION if is_fenced or change.is_pinned else Pin.NOTHING
            live = write(existing._replace(live=live).update(change, pin)).body
        self._learn(target, change.body, live)
        self._conclude(target, live, existing.ownership)

    def _learn(self, target: Desired, sent: Json, stored: Json) -> None:
        # In check mode, a move to another API version has no body.
        if self._bundle and sent:
            self._journal.note_respellings(target, respellings(sent, stored, self._policy.field_manager))

    def _count_as_applied(self, target: Desired, live: Json) -> Json:
        for races_left in reversed(range(MAX_RACES)):
            patch = own_updates_as_applied(live, self._policy.field_manager)
            try:
                operation = Patch(target, Action.UPDATED, patch, live, pin=Pin.VERSION)
                return self._context.write(operation).body if patch else live
            except ClusterError as error:
                # The object's controller has just been woken by our write.
                if error.cause is not Cause.STALE or not races_left:
                    raise
            live = self.snapshot.take(target) or live
        return live

    def _explained(self, change: Change, existing: Existing) -> Change:
        for warning in change.warnings:
            self._context.warn(warning)
        is_first_write = change.verb is Verb.UPDATE and not own_entry(existing.live, self._policy.field_manager)
        is_theirs = not existing.ownership.is_ours and change.verb is not Verb.RECREATE
        is_worth_saying = is_theirs and (self._policy.bundle or is_first_write)
        return change.noting(stays_theirs(self._policy)) if is_worth_saying else change

    def _conclude(
        self,
        target: Desired,
        live: Json,
        ownership: Ownership | None,
        reason: str = "",
        verdict: Action = Action.UNCHANGED,
    ) -> None:
        self._journal.conclude(target, verdict, reason)
        self._journal.identify(target, live, ownership)
        is_ready = self._context.is_ready(target.served, live)
        self._journal.sight(target, is_settled=is_ready and not seconds_to_stay_up(self._journal[target], self._policy))

    def _recover(self, target: Desired, live: Json | None, error: ClusterError, crd: History | None) -> None:
        """Raise the error, unless the cluster explains it."""
        crd = crd if crd and crd.action is Action.UPDATED else None
        if self._context.cluster.excuses(target, error, crd_changed=crd is not None):
            existing = live if live and not is_terminating(live) else None
            target = self._journal[target].target
            apply = Apply(target, Action.UPDATED if existing else Action.CREATED, target.body, existing)
            self._context.check_approved(apply)
            self._journal.add(Write(apply, Reply(target.body, is_new=existing is None), time.monotonic()))
            self._journal.conclude(target, Action.UNCHANGED)
        elif crd and error.cause is Cause.INVALID and time.monotonic() - crd.writes[-1].at < _SCHEMA_LAG_SECONDS:
            raise ClusterError(Cause.STALE, str(error))
        else:
            raise error
