"""Decide which objects a prune, a teardown or a rollback deletes, after listing what that would affect."""

from __future__ import annotations

from collections.abc import Sequence

from ..bundles.bundle import Bundle
from ..common.objects import Identity, dig, is_terminating, uid_of
from ..common.text import some
from ..common.threads import for_each
from ..plan.affected import Contents, Purpose
from ..plan.change import Change, Verb
from ..plan.claims import fate_of_claims, uses_claims
from ..plan.contents import Own
from ..plan.removal import Candidate, OtherUsers, Surroundings, decide_removals
from .contents import list_claims, list_contents
from .context import Context


def plan_removals(
    context: Context, bundle: Bundle | None, candidates: Sequence[Candidate], users: OtherUsers, purpose: Purpose
) -> list[Change]:
    """Call it before the first deletion, after which the cluster no longer shows what belonged to the bundle."""
    policy = context.policy
    # A rollback follows so soon after a StatefulSet's creation that a list of claims would prove nothing.
    claims = {} if purpose is Purpose.ROLLBACK else _list_claims(context, candidates)
    around = Surroundings(claims=claims, has_chart=bool(bundle and bundle.has_render))
    changes = decide_removals(candidates, users, policy, purpose, around)
    # A Namespace that only its tenants hold may go in a later pass, when the workloads with claims in it are gone.
    is_deleting = any(change.verb is Verb.DELETE for change in changes)
    containers = [
        each
        for each, change in zip(candidates, changes)
        if is_deleting and change.affected and change.affected.contents and not change.prevents_loss
    ]
    if containers:
        contents: dict[Identity, Contents] = {}
        own = _own(context, bundle, candidates)

        def read(each: Candidate) -> None:
            is_decisive = not (each.is_named or policy.allow_data_loss)
            noted = own._replace(claims=each.member.claims if each.member else ())
            contents[each.desired.identity] = list_contents(context, each.live, noted, is_decisive=is_decisive)

        for_each(containers, read, workers=policy.concurrency)
        changes = decide_removals(candidates, users, policy, purpose, around._replace(contents=contents))
    return [_saying_what_goes_along(each, change) for each, change in zip(candidates, changes)]


def _list_claims(context: Context, candidates: Sequence[Candidate]) -> dict[str, set[str] | None]:
    """List the claims of each namespace in which a Secret may have to be kept for one."""
    secrets = [each for each in candidates if each.desired.identity.built_in_kind == "Secret" and not each.is_named]
    with_workloads = {each.desired.identity.namespace for each in candidates if uses_claims(each.live)}
    namespaces = {
        each.desired.identity.namespace
        for each in secrets
        if each.desired.identity.namespace in with_workloads or (each.member and each.member.claims)
    }
    return {} if context.policy.allow_data_loss else {name: list_claims(context, name) for name in sorted(namespaces)}


def _own(context: Context, bundle: Bundle | None, candidates: Sequence[Candidate]) -> Own:
    crds = (each.live for each in candidates if each.desired.defined_kind)
    return Own(
        {each.desired.identity for each in candidates},
        {uid_of(each.live) for each in candidates},
        context.policy.field_manager,
        bundle.record if bundle else None,
        custom_kinds={(dig(each, "spec", "group"), dig(each, "spec", "names", "kind")) for each in crds},
    )


def _saying_what_goes_along(candidate: Candidate, change: Change) -> Change:
    if change.verb is not Verb.DELETE or is_terminating(candidate.live):
        return change
    contents = (change.affected and change.affected.contents) or Contents()
    objects = sorted(contents.objects, key=lambda each: each.built_in_kind != "PersistentVolumeClaim")
    along = f"{some(objects, 5)} {'goes' if len(objects) == 1 else 'go'} with it" if objects else ""
    change = change.noting(*filter(None, (fate_of_claims(candidate.live), along, contents.unlisted)))
    return change.warning(f"{candidate.desired.identity}: {change.reason}") if along else change
