"""`prune` and `state: absent`: gather the evidence, have plan/removal.py decide, and keep the record in step."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from ..bundles.record import Members, Record
from ..bundles.store import Bundle
from ..cluster.errors import ClusterError
from ..common.objects import Identity, Json, is_terminating, uid_of
from ..common.text import some
from ..common.threads import for_each
from ..fields.nulls import without_nulls
from ..plan.change import Change, Verb
from ..plan.membership import another_run, as_leaving, without_members
from ..plan.outcome import Action
from ..plan.ownership import THEIRS, ownership_by_name, ownership_by_record
from ..plan.prune_filters import fate_of_claims
from ..plan.removal import Candidate, OtherUsers, decide_removals
from .contents import objects_in, resources_of
from .context import Context
from .deleting import Deleting
from .ownership_evidence import confirmed
from .progress import Progress
from .snapshot import Snapshot
from .steps import run_steps, step_for


class Removal:
    def __init__(
        self,
        context: Context,
        bundle: Bundle | None,
        objects: Sequence[Progress],
        *,
        named: Collection[Progress] = (),
        staying: Collection[Identity] = (),
        uids: Mapping[Identity, str] | None = None,
    ) -> None:
        """Objects that are not `named` in the input come from the record alone. `staying` is the input of a prune."""
        self._context = context
        self._policy = context.policy
        self._bundle = bundle
        self._objects = objects
        self._named = set(named)
        self._staying = staying
        # Where the user's word is about one object, and not about whatever has its name.
        self._uids = uids or {}
        self._members = dict(bundle.members) if bundle else {}
        self._candidates: dict[Progress, Candidate] = {}
        self._changes: dict[Progress, Change] = {}
        self._marked: set[Identity] = set()

    def run(
        self, addons: Mapping[Identity, str], dependents: Mapping[Identity, Identity], *, until_gone: bool = False
    ) -> None:
        self._read()
        candidates = {each: self._candidates[each] for each in self._objects if each in self._candidates}
        if candidates:
            users = self._with_custom_resources(OtherUsers(self._other_bundles(), addons, dependents, self._rest()))
            self._changes = dict(zip(candidates, decide_removals(list(candidates.values()), users, self._policy)))
            doomed = [each for each, change in self._changes.items() if change.verb is Verb.DELETE]
            self._say_what_goes_along(doomed)
            self._mark([each for each in doomed if not is_terminating(candidates[each].live)])
        live = {each: candidate.live for each, candidate in candidates.items()}
        Deleting(self._context, self._changes, live, self._bundle, self._marked).run(
            self._objects, until_gone=until_gone
        )

    def remove_from_record(self, lingering: Collection[Identity]) -> None:
        gone: Members = {}
        remembered = []
        for each in self._objects:
            identity, change = each.planned.identity, self._changes.get(each)
            if identity not in self._members or not each.succeeded or each.error or each.identity in lingering:
                continue
            if not (change and change.stays_recorded):
                gone[identity] = self._members[identity]._replace(leaving=identity in self._marked)
            elif self._members[identity].part:
                remembered.append(identity)

        def edit(members: Members) -> Members:
            # Such a line only says whose the object is, and must not keep other bundles from anything.
            marked = {each: members[each]._replace(leaving=True) for each in remembered if each in members}
            return {**without_members(members, gone), **marked}

        if self._bundle:
            self._bundle.update(edit)

    def _read(self) -> None:
        snapshot = Snapshot(self._context, self._objects)

        def read(progress: Progress) -> None:
            progress.attempts += 1
            desired = progress.desired
            discovery = self._context.session.discovery
            resource = desired.resource or discovery.in_any_version(*desired.identity[:2], desired.api_version)
            if resource:
                identity = desired.identity if resource.namespaced else desired.identity._replace(namespace="")
                desired = progress.desired = replace(desired, resource=resource, identity=identity)
            # A kind that has become namespaced has none of its cluster-scoped objects left.
            can_exist = resource and (desired.identity.namespace or not resource.namespaced)
            live = snapshot.take(resource, desired.identity) if resource and can_exist else None
            if resource is None or live is None:
                progress.finish(Action.ABSENT)
                return
            if self._uids.get(desired.identity, uid_of(live)) != uid_of(live):
                progress.reason = "another object has taken its name since it was selected"
                progress.finish(Action.ABSENT)
                return
            member, is_named = self._members.get(progress.planned.identity), progress in self._named
            if is_named:
                ownership = ownership_by_name(without_nulls(desired.body), live, member, self._policy)
            else:
                ownership = ownership_by_record(member, live, self._policy.field_manager) if member else THEIRS
            if not is_terminating(live):
                ownership = confirmed(ownership, self._context.executor.requests(progress, resource, live))
            progress.uid = uid_of(live)
            self._candidates[progress] = Candidate(desired, live, ownership, member, is_named)

        run_steps(self._context, {each: step_for(each, read) for each in self._objects})

    def _rest(self) -> list[Identity]:
        rest = sorted(self._members.keys() - {each.planned.identity for each in self._objects})
        return [*rest, self._bundle.record.identity] if rest and self._bundle else []

    def _other_bundles(self) -> list[Record]:
        """Two bundles that drop a shared object at once must not each leave it to the other.

        So each first marks it as leaving and then looks again: at least one of them sees the other's mark.
        """
        others = self._context.other_bundles()
        if others is None:
            home = self._policy.bundle_namespace
            self._context.warn(f"ConfigMaps in {home} cannot be listed, so what other bundles use is not kept")
            return []
        shared = [each for each in self._candidates if any(each.identity in other.members for other in others)]
        if not shared or not self._bundle:
            return others
        self._mark(shared)
        return self._context.other_bundles() or []

    def _mark(self, objects: Sequence[Progress]) -> None:
        seen = {key: self._members[key] for key in (each.planned.identity for each in objects) if key in self._members}

        def edit(members: Members) -> Members:
            added = members.keys() - self._members.keys() if self._policy.state == "absent" else ()
            if added:
                raise another_run(min(added))
            return as_leaving(members, seen, self._staying)

        if self._bundle and seen:
            self._bundle.update(edit)
            self._marked.update(seen)

    def _with_custom_resources(self, users: OtherUsers) -> OtherUsers:
        """A teardown deletes CRDs without `allow_data_loss`, but not others' resources with them."""
        crds = [
            each
            for each in self._candidates.values()
            if each.desired.identity.built_in_kind == "CustomResourceDefinition"
            and not (each.is_named or self._policy.allow_data_loss or self._policy.state != "absent")
            and not is_terminating(each.live)
        ]
        resources: set[Identity] = set()
        unlisted: dict[Identity, str] = {}

        def read(crd: Candidate) -> None:
            try:
                resources.update(resources_of(self._context, crd.live))
            except ClusterError as error:
                unlisted[crd.desired.identity] = str(error)

        for_each(crds, read, workers=self._policy.concurrency)
        return replace(
            users, resources=sorted(resources - {each.identity for each in self._objects}), unlisted=unlisted
        )

    def _say_what_goes_along(self, doomed: Sequence[Progress]) -> None:
        listed = {each.identity for each in self._objects}

        def describe(progress: Progress) -> None:
            try:
                found, unlisted = self._contents(progress.identity, self._candidates[progress].live)
            except ClusterError:
                found, unlisted = [], ["its contents"]
            others = [each for each in found if each not in listed]
            notes = [f"{some(others, 5)} {'goes' if len(others) == 1 else 'go'} with it"] if others else []
            progress.reason = "; ".join([*notes, *([f"could not list {some(unlisted)}"] if unlisted else ())])
            if others:
                self._context.warn(f"{progress.identity}: {progress.reason}")

        for each in doomed:
            each.reason = fate_of_claims(each.identity, self._candidates[each].live) or each.reason
        holders = [each for each in doomed if each.identity.built_in_kind in ("Namespace", "CustomResourceDefinition")]
        for_each([each for each in holders if each in self._named], describe, workers=self._policy.concurrency)

    def _contents(self, identity: Identity, live: Json) -> tuple[list[Identity], list[str]]:
        if is_terminating(live):
            return [], []
        if identity.kind == "Namespace":
            return objects_in(self._context, identity.name)
        return resources_of(self._context, live), []
