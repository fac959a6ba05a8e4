"""List what a deletion or an update would affect: a Namespace's objects, a CRD's resources, and claims."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial

from ..cluster.errors import Cause, ClusterError, ignoring
from ..common.objects import (
    Identity,
    Json,
    built_in_kind_of,
    dig,
    group_of,
    identity_of,
    is_terminating,
    uid_of,
)
from ..common.owners import ancestors_among
from ..common.resources import Resource
from ..common.retry import retry
from ..common.text import some
from ..common.threads import for_each
from ..plan.affected import Contents
from ..plan.contents import Own, contents_of_crd, contents_of_namespace
from .context import Context
from .kinds import ASKING_FOR_KINDS

_CLAIMS = Resource("v1", "PersistentVolumeClaim", "persistentvolumeclaims", namespaced=True)
# Kubernetes derives these from other objects.
_DERIVED_KINDS = ("Event", "Endpoints", "PodMetrics")
# The first list of a new kind is refused while the server fills its cache.
_MIN_TIMEOUT = 5
# An operator's resource may own a StatefulSet, which owns a pod, which owns a claim.
_OWNER_LEVELS = 5


def list_contents(context: Context, live: Json, own: Own, *, is_decisive: bool) -> Contents:
    """List what is in a Namespace, or the resources of a CRD. A dead API is waited out only if `is_decisive`."""
    try:
        if built_in_kind_of(live) == "Namespace":
            timeout = max(context.policy.retry_timeout, _MIN_TIMEOUT) if is_decisive else 1
            return _list_namespace(context, live["metadata"]["name"], own, timeout)
        return contents_of_crd(list_resources(context, live), own)
    except ClusterError as error:
        return Contents(unlisted=f"its contents cannot be listed ({error})")


def list_resources(context: Context, crd: Json) -> list[Json]:
    spec = crd["spec"]
    # The stored version needs no conversion webhook.
    served = sorted((each for each in spec["versions"] if each.get("served")), key=lambda each: not each.get("storage"))
    if not dig(crd, "status", "acceptedNames", "kind"):
        return []
    if not served:
        raise ClusterError(Cause.KIND_NOT_SERVED, "it serves no version")
    resource = Resource(f"{spec['group']}/{served[0]['name']}", spec["names"]["kind"], spec["names"]["plural"], False)
    return context.retry(
        f"listing {resource.plural}", partial(context.cluster.items, resource), min_timeout=_MIN_TIMEOUT
    )


def list_claims(context: Context, namespace: str) -> list[Json] | None:
    """Return the claims of a namespace, or of all if it is empty. Return None if the user may not list them."""
    claims = _list_if_allowed(context, _CLAIMS, namespace)
    return claims and [each for each in claims if not is_terminating(each)]


def claims_owned_by(context: Context, owners: Sequence[Json]) -> dict[Identity, list[Identity]]:
    """Return the claims that the garbage collector would delete after each of these objects."""
    roots, owned = {uid_of(each): identity_of(each) for each in owners}, defaultdict(list)

    @cache
    def by_uid(api_version: str, kind: str, namespace: str) -> dict[str, Json]:
        find = partial(context.session.discovery.in_any_version, group_of(api_version), kind, api_version)
        resource = context.retry(ASKING_FOR_KINDS, find)
        return {uid_of(each): each for each in (resource and _list_if_allowed(context, resource, namespace)) or ()}

    def read_owner(body: Json, owner: Json) -> Json:
        return by_uid(owner["apiVersion"], owner["kind"], identity_of(body).namespace).get(owner["uid"], {})

    namespaces = {each.namespace for each in roots.values()}
    for namespace in [""] if "" in namespaces else sorted(namespaces):
        for claim in list_claims(context, namespace) or ():
            for uid in set(ancestors_among(claim, roots, read_owner, levels=_OWNER_LEVELS, only_controllers=False)):
                owned[roots[uid]].append(identity_of(claim))
    return dict(owned)


def _list_if_allowed(context: Context, resource: Resource, namespace: str) -> list[Json] | None:
    with ignoring(Cause.FORBIDDEN):
        return context.retry(f"listing {resource.plural}", partial(context.cluster.items, resource, namespace))
    return None


def _list_namespace(context: Context, namespace: str, own: Own, timeout: float) -> Contents:
    objects: list[Json] = []
    listed: set[tuple[str, str]] = set()
    unlisted: list[str] = []

    def list_if_served(resource: Resource) -> None:
        # A kind that has just gone holds nothing, and neither does one that has no `list` verb.
        with ignoring(Cause.KIND_NOT_SERVED, Cause.INVALID):
            objects.extend(context.cluster.items(resource, namespace))
            listed.add((resource.group, resource.kind))

    def read(resource: Resource) -> None:
        try:
            retry(partial(list_if_served, resource), timeout=timeout)
        except ClusterError:
            unlisted.append(resource.kind)

    kinds = context.retry(ASKING_FOR_KINDS, context.session.discovery.namespaced_kinds)
    for_each([each for each in kinds if each.kind not in _DERIVED_KINDS], read, workers=context.policy.concurrency)
    contents = contents_of_namespace(objects, listed, own)
    return contents._replace(unlisted=f"could not list {some(sorted(unlisted))}") if unlisted else contents
