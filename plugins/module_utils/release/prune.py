"""`prune` and `state: absent`: gather the evidence, have plan/removal.py decide, and keep the record in step."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

from ..bundles.bundle import MAX_RACES, Bundle
from ..bundles.record import Members, Record
from ..cluster.errors import Cause, ClusterError
from ..common.errors import SlipwayError
from ..common.objects import Identity, Json, is_terminating, uid_of
from ..common.threads import for_each
from ..engine.contents import resources_of_all, what_goes_along
from ..engine.context import Context, step_for
from ..engine.delete import delete, find_remains, in_waves
from ..engine.kinds import discover
from ..engine.ownership_evidence import confirmed
from ..engine.snapshot import Snapshot
from ..engine.wait import Wait
from ..plan.change import Change, Verb, keep
from ..plan.desired import Desired, by_name
from ..plan.membership import another_run, as_leaving, given_up, without_members
from ..plan.operations import Apply, Delete, Pin
from ..plan.outcome import Action
from ..plan.ownership import THEIRS, ownership_by_name, ownership_by_record
from ..plan.prune_filters import fate_of_claims
from ..plan.removal import Candidate, OtherUsers, decide_removals, own_protection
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
        staying: Collection[Identity] = (),
        uids: Mapping[Identity, str] | None = None,
    ) -> None:
        """Of the `recorded` members and the objects `named` in the input. `staying` is the input of a prune."""
        source = f"bundle {context.policy.bundle}"
        unnamed = [by_name(key, line.api_version, source) for key, line in recorded.items()]
        resources = discover(context, unnamed)
        self._targets = [
            *named,
            *(replace(each, resource=resources[each.api_version, each.identity.kind]) for each in unnamed),
        ]
        self._context = context
        self._policy = context.policy
        self._journal = context.journal
        self._bundle = bundle
        self._named = set(named)
        self._staying = staying
        self._uids = uids or {}
        self._members = dict(bundle.members) if bundle else {}
        self._candidates: dict[Desired, Candidate] = {}
        self._changes: dict[Desired, Change] = {}
        self._marked: set[Identity] = set()
        for each in self._targets:
            self._journal.place(each)

    def run(self, neighbours: Neighbours, users: OtherUsers, wait: Wait, *, until_gone: bool = False) -> None:
        self._read()
        if self._candidates:
            self._decide(neighbours, users)
        for target, change in self._changes.items():
            if change.verb is Verb.KEEP:
                self._keep(target, change)
        due = [each for each in self._targets if self._journal[each].error or self._is_due(each)]
        in_waves(self._context, due, partial(self._attempt, wait), until_gone=until_gone, wait=wait)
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

    def _decide(self, neighbours: Neighbours, users: OtherUsers) -> None:
        rest = sorted(self._members.keys() - {each.key for each in self._targets})
        users = replace(
            users,
            bundles=self._other_bundles(),
            addons={**neighbours.wanted(), **users.addons},
            unknown_addon=neighbours.unknown(),
            staying=[*rest, self._bundle.record.identity] if rest and self._bundle else [],
        )
        changes = decide_removals(list(self._candidates.values()), self._with_custom_resources(users), self._policy)
        self._changes = dict(zip(self._candidates, changes))
        doomed = [
            each
            for each, change in self._changes.items()
            if change.verb is Verb.DELETE and not is_terminating(self._candidates[each].live)
        ]
        self._say_what_goes_along(doomed)
        self._mark(doomed)
        for each in doomed:
            if each.key in self._members and each.key not in self._marked:
                self._changes[each] = keep("a later run of this bundle has come since", stays_recorded=True)

    def _other_bundles(self) -> list[Record]:
        """Two bundles that drop a shared object at once must not each leave it to the other.

        So each first marks it as leaving and then looks again: at least one of them sees the other's mark.
        """
        others = self._context.other_bundles()
        if others.is_forbidden:
            home = self._policy.bundle_namespace
            self._context.warn(f"ConfigMaps in {home} cannot be listed, so what other bundles use is not kept")
        records = others.all()
        listed = {key for record in records for key in record.members}
        shared = [each for each, candidate in self._candidates.items() if candidate.desired.identity in listed]
        if not shared or not self._bundle:
            return records
        self._mark(shared)
        return self._context.other_bundles().all()

    def _mark(self, targets: Sequence[Desired]) -> None:
        seen = {each.key: self._members[each.key] for each in targets if each.key in self._members}
        bundle = self._bundle
        if not (bundle and seen):
            return
        overtaken: set[Identity] = set()

        def edit(members: Members) -> Members:
            overtaken.clear()
            overtaken.update(bundle.turn.lost.intersection(seen).difference(given_up(members, seen)))
            added = members.keys() - self._members.keys()
            if self._policy.state == "absent" and (added or overtaken):
                raise another_run(min(added | overtaken))
            return as_leaving(members, {key: seen[key] for key in seen.keys() - overtaken}, self._staying)

        bundle.update(edit)
        self._marked = (self._marked | seen.keys()) - overtaken

    def _with_custom_resources(self, users: OtherUsers) -> OtherUsers:
        """A teardown deletes CRDs without `allow_data_loss`, but not others' resources with them."""
        if self._policy.allow_data_loss or self._policy.state != "absent":
            return users
        crds = (each for each in self._candidates.values() if each.desired.defined_kind and not each.is_named)
        resources, unlisted = resources_of_all(self._context, [each.live for each in crds])
        return replace(users, resources=sorted(resources - self._identities()), unlisted=unlisted)

    def _identities(self) -> set[Identity]:
        return {self._journal[each].target.identity for each in self._targets}

    def _say_what_goes_along(self, doomed: Sequence[Desired]) -> None:
        listed = self._identities()

        def describe(target: Desired) -> None:
            live = self._candidates[target].live
            contents = what_goes_along(self._context, live, listed) if target in self._named else ""
            notes = filter(None, (fate_of_claims(target.identity, live), contents))
            self._changes[target] = self._changes[target].noting(*notes)

        for_each(doomed, describe, workers=self._policy.concurrency)

    def _attempt(self, wait: Wait, planned: Desired) -> None:
        for races_left in reversed(range(MAX_RACES + 1)):
            target, live = self._candidates[planned].desired, self._candidates[planned].live
            try:
                self._carry_out(target, live, self._changes[planned], wait)
            except ClusterError as error:
                if error.cause is not Cause.STALE or not races_left:
                    if error.transient:
                        # The first attempt was counted when the object was read.
                        self._journal.begin(target)
                    raise
                if self._is_still_due(planned):
                    continue
            return

    def _carry_out(self, target: Desired, live: Json, change: Change, wait: Wait) -> None:
        if is_terminating(live):
            self._journal.conclude(
                target, Action.ABSENT, "" if self._journal[target].writes else "it was already being deleted"
            )
        elif change.verb is Verb.DELETE:
            action = Action.DELETED if self._policy.state == "absent" else Action.PRUNED
            pin = Pin.VERSION if target.key in self._marked else Pin.UID
            operation = Delete(target, action, before=live, pin=pin, reason=change.reason)
            has_pods = wait.awaits_pods_of(target) and target.identity.kind != "Pod"
            delete(self._context, replace(operation, is_foreground=has_pods))
        else:
            self._take_back(Apply(target, Action.UPDATED, change.body, live, reason=change.reason))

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
        """After the object has changed. It is read before the record, so that a run which takes it back is noticed."""
        candidate = self._candidates[planned]
        live = find_remains(self._context, candidate.desired)
        if live is None:
            self._journal.conclude(planned, Action.ABSENT)
            self._journal.sight(planned, is_settled=True)
            return False
        if self._bundle and planned.key in self._marked:
            self._bundle.refresh(since=time.monotonic())
            if not given_up(self._bundle.members, [planned.key]):
                raise another_run(candidate.desired.identity)
        is_deletion = self._changes[planned].verb is Verb.DELETE
        kept = own_protection(candidate.desired.identity, live, self._policy) if is_deletion else None
        if uid_of(live) != uid_of(candidate.live):
            kept = keep("someone else has replaced it since it was applied")
        if kept:
            self._keep(planned, kept)
        self._candidates[planned] = candidate._replace(live=live)
        return kept is None

    def _keep(self, target: Desired, change: Change) -> None:
        self._journal.conclude(target, Action.KEPT, change.reason)
        self._journal.sight(target, is_settled=True)

    def _remove_from_record(self) -> None:
        if (bundle := self._bundle) is None:
            return
        gone: Members = {}
        remembered = []
        for each in self._targets:
            history, change = self._journal[each], self._changes.get(each)
            if each.key not in self._members or not history.succeeded or history.error or history.unsettled:
                continue
            if not (change and change.stays_recorded):
                gone[each.key] = self._members[each.key]._replace(leaving=each.key in self._marked)
            elif self._members[each.key].part:
                remembered.append(each.key)

        def edit(members: Members) -> Members:
            # Such a line only says whose the object is, and must not keep other bundles from anything.
            marked = {each: members[each]._replace(leaving=True) for each in remembered if each in members}
            wanted_again = {key for key in bundle.turn.lost if key in members and not members[key].leaving}
            return {**without_members(members, gone), **marked, **{key: members[key] for key in wanted_again}}

        bundle.update(edit)
