"""What a wait keeps of each object that it sees. It is little, so that thousands of pods fit in memory."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass
from typing import NamedTuple

from ..common.objects import (
    POD_KEEPERS,
    POD_OWNERS,
    Identity,
    Json,
    built_in_kind,
    built_in_kind_of,
    dig,
    group_of,
    identity_of,
    mappings,
    status_written_at,
    timestamp,
    version_of,
)
from ..common.owners import controller_of, deployment_name, owner_identity, owner_references, owner_uids
from ..common.selectors import by_labels
from .goal import Goal
from .pods import RESTART_SECONDS, restart_counts, seconds_since_restart
from .verdict import Facts, Status, Verdict, condition, holds


class Controller(NamedTuple):
    """The built-in workload that a pod belongs to."""

    api_version: str
    identity: Identity
    # Empty for a Deployment, which its pods do not refer to.
    uid: str = ""


@dataclass
class ObservedObject:
    identity: Identity
    api_version: str
    verdict: Verdict
    uid: str = ""
    exists: bool = False
    is_ignored: bool = False
    # A Job or a pod that has completed.
    has_succeeded: bool = False
    version: str = ""
    # It is being deleted, and stays until what it owns is gone.
    awaits_dependents: bool = False
    owners: tuple[str, ...] = ()
    # Both on this process's monotonic clock. The object has not been written since `changed_at`.
    changed_at: float = 0
    ready_since: float = 0
    # Changes when readiness was lost and regained between two looks.
    streak: object = None
    restarts: dict[str, int] | None = None
    restarts_before: dict[str, int] | None = None
    body: Json | None = None
    min_ready_seconds: float = 0
    # For a pod: the Deployment that it is of, and when a container last started again, on the monotonic clock.
    deployment: Identity | None = None
    restarted_at: float = -math.inf
    controller: Controller | None = None
    # For a workload: what selects its pods, and whether those may know better than its status.
    pod_selector: str | None = None
    may_hide_restarts: bool = False
    has_new_status: bool = False

    def most_restarts(self) -> tuple[int, str]:
        """Return the count and the name of the container that restarted most often during the wait."""
        before = self.restarts_before or {}
        return max(((now - before.get(name, 0), name) for name, now in (self.restarts or {}).items()), default=(0, ""))


def observe(
    body: Json,
    goal: Goal,
    facts: Facts,
    earlier: ObservedObject | None,
    *,
    first_look: bool,
    keep: bool,
    last_update_at: float = math.inf,
) -> ObservedObject:
    """Judge an object, and carry over what only its `earlier` state tells.

    `last_update_at` is when the server was last heard from, if `body` may have been written at any time since.
    """
    verdict = goal.judge(body, facts)
    kind = built_in_kind_of(body)
    observed = ObservedObject(
        identity_of(body),
        body["apiVersion"],
        verdict,
        uid=body["metadata"].get("uid", ""),
        exists=True,
        is_ignored=goal.ignores(body, verdict),
        has_succeeded=kind == "Job" and holds(body, "Complete"),
        version=version_of(body),
        awaits_dependents="foregroundDeletion" in (body["metadata"].get("finalizers") or ()),
        owners=owner_uids(body),
        body=body if keep or verdict.provisional else None,
        min_ready_seconds=goal.min_ready_seconds,
    )
    if kind == "Pod":
        _note_pod(observed, body, facts)
    elif kind in POD_OWNERS:
        _note_workload(observed, body, goal, facts)
    if earlier and earlier.uid != observed.uid:
        earlier = None
    if earlier and earlier.version == observed.version:
        observed.changed_at = earlier.changed_at
    else:
        observed.changed_at = min(time.monotonic(), max(last_update_at, time.monotonic() - _unchanged_for(body, facts)))
    if kind == "Pod" and goal.max_restarts is not None:
        observed.restarts = restart_counts(body)
        if earlier:
            observed.restarts_before = earlier.restarts_before
        elif first_look:
            observed.restarts_before = observed.restarts
    if goal.min_ready_seconds and verdict.status is Status.READY:
        _set_ready_since(observed, body, goal, facts, earlier, first_look=first_look)
    return observed


def _unchanged_for(body: Json, facts: Facts) -> float:
    """Return the least time that can have passed since the last write. Time stamps lack their fraction."""
    writes = (timestamp(each.get("time")) or math.inf for each in mappings(body, "metadata", "managedFields"))
    return max(0, facts.now(body) - max(writes, default=math.inf) - 1)


def _note_pod(observed: ObservedObject, pod: Json, facts: Facts) -> None:
    observed.has_succeeded = dig(pod, "status", "phase") == "Succeeded"
    if (owner := controller_of(pod)) and built_in_kind(group_of(owner["apiVersion"]), owner["kind"]) in POD_OWNERS:
        identity = owner_identity(owner, observed.identity.namespace)
        observed.controller = Controller(owner["apiVersion"], identity, owner["uid"])
    seconds = seconds_since_restart(pod, facts)
    observed.restarted_at = time.monotonic() - seconds if seconds else math.inf
    for owner in owner_references(pod):
        if owner["kind"] == "ReplicaSet" and (name := deployment_name(pod, owner["name"])):
            observed.deployment = Identity("apps", "Deployment", observed.identity.namespace, name)


def _note_workload(observed: ObservedObject, body: Json, goal: Goal, facts: Facts) -> None:
    kind, selector = body["kind"], dig(body, "spec", "selector") or {}
    labels = selector if kind == "ReplicationController" else selector.get("matchLabels") or {}
    observed.pod_selector = by_labels(labels).labels
    observed.may_hide_restarts = goal.is_by_rule and kind in POD_KEEPERS and not dig(body, "spec", "paused")
    # A pod that goes down and comes back changes its workload's status.
    observed.has_new_status = facts.now(body) - status_written_at(body) <= RESTART_SECONDS


def _set_ready_since(
    observed: ObservedObject, body: Json, goal: Goal, facts: Facts, earlier: ObservedObject | None, *, first_look: bool
) -> None:
    changed_at = condition(body, goal.condition["type"] if goal.condition else "Ready").get("lastTransitionTime")
    observed.streak = (changed_at, sum(restart_counts(body).values()) if built_in_kind_of(body) == "Pod" else 0)
    observed.ready_since = time.monotonic()
    if earlier and earlier.verdict.status is Status.READY and earlier.streak == observed.streak:
        observed.ready_since = earlier.ready_since
    elif not first_look and not (earlier and earlier.version == observed.version):
        # A watch that went silent must not cost the object the time for which it has been ready.
        observed.ready_since = observed.changed_at
    elif first_look and not goal.fields and (goal.condition or holds(body, "Ready")):
        # What has long been ready need not be watched for that long again. Time stamps lack their fraction.
        changed, created = timestamp(changed_at), timestamp(dig(body, "metadata", "creationTimestamp"))
        if changed and created:
            observed.ready_since -= max(0, facts.age - max(0, changed - created) - 1)
