"""Decide what `prune` and `state: absent` delete."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..bundles.record import Member, Record
from ..common.objects import Identity, Json, is_terminating, namespace_identity
from ..fields.fieldsets import extract, fields_of, leaves, not_named, own_entry
from ..fields.makers import entries_of
from .affected import Affected, Contents, Purpose
from .change import Change, Verb, keep
from .claims import Leaving, StayingClaims, uses_claims
from .data_loss import CONTAINERS, GUARDS, data_loss, holds_claims
from .desired import Desired
from .operations import Delete
from .outcome import Action
from .ownership import Ownership, ownership_by_making, ownership_by_record
from .policy import Policy
from .prune_filters import Tenants, protection

# Whether deleting one of these loses data depends on what else is deleted.
_DEPENDENT_KINDS = ("Secret", "PersistentVolume", *GUARDS)


class Candidate(NamedTuple):
    desired: Desired
    live: Json
    ownership: Ownership
    member: Member | None
    # It is in the input, and not only in the record.
    is_named: bool

    def deletion(self, change: Change, purpose: Purpose) -> Delete:
        action = Action.PRUNED if purpose is Purpose.APPLY else Action.DELETED
        purpose = Purpose.NAMED if self.is_named else purpose
        return Delete(
            self.desired, action, before=self.live, reason=change.reason, purpose=purpose, affected=change.affected
        )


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
    # The user may not list the records of other bundles.
    are_bundles_unknown: bool = False
    # What the chart still has, but not as a member, and why.
    released: Mapping[Identity, str] = field(default_factory=dict)
    # An add-on whose objects are not known, so that any of them may have moved there.
    unknown_addon: str = ""


class Surroundings(NamedTuple):
    """What has been listed of the things that the deletions would affect."""

    # By Namespace and CRD. One that is missing counts as empty here, and `Context.write` refuses to delete it.
    contents: Mapping[Identity, Contents] = {}
    # The names of the claims in each namespace. Where they are not known, each workload's are taken to exist.
    claims: Mapping[str, Collection[str] | None] = {}
    # The claims that each custom resource owns.
    owned_claims: Mapping[Identity, Sequence[Identity]] = {}
    # The workloads with claims that the same run deletes from other bundles.
    other_workloads: Sequence[Json] = ()
    has_chart: bool = False


def decide_removals(
    candidates: Sequence[Candidate], users: OtherUsers, policy: Policy, purpose: Purpose, around: Surroundings
) -> list[Change]:
    """Decide for each candidate whether it is deleted or kept. Each step needs to know what the ones before keep."""
    changes = {each.desired.identity: _decide(each, users, policy) for each in candidates}

    def check_for_loss(kinds: Collection[str], affected: Callable[[Candidate], Affected]) -> None:
        for each in candidates:
            identity = each.desired.identity
            is_due = changes[identity].verb is Verb.DELETE and not is_terminating(each.live)
            if is_due and identity.built_in_kind in kinds:
                change = replace(changes[identity], affected=affected(each))
                loss = data_loss(each.deletion(change, purpose), policy)
                kept = loss and replace(
                    keep(str(loss), stays_recorded=True, prevents_loss=True), affected=change.affected
                )
                changes[identity] = kept or change

    def claims_along(each: Candidate) -> Affected:
        owned = around.owned_claims.get(each.desired.identity, ())
        return Affected(owned_claims=owned, was_kept=bool(each.member and each.member.kept))

    # A custom resource has no built-in kind.
    check_for_loss(("PersistentVolumeClaim", "StatefulSet", ""), claims_along)
    check_for_loss(CONTAINERS, lambda each: Affected(around.contents.get(each.desired.identity, Contents())))
    changes |= _held_by_tenants(candidates, changes, users)
    going = {
        each.desired.identity: each.live for each in candidates if changes[each.desired.identity].verb is Verb.DELETE
    }
    leaving = [Leaving(each, is_elsewhere=True) for each in around.other_workloads]
    for each in candidates:
        identity, owned = each.desired.identity, around.owned_claims.get(each.desired.identity, ())
        if (identity in going or changes[identity].prevents_loss) and (uses_claims(each.live) or owned):
            leaving.append(Leaving(each.live, identity in going, owned, around.has_chart))
    needs = StayingClaims(going, around.claims, leaving)
    kept = changes.keys() - going.keys()

    def dependents(each: Candidate) -> Affected:
        is_namespace_kept = namespace_identity(each.desired.identity.namespace) in kept
        claims = needs.of(each.live, each.member.claims if each.member else ())
        return Affected(claims=claims, is_namespace_kept=is_namespace_kept)

    check_for_loss(_DEPENDENT_KINDS, dependents)
    for identity, change in list(changes.items()):
        if change.prevents_loss and identity.built_in_kind in GUARDS:
            # Otherwise the next prune would no longer see that the Namespace is kept.
            namespace = namespace_identity(identity.namespace)
            changes[namespace] = replace(changes[namespace], stays_recorded=True)
    return list(changes.values())


def objection_to(deletion: Delete, policy: Policy) -> Change | None:
    """Check a planned deletion again, after its object has changed."""
    if reason := protection(deletion.target.identity, deletion.before or {}):
        return keep(reason, stays_recorded=True)
    loss = data_loss(deletion, policy)
    return keep(str(loss), stays_recorded=True, prevents_loss=True) if loss else None


def noted_in_record(line: Member, candidate: Candidate, change: Change, purpose: Purpose) -> Member:
    """Add to the candidate's line what a later run could no longer find out from the cluster."""
    identity, affected = candidate.desired.identity, change.affected or Affected()
    has_claims = holds_claims(identity, candidate.live) or affected.owned_claims
    if purpose is Purpose.APPLY and change.stays_recorded and has_claims:
        return line._replace(kept=True)
    if identity.built_in_kind == "Secret" and change.prevents_loss:
        return line._replace(claims=frozenset(each.name for each in affected.claims))
    if affected.contents and purpose is Purpose.TEARDOWN:
        return line._replace(claims=line.claims | affected.contents.own_claims)
    return line


def _held_by_tenants(
    candidates: Sequence[Candidate], changes: Mapping[Identity, Change], users: OtherUsers
) -> dict[Identity, Change]:
    """Keep each Namespace and CRD that would take a kept object, or another bundle's, with it."""
    tenants = _tenants(users)
    for identity, change in changes.items():
        if change.verb is not Verb.DELETE:
            tenants.add([identity], "is kept", stays_recorded=change.stays_recorded)
    held = {}
    for each in candidates:
        identity = each.desired.identity
        change = changes[identity]
        may_go = change.verb is Verb.DELETE or (change.stays_recorded and each.ownership.is_ours)
        if may_go and not is_terminating(each.live) and (kept := tenants.protection(identity, each.live)):
            held[identity] = replace(kept, affected=change.affected, prevents_loss=change.prevents_loss)
    return held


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


def _in_use(candidate: Candidate, users: OtherUsers, policy: Policy) -> Change | None:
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
    if users.are_bundles_unknown and not candidate.is_named:
        reason = f"another bundle may have it too; finding out needs `list` on ConfigMaps in {policy.bundle_namespace}"
        return keep(reason, stays_recorded=True, prevents_loss=True)
    return None


def _protected(candidate: Candidate, users: OtherUsers, policy: Policy) -> Change | None:
    identity, resource = candidate.desired.identity, candidate.desired.resource
    reason = protection(identity, candidate.live)
    if not reason and candidate.member and candidate.member.chart_crd and not policy.allow_data_loss:
        return keep("it comes from a chart's crds/, and `allow_data_loss` is not set", stays_recorded=True)
    if not reason or identity.built_in_kind == "Namespace":
        return keep(reason) if reason else None
    # A kept object must be remembered while this bundle or another could delete what holds it.
    crd = Identity(
        "apiextensions.k8s.io", "CustomResourceDefinition", "", f"{resource and resource.plural}.{identity.group}"
    )
    holders = (namespace_identity(identity.namespace), crd)
    is_at_risk = policy.state != "absent" or any(each in other.members for other in users.bundles for each in holders)
    return keep(reason, stays_recorded=is_at_risk)


def _tenants(users: OtherUsers) -> Tenants:
    tenants = Tenants()
    for other in users.bundles:
        members = [identity for identity, line in other.members.items() if not (line.part and line.leaving)]
        tenants.add([*members, other.identity], f"belongs to bundle {other.name}")
    for identity, name in users.addons.items():
        tenants.add([identity], f"belongs to add-on {name}")
    tenants.add(users.staying, "is still in this bundle")
    return tenants
