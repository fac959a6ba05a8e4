"""Delete objects for a prune or a teardown: read them, decide, delete them, and update the record.

plan/removal.py decides whether each is deleted, kept, or only loses the fields that the bundle has set.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from ..bundles.bundle import Bundle
from ..bundles.listing import Records
from ..cluster.errors import Cause, ClusterError
from ..common.errors import SlipwayError
from ..common.objects import Identity, is_terminating, uid_of
from ..common.retry import retry_on_conflict
from ..engine.context import Context, step_for
from ..engine.delete import delete, find_remains, in_waves
from ..engine.kinds import discover
from ..engine.ownership_evidence import confirmed
from ..engine.removals import plan_removals
from ..engine.snapshot import Snapshot
from ..engine.wait import Wait
from ..formats.record import Inventory
from ..plan.affected import Purpose
from ..plan.change import Change, Verb, keep
from ..plan.inventory import as_leaving
from ..plan.operations import Apply, Precondition
from ..plan.outcome import Action
from ..plan.ownership import THEIRS, ownership_by_name, ownership_by_record
from ..plan.removal import Candidate, OtherUsers, noted_in_record, objection_to
from ..plan.target import Target, by_name
from ..readiness.goal import Goal
from .input import OtherAddons


class Removal:
    """The removal of one set of objects."""

    def __init__(
        self,
        context: Context,
        bundle: Bundle | None,
        recorded: Inventory,
        *,
        named: Sequence[Target] = (),
        uids: Mapping[Identity, str] | None = None,
    ) -> None:
        """Set up the removal of the `recorded` inventory entries, and of the objects that are `named` in the input."""
        source = f"bundle {context.policy.bundle}"
        unnamed = [by_name(key, entry.api_version, source) for key, entry in recorded.items()]
        discover(context, unnamed)
        known = context.session.discovery.known
        self._targets = [
            *named,
            *(replace(each, resource=known(each.api_version, each.identity.kind)) for each in unnamed),
        ]
        self._context = context
        self._policy = context.policy
        self._journal = context.journal
        self._bundle = bundle
        self._purpose = Purpose.TEARDOWN if context.policy.state == "absent" else Purpose.APPLY
        self._named = set(named)
        self._uids = uids or {}
        self._inventory = dict(bundle.inventory) if bundle else {}
        self._candidates: dict[Target, Candidate] = {}
        self._changes: dict[Target, Change] = {}
        for each in self._targets:
            self._journal.set_target(each)

    @property
    def prevented_losses(self) -> dict[Identity, str]:
        """Return the objects that were kept because data would be lost, with the reason for each."""
        return {each.identity: change.reason for each, change in self._changes.items() if change.prevents_loss}

    def run(
        self,
        others: OtherAddons,
        users: OtherUsers,
        wait: Wait,
        *,
        until_gone: bool = False,
        needed_for_now: Mapping[str, str] | None = None,
    ) -> None:
        """Remove the objects. With `until_gone`, wait until they are gone even if the task does not wait.

        `needed_for_now` are the namespaces that a later phase of a teardown needs, with the reason for each.
        """
        self._read()
        if self._candidates:
            self._decide(others, users, needed_for_now or {})
        for target, change in self._changes.items():
            if change.verb is Verb.KEEP:
                self._keep(target, change)
        due = [each for each in self._targets if self._journal[each].error or self._is_due(each)]
        gone = [
            each
            for each in self._targets
            if each.key in self._inventory and self._journal[each].verdict is Action.ABSENT
        ]
        in_waves(self._context, due, partial(self._attempt, wait), until_gone=until_gone, wait=wait, already_gone=gone)
        if not any(self._journal[each].error or self._journal[each].why_not_ready for each in self._targets):
            wait.until(Goal("absent"), [each for each in self._targets if each in self._candidates])
        self._remove_from_record()

    def _is_due(self, target: Target) -> bool:
        return target in self._changes and self._changes[target].verb is not Verb.KEEP

    def _read(self) -> None:
        """Read each target, and make it a candidate if it still exists."""
        snapshot, journal, found = Snapshot(self._context), self._journal, {}
        snapshot.read(self._targets)

        def read(planned: Target) -> None:
            journal.begin(planned)
            target, discovery = planned, self._context.session.discovery
            resource = target.resource
            if resource is None or discovery.was_presumed_wrongly(resource):
                resource = discovery.in_any_version(*target.identity.group_kind, target.api_version)
            if resource:
                identity = target.identity if resource.namespaced else target.identity._replace(namespace="")
                target = replace(target, resource=resource, identity=identity, planned_as=target.key)
                journal.set_target(target)
            # A kind that has become namespaced has none of its cluster-scoped objects left.
            live = (
                snapshot.take(target) if resource and (target.identity.namespace or not resource.namespaced) else None
            )
            if live is None or self._uids.get(target.identity, uid_of(live)) != uid_of(live):
                journal.set_result(
                    target, Action.ABSENT, "another object has taken its name since it was selected" if live else ""
                )
                return
            entry, is_named = self._inventory.get(target.key), planned in self._named
            if is_named:
                ownership = ownership_by_name(target.without_nulls, live, entry, self._policy)
            else:
                ownership = ownership_by_record(entry, live, self._policy.field_manager) if entry else THEIRS
            if not is_terminating(live):
                ownership = confirmed(self._context, ownership, target, live)
            journal.set_live_object(target, live)
            found[planned] = Candidate(target, live, ownership, entry, is_named)

        self._context.run_steps({each: step_for(each, read) for each in self._targets})
        self._candidates = {each: found[each] for each in self._targets if each in found}

    def _decide(self, others: OtherAddons, users: OtherUsers, needed_for_now: Mapping[str, str]) -> None:
        """Find out who else uses the candidates, decide on a change for each, and note the decisions in the record."""
        bundle = self._bundle
        rest = sorted(self._inventory.keys() - {each.key for each in self._targets})
        if bundle and rest == [bundle.record.render_identity] and self._purpose is Purpose.TEARDOWN:
            # The teardown deletes the saved render last, and then comes back to its namespace.
            needed_for_now, rest = {**needed_for_now, bundle.record.namespace: "the bundle's saved render is in it"}, []
        records = self._mark_shared_as_leaving(others)
        wanted, unknown_addon = others.wanted()
        users = replace(
            users,
            bundles=records.all(),
            are_bundles_unknown=records.is_forbidden,
            addons=wanted,
            unknown_addon=unknown_addon,
            staying=[*rest, bundle.record.identity] if rest and bundle else [],
        )
        candidates, removed_too = list(self._candidates.values()), list(filter(others.is_removed, users.bundles))
        changes = plan_removals(self._context, bundle, candidates, users, self._purpose, removed_too)
        self._changes = dict(zip(self._candidates, changes))
        for each, change in self._changes.items():
            if change.verb is not Verb.DELETE or is_terminating(self._candidates[each].live):
                continue
            if each.identity.built_in_kind == "Namespace" and each.identity.name in needed_for_now:
                kept = keep(needed_for_now[each.identity.name], stays_recorded=True)
                self._changes[each] = replace(kept, affected=change.affected)
            else:
                for warning in change.warnings:
                    self._context.warn(warning)
        if bundle:
            # This comes before the first deletion, which destroys the evidence for the notes.
            bundle.update(self._with_notes)

    def _mark_shared_as_leaving(self, others: OtherAddons) -> Records:
        """Mark the objects that another bundle lists too as leaving this one, and return the other bundles' records.

        Two bundles that drop a shared object at once must not each leave it to the other. So each first marks it as
        leaving and then looks again, and at least one of them sees the other's mark.
        """
        records = self._context.other_bundles()
        if records.is_forbidden and self._named:
            home = self._policy.bundle_namespace
            self._context.warn(
                f"ConfigMaps in {home} cannot be listed, so it is not known whether a bundle has the objects"
            )
        keys = {candidate.target.identity: each.key for each, candidate in self._candidates.items()}
        sharers = [record for record in records.all() if not record.inventory.keys().isdisjoint(keys)]
        if not sharers or not self._bundle:
            return records
        shared = {keys[identity] for record in sharers for identity in record.inventory.keys() & keys.keys()}
        self._bundle.update(lambda inventory: as_leaving(inventory, shared))
        # The marks of this run's own add-ons are known without a list.
        return self._context.other_bundles(fresh=not all(map(others.is_removed, sharers)))

    def _with_notes(self, inventory: Inventory) -> Inventory:
        """Note in the entries what a later run must know about the decisions, such as why an object is kept."""
        noted = {
            each.key: noted_in_record(inventory[each.key], self._candidates[each], change, self._purpose)
            for each, change in self._changes.items()
            if each.key in inventory
        }
        return {**inventory, **noted}

    def _attempt(self, wait: Wait, planned: Target) -> None:
        """Carry out the change for one object. If the object has changed since it was read, decide again."""

        def step(conflicts: int) -> None:
            if not conflicts or self._is_still_due(planned):
                self._carry_out(self._candidates[planned], self._changes[planned], wait)

        try:
            retry_on_conflict(step)
        except ClusterError as error:
            if error.transient:
                # Count the attempt that will follow. The first one was counted when the object was read.
                self._journal.begin(self._candidates[planned].target)
            raise

    def _carry_out(self, candidate: Candidate, change: Change, wait: Wait) -> None:
        """Delete the object, or remove the bundle's fields from it. One that is being deleted needs no write."""
        target, live = candidate.target, candidate.live
        if is_terminating(live):
            self._journal.set_result(
                target, Action.ABSENT, "" if self._journal[target].writes else "it was already being deleted"
            )
        elif change.verb is Verb.DELETE:
            precondition = Precondition.VERSION if target.key in self._inventory else Precondition.UID
            has_pods = wait.awaits_pods_of(target) and target.identity.kind != "Pod"
            delete(
                self._context,
                replace(candidate.deletion(change, self._purpose), precondition=precondition, is_foreground=has_pods),
            )
        else:
            self._remove_own_fields(
                Apply(target, Action.UPDATED, change.body, live, reason=change.reason, purpose=Purpose.INTENDED)
            )

    def _remove_own_fields(self, apply: Apply) -> None:
        """Remove the bundle's fields from someone else's object, by applying a manifest without them."""
        try:
            predicted = self._context.cluster.dry_run(apply)
        except ClusterError as error:
            if error.cause not in (Cause.INVALID, Cause.IMMUTABLE):
                raise
            cause = "it counts as someone else's, and cannot do without what the manifest set"
            raise SlipwayError(f"{cause}; to delete it, give only its kind and name: {error}") from None
        self._context.write(replace(apply, expected=predicted, precondition=Precondition.VERSION))
        self._journal.set_result(apply.target, Action.UNCHANGED)
        self._journal.set_readiness(apply.target, is_ready=True)

    def _is_still_due(self, planned: Target) -> bool:
        """Read the object again, and return whether its change is still to be made."""
        candidate = self._candidates[planned]
        live = find_remains(self._context, candidate.target)
        if live is None:
            self._journal.set_result(planned, Action.ABSENT)
            self._journal.set_readiness(planned, is_ready=True)
            return False
        change, kept = self._changes[planned], None
        if change.verb is Verb.DELETE:
            kept = objection_to(candidate._replace(live=live).deletion(change, self._purpose), self._policy)
        if uid_of(live) != uid_of(candidate.live):
            kept = keep("someone else has replaced it since it was applied")
        if kept:
            self._keep(planned, kept)
        self._candidates[planned] = candidate._replace(live=live)
        return kept is None

    def _keep(self, target: Target, change: Change) -> None:
        self._journal.set_result(target, Action.KEPT, change.reason)
        self._journal.set_readiness(target, is_ready=True)
        self._changes[target] = change

    def _remove_from_record(self) -> None:
        """Remove the entries of the objects that are gone, or that the bundle has given up."""
        if (bundle := self._bundle) is None:
            return
        gone = set()
        remembered = []
        for each in self._targets:
            history, change = self._journal[each], self._changes.get(each)
            if each.key not in self._inventory or not history.succeeded or history.error or history.why_not_ready:
                continue
            if not (change and change.stays_recorded):
                gone.add(each.key)
            elif self._inventory[each.key].is_partial:
                remembered.append(each.key)

        def edit(inventory: Inventory) -> Inventory:
            # A remembered entry only says whose the object is, and must not keep other bundles from anything.
            return {key: entry for key, entry in as_leaving(inventory, remembered).items() if key not in gone}

        bundle.update(edit)
