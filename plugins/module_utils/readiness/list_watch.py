"""The current state of one selection: listed, then kept up to date by a watch where that works."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Iterator
from functools import partial

from ..cluster.client import PAGE_SIZE
from ..cluster.errors import Cause, ClusterError
from ..cluster.session import Session
from ..cluster.watch import Watch
from ..common.objects import Json, group_of
from ..common.resources import Resource
from ..common.threads import for_each, start_thread
from .facts import FactFinder, local_facts
from .goal import Goal
from .observed import ObservedObject, observe
from .selection import Selection
from .verdict import Facts, Status

Key = tuple[str, str]

# A list for named objects may hold this many times as many, and a few more, before a list for each is cheaper.
_WASTE_FACTOR = 5
_WASTE_ALLOWANCE = 20


class ListWatch:
    def __init__(
        self, session: Session, selection: Selection, goal: Goal, *, keep_bodies: bool, changed: threading.Event
    ) -> None:
        self.selection = selection
        self.resource: Resource | None = None
        # Why the last list failed. Until one succeeds, the objects may be out of date.
        self.error: ClusterError | None = None
        self.listed_at = float("-inf")
        self.watching = False
        self.watch_wanted = True
        self.objects: dict[Key, ObservedObject] = {}
        # How Jobs that remove themselves were last seen, for when they are gone.
        self.ttl_jobs: dict[Key, ObservedObject] = {}
        self._session = session
        self._goal = goal
        self._keep_bodies = keep_bodies
        self._changed = changed
        self._lock = threading.Lock()
        self._first_look = True
        self._is_crowded = False
        self._version: str | None = None
        self._watch: Watch | None = None
        self._watcher: threading.Thread | None = None

    @property
    def namespace(self) -> str:
        return self.selection.namespace if self.resource is None or self.resource.namespaced else ""

    @property
    def has_watcher(self) -> bool:
        return self._watcher is not None

    def snapshot(self) -> dict[Key, ObservedObject]:
        with self._lock:
            return dict(self.objects)

    def refresh(self, finder: FactFinder) -> None:
        self.stop_watch()
        try:
            self._list(finder)
            self.error = None
        except ClusterError as error:
            self.error = error
            if error.cause is Cause.KIND_NOT_SERVED:
                self.objects = {}
                if self._goal.state == "absent" and self.resource is None and not self.selection.expected:
                    self._session.feedback.warn(f"Nothing is left to wait for, because {error}")
        self.listed_at = time.monotonic()

    def reconsider(self, finder: FactFinder) -> None:
        """Judge again what depends on the time or on other objects."""
        for key, earlier in self.snapshot().items():
            if earlier.verdict.provisional and earlier.body and self.resource:
                fresh = self._observe(earlier.body, finder.facts(self.resource, earlier.body), earlier)
                with self._lock:
                    if self.objects.get(key) is earlier:
                        self.objects[key] = fresh

    def start_watch(self) -> None:
        if self.watch_wanted and self._watcher is None and self._version and self.resource and not self.error:
            version, self._version = self._version, None
            self._watcher = start_thread(partial(self._follow, self.resource, version, self.listed_at))

    def stop_watch(self) -> None:
        with self._lock:
            self.listed_at = time.monotonic()
            self.watching = False
            if self._watch:
                self._watch.interrupt()

    def _list(self, finder: FactFinder) -> None:
        self._version = None
        resource = self.resource = self._resolve()
        found: dict[Key, ObservedObject] = {}
        version = None
        for page in self._pages(resource.path(self.namespace)):
            # A watch from the oldest version misses nothing.
            version = version or page["metadata"].get("resourceVersion")
            for body in filter(self._is_selected, page["items"]):
                found[_key(body)] = self._observe(body, finder.facts(resource, body), self.objects.get(_key(body)))
        with self._lock:
            self.objects = found
            for key, observed in found.items():
                self._remember_outcome(key, observed)
        # As in kubectl a core kind wins, and that takes a second look only if it would pass for gone.
        if self._first_look and (resource.group or (self._goal.state == "absent" and not found)):
            self._warn_of_namesakes(resource)
        self._first_look = False
        self._version = version

    def _pages(self, path: str) -> Iterator[Json]:
        client, selection = self._session.client, self.selection
        unseen = set(selection.expected)
        if not self._is_crowded:
            size = len(unseen) * _WASTE_FACTOR + _WASTE_ALLOWANCE if len(unseen) > 1 else PAGE_SIZE
            for page in client.pages(path, selection.query(), first_size=size):
                yield page
                unseen -= {item["metadata"]["name"] for item in page["items"]}
                if selection.expected and page["metadata"].get("remainingItemCount", 0) > size:
                    self._is_crowded = True
                    break
            else:
                return
        pages: list[Json] = []

        def read(name: str) -> None:
            pages.extend(client.pages(path, selection.query(name)))

        names = sorted(unseen)
        # The first goes alone, so that its version is the oldest.
        for batch in (names[:1], names[1:]):
            for_each(batch, read, workers=self._session.concurrency)
        yield from pages

    def _warn_of_namesakes(self, resource: Resource) -> None:
        word = self.selection.kind
        if self.selection.api_version or "." in word:
            return
        with contextlib.suppress(ClusterError):
            versions = self._session.discovery.namesakes(resource, word)
            if len(versions) > 1:
                problem = f"`kind` {word} is in several API groups ({', '.join(versions)})"
                self._session.feedback.warn(f"{problem}; {resource.api_version} is used. Set `api_version` to choose.")

    def _resolve(self) -> Resource:
        discovery = self._session.discovery
        if self.resource and self.error and self.error.cause is Cause.KIND_NOT_SERVED:
            # The version may have been dropped while the kind lives on in another.
            discovery.served(self.resource.api_version, max_age=0)
        kind, api_version = self.selection.kind, self.selection.api_version
        try:
            return discovery.search(kind, api_version)
        except ClusterError as error:
            if self._goal.state != "absent" or error.cause is not Cause.KIND_NOT_SERVED or not api_version:
                raise
            # That one version is not served does not mean that the objects are gone.
            return discovery.search(f"{kind.partition('.')[0]}.{group_of(api_version)}", None)

    def _is_selected(self, body: Json) -> bool:
        return not self.selection.expected or body["metadata"]["name"] in self.selection.expected

    def _observe(self, body: Json, facts: Facts, earlier: ObservedObject | None) -> ObservedObject:
        goal, expected = self._goal, self.selection.expected.get(body["metadata"]["name"])
        if expected and expected.min_ready_seconds:
            goal = goal._replace(min_ready_seconds=expected.min_ready_seconds)
        return observe(body, goal, facts, earlier, first_look=self._first_look, keep=self._keep_bodies)

    def _follow(self, resource: Resource, version: str, listed_at: float) -> None:
        """Whatever ends the watch, the next list finds out what is wrong and reports it."""
        try:
            with contextlib.suppress(ClusterError):
                self._read_events(resource, self._open_watch(resource, version, listed_at), listed_at)
        finally:
            with self._lock:
                self.watching = False
                self._watch = self._watcher = None
            self._changed.set()

    def _open_watch(self, resource: Resource, version: str, listed_at: float) -> Watch:
        try:
            watch = Watch(self._session.client, resource.path(self.namespace), self.selection.query(), version)
        except ClusterError as error:
            self.watch_wanted = error.transient
            raise
        with self._lock:
            # After a newer list, its events would turn the clock back.
            self.watching = self.listed_at == listed_at
            self._watch = watch
            if not self.watching:
                watch.interrupt()
        return watch

    def _read_events(self, resource: Resource, watch: Watch, listed_at: float) -> None:
        for event, body in watch.events():
            if not self._is_selected(body):
                continue
            key = _key(body)
            with self._lock:
                if self.listed_at != listed_at:
                    return
                last = self._observe(body, local_facts(self._session.client, resource, body), self.objects.get(key))
                if event != "DELETED":
                    self.objects[key] = last
                else:
                    self.objects.pop(key, None)
                self._remember_outcome(key, last)
            self._changed.set()

    def _remember_outcome(self, key: Key, last: ObservedObject) -> None:
        known = self.ttl_jobs.get(key)
        if last.has_ttl and (known is None or known.uid != last.uid or last.verdict.status is not Status.PENDING):
            self.ttl_jobs[key] = last


def _key(body: Json) -> Key:
    return body["metadata"].get("namespace") or "", body["metadata"]["name"]
