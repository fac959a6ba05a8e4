"""Read the live objects in one wave: a list for each kind and namespace where that pays, else one by one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from ..cluster.client import PAGE_SIZE
from ..cluster.errors import ClusterError
from ..common.objects import Identity, Json
from ..common.resources import Resource
from ..common.threads import for_each
from ..common.time_limit import TimeLimit
from ..plan.desired import Desired
from .context import Context

FEWEST_TO_LIST = 3
# A list may hold this many times the wanted objects, and a few more, before single reads are cheaper.
_WASTE_FACTOR = 3
_WASTE_ALLOWANCE = 20

_Group = tuple[Resource, str, dict[str, Identity]]


class Snapshot:
    """What could not be read here is simply unknown. The object's own attempts then meet the error."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._client = context.session.client
        self._live: dict[Identity, Json | None] = {}
        self._silent = False

    def read(self, targets: Iterable[Desired]) -> None:
        groups: defaultdict[tuple[Resource, str], dict[str, Identity]] = defaultdict(dict)
        for each in (each for each in targets if not self.knows(each)):
            is_known, live = self._client.prefetched.lookup(each.path) if each.resource else (False, None)
            if is_known:
                self._live[each.identity] = live
            elif each.resource:
                groups[each.resource, each.identity.namespace][each.identity.name] = each.identity
        batches: list[_Group] = []
        for (resource, namespace), wanted in groups.items():
            if len(wanted) >= FEWEST_TO_LIST:
                batches.append((resource, namespace, wanted))
            else:
                batches.extend((resource, namespace, {name: identity}) for name, identity in wanted.items())
        with self._context.session.feedback.activity(self._context.label, lambda: "reading the live objects"):
            self._read_all(batches)

    def complete(self, targets: Iterable[Desired]) -> None:
        """Read now, one by one, those that no list has shown."""
        unknown = [each for each in targets if each.resource and not self.knows(each)]
        self._read_all(
            [(each.served, each.identity.namespace, {each.identity.name: each.identity}) for each in unknown]
        )

    def peek(self, target: Desired) -> Json | None:
        """None if the object is absent or was not read."""
        return self._context.cluster.by_now(target, self._live.get(target.identity))

    def knows(self, target: Desired) -> bool:
        return target.identity in self._live

    def forget(self, *targets: Desired) -> None:
        for each in targets:
            self._live.pop(each.identity, None)

    def take(self, target: Desired) -> Json | None:
        """From the snapshot the first time, and from the server ever after."""
        try:
            live = self._live.pop(target.identity)
        except KeyError:
            return self._context.cluster.find(target)
        return self._context.cluster.by_now(target, live)

    def _read_all(self, groups: list[_Group]) -> None:
        with TimeLimit(self._context.policy.retry_timeout, for_retries=True).applied():
            for_each(groups, self._read, workers=self._context.policy.concurrency)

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
