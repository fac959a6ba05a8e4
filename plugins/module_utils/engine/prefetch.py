"""Read for all add-ons of a cluster at once, where a few short lists can stand for many single reads."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Collection, Sequence

from ..bundles.record import LABEL
from ..cluster.client import PAGE_SIZE, Client
from ..cluster.errors import ClusterError
from ..common.objects import Json
from ..common.resources import CONFIG_MAPS, Resource
from ..common.threads import for_each
from ..common.time_limit import TimeLimit
from ..plan.desired import Desired, implicit_namespaces, resolve_scopes
from .context import Context

_FEWEST_TO_SHARE = 4
# A list may hold this many times the wanted objects, and a few more, before single reads are cheaper.
_WASTE_FACTOR = 5
_WASTE_ALLOWANCE = 20


def prefetch(addons: Sequence[tuple[Context, Sequence[Desired]]]) -> None:
    """All are on one session. What cannot be read here is left to each add-on, which retries and reports."""
    if len(addons) < _FEWEST_TO_SHARE:
        return
    first = addons[0][0]
    client, discovery, workers = first.session.client, first.session.discovery, first.policy.concurrency
    bundles = defaultdict(list)
    for context, _objects in addons:
        bundles[context.policy.bundle_namespace].append(context.policy.bundle or "")
    with contextlib.suppress(ClusterError), TimeLimit(0, for_retries=True).applied():
        for_each(
            {"v1", *(each.api_version for _context, objects in addons for each in objects)},
            discovery.served,
            workers=workers,
        )
        # A run must not see its objects as they were before its record was.
        for_each(bundles.items(), lambda item: _read_records(client, *item), workers=workers)
        wanted: defaultdict[Resource, set[tuple[str, str]]] = defaultdict(set)
        users: defaultdict[Resource, set[str]] = defaultdict(set)
        for context, objects in addons:
            resources = {
                (each.api_version, each.identity.kind): discovery.known(each.api_version, each.identity.kind)
                for each in objects
            }
            placed = resolve_scopes(objects, resources, context.default_namespace, lambda _warning: None)
            for each in (*placed, *implicit_namespaces(placed, context.policy)):
                # CRDs are too large to download those of others.
                resource = each.resource and discovery.known(each.api_version, each.identity.kind)
                if resource and each.identity.built_in_kind != "CustomResourceDefinition":
                    wanted[resource].add((each.identity.namespace, each.identity.name))
                    users[resource].add(context.label)
        shared = [(resource, names) for resource, names in wanted.items() if len(users[resource]) >= _FEWEST_TO_SHARE]
        for_each(shared, lambda item: _read_objects(client, *item), workers=workers)


def _read_records(client: Client, namespace: str, bundles: Sequence[str]) -> None:
    with contextlib.suppress(ClusterError):
        records = client.items(CONFIG_MAPS.path(namespace), {"labelSelector": f"{LABEL} in ({','.join(bundles)})"})
        # One that is not listed may only have lost its label.
        client.prefetched.add({CONFIG_MAPS.path(namespace, each["metadata"]["name"]): each for each in records})


def _read_objects(client: Client, resource: Resource, wanted: Collection[tuple[str, str]]) -> None:
    namespaces = {namespace for namespace, _name in wanted}
    path = resource.path(namespaces.pop() if len(namespaces) == 1 else "")
    with contextlib.suppress(ClusterError):
        if len(wanted) == 1:
            [only] = (resource.path(*each) for each in wanted)
            client.prefetched.add({only: client.find(only)})
            return
        # The first item tells how many more there are, so a large cluster costs no more than that.
        metadata = client.get(path, {"limit": 1})["metadata"]
        budget = len(wanted) * _WASTE_FACTOR + _WASTE_ALLOWANCE
        if metadata.get("continue") and metadata.get("remainingItemCount", budget) >= budget:
            return
        found: dict[str, Json | None] = dict.fromkeys(resource.path(*each) for each in wanted)
        for item in client.items(path, {"limit": min(2 * budget, PAGE_SIZE)}):
            key = resource.path(item["metadata"].get("namespace", ""), item["metadata"]["name"])
            if key in found:
                found[key] = item
        client.prefetched.add(found)
