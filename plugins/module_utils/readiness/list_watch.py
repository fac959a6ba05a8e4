"""The current state of one selection in a wait: it is listed, and then kept up to date by a watch where that works."""

from __future__ import annotations

import contextlib
import math
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ..cluster.errors import Cause, ClusterError
from ..cluster.list_or_get import ListBudget, is_worth_listing
from ..cluster.reader import Page
from ..cluster.session import Session
from ..cluster.watch import Watch
from ..common.objects import Identity, Json, dig, has_ttl, identity_of
from ..common.resources import JOBS, Resource, is_stable
from ..common.threads import for_each, start_thread
from ..plan.outcome import JobRun
from .facts import FactFinder, local_facts
from .goal import Goal
from .observed import ObservedObject, observe
from .selection import Selection
from .ttl_jobs import KnownJob, judge_removed_job, known_jobs, last_state, note_job
from .verdict import Facts
from .workloads import with_earlier_failure

Key = tuple[str, str]


class ListWatch:
    def __init__(
        self, session: Session, selection: Selection, goal: Goal, *, changed: threading.Event, keep_bodies: bool = False
    ) -> None:
        self.selection = selection
        self.goal = goal
        self.resource: Resource | None = None
        # Why the last list failed. Until one succeeds, the objects may be out of date.
        self.error: ClusterError | None = None
        self.listed_at = float("-inf")
        # When the last list or event came. A watch that has been quiet since may be a dead one.
        self.last_update_at = float("-inf")
        self.watching = False
        self.watch_wanted = True
        self.objects: dict[Key, ObservedObject] = {}
        # The Jobs with a TTL that are gone. None for one that counts as any other missing object.
        self._removed_jobs: dict[Key, ObservedObject | None] = {}
        self._session = session
        self._keep_bodies = keep_bodies
        self._changed = changed
        self._lock = threading.Lock()
        self._first_look = True
        # Following the whole namespace costs too much, so each name needs a list and a watch of its own.
        self._is_crowded = False
        self._watch_budget = ListBudget(len(selection.expected))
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

    def snapshot_with_removed_jobs(self) -> dict[Key, ObservedObject]:
        with self._lock:
            return {**{key: job for key, job in self._removed_jobs.items() if job}, **self.objects}

    def refresh(self, finder: FactFinder) -> None:
        """List the selection again. An error is kept in `error`, not raised."""
        self.stop_watch()
        try:
            self._list(finder)
            self.error, self.last_update_at = None, time.monotonic()
        except ClusterError as error:
            self.error = error
            if error.cause is Cause.KIND_NOT_SERVED:
                self.objects = {}
                if self.goal.state == "absent" and self.resource is None and not self.selection.expected:
                    self._session.feedback.warn(f"Nothing is left to wait for, because {error}")
        self.listed_at = time.monotonic()

    def reconsider(self, finder: FactFinder) -> None:
        """Judge again the objects whose verdict depends on the time or on other objects."""
        for key, earlier in self.snapshot().items():
            if earlier.verdict.provisional and earlier.body and self.resource:
                fresh = self._observe(earlier.body, finder.facts(self.resource, earlier.body), earlier)
                with self._lock:
                    if self.objects.get(key) is earlier:
                        self.objects[key] = fresh

    def split_if_crowded(self) -> list[ListWatch]:
        """Return this one, or else one for each name, which goes on from what this one has seen."""
        if not self._is_crowded or self.error:
            return [self]
        listed_at, parts = self.listed_at, []
        self.stop_watch()
        for name, expected in self.selection.expected.items():
            selection = replace(self.selection, expected={name: expected})
            part = ListWatch(self._session, selection, self.goal, changed=self._changed, keep_bodies=self._keep_bodies)
            part.resource, part.listed_at, part.last_update_at = self.resource, listed_at, self.last_update_at
            part.objects = {key: each for key, each in self.objects.items() if key[1] == name}
            part._removed_jobs = {key: each for key, each in self._removed_jobs.items() if key[1] == name}
            part._first_look, part._version = False, self._version
            parts.append(part)
        return parts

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
        resource = self.resource = self.selection.resource or self._resolve()
        found: dict[Key, ObservedObject] = {}
        version = None
        for page in self._pages(resource):
            # A watch from the oldest version misses nothing.
            version = version or page.resource_version
            for body in filter(self._is_selected, page.items):
                facts, earlier = finder.facts(resource, body), self.objects.get(_key(body))
                found[_key(body)] = self._observe(body, facts, earlier, self.last_update_at)
                note_job(self._session.reader, body, version or "")
        is_of_jobs = (resource.group, resource.kind) == (JOBS.group, JOBS.kind)
        removed_jobs = self._find_removed_jobs(found) if is_of_jobs and self.goal.state != "absent" else {}
        with self._lock:
            self.objects, self._removed_jobs = found, removed_jobs
        # As in kubectl, a built-in kind wins over others of its name, so those matter only if it has no objects.
        if self._first_look and not (found and is_stable(resource)):
            with contextlib.suppress(ClusterError):
                self._session.discovery.check_namesakes(self.selection.kind, self.selection.api_version, resource)
        self._first_look = False
        self._version = version

    def _pages(self, resource: Resource) -> Iterator[Page]:
        """List the selection. If a few named objects are among many others, list each by name instead."""
        reader, selection = self._session.reader, self.selection
        unseen = set(selection.expected)
        budget = ListBudget(len(unseen), is_repeated=True) if len(unseen) > 1 else None
        if budget is None or is_worth_listing(resource, len(unseen), fewest=2):
            for page in reader.pages(resource, self.namespace, selection.selector(), budget):
                yield page
                if page.is_last:
                    return
                unseen -= {item["metadata"]["name"] for item in page.items}
        self._is_crowded = True
        pages: list[Page] = []

        def read(name: str) -> None:
            pages.extend(reader.pages(resource, self.namespace, selection.selector(name)))

        names = sorted(unseen)
        # The first is read alone, so that its version is the oldest.
        for batch in (names[:1], names[1:]):
            for_each(batch, read, workers=self._session.concurrency)
        yield from pages

    def _resolve(self) -> Resource:
        discovery = self._session.discovery
        if self.resource and self.error and self.error.cause is Cause.KIND_NOT_SERVED:
            # The version may have been dropped while the kind lives on in another.
            discovery.served(self.resource.api_version, max_age=0)
        taken_for_gone = [Cause.KIND_NOT_SERVED] if self.goal.state == "absent" else []
        return discovery.search(self.selection.kind, self.selection.api_version, taken_for_gone=taken_for_gone)

    def _is_selected(self, body: Json) -> bool:
        return not self.selection.expected or body["metadata"]["name"] in self.selection.expected

    def _observe(
        self, body: Json, facts: Facts, earlier: ObservedObject | None, last_update_at: float = math.inf
    ) -> ObservedObject:
        goal, expected = self.goal, self.selection.expected.get(body["metadata"]["name"])
        if expected and expected.min_ready_seconds:
            goal = goal._replace(min_ready_seconds=expected.min_ready_seconds)
        observed = observe(
            body,
            goal,
            facts,
            earlier,
            first_look=self._first_look,
            keep=self._keep_bodies,
            last_update_at=last_update_at,
        )
        if self._first_look and not (expected and expected.is_new):
            observed.verdict = with_earlier_failure(observed.verdict, body)
        return observed

    def _find_removed_jobs(self, found: dict[Key, ObservedObject]) -> dict[Key, ObservedObject | None]:
        """Find out how the selection's Jobs with a TTL ended, where the list no longer has them."""
        reader, selection = self._session.reader, self.selection
        removed = {key: job for key, job in self._removed_jobs.items() if key not in found}
        for identity, known in list(known_jobs(reader).items()):
            key = (identity.namespace, identity.name)
            if key not in found and key not in removed and (key in self.objects or self._would_list(identity, known)):
                last = last_state(reader, identity, selection.selector(identity.name))
                removed[key] = judge_removed_job(identity, known.run, last, selection, self.goal)
        return removed

    def _would_list(self, job: Identity, known: KnownJob) -> bool:
        """Return whether the selection would have the Job if it still existed."""
        selection = self.selection
        names = selection.expected or [selection.name or job.name]
        has_labels = selection.matches_labels(dig(known.body, "metadata", "labels") or {})
        return (
            job.name in names and self.namespace in ("", job.namespace) and has_labels and not selection.field_selector
        )

    def _follow(self, resource: Resource, version: str, listed_at: float) -> None:
        """Run a watch, in its own thread. Whatever ends it, the next list finds out what is wrong and reports it."""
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
            watch = self._session.reader.watch(resource, self.namespace, self.selection.selector(), version)
        except ClusterError as error:
            self.watch_wanted = error.transient
            raise
        with self._lock:
            # After a newer list, its events would be out of date.
            self.watching = self.listed_at == listed_at
            self._watch = watch
            if not self.watching:
                watch.interrupt()
        return watch

    def _read_events(self, resource: Resource, watch: Watch, listed_at: float) -> None:
        for event, body in watch.events():
            if not self._is_selected(body):
                self._watch_budget.bytes_left -= watch.event_bytes
                self._is_crowded = self._watch_budget.bytes_left < 0
                if self._is_crowded:
                    return
                continue
            key = _key(body)
            with self._lock:
                if self.listed_at != listed_at:
                    return
                self.last_update_at = time.monotonic()
                note_job(self._session.reader, body)
                if event != "DELETED":
                    facts = local_facts(self._session.reader, resource, body)
                    self.objects[key] = self._observe(body, facts, self.objects.get(key))
                    self._removed_jobs.pop(key, None)
                else:
                    self.objects.pop(key, None)
                    if has_ttl(body):
                        job = judge_removed_job(identity_of(body), JobRun(), body, self.selection, self.goal)
                        self._removed_jobs[key] = job
            self._changed.set()


class ExtraLists:
    """The lists that a wait follows besides its own, such as the pods of its workloads. Each is begun on demand."""

    def __init__(self, session: Session, goal: Goal, changed: threading.Event) -> None:
        self.list_watches: dict[tuple[Selection, bool], ListWatch] = {}
        self._session = session
        self._goal = Goal(max_restarts=goal.max_restarts)
        self._changed = changed

    def read(self, selections: Sequence[Selection], *, keep_bodies: bool = False) -> list[ListWatch]:
        new = {
            (each, keep_bodies): ListWatch(
                self._session, each, self._goal, changed=self._changed, keep_bodies=keep_bodies
            )
            for each in selections
            if (each, keep_bodies) not in self.list_watches
        }
        refresh_all(self._session, list(new.values()))
        self.list_watches.update(new)
        return [self.list_watches[each, keep_bodies] for each in selections]


def refresh_all(session: Session, list_watches: Sequence[ListWatch]) -> None:
    finder = FactFinder(session.reader)
    for_each(list_watches, lambda list_watch: list_watch.refresh(finder), workers=session.concurrency)


def _key(body: Json) -> Key:
    return body["metadata"].get("namespace") or "", body["metadata"]["name"]
