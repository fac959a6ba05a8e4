"""Read the live objects in one wave: a list for each kind and namespace where that pays, else one by one."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Iterable

from ..cluster.client import PAGE_SIZE
from ..cluster.errors import ClusterError
from ..common.objects import Identity, Json
from ..common.resources import Resource
from ..common.threads import for_each
from ..common.time_limit import TimeLimit
from .context import Context
from .progress import Progress

_FEWEST_TO_LIST = 3
# A list may hold this many times the wanted objects, and a few more, before single reads are cheaper.
_WASTE_FACTOR = 3
_WASTE_ALLOWANCE = 20

_Group = tuple[Resource, str, dict[str, Identity]]


class Snapshot:
    """What could not be read here is simply unknown. The object's own attempts then meet the error."""

    def __init__(self, context: Context, objects: Iterable[Progress]) -> None:
        self._client = context.session.client
        self._workers = context.policy.concurrency
        self._retry_timeout = context.policy.retry_timeout
        self._live: dict[Identity, Json | None] = {}
        self._silent = False
        groups: defaultdict[tuple[Resource, str], dict[str, Identity]] = defaultdict(dict)
        for progress in objects:
            resource, identity = progress.desired.resource, progress.identity
            is_known, live = self._client.prefetched.lookup(resource.path(*identity[2:])) if resource else (False, None)
            if is_known:
                self._live[identity] = live
            elif resource:
                groups[resource, identity.namespace][identity.name] = identity
        batches: list[_Group] = []
        for (resource, namespace), wanted in groups.items():
            if len(wanted) >= _FEWEST_TO_LIST:
                batches.append((resource, namespace, wanted))
            else:
                batches.extend((resource, namespace, {name: identity}) for name, identity in wanted.items())
        with context.session.feedback.activity(context.label, lambda: "reading the live objects"):
            self._read_all(batches)

    def peek(self, identity: Identity) -> Json:
        """Empty if the object is absent or was not read."""
        return self._live.get(identity) or {}

    def knows(self, identity: Identity) -> bool:
        return identity in self._live

    def complete(self, objects: Iterable[Progress]) -> None:
        """Read now, one by one, those that no list has shown."""
        unknown = [each.desired for each in objects if not self.knows(each.identity)]
        singles = [
            (each.resource, each.identity.namespace, {each.identity.name: each.identity})
            for each in unknown
            if each.resource
        ]
        self._read_all(singles)

    def forget(self, identity: Identity) -> None:
        self._live.pop(identity, None)

    def take(self, resource: Resource, identity: Identity) -> Json | None:
        """From the snapshot the first time, and from the server ever after."""
        with contextlib.suppress(KeyError):
            return self._live.pop(identity)
        return self._client.find(resource.path(identity.namespace, identity.name))

    def _read_all(self, groups: list[_Group]) -> None:
        with TimeLimit(self._retry_timeout, for_retries=True).applied():
            for_each(groups, self._read, workers=self._workers)

    def _read(self, group: _Group) -> None:
        resource, namespace, wanted = group
        if self._silent:
            return
        try:
            if len(wanted) > 1:
                self._list(resource, namespace, wanted)
            else:
                for name, identity in wanted.items():
                    self._live[identity] = self._client.find(resource.path(namespace, name))
        except ClusterError as error:
            # Against a server that has stopped answering, each further read would take a whole timeout.
            self._silent = self._silent or error.timed_out

    def _list(self, resource: Resource, namespace: str, wanted: dict[str, Identity]) -> None:
        budget = len(wanted) * _WASTE_FACTOR + _WASTE_ALLOWANCE
        unseen = dict(wanted)
        for page in self._client.pages(resource.path(namespace), {"limit": min(budget, PAGE_SIZE)}):
            for item in page["items"]:
                identity = unseen.pop(item["metadata"]["name"], None)
                if identity:
                    self._live[identity] = item
            budget -= len(page["items"])
            has_more = page["metadata"].get("continue")
            if not unseen or (has_more and page["metadata"].get("remainingItemCount", 1) > budget):
                return
        self._live.update(dict.fromkeys(unseen.values()))
