"""Decide which objects `prune` and `state: absent` delete, and which they keep and why.

engine/removals.py looks up what the decisions depend on.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..common.objects import Identity, Json, dig, is_terminating, namespace_identity
from ..fields.creators import entries_of
from ..fields.fieldsets import extract, fields_of, leaves, not_named, own_entry
from ..formats.record import InventoryEntry, Record
from .affected import Affected, Contents, Purpose
from .change import Change, Verb, keep
from .claims import Leaving, StayingClaims, uses_claims
from .data_loss import CASCADING_KINDS, NAMESPACE_POLICY_KINDS, data_loss, holds_claims
from .operations import Delete
from .outcome import Action
from .ownership import Ownership, ownership_by_creation, ownership_by_record
from .policy import Policy
from .prune_filters import protection
from .target import Target

# Whether deleting one of these loses data depends on what else is deleted.
_DEPENDENT_KINDS = ("Secret", "PersistentVolume", *NAMESPACE_POLICY_KINDS)


class Candidate(NamedTuple):
    """An existing object that the run may delete."""

    target: Target
    live: Json
    ownership: Ownership
    entry: InventoryEntry | None
    # It is in the input, and not only in the record.
    is_named: bool

    @property
    def identity(self) -> Identity:
        return self.target.identity

    def deletion(self, change: Change, purpose: Purpose) -> Delete:
        """Return the write that deletes it. If the task names the object, losing its data is intended."""
        action = Action.PRUNED if purpose is Purpose.APPLY else Action.DELETED
        purpose = Purpose.INTENDED if self.is_named else purpose
        return Delete(
            self.target, action, before=self.live, reason=change.reason, purpose=purpose, affected=change.affected
        )


@dataclass(frozen=True)
class OtherUsers:
    """Who else uses the objects that are about to be deleted."""

    bundles: Sequence[Record] = ()
    # Objects of other add-ons, which may not have recorded them yet.
    addons: Mapping[Identity, str] = field(default_factory=dict)
    # From what `depends-on` names to the object that names it.
    dependents: Mapping[Identity, Identity] = field(default_factory=dict)
    # The objects that remain in this bundle, and its record.
    staying: Sequence[Identity] = ()
    # The user may not list the records of other bundles.
    are_bundles_unknown: bool = False
    # What the chart still has, but not as an object of the bundle, and why.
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
    """Return a change for each candidate, in order: delete it, keep it, or remove only the bundle's fields.

    Each is first decided alone. Then this keeps what holds data, then the Namespaces and CRDs that contain kept
    objects, and last the Secrets, volumes and policies that kept objects need. `plan_removals` calls it twice, the
    first time to learn whose contents it must list.
    """
    changes = {each.identity: _decide(each, users, policy) for each in candidates}

    def keep_if_data_is_lost(kinds: Collection[str], find_affected: Callable[[Candidate], Affected]) -> None:
        for each in candidates:
            change = changes[each.identity]
            if change.verb is not Verb.DELETE or is_terminating(each.live) or each.identity.built_in_kind not in kinds:
                continue
            affected = find_affected(each)
            if loss := data_loss(each.deletion(replace(change, affected=affected), purpose), policy):
                change = keep(str(loss), stays_recorded=True, prevents_loss=True)
            changes[each.identity] = replace(change, affected=affected)

    def own_claims(each: Candidate) -> Affected:
        owned = around.owned_claims.get(each.identity, ())
        return Affected(owned_claims=owned, was_kept=bool(each.entry and each.entry.kept))

    # A custom resource has no built-in kind.
    keep_if_data_is_lost(("PersistentVolumeClaim", "StatefulSet", ""), own_claims)
    keep_if_data_is_lost(CASCADING_KINDS, lambda each: Affected(around.contents.get(each.identity, Contents())))
    changes |= _kept_for_contents(candidates, changes, users)
    kept_claims = _kept_claims(candidates, changes, around)
    kept = {identity for identity, change in changes.items() if change.verb is not Verb.DELETE}

    def needed_by_kept(each: Candidate) -> Affected:
        claims = kept_claims.of(each.live, each.entry.claims if each.entry else ())
        return Affected(claims=claims, is_namespace_kept=namespace_identity(each.identity.namespace) in kept)

    keep_if_data_is_lost(_DEPENDENT_KINDS, needed_by_kept)
    for identity, change in list(changes.items()):
        is_kept_with_namespace = change.prevents_loss and change.affected and change.affected.is_namespace_kept
        if is_kept_with_namespace and identity.built_in_kind in NAMESPACE_POLICY_KINDS:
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


def noted_in_record(entry: InventoryEntry, candidate: Candidate, change: Change, purpose: Purpose) -> InventoryEntry:
    """Add to the candidate's inventory entry what a later run could no longer find out from the cluster."""
    identity, affected = candidate.identity, change.affected or Affected()
    has_claims = holds_claims(identity, candidate.live) or affected.owned_claims
    if purpose is Purpose.APPLY and change.stays_recorded and has_claims:
        return entry._replace(kept=True)
    if identity.built_in_kind == "Secret" and change.prevents_loss:
        return entry._replace(claims=entry.claims | {each.name for each in affected.claims})
    if affected.contents and purpose is Purpose.TEARDOWN:
        return entry._replace(claims=entry.claims | affected.contents.own_claims)
    return entry


def _kept_claims(
    candidates: Sequence[Candidate], changes: Mapping[Identity, Change], around: Surroundings
) -> StayingClaims:
    """Collect the deletions and the workloads with claims, from which follows which Secrets and volumes must stay."""
    deleted = {each.identity: each.live for each in candidates if changes[each.identity].verb is Verb.DELETE}
    workloads = [Leaving(each, is_elsewhere=True) for each in around.other_workloads]
    for each in candidates:
        is_deleted, owned = each.identity in deleted, around.owned_claims.get(each.identity, ())
        if (is_deleted or changes[each.identity].prevents_loss) and (uses_claims(each.live) or owned):
            workloads.append(Leaving(each.live, is_deleted, owned, around.has_chart))
    return StayingClaims(deleted, around.claims, workloads)


def _kept_for_contents(
    candidates: Sequence[Candidate], changes: Mapping[Identity, Change], users: OtherUsers
) -> dict[Identity, Change]:
    """Keep each Namespace and CRD whose deletion would also delete a kept object, or one of another bundle."""
    # The first such object in each namespace, and of each group and kind.
    by_container: dict[str | tuple[str, str], tuple[Identity, str, bool]] = {}
    for identity, why, stays_recorded in _objects_to_keep(changes, users):
        for container in (identity.namespace, identity.group_kind):
            by_container.setdefault(container, (identity, why, stays_recorded))
    kept = {}
    for each in candidates:
        if each.identity.built_in_kind == "Namespace":
            found = by_container.get(each.identity.name)
        elif each.identity.built_in_kind == "CustomResourceDefinition":
            found = by_container.get((dig(each.live, "spec", "group"), dig(each.live, "spec", "names", "kind")))
        else:
            continue
        change = changes[each.identity]
        may_be_deleted = change.verb is Verb.DELETE or (change.stays_recorded and each.ownership.is_ours)
        if found and may_be_deleted and not is_terminating(each.live):
            identity, why, stays_recorded = found
            reason = f"{identity} would be deleted with it, and {why}"
            decision = keep(reason, stays_recorded=stays_recorded, prevents_loss=change.prevents_loss)
            kept[each.identity] = replace(decision, affected=change.affected)
    return kept


def _objects_to_keep(changes: Mapping[Identity, Change], users: OtherUsers) -> Iterator[tuple[Identity, str, bool]]:
    """Yield each object that must outlive the deletions, why, and whether its container stays in the record."""
    for other in users.bundles:
        identities = [
            identity for identity, entry in other.inventory.items() if not (entry.is_partial and entry.leaving)
        ]
        for identity in (*identities, other.identity):
            yield identity, f"belongs to bundle {other.name}", True
    for identity, name in users.addons.items():
        yield identity, f"belongs to add-on {name}", True
    for identity in users.staying:
        yield identity, "is still in this bundle", True
    for identity, change in changes.items():
        if change.verb is not Verb.DELETE:
            yield identity, "is kept", change.stays_recorded


def _decide(candidate: Candidate, users: OtherUsers, policy: Policy) -> Change:
    """Decide about a candidate by itself, without regard to the other deletions."""
    if is_terminating(candidate.live):
        return Change(Verb.DELETE)
    if reason := users.released.get(candidate.identity):
        return keep(reason)
    for prune_filter in (_keep_if_someone_elses, _keep_if_in_use, _keep_if_protected):
        if change := prune_filter(candidate, users, policy):
            return change
    if users.unknown_addon:
        return keep(f"it may have moved to the chart of {users.unknown_addon}", stays_recorded=True)
    return Change(Verb.DELETE)


def _keep_if_someone_elses(candidate: Candidate, users: OtherUsers, policy: Policy) -> Change | None:
    """Keep an object that is not ours. If the input names it, remove the manifest's fields from it instead."""
    target, live, ownership, recorded, is_named = candidate
    if ownership.is_ours:
        return None
    if is_named:
        return _without_our_fields(target, live, policy)
    advice = "applying it with `adopt: always` would take it over"
    if recorded is None or not recorded.uid:
        return keep(f"this bundle is not known to have made it; {advice}")
    if not recorded.is_about(live):
        entries = (other.inventory.get(target.identity) for other in users.bundles)
        # Another bundle that lists it has recreated it.
        is_ours = any(entry and ownership_by_record(entry, live, policy.field_manager).is_ours for entry in entries)
        return (
            None if is_ours and not recorded.is_partial else keep("someone else has replaced it since it was applied")
        )
    if not recorded.is_partial:
        return keep(f"it shows signs that someone else made it; {advice}")
    # Where the object itself no longer shows whose it is, only the record can tell the next install.
    manager = recorded.manager or policy.field_manager
    looks_like_ours = bool(entries_of(live, manager)) and ownership_by_creation(live, manager).is_ours
    reason = "this bundle neither created nor adopted it; `adopt: always` on an apply takes it over"
    return keep(reason, stays_recorded=looks_like_ours)


def _without_our_fields(target: Target, live: Json, policy: Policy) -> Change:
    """Return the update that removes the manifest's fields from someone else's object, or keep it if it has none."""
    ours = fields_of(own_entry(live, policy.field_manager))
    remaining = not_named(ours, target.body)
    advice = "to delete it, give only its kind and name"
    if set(leaves(remaining)) >= set(leaves(ours)):
        return keep(f"it is someone else's, and the manifest is only a part of it; {advice}")
    header = {key: target.body[key] for key in ("apiVersion", "kind")}
    names = {key: live["metadata"][key] for key in ("name", "namespace") if key in live["metadata"]}
    rest = extract(live, remaining) if remaining else {}
    body = {**rest, **header, "metadata": {**rest.get("metadata", {}), **names}}
    return Change(Verb.UPDATE, body, [f"took back what the manifest had added to someone else's object; {advice}"])


def _keep_if_in_use(candidate: Candidate, users: OtherUsers, policy: Policy) -> Change | None:
    """Keep an object that another bundle or add-on has too, or may have, or that a `depends-on` names."""
    identity = candidate.identity
    holders = {other.name: other.inventory[identity] for other in users.bundles if identity in other.inventory}
    holders = {name: entry for name, entry in holders.items() if not entry.leaving}
    if holders:
        # Our entry stays, unless another bundle owns the object and can delete it later.
        has_new_owner = any(
            not entry.is_partial and (not entry.uid or entry.is_about(candidate.live)) for entry in holders.values()
        )
        return keep(f"bundle {next(iter(holders))} has it too", stays_recorded=not has_new_owner)
    if identity in users.addons:
        return keep(f"add-on {users.addons[identity]} has it too", stays_recorded=True)
    if identity in users.dependents:
        return keep(f"{users.dependents[identity]} depends on it", stays_recorded=True)
    if users.are_bundles_unknown and not candidate.is_named:
        reason = f"another bundle may have it too; finding out needs `list` on ConfigMaps in {policy.bundle_namespace}"
        return keep(reason, stays_recorded=True, prevents_loss=True)
    return None


def _keep_if_protected(candidate: Candidate, users: OtherUsers, policy: Policy) -> Change | None:
    """Keep an object that is annotated to be kept, a system namespace, and a CRD from a chart's crds/."""
    identity, resource = candidate.identity, candidate.target.resource
    reason = protection(identity, candidate.live)
    if not reason and candidate.entry and candidate.entry.chart_crd and not policy.allow_data_loss:
        return keep("it comes from a chart's crds/, and `allow_data_loss` is not set", stays_recorded=True)
    if not reason:
        return None
    if identity.built_in_kind == "Namespace":
        return keep(reason)
    # A kept object must be remembered while this bundle or another could delete what holds it.
    crd = Identity(
        "apiextensions.k8s.io", "CustomResourceDefinition", "", f"{resource and resource.plural}.{identity.group}"
    )
    holders = (namespace_identity(identity.namespace), crd)
    is_at_risk = policy.state != "absent" or any(each in other.inventory for other in users.bundles for each in holders)
    return keep(reason, stays_recorded=is_at_risk)
