"""Read for all add-ons of a cluster at once, where a few short lists can stand for many single reads."""

from __future__ import annotations

import contextlib
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import partial

from ..bundles.record import LABEL, Record, record_of
from ..cluster.client import Client
from ..cluster.errors import ClusterError
from ..common.errors import SlipwayError
from ..common.objects import Json
from ..common.resources import CONFIG_MAPS, SECRETS, Resource
from ..common.threads import call_all, for_each
from ..common.time_limit import TimeLimit
from ..plan.desired import Desired, by_name, implicit_namespaces, resolve_scopes
from .context import Context
from .snapshot import FEWEST_TO_LIST

_FEWEST_ADDONS = 4
# How many add-ons must have a kind before it is listed for all. Other people's Secrets are large.
_FEWEST_USERS = defaultdict(lambda: 2, Secret=4)
# So are their CRDs. An add-on counts only if it would list those for itself.
_FEWEST_OBJECTS = defaultdict(lambda: 1, CustomResourceDefinition=FEWEST_TO_LIST)
# A list may hold this many times the wanted objects, and a few more, before single reads are cheaper.
_WASTE_FACTOR = 5
_WASTE_ALLOWANCE = 20


def prefetch(addons: Sequence[tuple[Context, Sequence[Desired]]]) -> None:
    """All are on one session. What cannot be read here is left to each add-on, which retries and reports."""
    if len(addons) < _FEWEST_ADDONS:
        return
    first = addons[0][0]
    client, discovery, workers = first.session.client, first.session.discovery, first.policy.concurrency
    bundles = defaultdict(list)
    for context, _objects in addons:
        bundles[context.policy.bundle_namespace].append(context.policy.bundle or "")
    with contextlib.suppress(SlipwayError), TimeLimit(0, for_retries=True).applied():
        # A run must not see its objects as they were before its record was.
        reads: list[Callable[[], object]] = [partial(_read_records, client, *item) for item in bundles.items()]
        reads += [partial(discovery.served, each) for each in _api_versions(addons)]
        call_all(reads, workers=workers)
        records = [_record(context) for context, _objects in addons]
        addons = [(context, objects or _recorded(record)) for (context, objects), record in zip(addons, records)]
        renders = [each.render_identity for each in records if each.render_identity in each.members]
        reads = [partial(discovery.served, each) for each in _api_versions(addons)]
        reads += [partial(_read_objects, client, SECRETS, [(each.namespace, each.name)]) for each in renders]
        call_all(reads, workers=workers)
        wanted: defaultdict[Resource, set[tuple[str, str]]] = defaultdict(set)
        used: Counter[tuple[Resource, str]] = Counter()
        for context, objects in addons:
            resources = {
                (each.api_version, each.identity.kind): discovery.known(each.api_version, each.identity.kind)
                for each in objects
            }
            placed = resolve_scopes(objects, resources, context.default_namespace, lambda _warning: None)
            for each in (*placed, *implicit_namespaces(placed, context.policy)):
                if resource := each.resource and discovery.known(each.api_version, each.identity.kind):
                    wanted[resource].add((each.identity.namespace, each.identity.name))
                    used[resource, context.label] += 1
        users = Counter(each for (each, _label), count in used.items() if count >= _FEWEST_OBJECTS[each.kind])
        shared = [item for item in wanted.items() if users[item[0]] >= _FEWEST_USERS[item[0].kind]]
        for_each(shared, lambda item: _read_objects(client, *item), workers=workers)


def _api_versions(addons: Sequence[tuple[Context, Sequence[Desired]]]) -> set[str]:
    return {"v1", *(each.api_version for _context, objects in addons for each in objects)}


def _record(context: Context) -> Record:
    record = Record(context.policy.bundle or "", context.policy.bundle_namespace, {})
    _is_known, live = context.session.client.prefetched.lookup(CONFIG_MAPS.path_of(record.identity))
    return record_of(live) if live else record


def _recorded(record: Record) -> list[Desired]:
    """A chart's objects are not known before it is rendered, but are likely to be those of its last run."""
    return [by_name(key, line.api_version, "") for key, line in record.members.items() if key != record.render_identity]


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
        budget = len(wanted) * _WASTE_FACTOR + _WASTE_ALLOWANCE
        found: dict[str, Json | None] = dict.fromkeys(resource.path(*each) for each in wanted)
        for page in client.pages(path, {}, first_size=budget):
            for item in page["items"]:
                key = resource.path(item["metadata"].get("namespace", ""), item["metadata"]["name"])
                if key in found:
                    found[key] = item
            budget -= len(page["items"])
            if page["metadata"].get("continue") and page["metadata"].get("remainingItemCount", math.inf) > budget:
                found = {key: item for key, item in found.items() if item}
                break
        client.prefetched.add(found)
