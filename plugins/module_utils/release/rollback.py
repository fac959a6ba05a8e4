"""Undo the writes of a failed run: delete what it created, restore what it updated, and restore the record.

plan/undo.py turns each object's history in the run's journal into the write that undoes it.
"""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..bundles.bundle import Bundle
from ..cluster.errors import Cause, ClusterError
from ..common.errors import SlipwayError
from ..common.objects import Identity, Json
from ..common.text import one_line
from ..common.threads import for_each
from ..common.time_limit import TimeLimit
from ..engine.context import Context, step_for
from ..engine.crds import resources_after_run
from ..engine.delete import delete, find_remains, in_waves
from ..engine.removals import plan_removals
from ..engine.wait import Wait
from ..formats.record import Inventory
from ..formats.render import SavedRender
from ..manifests.clean import exported
from ..plan.affected import Affected, Purpose
from ..plan.change import Change, Verb
from ..plan.claims import fate_of_claims, takes_claims_along
from ..plan.crds import drops_from_schema
from ..plan.data_loss import data_loss
from ..plan.journal import History
from ..plan.operations import Delete, Operation
from ..plan.order import apply_tier
from ..plan.outcome import Action, RollbackReport
from ..plan.ownership import OURS_BY_CREATION
from ..plan.removal import Candidate, OtherUsers, noted_in_record
from ..plan.target import LaterWrites, Target
from ..plan.undo import is_applied_since, managed_fields_patch, restored_inventory, undo
from ..readiness.goal import Goal
from .stuck_pods import delete_stuck_pods, revision_made_by

# A race that is lost to a controller is run again, even with `retry_timeout: 0`.
_MIN_RETRY_TIMEOUT = 2
# With the back-off between them, these take a few seconds.
_MAX_EARLY_REFUSALS = 7
_LATER_RUN = "a later run has come since"


class Rollback:
    """The rollback of one failed run. It writes to a journal of its own, and only reports into the run's."""

    def __init__(self, context: Context, bundle: Bundle | None) -> None:
        self._failed_run = context.journal
        self._written = [each for each in context.journal if each.writes and each.target.resource]
        self._context = context.with_sub_journal().with_policy(
            retry_timeout=max(context.policy.retry_timeout, _MIN_RETRY_TIMEOUT)
        )
        self._context = replace(self._context, later_writes=self._earlier_objects)
        self._journal = self._context.journal
        self._manager = context.policy.field_manager
        self._bundle = bundle
        # Why an object was not undone, or not completely.
        self._reasons_not_undone: dict[Identity, str] = {}
        self._restored: list[History] = []
        # The revision that the run gave to each StatefulSet.
        self._failed_revisions: dict[Identity, str] = {}
        # Whether to delete or keep each object that the run created.
        self._removals: dict[Identity, tuple[Candidate, Change]] = {}
        self._prevented_losses: dict[Identity, str] = {}

    def run(self, earlier_render: SavedRender | None) -> None:
        """Roll back, and write what was and was not undone into the run's journal."""
        try:
            if self._is_overtaken():
                self._reasons_not_undone = {each.target.key: _LATER_RUN for each in self._written}
            else:
                self._undo_all(earlier_render)
        except SlipwayError as error:
            self._journal.problems.append(str(error))
        self._report()

    def _is_overtaken(self) -> bool:
        """Return whether a later run has written. It may rely on this run's writes, so nothing is then undone.

        A bundle finds that out by taking its lease again. Without one, the objects are searched for values that our
        field manager has set and this run never sent.
        """
        if self._bundle:
            return bool(self._written) and not self._bundle.regains_lease()
        signs = []

        def look(history: History) -> None:
            # Undoing the other objects may be what makes this one readable. Its own attempt looks again.
            with contextlib.suppress(ClusterError):
                signs.append(is_applied_since(history, find_remains(self._context, history.target), self._manager))

        policy = self._context.policy
        with TimeLimit(policy.retry_timeout, for_retries=True).applied():
            for_each(self._written, look, workers=policy.concurrency)
        return any(signs)

    def _undo_all(self, earlier_render: SavedRender | None) -> None:
        """Restore the saved render, delete the new objects, restore the others and the record, and wait for them."""
        context, bundle = self._context, self._bundle
        if bundle and earlier_render and bundle.has_written_render:
            # This comes first, so that after a killed rollback the earlier input still finds its passwords.
            with context.noting_failure():
                bundle.save_render(earlier_render, {})
        created = [each.target for each in self._written if each.before is None]
        with context.noting_failure():
            self._plan_removals(created)
            # New objects are deleted first, since one may hold a port or be a webhook that is in the way.
            in_waves(context, created, self._attempt)
        changed = [each.target for each in self._written if each.before is not None]
        context.run_steps(
            {each: step_for(each, self._attempt, apply_tier(each.identity)) for each in changed}, doing="rolling back: "
        )
        if bundle:
            self._restore_bundle(bundle)
        for each in self._restored:
            self._delete_stuck_pods(each.target)
        policy = context.policy
        # Without `wait`, only what was ready before the run is awaited.
        was_ready = context.is_ready
        awaited = (each for each in self._restored if policy.wait or was_ready(each.target.served, each.before or {}))
        Wait(context.with_policy(wait=True, min_ready_seconds=0)).until(Goal(), [each.target for each in awaited])

    def _plan_removals(self, created: Sequence[Target]) -> None:
        """Decide which of the objects that the run created may be deleted. Implicit namespaces never are.

        The rules are those of a prune, but only another bundle's record counts as a use. The objects did not exist
        before this run, so they are also deleted if those records cannot be listed.
        """
        bundle, deletable = self._bundle, [each for each in created if not each.implicit]
        if not deletable:
            return
        candidates = [
            Candidate(each, self._failed_run[each].after or each.body, OURS_BY_CREATION, entry=None, is_named=False)
            for each in deletable
        ]
        # An object is recorded under its `key` if its kind was not served when the run began.
        new = {identity for each in deletable for identity in (each.key, each.identity)}
        staying = [*sorted(bundle.inventory.keys() - new), bundle.record.identity] if bundle else []
        users = OtherUsers(self._context.other_bundles().all(), staying=staying)
        changes = plan_removals(self._context, bundle, candidates, users, Purpose.ROLLBACK)
        self._removals = {each.target.key: (each, change) for each, change in zip(candidates, changes)}

    def _check_undo(self, operation: Operation) -> tuple[Operation | None, str]:
        """Return the write with what it affects, or None and the reason to skip it. Note a loss that this prevents."""
        target, live = operation.target, operation.before
        if isinstance(operation, Delete):
            if target.key not in self._removals:
                return None, "a namespace that `create_namespace` made is never deleted"
            change = self._removals[target.key][1]
            if change.verb is Verb.KEEP:
                self._prevented_losses |= {target.identity: change.reason} if change.prevents_loss else {}
                return None, change.reason
            operation = replace(operation, affected=change.affected)
        elif target.defined_kind and live and operation.expected and drops_from_schema(live, operation.expected):
            resources = resources_after_run(self._context, live)
            operation = replace(operation, affected=Affected(resources=resources))
        if loss := data_loss(operation, self._context.policy):
            self._prevented_losses[target.identity] = str(loss)
            return None, str(loss)
        return operation, ""

    def _earlier_objects(self) -> LaterWrites:
        """Return what the rollback is going to write: each updated object as it was, and none of the new ones."""
        policy = self._context.policy
        restored = [(replace(each.target, body=exported(each.before)), policy) for each in self._written if each.before]
        return LaterWrites(restored, {each.target.identity: each.uid for each in self._written if each.before is None})

    def _attempt(self, target: Target) -> None:
        """Read one object, and delete or restore it. Note the reason if that is not, or not fully, possible."""
        history, journal = self._failed_run[target], self._journal
        current = find_remains(self._context, target)
        operation, remainder, restores = undo(history, current, self._manager)
        if self._has_restored_crd(target):
            # The earlier schema hides the fields that the run has added. Nobody else has removed them.
            remainder = "" if restores else remainder
        elif not journal[target].writes and is_applied_since(history, current, self._manager):
            operation, remainder, restores = None, _LATER_RUN, False
        if operation:
            operation, objection = self._check_undo(operation)
            remainder, restores = (objection, False) if objection else (remainder, restores)
        if current and (revision := revision_made_by(history, current)):
            self._failed_revisions[target.key] = revision
        if current and isinstance(operation, Delete):
            journal.set_live_object(target, current)
            delete(self._context, operation)
        else:
            current = self._write(operation) if operation else current
            if current and restores:
                self._restore_managed_fields(history, current)
            journal.set_result(target, Action.UNCHANGED)
        if remainder:
            self._reasons_not_undone[target.key] = remainder

    def _has_restored_crd(self, target: Target) -> bool:
        return any(each.target.defined_kind == target.identity.group_kind for each in list(self._restored))

    def _write(self, operation: Operation) -> Json:
        """Send a restoring write. A refusal that another step of the rollback is about to lift counts as transient."""
        self._journal.begin(operation.target)
        try:
            return self._context.write(operation).body
        except ClusterError as error:
            # The Service that the run gave this port to may be about to give it back.
            is_taken = error.is_already_allocated
            # The server goes on validating with a CRD's later schema for a moment.
            is_too_soon = error.cause is Cause.INVALID and self._has_restored_crd(operation.target)
            if (is_taken or is_too_soon) and self._journal[operation.target].attempts < _MAX_EARLY_REFUSALS:
                raise ClusterError(Cause.STALE, str(error)) from None
            raise

    def _restore_managed_fields(self, history: History, current: Json) -> None:
        """Give the restored fields back to the field managers that had them before the run."""
        self._journal.set_live_object(
            history.target, self._context.write(managed_fields_patch(history, current, self._manager)).body
        )
        self._restored.append(history)

    def _why_not_undone(self, target: Target) -> str:
        """Return why an object was not undone, or not completely. Return an empty string if it was."""
        history = self._journal[target]
        if target.key in self._reasons_not_undone or (history.succeeded and not history.error):
            return self._reasons_not_undone.get(target.key, "")
        return one_line(str(history.error or history.reason or "the rollback did not get to it"), 300)

    def _restore_bundle(self, bundle: Bundle) -> None:
        """Restore the inventory, except for the objects that were not undone. Delete a first install's render."""
        staying = {
            key
            for each in self._written
            if self._why_not_undone(each.target)
            for key in (each.target.key, each.target.identity)
        }
        staying.add(bundle.record.render_identity)
        is_new = bundle.has_render and bundle.record.render_identity not in bundle.at_start
        kept = {key: pair for key, pair in self._removals.items() if key in self._prevented_losses}
        # If Secrets are kept for a claim's sake, so is the render: the next install needs the same passwords.
        if is_new and not any(key.built_in_kind == "Secret" for key in kept):
            bundle.drop_render()
        new_uids = {each.target.key: self._journal[each.target].uid for each in self._restored if each.after is None}

        def edit(inventory: Inventory) -> Inventory:
            inventory = restored_inventory(inventory, bundle.at_start, staying, new_uids)
            # What a failed upgrade leaves is not in the input that is installed, so it is as if a prune had kept it.
            purpose = Purpose.APPLY if bundle.at_start else Purpose.ROLLBACK
            for key in kept.keys() & inventory.keys():
                inventory[key] = noted_in_record(inventory[key], *kept[key], purpose)
            return inventory

        bundle.update(edit)

    def _delete_stuck_pods(self, target: Target) -> None:
        """Delete the pods that block a restored StatefulSet. If that fails, tell the user which ones to delete."""
        if revision := self._failed_revisions.get(target.key):
            try:
                step = partial(delete_stuck_pods, self._context, target, revision)
                self._context.retry(f"replacing the pods of {target.identity}", step)
            except SlipwayError as error:
                advice = f"delete the pods of {target.identity} that have the revision {revision}"
                self._journal.problems.append(f"{advice}: {error}")

    def _report(self) -> None:
        """Write into the failed run's journal what was restored, deleted and not undone.

        An object whose own write failed keeps that failure as its result, and is not counted as rolled back.
        """
        not_undone: list[tuple[object, str]] = []
        restored: list[Identity] = []
        deleted: list[Identity] = []
        for each in self._written:
            target, unready = each.target, self._journal[each.target].why_not_ready
            if reason := self._why_not_undone(target):
                not_undone.append((target.identity, reason))
                self._failed_run.explain(target, f"not rolled back: {reason}")
            elif not each.error:
                (deleted if each.before is None else restored).append(target.identity)
                self._failed_run.set_result(
                    target, Action.ROLLED_BACK, unready.replace("not ready", "not ready after the rollback", 1)
                )
        self._context.warn_of_kept(self._prevented_losses)
        bodies = ((each.target.identity, each.live) for each, _change in self._removals.values())
        claim_creators = (
            key for key, body in bodies if key in deleted and fate_of_claims(body) and not takes_claims_along(body)
        )
        not_undone += [(f"the PersistentVolumeClaims of {each}", "they may hold data") for each in claim_creators]
        not_undone += [
            (f"the {each.event} hook {each.identity}", "a hook's work stays") for each in self._failed_run.hooks
        ]
        patched = (each for report in self._failed_run.patches for each in report.outcomes if each.changed)
        not_undone += [(each.identity, "what `patch_existing` changed stays") for each in patched]
        problems = self._journal.problems
        remains = any(each.before is not None and self._why_not_undone(each.target) for each in self._written)
        is_whole = not (problems or remains)
        self._failed_run.rollback = RollbackReport(restored, deleted, not_undone, problems, is_whole)
