"""The status of a wait: a verdict for each object, and the problems of whole lists."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..cluster.errors import Cause, ClusterError
from ..common.objects import Identity, group_of
from ..common.text import count
from .goal import Goal
from .list_watch import Key, ListWatch
from .observed import ObservedObject
from .selection import Expected
from .verdict import Status, failed, pending, ready


class ListProblem(NamedTuple):
    """A list that failed, or that has too few matches."""

    subject: str
    reason: str
    namespace: str = ""
    # Set if the list failed.
    error: ClusterError | None = None

    @property
    def is_final(self) -> bool:
        return self.error is not None and not self.error.transient


@dataclass
class WaitStatus:
    objects: list[ObservedObject]
    list_problems: list[ListProblem]

    def having(self, status: Status) -> list[ObservedObject]:
        return [observed for observed in self.objects if observed.verdict.status is status]

    @property
    def unready(self) -> list[ObservedObject]:
        return [*self.having(Status.FAILED), *self.having(Status.PENDING)]

    @property
    def is_met(self) -> bool:
        return not self.list_problems and not self.unready

    @property
    def has_failed_read(self) -> bool:
        return any(problem.error for problem in self.list_problems)

    @property
    def is_hopeless(self) -> bool:
        return any(problem.is_final for problem in self.list_problems) or bool(self.having(Status.FAILED))

    def summary(self, goal: Goal) -> str:
        head = f"{len(self.having(Status.READY))} of {len(self.objects)} {goal.state}"
        if self.list_problems:
            awaited = f"waiting for {self.list_problems[0].subject}: {self.list_problems[0].reason}"
            return f"{head}; {awaited}" if self.objects else awaited
        if not self.objects:
            return "waiting for the API server's answer"
        unready = self.unready
        return f"{head}; waiting for {unready[0].identity}: {unready[0].verdict.reason}" if unready else head


def assess(list_watch: ListWatch) -> WaitStatus:
    """Return the status of one selection, from what has been listed and watched so far."""
    selection, goal, error = list_watch.selection, list_watch.goal, list_watch.error
    if error and goal.state == "absent" and error.cause is Cause.KIND_NOT_SERVED:
        error = None
    seen = list_watch.snapshot_with_removed_jobs()
    if selection.expected:
        objects = [
            _find(list_watch, seen, expected, is_listed=error is None) for expected in selection.expected.values()
        ]
    elif goal.state == "present" and not selection.min_count:
        # Such a wait only reads, so it counts terminating objects too.
        objects = [replace(each, verdict=ready(each.verdict.reason)) for each in seen.values()]
    else:
        objects = [observed for observed in seen.values() if not observed.is_ignored]
    status = WaitStatus([_with_stability_checks(observed, goal) for observed in objects], [])
    if error:
        status.list_problems.append(ListProblem(_subject(list_watch), str(error), error=error))
    elif not selection.expected and goal.state != "absent" and len(objects) < selection.min_count:
        status.list_problems.append(
            ListProblem(_subject(list_watch), _shortage(list_watch, len(objects), len(seen)), list_watch.namespace)
        )
    return status


def _find(
    list_watch: ListWatch, seen: dict[Key, ObservedObject], expected: Expected, *, is_listed: bool
) -> ObservedObject:
    """Return the expected object as it was seen, or else a placeholder for a missing one."""
    goal, key = list_watch.goal, (list_watch.namespace, expected.name)
    found = seen.get(key)
    if found and not (goal.state == "absent" and expected.uid and found.uid != expected.uid):
        return found
    api_version = list_watch.resource.api_version if list_watch.resource else expected.api_version or ""
    identity = Identity(group_of(api_version), list_watch.resource.kind if list_watch.resource else expected.kind, *key)
    missing = ObservedObject(
        identity, api_version, pending("it does not exist" if is_listed else "it could not be read")
    )
    if is_listed and goal.state == "absent":
        return replace(missing, verdict=ready("it is gone"))
    return missing


def _with_stability_checks(observed: ObservedObject, goal: Goal) -> ObservedObject:
    """Correct a verdict for `max_restarts` and `min_ready_seconds`."""
    if reason := too_many_restarts(observed, goal.max_restarts):
        return replace(observed, verdict=failed(reason))
    seconds = observed.min_ready_seconds
    if seconds and observed.verdict.status is Status.READY and time.monotonic() - observed.ready_since < seconds:
        return replace(observed, verdict=pending(f"ready for less than {seconds:g}s so far"))
    return observed


def too_many_restarts(pod: ObservedObject, limit: int | None) -> str:
    """Return why the pod exceeds `max_restarts`, or an empty string."""
    if limit is None:
        return ""
    restarts, container = pod.most_restarts()
    if restarts <= limit:
        return ""
    return f'container "{container}" restarted {count(restarts, "time")} during the wait, and max_restarts is {limit}'


def _subject(list_watch: ListWatch) -> str:
    selection = list_watch.selection
    kind = list_watch.resource.kind if list_watch.resource else selection.kind
    if name := selection.selector().name:
        return str(Identity("", kind, list_watch.namespace, name))
    return f"{kind} objects in {list_watch.namespace}" if list_watch.namespace else f"{kind} objects"


def _shortage(list_watch: ListWatch, matching: int, including_ignored: int) -> str:
    selection = list_watch.selection
    criteria = f" the selector {selection.criteria()!r}" if selection.criteria() else ""
    if matching:
        reason = f"only {matching} of the required {selection.min_count} match{criteria}"
    elif criteria:
        reason = f"nothing matches{criteria}"
    else:
        reason = "it does not exist" if selection.name else "there are none"
    ignored = including_ignored - matching
    return f"{reason}, apart from {ignored} terminating or failed" if ignored > 0 else reason
