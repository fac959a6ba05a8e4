"""The dry run of an update, for apply.py: amend the change until the server accepts it, or cannot be made to."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from ..cluster.errors import Cause, ClusterError
from ..common.objects import Json, same_json, version_of
from ..common.text import one_line
from ..fields.compare import content, differs, differs_by_admission
from ..fields.fieldsets import Path
from ..fields.handover import in_current_version, own_updates_as_applied
from ..fields.local_apply import applied_locally, content_patch, merged, without, without_duplicates
from ..fields.obstacles import refilled, stays_headless, suspects
from ..fields.proof import proves_unchanged
from ..formats.upgrade import was_applied_as_null
from ..plan.apply import (
    Existing,
    check_removable,
    decide_recreate,
    resolve_conflicts,
    successor_of,
    with_prediction,
    without_allocations,
    work_around_refusal,
)
from ..plan.change import Change, Verb
from ..plan.operations import Apply, Create, Operation, Patch
from ..plan.target import Target

_REFUSALS = (Cause.INVALID, Cause.IMMUTABLE)

TryOut = Callable[[Operation], Json]


def check_creatable(dry_run: TryOut, target: Target, body: Json, live: Json) -> None:
    """Raise the error that creating this object would meet if its name were free."""
    try:
        dry_run(Create(target, body=body, before=live))
    except ClusterError as error:
        # The server checks that the name is free last, after validation and admission.
        if error.cause is not Cause.ALREADY_EXISTS:
            raise


class Validation:
    """One update's dry runs. Nothing is written, so a refusal leaves the object as it is."""

    def __init__(self, dry_run: TryOut, existing: Existing, change: Change) -> None:
        self._try_out = dry_run
        self._target = existing.target
        self._existing = existing
        self._change = change
        self._live = existing.live
        self._manager = existing.policy.field_manager

    def run(self) -> Change:
        """Return the change that the server would accept: an update, a recreation, or none."""
        try:
            return self._as_update()
        except ClusterError as refusal:
            if refusal.cause is Cause.OWNED_IN_OLD_VERSION and (patch := in_current_version(self._live)):
                predicted = applied_locally(self._change.body, self._live, self._manager)
                return Change(Verb.UPDATE, predicted=predicted, patch=patch, is_preliminary=True)
            if refusal.cause is not Cause.IMMUTABLE and not self._is_about_the_transition(refusal):
                raise
            # The server may append a long diff, which would push the advice out of the message.
            change = decide_recreate(self._existing, one_line(str(refusal), 400))
        self._check_creatable(change.body)
        return change

    def _as_update(self) -> Change:
        try:
            outcome = self._dry_run()
        except ClusterError as refusal:
            return self._without_blocking_fields(refusal)
        change, live, wanted = self._change, self._live, self._existing.wanted
        if stays_headless(wanted, live, outcome, self._manager):
            raise ClusterError(Cause.IMMUTABLE, "spec.clusterIP cannot change from None to an address")
        target = without(outcome, change.removed, change.body) if change.removed else outcome
        stale = refilled(wanted, live, outcome, self._manager)
        if stale or change.duplicate_keys:
            return self._as_patch(merged(without(target, stale, change.body), change.body), outcome)
        is_void = partial(was_applied_as_null, self._existing.target.body)
        if not change.patch and not differs(live, outcome, self._manager, is_void):
            if not differs_by_admission(change.body, live, outcome, self._manager):
                return replace(change, verb=Verb.NOTHING)
            self._check_is_current(outcome)
        try:
            # The server may refuse the object without the removed fields, or fill in defaults for them.
            predicted = {**self._stored_as(target), "metadata": target["metadata"]} if change.removed else target
        except ClusterError as refusal:
            return self._without_blocking_fields(refusal)
        return with_prediction(change, self._existing, predicted)

    def _dry_run(self) -> Json:
        """Return the object that the server would store for the manifest."""
        while not proves_unchanged(self._change.body, self._live, self._manager):
            change = self._change
            body = without_duplicates(change.body, change.duplicate_keys) if change.duplicate_keys else change.body
            try:
                return self._try_out(Apply(self._target, body=body, before=self._live, force=change.force))
            except ClusterError as error:
                if error.cause is Cause.FIELD_CONFLICT and not change.force:
                    self._change = resolve_conflicts(change, self._existing, error.status_causes)
                elif amended := work_around_refusal(change, error.status_causes):
                    self._change = amended
                else:
                    raise
        return self._live

    def _without_blocking_fields(self, refusal: ClusterError) -> Change:
        """Find the fewest live fields to remove, where merging a valid manifest into a valid object is invalid."""
        if refusal.cause is not Cause.INVALID or not refusal.status_causes:
            raise refusal
        body = self._change.body
        base = applied_locally(body, without(self._live, self._change.removed, body), self._manager)
        blocking = suspects(refusal.status_causes, body, {**base, "metadata": self._live["metadata"]})
        error = self._refusal_of(without(base, blocking, body))
        if error:
            is_narrower = {each.field for each in error.status_causes} < {each.field for each in refusal.status_causes}
            raise error if is_narrower else refusal
        for path in list(blocking):
            fewer = [each for each in blocking if each != path]
            if not self._refusal_of(without(base, fewer, body)):
                blocking = fewer
        check_removable(blocking, self._existing)
        return self._as_patch(without(base, blocking, body), self._live, blocking)

    def _as_patch(self, target: Json, origin: Json, blocking: Sequence[Path] = ()) -> Change:
        """Return a change that writes the content with a patch. The apply that follows only takes ownership."""
        change, live = self._change, self._live
        self._check_is_current(origin)
        predicted = self._stored_as(target)
        is_same = same_json(content(predicted), content(live))
        if not is_same:
            self._check_is_current(predicted)
        if is_same and change.duplicate_keys and not change.patch and not own_updates_as_applied(live, self._manager):
            return replace(change, verb=Verb.NOTHING)
        patch = [*change.patch] if is_same else [*content_patch(live, target), *change.patch]
        elsewhere = [path for path in change.removed if all(path[: len(each)] != each for each in blocking)]
        change = replace(change, patch=patch, removed=[*elsewhere, *blocking], force=True, needs_precondition=True)
        return with_prediction(change, self._existing, predicted)

    def _is_about_the_transition(self, refusal: ClusterError) -> bool:
        """Return whether the server would create this object but not update the old one to it, as if immutable."""
        if refusal.cause is not Cause.INVALID or not refusal.status_causes:
            return False
        successor = successor_of(self._existing)
        try:
            self._check_creatable(successor)
        except ClusterError as error:
            if error.transient:
                raise
            return False
        # In this order, a CRD's new schema that takes effect in between cannot make it look so.
        return self._refusal_of({**successor, "metadata": self._live["metadata"]}) is not None

    def _check_is_current(self, outcome: Json) -> None:
        if version_of(outcome) != version_of(self._live):
            raise ClusterError(Cause.STALE, "the object changed while it was being compared")

    def _check_creatable(self, successor: Json) -> None:
        check_creatable(self._try_out, self._target, without_allocations(successor, [self._live]), self._live)

    def _refusal_of(self, target: Json) -> ClusterError | None:
        try:
            self._stored_as(target)
        except ClusterError as error:
            if error.cause not in _REFUSALS:
                raise
            return error
        return None

    def _stored_as(self, target: Json) -> Json:
        """Return the object that the server would store if the live one were patched to `target`."""
        patch = content_patch(self._live, target)
        return self._try_out(Patch(self._target, body=patch, before=self._live)) if patch else self._live
