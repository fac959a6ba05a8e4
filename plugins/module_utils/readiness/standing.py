"""Where a wait stands: a verdict for each object, and what keeps a list as a whole from being ready."""

from __future__ import annotations

import time
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..cluster.errors import Cause
from ..common.objects import Identity, group_of
from ..common.text import count
from .feed import Feed, Key
from .goal import Goal
from .selection import Expected
from .sighting import Sighting
from .verdict import Status, failed, pending, ready

OUTCOME_UNKNOWN = "it finished and its TTL removed it before its outcome could be read"


class Gap(NamedTuple):
    """A list that failed, or that has too few matches."""

    subject: str
    reason: str
    namespace: str = ""
    final: bool = False
    # A failed list, as against a short one.
    unreadable: bool = False


@dataclass
class Standing:
    objects: list[Sighting] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)

    def having(self, status: Status) -> list[Sighting]:
        return [sighting for sighting in self.objects if sighting.verdict.status is status]

    @property
    def unready(self) -> list[Sighting]:
        return [*self.having(Status.FAILED), *self.having(Status.PENDING)]

    @property
    def is_met(self) -> bool:
        return not self.gaps and not self.unready

    @property
    def is_hopeless(self) -> bool:
        return any(gap.final for gap in self.gaps) or bool(self.having(Status.FAILED))

    def summary(self, goal: Goal) -> str:
        head = f"{len(self.having(Status.READY))} of {len(self.objects)} {goal.state}"
        if self.gaps:
            return f"{head}; waiting for {self.gaps[0].subject}: {self.gaps[0].reason}"
        unready = self.unready
        return f"{head}; waiting for {unready[0].identity}: {unready[0].verdict.reason}" if unready else head


def assess(feed: Feed, goal: Goal) -> Standing:
    selection, error = feed.selection, feed.error
    if error and goal.state == "absent" and error.cause is Cause.KIND_NOT_SERVED:
        error = None
    seen = feed.snapshot()
    if selection.expected:
        objects = [_find(feed, seen, expected, goal, error is None) for expected in selection.expected.values()]
    else:
        objects = [sighting for sighting in seen.values() if not sighting.disregarded]
        if selection.name and goal.state == "ready":
            objects += [_expired(last) for key, last in list(feed.ttl_jobs.items()) if key not in seen]
    standing = Standing([_with_steadiness(sighting, goal) for sighting in objects])
    if error:
        standing.gaps.append(Gap(_subject(feed), str(error), final=not error.transient, unreadable=True))
    elif not selection.expected and goal.state != "absent" and len(objects) < selection.min_count:
        standing.gaps.append(Gap(_subject(feed), _shortage(feed, len(objects), len(seen)), feed.namespace))
    return standing


def _find(feed: Feed, seen: dict[Key, Sighting], expected: Expected, goal: Goal, listed: bool) -> Sighting:
    key = (feed.namespace, expected.name)
    found = seen.get(key)
    if found and not (goal.state == "absent" and expected.uid and found.uid != expected.uid):
        return found
    api_version = feed.resource.api_version if feed.resource else expected.api_version or ""
    identity = Identity(group_of(api_version), feed.resource.kind if feed.resource else expected.kind, *key)
    missing = Sighting(identity, api_version, pending("it does not exist" if listed else "it could not be read"))
    if listed and goal.state == "absent":
        return replace(missing, verdict=ready("it is gone"))
    if listed and (key in feed.ttl_jobs or expected.has_ttl):
        return _expired(feed.ttl_jobs.get(key, missing))
    return missing


def _expired(last: Sighting) -> Sighting:
    if last.verdict.status is Status.PENDING:
        verdict = ready(OUTCOME_UNKNOWN)
    else:
        verdict = last.verdict._replace(reason=f"{last.verdict.reason}, and its TTL has removed it")
    return replace(last, verdict=verdict, exists=False, ready_since=float("-inf"))


def _with_steadiness(sighting: Sighting, goal: Goal) -> Sighting:
    if goal.max_restarts is not None and sighting.restarts:
        reason = too_many_restarts(sighting, goal.max_restarts)
        if reason:
            return replace(sighting, verdict=failed(reason))
    if goal.min_ready_seconds and sighting.verdict.status is Status.READY:
        steady = time.monotonic() - sighting.ready_since
        if steady < goal.min_ready_seconds:
            return replace(sighting, verdict=pending(f"ready for less than {goal.min_ready_seconds:g}s so far"))
    return sighting


def too_many_restarts(pod: Sighting, limit: int) -> str:
    restarts, container = pod.most_restarts()
    if restarts <= limit:
        return ""
    return f'container "{container}" restarted {count(restarts, "time")} during the wait, and max_restarts is {limit}'


def _subject(feed: Feed) -> str:
    selection = feed.selection
    kind = feed.resource.kind if feed.resource else selection.kind
    name = selection.name or (next(iter(selection.expected)) if len(selection.expected) == 1 else "")
    if name:
        return str(Identity("", kind, feed.namespace, name))
    return f"{kind} objects in {feed.namespace}" if feed.namespace else f"{kind} objects"


def _shortage(feed: Feed, matching: int, including_disregarded: int) -> str:
    selection = feed.selection
    criteria = f" the selector {selection.criteria()!r}" if selection.criteria() else ""
    if matching:
        reason = f"only {matching} of the required {selection.min_count} match{criteria}"
    elif criteria:
        reason = f"nothing matches{criteria}"
    else:
        reason = "it does not exist" if selection.name else "there are none"
    disregarded = including_disregarded - matching
    return f"{reason}, apart from {disregarded} terminating or failed" if disregarded > 0 else reason
