"""List what a deletion or an update would affect: a Namespace's objects, a CRD's resources, and claims."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial

from ..cluster.errors import Cause, ClusterError, ignoring
from ..cluster.reader import PAGE_SIZE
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
from ..common.resources import CLAIMS, STATEFUL_SETS, Resource
from ..common.retry import retry
from ..common.text import some
from ..common.threads import for_each
from ..plan.affected import Contents
from ..plan.contents import Own, contents_of_crd, contents_of_namespace, is_certainly_foreign
from .context import Context
from .kinds import ASKING_FOR_KINDS

# Kubernetes derives these from other objects.
_DERIVED_KINDS = ("Event", "Endpoints", "PodMetrics")
# The first list of a new kind is refused while the server fills its cache.
_MIN_TIMEOUT = 5
# An operator's resource may own a StatefulSet, which owns a pod, which owns a claim.
_OWNER_LEVELS = 5


def list_contents(context: Context, live: Json, own: Own, *, is_decisive: bool) -> Contents:
    """List what is in a Namespace, or the resources of a CRD.

    With `is_decisive`, anything of someone else's keeps the object. A dead API is then waited out, and a long list is
    read only until it has shown such a thing.
    """
    try:
        if built_in_kind_of(live) == "Namespace":
            return _list_namespace(context, live["metadata"]["name"], own, is_decisive=is_decisive)
        return contents_of_crd(list_resources(context, live, only_metadata=True), own)
    except ClusterError as error:
        return Contents(unlisted=f"its contents cannot be listed ({error})")


def list_resources(context: Context, crd: Json, *, only_metadata: bool = False) -> list[Json]:
    spec = crd["spec"]
    # The stored version needs no conversion webhook.
    served = sorted((each for each in spec["versions"] if each.get("served")), key=lambda each: not each.get("storage"))
    if not dig(crd, "status", "acceptedNames", "kind"):
        return []
    if not served:
        raise ClusterError(Cause.KIND_NOT_SERVED, "it serves no version")
    resource = Resource(f"{spec['group']}/{served[0]['name']}", spec["names"]["kind"], spec["names"]["plural"], False)

    def read() -> list[Json]:
        if only_metadata:
            return [each for page in _metadata_pages(context, resource, "") for each in page]
        return context.cluster.items(resource)

    return context.retry(f"listing {resource.plural}", read, min_timeout=_MIN_TIMEOUT)


def list_claims(context: Context, namespace: str) -> list[Json] | None:
    """Return the claims of a namespace, or of all if it is empty. Return None if the user may not list them."""
    claims = _list_if_allowed(context, CLAIMS, namespace)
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


def _metadata_pages(context: Context, resource: Resource, namespace: str) -> Iterator[list[Json]]:
    for page in context.session.reader.metadata_pages(resource, namespace):
        yield [each for each in page if not context.cluster.is_deleted(identity_of(each))]


def _list_namespace(context: Context, namespace: str, own: Own, *, is_decisive: bool) -> Contents:
    timeout = max(context.policy.retry_timeout, _MIN_TIMEOUT) if is_decisive else 1
    cut_short: list[str] = []
    objects: list[Json] = []
    listed: set[tuple[str, str]] = set()
    unlisted: list[str] = []

    def list_if_served(resource: Resource) -> None:
        # A kind that has just gone holds nothing, and neither does one that has no `list` verb.
        with ignoring(Cause.KIND_NOT_SERVED, Cause.INVALID):
            # A StatefulSet's spec says which claims are its own. Of any other kind, the metadata is enough.
            if resource.kind == STATEFUL_SETS.kind:
                objects.extend(context.cluster.items(resource, namespace))
            elif not list_metadata(resource):
                cut_short.append(resource.kind)
                return
            listed.add((resource.group, resource.kind))

    def list_metadata(resource: Resource) -> bool:
        """Add the objects of one kind, and return whether that is all of them."""
        found: list[Json] = []
        for page in _metadata_pages(context, resource, namespace):
            found += page
            if is_decisive and len(page) >= PAGE_SIZE and any(is_certainly_foreign(each, own) for each in page):
                objects.extend(found)
                return False
        objects.extend(found)
        return True

    def read(resource: Resource) -> None:
        try:
            retry(partial(list_if_served, resource), timeout=timeout)
        except ClusterError:
            unlisted.append(resource.kind)

    kinds = context.retry(ASKING_FOR_KINDS, context.session.discovery.namespaced_kinds)
    for_each([each for each in kinds if each.kind not in _DERIVED_KINDS], read, workers=context.policy.concurrency)
    contents = contents_of_namespace(objects, listed, own)._replace(has_more=bool(cut_short))
    return contents._replace(unlisted=f"could not list {some(sorted(unlisted))}") if unlisted else contents
