"""`prune` and `state: absent`: gather the evidence, have plan/removal.py decide, and keep the record in step."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from ..bundles.bundle import Bundle
from ..bundles.listing import Records
from ..bundles.record import Members
from ..bundles.record_store import MAX_RACES
from ..cluster.errors import Cause, ClusterError
from ..common.errors import SlipwayError
from ..common.objects import Identity, is_terminating, uid_of
from ..engine.context import Context, step_for
from ..engine.delete import delete, find_remains, in_waves
from ..engine.kinds import discover
from ..engine.ownership_evidence import confirmed
from ..engine.removals import plan_removals
from ..engine.snapshot import Snapshot
from ..engine.wait import Wait
from ..plan.affected import Purpose
from ..plan.change import Change, Verb, keep
from ..plan.desired import Desired, by_name
from ..plan.membership import as_leaving
from ..plan.operations import Apply, Pin
from ..plan.outcome import Action
from ..plan.ownership import THEIRS, ownership_by_name, ownership_by_record
from ..plan.removal import Candidate, OtherUsers, noted_in_record, objection_to
from ..readiness.goal import Goal
from .given import Neighbours


class Removal:
    def __init__(
        self,
        context: Context,
        bundle: Bundle | None,
        recorded: Members,
        *,
        named: Sequence[Desired] = (),
        uids: Mapping[Identity, str] | None = None,
    ) -> None:
        """Of the `recorded` members and the objects `named` in the input."""
        source = f"bundle {context.policy.bundle}"
        unnamed = [by_name(key, line.api_version, source) for key, line in recorded.items()]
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
        self._members = dict(bundle.members) if bundle else {}
        self._candidates: dict[Desired, Candidate] = {}
        self._changes: dict[Desired, Change] = {}
        for each in self._targets:
            self._journal.place(each)

    @property
    def prevented_losses(self) -> dict[Identity, str]:
        """The objects that were kept because data would be lost, with the reason for each."""
        return {each.identity: change.reason for each, change in self._changes.items() if change.prevents_loss}

    def run(
        self,
        neighbours: Neighbours,
        users: OtherUsers,
        wait: Wait,
        *,
        until_gone: bool = False,
        needed_for_now: Mapping[str, str] | None = None,
    ) -> None:
        """`needed_for_now` are the namespaces that a later phase of a teardown needs, with the reason for each."""
        self._read()
        if self._candidates:
            self._decide(neighbours, users, needed_for_now or {})
        for target, change in self._changes.items():
            if change.verb is Verb.KEEP:
                self._keep(target, change)
        due = [each for each in self._targets if self._journal[each].error or self._is_due(each)]
        gone = [
            each for each in self._targets if each.key in self._members and self._journal[each].verdict is Action.ABSENT
        ]
        in_waves(self._context, due, partial(self._attempt, wait), until_gone=until_gone, wait=wait, already_gone=gone)
        if not any(self._journal[each].error or self._journal[each].unsettled for each in self._targets):
            wait.until(Goal("absent"), [each for each in self._targets if each in self._candidates])
        self._remove_from_record()

    def _is_due(self, target: Desired) -> bool:
        return target in self._changes and self._changes[target].verb is not Verb.KEEP

    def _read(self) -> None:
        snapshot, journal, found = Snapshot(self._context), self._journal, {}
        snapshot.read(self._targets)

        def read(planned: Desired) -> None:
            journal.begin(planned)
            target, discovery = planned, self._context.session.discovery
            resource = target.resource or discovery.in_any_version(*target.identity.group_kind, target.api_version)
            if resource:
                identity = target.identity if resource.namespaced else target.identity._replace(namespace="")
                target = replace(target, resource=resource, identity=identity, planned_as=target.key)
                journal.place(target)
            # A kind that has become namespaced has none of its cluster-scoped objects left.
            live = (
                snapshot.take(target) if resource and (target.identity.namespace or not resource.namespaced) else None
            )
            if live is None or self._uids.get(target.identity, uid_of(live)) != uid_of(live):
                journal.conclude(
                    target, Action.ABSENT, "another object has taken its name since it was selected" if live else ""
                )
                return
            member, is_named = self._members.get(target.key), planned in self._named
            if is_named:
                ownership = ownership_by_name(target.without_nulls, live, member, self._policy)
            else:
                ownership = ownership_by_record(member, live, self._policy.field_manager) if member else THEIRS
            if not is_terminating(live):
                ownership = confirmed(self._context, ownership, target, live)
            journal.identify(target, live)
            found[planned] = Candidate(target, live, ownership, member, is_named)

        self._context.run_steps({each: step_for(each, read) for each in self._targets})
        self._candidates = {each: found[each] for each in self._targets if each in found}

    def _decide(self, neighbours: Neighbours, users: OtherUsers, needed_for_now: Mapping[str, str]) -> None:
        bundle = self._bundle
        rest = sorted(self._members.keys() - {each.key for each in self._targets})
        if bundle and rest == [bundle.record.render_identity] and self._purpose is Purpose.TEARDOWN:
            # The teardown deletes the saved render last, and then comes back to its namespace.
            needed_for_now, rest = {**needed_for_now, bundle.record.namespace: "the bundle's saved render is in it"}, []
        others = self._other_bundles()
        users = replace(
            users,
            bundles=others.all(),
            are_bundles_unknown=others.is_forbidden,
            addons=neighbours.wanted(),
            unknown_addon=neighbours.unknown(),
            staying=[*rest, bundle.record.identity] if rest and bundle else [],
        )
        candidates, removed_too = list(self._candidates.values()), list(filter(neighbours.is_removed, users.bundles))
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
            # Before the first deletion, which destroys the evidence for the notes.
            bundle.update(self._with_notes)

    def _other_bundles(self) -> Records:
        """Two bundles that drop a shared object at once must not each leave it to the other.

        So each first marks it as leaving and then looks again: at least one of them sees the other's mark.
        """
        others = self._context.other_bundles()
        if others.is_forbidden and self._named:
            home = self._policy.bundle_namespace
            self._context.warn(
                f"ConfigMaps in {home} cannot be listed, so it is not known whether a bundle has the objects"
            )
        listed = {key for record in others.all() for key in record.members}
        shared = [each for each, candidate in self._candidates.items() if candidate.desired.identity in listed]
        if not shared or not self._bundle:
            return others
        self._bundle.update(lambda members: as_leaving(members, {each.key for each in shared}))
        return self._context.other_bundles()

    def _with_notes(self, members: Members) -> Members:
        noted = {
            each.key: noted_in_record(members[each.key], self._candidates[each], change, self._purpose)
            for each, change in self._changes.items()
            if each.key in members
        }
        return {**members, **noted}

    def _attempt(self, wait: Wait, planned: Desired) -> None:
        for races_left in reversed(range(MAX_RACES + 1)):
            try:
                self._carry_out(self._candidates[planned], self._changes[planned], wait)
            except ClusterError as error:
                if error.cause is not Cause.STALE or not races_left:
                    if error.transient:
                        # The first attempt was counted when the object was read.
                        self._journal.begin(self._candidates[planned].desired)
                    raise
                if self._is_still_due(planned):
                    continue
            return

    def _carry_out(self, candidate: Candidate, change: Change, wait: Wait) -> None:
        target, live = candidate.desired, candidate.live
        if is_terminating(live):
            self._journal.conclude(
                target, Action.ABSENT, "" if self._journal[target].writes else "it was already being deleted"
            )
        elif change.verb is Verb.DELETE:
            pin = Pin.VERSION if target.key in self._members else Pin.UID
            has_pods = wait.awaits_pods_of(target) and target.identity.kind != "Pod"
            delete(self._context, replace(candidate.deletion(change, self._purpose), pin=pin, is_foreground=has_pods))
        else:
            self._take_back(
                Apply(target, Action.UPDATED, change.body, live, reason=change.reason, purpose=Purpose.NAMED)
            )

    def _take_back(self, apply: Apply) -> None:
        try:
            predicted = self._context.cluster.try_out(apply)
        except ClusterError as error:
            if error.cause not in (Cause.INVALID, Cause.IMMUTABLE):
                raise
            cause = "it counts as someone else's, and cannot do without what the manifest set"
            raise SlipwayError(f"{cause}; to delete it, give only its kind and name: {error}") from None
        self._context.write(replace(apply, expected=predicted, pin=Pin.VERSION))
        self._journal.conclude(apply.target, Action.UNCHANGED)
        self._journal.sight(apply.target, is_settled=True)

    def _is_still_due(self, planned: Desired) -> bool:
        """Read an object that has changed since it was planned for, and decide again."""
        candidate = self._candidates[planned]
        live = find_remains(self._context, candidate.desired)
        if live is None:
            self._journal.conclude(planned, Action.ABSENT)
            self._journal.sight(planned, is_settled=True)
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

    def _keep(self, target: Desired, change: Change) -> None:
        self._journal.conclude(target, Action.KEPT, change.reason)
        self._journal.sight(target, is_settled=True)
        self._changes[target] = change

    def _remove_from_record(self) -> None:
        if (bundle := self._bundle) is None:
            return
        gone = set()
        remembered = []
        for each in self._targets:
            history, change = self._journal[each], self._changes.get(each)
            if each.key not in self._members or not history.succeeded or history.error or history.unsettled:
                continue
            if not (change and change.stays_recorded):
                gone.add(each.key)
            elif self._members[each.key].part:
                remembered.append(each.key)

        def edit(members: Members) -> Members:
            # A remembered entry only says whose the object is, and must not keep other bundles from anything.
            return {key: line for key, line in as_leaving(members, remembered).items() if key not in gone}

        bundle.update(edit)
