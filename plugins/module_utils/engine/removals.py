"""Decide which objects a prune, a teardown or a rollback deletes, after listing what that would affect."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import partial

from ..bundles.bundle import Bundle
from ..common.objects import Identity, Json, dig, identity_of, is_terminating, uid_of
from ..common.resources import WORKLOADS
from ..common.text import some
from ..common.threads import for_each
from ..formats.record import Record
from ..plan.affected import Affected, Contents, Purpose
from ..plan.change import Change, Verb
from ..plan.claims import fate_of_claims, uses_claims
from ..plan.contents import Own
from ..plan.removal import Candidate, OtherUsers, Surroundings, decide_removals
from ..plan.target import bookkeeping
from .contents import claims_owned_by, list_claims, list_contents
from .context import Context


def plan_removals(
    context: Context,
    bundle: Bundle | None,
    candidates: Sequence[Candidate],
    users: OtherUsers,
    purpose: Purpose,
    removed_too: Sequence[Record] = (),
) -> list[Change]:
    """Decide for each candidate whether it is deleted or kept.

    Call this before the first deletion, after which the cluster no longer shows what belonged to the bundle.
    `removed_too` are the other bundles that the same run tears down.
    """
    policy = context.policy
    related = _related_objects(context, candidates, purpose, removed_too)._replace(
        has_chart=bool(bundle and bundle.has_render)
    )
    changes = decide_removals(candidates, users, policy, purpose, related)
    # A Namespace that is kept only for its contents may be deleted later, once its workloads with claims are gone.
    is_deleting = any(change.verb is Verb.DELETE for change in changes)
    containers = [
        each
        for each, change in zip(candidates, changes)
        if is_deleting and change.affected and change.affected.contents and not change.prevents_loss
    ]
    if containers:
        contents: dict[Identity, Contents] = {}
        own = _own_objects(context, bundle, candidates)

        def read(each: Candidate) -> None:
            is_decisive = not (each.is_named or policy.allow_data_loss)
            noted = own._replace(claims=each.entry.claims if each.entry else ())
            contents[each.target.identity] = list_contents(context, each.live, noted, is_decisive=is_decisive)

        for_each(containers, read, workers=policy.concurrency)
        changes = decide_removals(candidates, users, policy, purpose, related._replace(contents=contents))
    for each, change in zip(candidates, changes):
        if change.verb is Verb.DELETE and uses_claims(each.live):
            context.session.deleted_workloads[each.target.identity] = each.live
    return [_with_affected_notes(each, change) for each, change in zip(candidates, changes)]


def _related_objects(
    context: Context, candidates: Sequence[Candidate], purpose: Purpose, removed_too: Sequence[Record]
) -> Surroundings:
    """Look up the claims that custom resources own, and those for which a Secret may have to be kept."""
    resources = [each.live for each in candidates if not each.target.identity.built_in_kind and uid_of(each.live)]
    related = Surroundings(owned_claims=claims_owned_by(context, resources))
    secrets = [each for each in candidates if each.target.identity.built_in_kind == "Secret" and not each.is_named]
    # A rollback follows so soon after a StatefulSet's creation that a list of claims would prove nothing.
    if not secrets or context.policy.allow_data_loss or purpose is Purpose.ROLLBACK:
        return related
    namespaces = {each.target.identity.namespace for each in secrets}
    others = _other_workloads(context, removed_too, namespaces, {each.target.identity for each in candidates})
    workloads = [*others, *(each.live for each in candidates if uses_claims(each.live))]
    noted = {each.target.identity.namespace for each in secrets if each.entry and each.entry.claims}
    claims = {}
    for namespace in sorted(namespaces & {identity_of(each).namespace for each in workloads} | noted):
        found = list_claims(context, namespace)
        claims[namespace] = None if found is None else {each["metadata"]["name"] for each in found}
    return related._replace(claims=claims, other_workloads=others)


def _other_workloads(
    context: Context, bundles: Sequence[Record], namespaces: Collection[str], own: Collection[Identity]
) -> list[Json]:
    """Return the workloads with claims that other add-ons of the run have deleted, or are about to."""
    found = {}
    for resource in WORKLOADS:
        for identity in (key for bundle in bundles for key in bundle.inventory if key.namespace in namespaces):
            if identity.group_kind == (resource.group, resource.kind):
                read = partial(context.cluster.find, bookkeeping(resource, identity))
                found[identity] = context.retry(f"reading {identity}", read)
    found |= context.session.deleted_workloads.copy()
    return [body for key, body in found.items() if body and uses_claims(body) and key not in own]


def _own_objects(context: Context, bundle: Bundle | None, candidates: Sequence[Candidate]) -> Own:
    crds = (each.live for each in candidates if each.target.defined_kind)
    return Own(
        {each.target.identity for each in candidates},
        {uid_of(each.live) for each in candidates},
        context.policy.field_manager,
        bundle.record if bundle else None,
        custom_kinds={(dig(each, "spec", "group"), dig(each, "spec", "names", "kind")) for each in crds},
    )


def _with_affected_notes(candidate: Candidate, change: Change) -> Change:
    """Add notes that say which other objects are deleted along with this one."""
    if change.verb is not Verb.DELETE or is_terminating(candidate.live):
        return change
    affected = change.affected or Affected()
    contents, owned = affected.contents or Contents(), affected.owned_claims
    objects = sorted([*contents.objects, *owned], key=lambda each: each.built_in_kind != "PersistentVolumeClaim")
    note = f"{some(objects, 5)} {'goes' if len(objects) == 1 else 'go'} with it" if objects else ""
    change = change.noting(*filter(None, (fate_of_claims(candidate.live), note, contents.unlisted)))
    return change.warning(f"{candidate.target.identity}: {change.reason}") if note else change
