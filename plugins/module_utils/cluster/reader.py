"""Every read from the API server, by resource, namespace, name and selector. Callers decide what to retry.

The reader also has the task's one cache, through which add-ons share their reads. Only the two prefetch methods fill
it, and only `get_many` and a `get` with `may_be_cached` look into it. A stale object would make a run report
"unchanged" by mistake, so the cache is cleared whenever the cluster may have moved on: before every write and every
watch, when a run waits for another or starts over, and after a few seconds in any case.
"""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Optional

from ..common.objects import LAST_APPLIED, Identity, Json, dig, identity_of, mappings
from ..common.resources import PODS, Resource, api_root
from ..common.selectors import EVERYTHING, Selector
from ..common.threads import for_each
from .client import JSON, Client
from .errors import Cause, ClusterError, ignoring
from .list_or_get import Group, ListBudget, by_namespace, one_by_one
from .watch import Watch

PAGE_SIZE = 500
METADATA_ONLY = f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{JSON}"

_TABLE = f"{JSON};as=Table;v=v1;g=meta.k8s.io"
# An add-on that starts later than this has been waiting for something, and reads for itself.
_CACHE_SECONDS = 10
# A connection can die without a sign. Ending each watch this soon bounds how long that can go unnoticed.
_WATCH_SECONDS = 60

# None stands for an object that is known not to exist.
_ByPath = dict[str, Optional[Json]]


class Page(NamedTuple):
    items: list[Json]
    resource_version: str
    is_last: bool


class Found(NamedTuple):
    # None for an object that does not exist. One that could not be read is left out.
    objects: dict[Identity, Json | None]
    # The server has stopped answering, so each further read would take a whole timeout.
    has_timed_out: bool


class Reader:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._cache: _ByPath = {}
        self._cache_expires_at = 0.0

    # Objects

    def get(
        self, resource: Resource, namespace: str, name: str, *, subresource: str = "", may_be_cached: bool = False
    ) -> Json | None:
        """Return an object, or None if it or its namespace does not exist."""
        path = resource.path(namespace, name) + (f"/{subresource}" if subresource else "")
        if may_be_cached and path in (cache := self._current_cache()):
            return cache[path]
        with ignoring(Cause.NOT_FOUND, Cause.NAMESPACE_MISSING):
            return self._client.get(path)
        return None

    def list(self, resource: Resource, namespace: str = "", selector: Selector = EVERYTHING) -> Iterator[Json]:
        """Yield the objects of a namespace, or of all if it is empty. Each page is read when it is needed."""
        for page in self.pages(resource, namespace, selector):
            yield from page.items

    def pages(
        self,
        resource: Resource,
        namespace: str,
        selector: Selector = EVERYTHING,
        budget: ListBudget | None = None,
        *,
        accept: str = JSON,
    ) -> Iterator[Page]:
        """Yield the pages of a list. With a `budget`, it may stop before the last."""
        path, token = resource.path(namespace), None
        size = min(budget.first_page_size, PAGE_SIZE) if budget else PAGE_SIZE
        while True:
            query = {"limit": size, **_query(selector), "continue": token}
            if budget:
                answer, received = self._client.get_at_most(budget.bytes_left, path, query)
            else:
                answer, received = self._client.get(path, query, accept=accept), 0
            if answer is None:
                return
            items, metadata = answer.get("items") or [], answer["metadata"]
            for item in items:
                # The server leaves these out of the items of a built-in kind.
                item.setdefault("apiVersion", answer["apiVersion"])
                item.setdefault("kind", answer["kind"].removesuffix("List"))
            previous, token, size = token, metadata.get("continue"), PAGE_SIZE
            yield Page(items, metadata.get("resourceVersion", ""), is_last=not token)
            if not token or (
                budget and not budget.allows_rest(len(items), received, metadata.get("remainingItemCount", 1))
            ):
                return
            if token == previous:
                server = self._client.connection.server
                raise ClusterError(Cause.NO_REPLY, f"{server} repeats one page of the list {path}")

    def metadata_pages(self, resource: Resource, namespace: str) -> Iterator[Sequence[Json]]:
        """Yield pages of objects that have only their kind and metadata, without kubectl's copy of the manifest."""
        for page in self.pages(resource, namespace, accept=METADATA_ONLY):
            for item in page.items:
                (item["metadata"].get("annotations") or {}).pop(LAST_APPLIED, None)
            header = {"apiVersion": resource.api_version, "kind": resource.kind}
            yield [{**header, "metadata": item["metadata"]} for item in page.items]

    def list_metadata(self, resource: Resource, namespace: str) -> Iterator[Json]:
        """Yield objects that have only their kind and metadata, without managedFields. This takes one request."""
        for item in mappings(self._client.get(resource.path(namespace), accept=METADATA_ONLY), "items"):
            metadata = {key: value for key, value in item["metadata"].items() if key != "managedFields"}
            yield {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata}

    def watch(
        self, resource: Resource, namespace: str, selector: Selector, since: str, *, seconds: int = _WATCH_SECONDS
    ) -> Watch:
        """Open a watch for the changes after the resourceVersion `since`. The server ends it after `seconds`."""
        self.clear_cache()
        query = {**_query(selector), "watch": "true", "resourceVersion": since, "timeoutSeconds": seconds}
        return Watch(self._client, self._client.stream(resource.path(namespace), query, timeout=seconds + 5))

    # Many objects at once, and the cache

    def get_many(self, wanted: Mapping[Identity, Resource], *, asks_for_each: bool = False) -> Found:
        """Read objects side by side: from the cache, and with lists where those pay, unless `asks_for_each`.

        An error is raised only if the server has never answered. Otherwise it is left to the object that it concerns.
        """
        known = {} if asks_for_each else dict(self._current_cache())
        paths = {identity: resource.path_of(identity) for identity, resource in wanted.items()}
        missing = {identity: resource for identity, resource in wanted.items() if paths[identity] not in known}
        errors = self._read_groups(one_by_one(missing) if asks_for_each else by_namespace(missing), known)
        if errors and not self._client.has_found_api and all(each.cause is not Cause.FORBIDDEN for each in errors):
            raise errors[0]
        has_timed_out = any(each.timed_out for each in errors)
        return Found({identity: known[path] for identity, path in paths.items() if path in known}, has_timed_out)

    def prefetch(self, groups: Iterable[Group]) -> None:
        """Read objects into the cache. What cannot be read is left to whoever needs it."""
        self._read_groups(groups, self._cache_to_fill())

    def prefetch_list(self, resource: Resource, namespace: str, selector: Selector) -> Iterator[Json]:
        """Do as `list` does, and cache the objects. One that is not among them may only have lost its label."""
        cache = self._cache_to_fill()
        for item in self.list(resource, namespace, selector):
            cache[resource.path_of(identity_of(item))] = item
            yield item

    def clear_cache(self) -> None:
        # Another thread may be using the old mapping.
        self._cache = {}

    def _current_cache(self) -> _ByPath:
        if self._cache and time.monotonic() > self._cache_expires_at:
            self.clear_cache()
        return self._cache

    def _cache_to_fill(self) -> _ByPath:
        if not self._current_cache():
            self._cache_expires_at = time.monotonic() + _CACHE_SECONDS
        return self._cache

    def _read_groups(self, groups: Iterable[Group], known: _ByPath) -> Sequence[ClusterError]:
        """Add to `known` what can be read of each group, and return the errors. Stop if a request times out."""
        errors, has_timed_out = [], False

        def read(group: Group) -> None:
            nonlocal has_timed_out
            try:
                if not has_timed_out:
                    self._read_group(group, known)
            except ClusterError as error:
                errors.append(error)
                has_timed_out = has_timed_out or error.timed_out

        for_each(groups, read, workers=self._client.throttle.ceiling)
        return errors

    def _read_group(self, group: Group, known: _ByPath) -> None:
        resource, identities = group
        if len(identities) == 1:
            [only] = identities
            known[resource.path_of(only)] = self.get(resource, only.namespace, only.name)
            return
        unseen = set(map(resource.path_of, identities))
        for page in self.pages(resource, group.namespace, budget=ListBudget(len(identities))):
            listed = {resource.path_of(identity_of(item)): item for item in page.items}
            known.update({path: listed[path] for path in unseen & listed.keys()})
            unseen -= listed.keys()
            if page.is_last or not unseen:
                # Only a list that was read to its end shows that the others do not exist.
                known.update(dict.fromkeys(unseen))
                return

    # What is not an object

    def now(self) -> float:
        """Return the time on the server's clock. This makes no request."""
        return self._client.now()

    def version(self) -> Json:
        return self._client.get("/version")

    def check_readyz(self) -> None:
        """Raise unless the API server says that it is ready."""
        self._client.text("/readyz")

    def log(
        self,
        pod: Identity,
        container: str,
        *,
        previous: bool,
        limit_bytes: int,
        tail_lines: int | None = None,
        since_seconds: int | None = None,
    ) -> str:
        query = {
            "container": container,
            "previous": "true" if previous else None,
            "tailLines": tail_lines,
            "sinceSeconds": since_seconds,
            "limitBytes": limit_bytes,
        }
        return self._client.text(f"{PODS.path_of(pod)}/log", query)

    def schemas(self, api_version: str) -> dict[str, Json]:
        """Return the published schema of each custom kind, by its name. Everyone may read those, as against a CRD."""
        document = self._client.get(f"/openapi/v3{api_root(api_version)}")
        return {
            kind["kind"]: schema
            for schema in (dig(document, "components", "schemas") or {}).values()
            for kind in mappings(schema, "x-kubernetes-group-version-kind")
            if f"{kind.get('group')}/{kind.get('version')}" == api_version
        }

    def printer_columns(self, resource: Resource, namespace: str, name: str) -> Sequence[Json]:
        """Return the columns that kubectl shows for an object. The right to either get or list it is enough."""
        with ignoring(Cause.FORBIDDEN):
            return mappings(self._client.get(resource.path(namespace, name), accept=_TABLE), "columnDefinitions")
        table = self._client.get(resource.path(namespace), _query(Selector(name=name)), accept=_TABLE)
        return mappings(table, "columnDefinitions")


def _query(selector: Selector) -> Json:
    name = selector.name.replace("\\", "\\\\").replace(",", "\\,").replace("=", "\\=")
    fields = filter(None, (selector.fields, f"metadata.name={name}" if name else ""))
    return {"labelSelector": selector.labels, "fieldSelector": ",".join(fields)}
