"""Delete objects, for `state: absent` and for `prune`: decide what to spare, delete the rest in order."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from ..bundles.record import NAME_PREFIX, Member, Members
from ..bundles.store import Bundle, OtherBundle, other_bundles
from ..common.objects import Identity, Json, is_terminating, namespace_identity
from .context import Context
from .deleter import Deleter
from .entry import Action, Entry
from .plan import discover
from .snapshot import Snapshot
from .sparing import Spared, Tenants, foreignness, protection
from .steps import run_steps, step_for


def recorded_entries(bundle: Bundle, members: Members) -> list[Entry]:
    return [
        Entry(
            {"apiVersion": member.api_version, "kind": identity.kind, "metadata": {"name": identity.name}},
            f"bundle {bundle.name}",
            identity,
        )
        for identity, member in members.items()
    ]


class Removal:
    def __init__(
        self,
        context: Context,
        bundle: Bundle | None,
        *,
        named: Sequence[Entry] = (),
        recorded: Sequence[Entry] = (),
        wanted_elsewhere: Mapping[Identity, str] | None = None,
        needed_by: Mapping[Identity, Identity] | None = None,
    ) -> None:
        """`named` come from manifests, and `recorded` from the bundle's record alone."""
        self._context = context
        self._bundle = bundle
        self._pruning = context.settings.state != "absent"
        self._entries = [*named, *recorded]
        self._recorded = set(recorded)
        self._wanted_elsewhere = wanted_elsewhere or {}
        self._needed_by = needed_by or {}
        # An entry's identity may be corrected once its kind is known, but the record has the old one.
        self._keys = {entry: entry.identity for entry in self._entries}
        self._members = dict(bundle.members) if bundle else {}
        self._live: dict[Entry, Json] = {}
        self._spared: dict[Entry, Spared] = {}
        self._listed_elsewhere: set[Identity] = set()
        self._deleter = Deleter(context, self._live, self._own_objection)

    def run(self) -> None:
        if not self._entries:
            return
        self._read()
        if self._live:
            self._decide()
        self._deleter.run([entry for entry in self._entries if entry.action is not Action.KEPT])

    def narrow_record(self, lingering: Collection[Identity]) -> None:
        done = {
            self._keys[entry]
            for entry in self._entries
            if entry.succeeded and not (entry.error or entry.identity in lingering or self._stays_recorded(entry))
        }

        def change(members: Members) -> None:
            for identity in done & members.keys() & self._members.keys():
                # With another uid, a run beside this one has just applied it anew.
                if members[identity].uid == self._members[identity].uid:
                    del members[identity]

        if self._bundle:
            self._bundle.update(change)

    def _stays_recorded(self, entry: Entry) -> bool:
        spared = self._spared.get(entry)
        if spared is None:
            return False
        # A kept object must be remembered while this bundle or another could delete what holds it.
        is_marked = protection(entry.identity, self._live[entry], allow_data_loss=True) == spared
        is_at_risk = self._pruning or not self._listed_elsewhere.isdisjoint(_containers_of(entry))
        return spared.for_now or (is_at_risk and is_marked and entry.identity.built_in_kind != "Namespace")

    def _read(self) -> None:
        discover(self._context, self._entries)
        snapshot = Snapshot(self._context, self._entries)

        def read(entry: Entry) -> None:
            entry.attempts += 1
            identity = entry.identity
            discovery = self._context.session.discovery
            entry.resource = entry.resource or discovery.in_any_version(*identity[:2], entry.api_version)
            if entry.resource and not entry.resource.namespaced:
                entry.identity = identity._replace(namespace="")
            live = snapshot.take(entry.resource, entry.identity) if entry.resource else None
            if live is None:
                entry.finish(Action.ABSENT)
            else:
                self._live[entry], entry.uid = live, live["metadata"].get("uid", "")

        run_steps(self._context, {entry: step_for(entry, read) for entry in self._entries})

    def _decide(self) -> None:
        others = self._others_after_letting_go()
        holders = {
            identity: other.name for other in others for identity, each in other.members.items() if not each.leaving
        }
        for entry, live in self._live.items():
            if not is_terminating(live):
                self._spare(entry, self._sharing_objection(entry, holders) or self._own_objection(entry, live))
        tenants = self._tenants(others)
        for entry, live in self._live.items():
            objection = tenants.objection(entry.identity, live)
            earlier = self._spared.get(entry)
            if objection and not is_terminating(live) and (earlier is None or earlier.for_now):
                self._spare(entry, objection)

    def _others_after_letting_go(self) -> list[OtherBundle]:
        """Two bundles that drop a shared object at once must not each leave it to the other.

        So each first marks it as leaving and then looks again: at least one of them sees the other's mark.
        """
        others = self._others()
        self._listed_elsewhere = {identity for other in others for identity in other.members}
        shared = {self._keys[entry] for entry in self._live if entry.identity in self._listed_elsewhere}
        if not shared or not self._bundle:
            return others

        def change(members: Members) -> None:
            for identity in shared & members.keys():
                members[identity] = members[identity]._replace(leaving=True)

        self._bundle.update(change)
        return self._others()

    def _others(self) -> list[OtherBundle]:
        others = other_bundles(self._context)
        if others is None:
            home = self._context.settings.bundle_namespace
            self._context.warn(f"ConfigMaps in {home} cannot be listed, so what bundles use is not spared")
        return others or []

    def _sharing_objection(self, entry: Entry, holders: Mapping[Identity, str]) -> Spared | None:
        if entry.identity in holders:
            return Spared(f"bundle {holders[entry.identity]} has it too")
        if entry.identity in self._wanted_elsewhere:
            # That add-on has not recorded it yet, so this record must not forget it.
            return Spared(f"add-on {self._wanted_elsewhere[entry.identity]} has it too", for_now=True)
        if entry.identity in self._needed_by:
            return Spared(f"{self._needed_by[entry.identity]} depends on it", for_now=True)
        return None

    def _own_objection(self, entry: Entry, live: Json) -> Spared | None:
        settings = self._context.settings
        member = self._members.get(self._keys[entry], Member(""))
        if entry in self._recorded:
            foreign = foreignness(member, live, settings.field_manager, pruning=self._pruning)
            if foreign:
                return foreign
        return protection(entry.identity, live, allow_data_loss=settings.allow_data_loss or not self._pruning)

    def _tenants(self, others: Sequence[OtherBundle]) -> Tenants:
        tenants = Tenants()
        for other in others:
            record = Identity("", "ConfigMap", other.namespace, NAME_PREFIX + other.name)
            tenants.add([*other.members, record], f"belongs to bundle {other.name}", for_now=True)
        for identity, name in self._wanted_elsewhere.items():
            tenants.add([identity], f"belongs to add-on {name}", for_now=True)
        if self._bundle:
            staying = list(self._members.keys() - self._keys.values())
            if staying:
                staying.append(Identity("", "ConfigMap", self._bundle.namespace, NAME_PREFIX + self._bundle.name))
            tenants.add(sorted(staying), "is still in this bundle", for_now=True)
        for entry in self._entries:
            if entry in self._spared:
                tenants.add([entry.identity], "is kept", for_now=self._stays_recorded(entry))
        return tenants

    def _spare(self, entry: Entry, spared: Spared | None) -> None:
        if spared:
            self._spared[entry] = spared
            entry.reason = spared.reason
            entry.finish(Action.KEPT)


def _containers_of(entry: Entry) -> tuple[Identity, Identity]:
    """The Namespace and the definition whose deletion would take the object along."""
    name = f"{entry.resource.plural}.{entry.identity.group}" if entry.resource else ""
    definition = Identity("apiextensions.k8s.io", "CustomResourceDefinition", "", name)
    return namespace_identity(entry.identity.namespace), definition
