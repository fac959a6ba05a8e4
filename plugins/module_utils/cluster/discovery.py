"""Find out which kinds the server has. Only the group versions in use are read, so a dead API harms no other.

The stable built-in kinds are presumed to be served, and so are those that an earlier item of a loop has discovered.
The server is asked about such a kind only when it answers a request for it with a 404.
"""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import NamedTuple
from urllib.parse import quote

from ..common.errors import InputError
from ..common.objects import Json, can_be_defined, group_of, is_built_in, mappings
from ..common.resources import STABLE_RESOURCES, Resource, api_root, is_stable
from ..common.text import closest, is_near_miss
from ..common.threads import call_all, for_each
from .absence import ApiPath
from .client import Client
from .errors import Cause, ClusterError, ignoring

_AGGREGATED = ",".join(
    f"application/json;g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList" for version in ("v2", "v2beta1")
)
# A hundred objects of a kind that is not served yet share one request.
_FRESH_SECONDS = 0.2


class Served(NamedTuple):
    read_at: float
    resources: list[Resource]


# By API version.
ServedKinds = dict[str, Served]


class Discovery:
    def __init__(self, client: Client, warn: Callable[[str], None], earlier: ServedKinds | None = None) -> None:
        # The task has written a CRD or an APIService, so the next item of a loop must ask again.
        self.is_outdated = False
        self._earlier = earlier or {}
        client.on_kind_not_served = self._check_presumption
        self._client = client
        self._warn = warn
        self._served: ServedKinds = {}
        self._catalogue: tuple[float, list[Resource]] | None = None
        self._locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def known(self, api_version: str, kind: str) -> Resource | None:
        """Return the resource of a kind that the server stores, from memory alone."""
        return next((each for each in self._in_memory(api_version) if each.kind == kind and each.is_stored), None)

    def known_as(self, word: str, api_version: str | None) -> Resource | None:
        """Do as `search` does, from memory alone. Without `api_version`, this finds only stable built-in kinds."""
        name, _dot, group = word.partition(".")
        found = (
            each
            for version in ([api_version] if api_version else STABLE_RESOURCES)
            for each in self._in_memory(version)
        )
        matching = (each for each in found if each.answers_to(name) and group.lower() in ("", each.group))
        return next((each for each in matching if api_version or is_stable(each)), None)

    def was_presumed_wrongly(self, resource: Resource) -> bool:
        is_presumed = resource in self._presumed(resource.api_version)
        return is_presumed and resource not in self._in_memory(resource.api_version)

    def for_next_item(self) -> ServedKinds:
        return {} if self.is_outdated else {**self._earlier, **self._served}

    def served(self, api_version: str, *, max_age: float = float("inf")) -> list[Resource]:
        with self._locks[api_version]:
            cached = self._served.get(api_version)
            if cached is None or time.monotonic() - cached.read_at > max_age:
                resources = self._read(api_version)
                cached = self._served[api_version] = Served(time.monotonic(), resources)
            return cached.resources

    def resource(self, api_version: str, kind: str) -> Resource:
        found = self.known(api_version, kind)
        if found is None:
            self.served(api_version, max_age=_FRESH_SECONDS)
            found = self.known(api_version, kind)
        if found:
            return found
        if any(each.kind == kind and not each.is_stored for each in self.served(api_version)):
            reason = "it is a request that the server answers, and not an object that it stores"
            raise ClusterError(Cause.INVALID, f"a {kind} cannot be applied: {reason}")
        raise self._not_served(api_version, kind)

    def in_any_version(self, group: str, kind: str, preferred: str = "") -> Resource | None:
        """Return a kind's resource, or None if the server says that it has none. A failure to answer is raised."""
        found = self.known(preferred, kind)
        if found:
            return found
        for api_version in self._versions(group, preferred):
            self.served(api_version, max_age=_FRESH_SECONDS)
            found = self.known(api_version, kind)
            if found:
                return found
        return None

    def read_all(self) -> None:
        """Read the core group and the others side by side, unless they are known already."""
        reads = (partial(self.served, "v1"), partial(self._everything, float("inf")))
        call_all(reads, workers=len(reads))

    def all_served(self, *, max_age: float = _FRESH_SECONDS) -> list[Resource]:
        self.served("v1")
        return self._everything(max_age)

    def reads_for_all_served(self) -> list[Callable[[], object]]:
        """Return the reads that `all_served` makes, for a caller that can make them at the same time."""
        return [partial(self.served, "v1"), partial(self._everything, _FRESH_SECONDS)]

    def search(self, word: str, api_version: str | None, *, taken_for_gone: Collection[Cause] = ()) -> Resource:
        """Find the kind that a user names: by kind, plural or short name in any case, optionally with `.group`.

        A caller that takes some errors to mean that the objects are gone names their causes. Such an error is raised
        only if no other version has the kind, and the word is no near miss of a built-in kind.
        """
        try:
            return self.known_as(word, api_version) or self._search(word, api_version)
        except ClusterError as error:
            if error.cause not in taken_for_gone:
                raise
            name, _dot, suffix = word.partition(".")
            group = group_of(api_version) if api_version else suffix.lower() or None
            if api_version and group:
                # An object outlives the version in which it was written.
                return self.search(f"{name}.{group}", None, taken_for_gone=taken_for_gone)
            if fault := self.misspelling(name, group):
                advice = " For a custom kind, give its `api_version`." if group is None else ""
                raise InputError(fault + advice) from None
            raise

    def check_namesakes(self, word: str, api_version: str | None, found: Resource, *, may_guess: bool = True) -> None:
        """Warn if a search could have found a kind of another API group. What writes must not guess at a custom one."""
        if api_version or "." in word:
            return
        served = reversed([found, *self._everything(float("inf"))])
        versions = sorted({each.group: each.api_version for each in served if each.answers_to(word)}.values())
        if len(versions) > 1:
            problem = f"`kind` {word} is in several API groups ({', '.join(versions)})"
            if not (may_guess or is_built_in(found.group)):
                raise InputError(f"{problem}; set `api_version` to say which is meant")
            self._warn(f"{problem}; {found.api_version} is used. Set `api_version` to choose.")

    def misspelling(self, kind: str, group: str | None) -> str:
        """Return a fault if a kind that the server lacks is a near miss of a built-in one, or is one of another group.

        `group` is None if the user has named none. A kind in a custom group may just not be installed.
        """
        if group is not None and can_be_defined(group):
            return ""
        built_in = [each for each in self.all_served(max_age=float("inf")) if is_built_in(each.group)]
        exact = [each for each in built_in if each.answers_to(kind)]
        near = [each for each in built_in if is_near_miss(kind, each.kind) or is_near_miss(kind, each.plural)]
        if not (exact or near) or any(each.group == group and each.kind == kind for each in exact):
            return ""
        meant = min(exact or near, key=lambda each: abs(len(each.kind) - len(kind)))
        place = "" if group is None else f" in the group {group}" if group else " in v1"
        return f"the cluster serves no kind called {kind}{place}; did you mean {meant.kind} in {meant.api_version}?"

    def namespaced_kinds(self) -> list[Resource]:
        """Return the namespaced kinds that the server stores, each in its preferred version."""
        kinds = {(each.group, each.kind): each for each in reversed(self.all_served())}
        return [each for each in kinds.values() if each.namespaced and each.is_stored]

    def _presumed(self, api_version: str) -> list[Resource]:
        earlier = self._earlier.get(api_version)
        return earlier.resources if earlier else STABLE_RESOURCES.get(api_version, [])

    def _in_memory(self, api_version: str) -> list[Resource]:
        served = self._served.get(api_version)
        return served.resources if served else self._presumed(api_version)

    def _check_presumption(self, path: ApiPath) -> None:
        """Read the API version of a presumed kind, for which the server has answered with a 404."""
        api_version = f"{path.group}/{path.version}" if path.group else path.version
        if any(each.plural == path.plural for each in self._presumed(api_version)):
            self.served(api_version)

    def _search(self, word: str, api_version: str | None) -> Resource:
        name, _dot, group = word.partition(".")
        for fresh in (False, True):
            for resource in self._candidates(api_version, _FRESH_SECONDS if fresh else float("inf")):
                if resource.answers_to(name) and group.lower() in ("", resource.group):
                    return resource
        if api_version:
            raise self._not_served(api_version, name)
        similar = closest(name, (resource.kind for resource in self._everything(float("inf"))))
        hint = f" (did you mean {similar}?)" if similar else ""
        raise ClusterError(Cause.KIND_NOT_SERVED, f"the cluster serves no kind called {word}{hint}")

    def _candidates(self, api_version: str | None, max_age: float) -> Iterator[Resource]:
        yield from self.served(api_version or "v1", max_age=max_age if api_version else float("inf"))
        if not api_version:
            yield from self._everything(max_age)

    def _versions(self, group: str, preferred: str) -> Iterator[str]:
        if preferred:
            yield preferred
        if not group:
            yield "v1"
            return
        for version in mappings(self._get_if_served(f"/apis/{quote(group)}"), "versions"):
            yield version["groupVersion"]

    def _get_if_served(self, path: str) -> Json:
        with ignoring(Cause.KIND_NOT_SERVED, Cause.NOT_FOUND):
            return self._client.get(path)
        return {}

    def _read(self, api_version: str) -> list[Resource]:
        entries = mappings(self._get_if_served(api_root(api_version)), "resources")
        names = {entry["name"] for entry in entries}
        return [
            Resource(
                api_version,
                entry["kind"],
                entry["name"],
                entry["namespaced"],
                has_status=f"{entry['name']}/status" in names,
                short_names=tuple(entry.get("shortNames") or ()),
                is_stored=entry.get("verbs") != ["create"],
            )
            for entry in _readable_first(entries)
            if "/" not in entry["name"]
        ]

    def _everything(self, max_age: float) -> list[Resource]:
        """Return all kinds, preferred versions first. That takes one request if the server aggregates discovery."""
        with self._locks["*"]:
            if self._catalogue is None or time.monotonic() - self._catalogue[0] > max_age:
                answer = self._client.get("/apis", accept=f"{_AGGREGATED},application/json")
                resources = [resource for group in mappings(answer, "items") for resource in _aggregated(group)]
                resources += self._one_by_one(mappings(answer, "groups"), max_age)
                self._catalogue = (time.monotonic(), resources)
            return [*self._catalogue[1], *self._in_memory("v1")]

    def _one_by_one(self, groups: list[Json], max_age: float) -> list[Resource]:
        found: dict[str, list[Resource]] = {
            version["groupVersion"]: []
            for group in groups
            for version in (group.get("preferredVersion"), *mappings(group, "versions"))
            if version
        }

        def read(api_version: str) -> None:
            try:
                found[api_version] = self.served(api_version, max_age=max_age)
            except ClusterError as error:
                if not concerns_one_api(api_version, error):
                    raise

        for_each(found, read, workers=self._client.throttle.ceiling)
        return [resource for resources in found.values() for resource in resources]

    def _not_served(self, api_version: str, kind: str) -> ClusterError:
        problem = f"the cluster does not serve {kind} in {api_version}"
        nearby = [resource.kind for resource in self.served(api_version)]
        if can_be_defined(group_of(api_version)):
            similar = closest(kind, nearby)
            # The CRDs of a group arrive one by one, so a similar name is no sign of a typo.
            hint = f" Its group has {similar}." if similar else ""
            return ClusterError(Cause.KIND_NOT_SERVED, f"{problem}; is its CustomResourceDefinition installed?{hint}")
        everything = self.all_served(max_age=float("inf"))
        similar = closest(kind, (resource.kind for resource in everything))
        for resource in everything:
            if resource.kind == similar:
                return ClusterError(Cause.UNKNOWN_KIND, f"{problem}; did you mean {similar} in {resource.api_version}?")
        return ClusterError(Cause.UNKNOWN_KIND, problem)


def concerns_one_api(api_version: str, error: ClusterError) -> bool:
    """Return whether the error is that of a dead or forbidden aggregated API, which affects only its own objects."""
    return not is_built_in(group_of(api_version)) and error.cause in (Cause.UNAVAILABLE, Cause.FORBIDDEN)


def _readable_first(entries: list[Json]) -> list[Json]:
    """Sort the resources that can be read first. OpenShift's Template also has a create-only resource."""
    return sorted(entries, key=lambda entry: [verb not in (entry.get("verbs") or ()) for verb in ("get", "list")])


def _aggregated(group: Json) -> Iterator[Resource]:
    for version in mappings(group, "versions"):
        for entry in _readable_first(mappings(version, "resources")):
            if entry.get("responseKind"):
                yield Resource(
                    f"{group['metadata']['name']}/{version['version']}",
                    entry["responseKind"]["kind"],
                    entry["resource"],
                    entry.get("scope") == "Namespaced",
                    has_status=any(sub.get("subresource") == "status" for sub in mappings(entry, "subresources")),
                    short_names=tuple(entry.get("shortNames") or ()),
                    is_stored=entry.get("verbs") != ["create"],
                )
