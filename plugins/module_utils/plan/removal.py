"""Decide what `prune` and `state: absent` delete."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..bundles.record import Member, Record
from ..common.objects import Identity, Json, is_terminating, namespace_identity
from ..fields.fieldsets import extract, fields_of, leaves, not_named, own_entry
from ..fields.makers import entries_of
from .change import Change, Verb, keep
from .desired import Desired
from .ownership import Ownership, ownership_by_making, ownership_by_record
from .policy import Policy
from .prune_filters import Tenants, protection


class Candidate(NamedTuple):
    desired: Desired
    live: Json
    ownership: Ownership
    member: Member | None
    # It is in the input, and not only in the record.
    is_named: bool


@dataclass(frozen=True)
class OtherUsers:
    """Who else has a use for what is about to go."""

    bundles: Sequence[Record] = ()
    # Objects of other add-ons, which may not have recorded them yet.
    addons: Mapping[Identity, str] = field(default_factory=dict)
    # From what `depends-on` names to the object that names it.
    dependents: Mapping[Identity, Identity] = field(default_factory=dict)
    # What stays in this bundle, with its record.
    staying: Sequence[Identity] = ()
    # Custom resources that neither the bundle nor another object owns.
    resources: Sequence[Identity] = ()
    # The CRDs whose resources could not be listed, and why.
    unlisted: Mapping[Identity, str] = field(default_factory=dict)
    # What the chart still has, but not as a member, and why.
    released: Mapping[Identity, str] = field(default_factory=dict)
    # An add-on whose objects are not known, so that any of them may have moved there.
    unknown_addon: str = ""


def decide_removals(candidates: Sequence[Candidate], users: OtherUsers, policy: Policy) -> list[Change]:
    changes = [_decide(candidate, users, policy) for candidate in candidates]
    tenants = _tenants(users)
    for candidate, change in zip(candidates, changes):
        if change.verb is not Verb.DELETE:
            tenants.add([candidate.desired.identity], "is kept", stays_recorded=change.stays_recorded)
    tenants.add(users.resources, "is someone else's; `allow_data_loss` would delete both")
    for index, (candidate, change) in enumerate(zip(candidates, changes)):
        may_go = change.verb is Verb.DELETE or (change.stays_recorded and candidate.ownership.is_ours)
        if may_go and not is_terminating(candidate.live):
            changes[index] = tenants.protection(candidate.desired.identity, candidate.live) or change
    return changes


def own_protection(identity: Identity, live: Json, policy: Policy) -> Change | None:
    return protection(identity, live, allow_data_loss=policy.allow_data_loss or policy.state == "absent")


def _decide(candidate: Candidate, users: OtherUsers, policy: Policy) -> Change:
    if is_terminating(candidate.live):
        return Change(Verb.DELETE)
    filters = (_released, _someone_elses, _in_use, _protected, _perhaps_moved)
    found = (prune_filter(candidate, users, policy) for prune_filter in filters)
    return next(filter(None, found), Change(Verb.DELETE))


def _released(candidate: Candidate, users: OtherUsers, _policy: Policy) -> Change | None:
    reason = users.released.get(candidate.desired.identity)
    return keep(reason) if reason else None


def _perhaps_moved(_candidate: Candidate, users: OtherUsers, _policy: Policy) -> Change | None:
    reason = f"it may have moved to the chart of {users.unknown_addon}"
    return keep(reason, stays_recorded=True) if users.unknown_addon else None


def _someone_elses(candidate: Candidate, users: OtherUsers, policy: Policy) -> Change | None:
    desired, live, ownership, member, is_named = candidate
    if ownership.is_ours:
        return None
    if is_named:
        return _retraction(desired, live, policy)
    advice = "applying it with `adopt: always` would take it over"
    if member is None or not member.uid:
        return keep(f"this bundle is not known to have made it; {advice}")
    if not member.is_about(live):
        lines = (other.members.get(desired.identity) for other in users.bundles)
        # Another bundle that lists it has recreated it.
        is_ours = any(line and ownership_by_record(line, live, policy.field_manager).is_ours for line in lines)
        return None if is_ours and not member.part else keep("someone else has replaced it since it was applied")
    if not member.part:
        return keep(f"it shows signs that someone else made it; {advice}")
    # Where the object itself no longer shows whose it is, only the record can tell the next install.
    manager = member.manager or policy.field_manager
    is_disguised = bool(entries_of(live, manager)) and ownership_by_making(live, manager).is_ours
    reason = "it is someone else's (`adopt: always` on an apply takes it over), and this bundle applied only a part"
    return keep(reason, stays_recorded=is_disguised)


def _retraction(desired: Desired, live: Json, policy: Policy) -> Change:
    ours = fields_of(own_entry(live, policy.field_manager))
    remaining = not_named(ours, desired.body)
    advice = "to delete it, give only its kind and name"
    if set(leaves(remaining)) >= set(leaves(ours)):
        return keep(f"it is someone else's, and the manifest is only a part of it; {advice}")
    header = {key: desired.body[key] for key in ("apiVersion", "kind")}
    names = {key: live["metadata"][key] for key in ("name", "namespace") if key in live["metadata"]}
    rest = extract(live, remaining) if remaining else {}
    body = {**rest, **header, "metadata": {**rest.get("metadata", {}), **names}}
    return Change(Verb.UPDATE, body, [f"took back what the manifest had added to someone else's object; {advice}"])


def _in_use(candidate: Candidate, users: OtherUsers, _policy: Policy) -> Change | None:
    identity = candidate.desired.identity
    holders = {other.name: other.members[identity] for other in users.bundles if identity in other.members}
    holders = {name: line for name, line in holders.items() if not line.leaving}
    if holders:
        # A bundle that could not delete the object must not be the last to know of it.
        is_handed_on = any(
            not line.part and (not line.uid or line.is_about(candidate.live)) for line in holders.values()
        )
        return keep(f"bundle {next(iter(holders))} has it too", stays_recorded=not is_handed_on)
    if identity in users.addons:
        return keep(f"add-on {users.addons[identity]} has it too", stays_recorded=True)
    if identity in users.dependents:
        return keep(f"{users.dependents[identity]} depends on it", stays_recorded=True)
    if identity in users.unlisted:
        return keep(f"its resources cannot be listed: {users.unlisted[identity]}", stays_recorded=True)
    return None


def _protected(candidate: Candidate, users: OtherUsers, policy: Policy) -> Change | None:
    identity, resource = candidate.desired.identity, candidate.desired.resource
    kept = own_protection(identity, candidate.live, policy)
    if kept is None and candidate.member and candidate.member.chart_crd and not policy.allow_data_loss:
        return keep("it comes from a chart's crds/, and `allow_data_loss` is not set", stays_recorded=True)
    if kept is None or kept.stays_recorded or identity.built_in_kind == "Namespace":
        return kept
    # A kept object must be remembered while this bundle or another could delete what holds it.
    crd = Identity(
        "apiextensions.k8s.io", "CustomResourceDefinition", "", f"{resource and resource.plural}.{identity.group}"
    )
    holders = (namespace_identity(identity.namespace), crd)
    is_at_risk = policy.state != "absent" or any(each in other.members for other in users.bundles for each in holders)
    return replace(kept, stays_recorded=is_at_risk)


def _tenants(users: OtherUsers) -> Tenants:
    tenants = Tenants()
    for other in users.bundles:
        members = [identity for identity, line in other.members.items() if not (line.part and line.leaving)]
        tenants.add([*members, other.identity], f"belongs to bundle {other.name}")
    for identity, name in users.addons.items():
        tenants.add([identity], f"belongs to add-on {name}")
    tenants.add(users.staying, "is still in this bundle")
    return tenants
