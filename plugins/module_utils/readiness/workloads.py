"""Readiness rules for the built-in kinds that run pods."""

from __future__ import annotations

from ..common.objects import Json, annotation, built_in_kind_of, dig, is_terminating, mappings
from ..common.owners import controller_of
from ..common.text import count
from .pods import RESTART_SECONDS
from .verdict import NOT_OBSERVED, Facts, Status, Verdict, changed_at, condition, explain, failed, holds, pending, ready

# As with a paused Deployment, nothing happens until someone resumes it.
SUSPENDED = ready("it is suspended")


def deployment_rule(body: Json, _facts: Facts) -> Verdict:
    if not dig(body, "status", "observedGeneration"):
        return NOT_OBSERVED
    wanted = _desired_replicas(body)
    total, updated, available = _counts(body, "replicas", "updatedReplicas", "availableReplicas")
    if dig(body, "spec", "paused"):
        # Nothing rolls out until someone resumes it, so the replicas that it has are all there is to wait for.
        if total and available < wanted:
            return pending(f"paused, with {_n_of(available, wanted)} available")
        return ready("its rollout is paused")
    if updated < wanted and total > updated:
        shortfall = f"{_n_of(updated, wanted)} updated"
    elif total > updated:
        shortfall = f"{count(total - updated, 'old replica')} still running"
        if 0 < available < total:
            shortfall = f"{count(total - available, 'replica')} not available yet, with {shortfall}"
    else:
        shortfall = _shortfall(total, available, wanted)
    if total > updated and wanted and not available:
        shortfall = f"no replica available, and {shortfall}"
    if not shortfall:
        return ready(f"{_n_of(available, wanted)} available")
    if _has_passed_its_deadline(body):
        return failed(f"its progress deadline passed (ProgressDeadlineExceeded), with {shortfall}")
    return pending(with_replica_failure(body, shortfall))


def replica_set_rule(body: Json, _facts: Facts) -> Verdict:
    if not dig(body, "status", "observedGeneration"):
        return NOT_OBSERVED
    wanted = _desired_replicas(body)
    total, available = _counts(body, "replicas", "availableReplicas")
    shortfall = _shortfall(total, available, wanted)
    return pending(with_replica_failure(body, shortfall)) if shortfall else ready(f"{_n_of(wanted, wanted)} available")


def stateful_set_rule(body: Json, _facts: Facts) -> Verdict:
    if not dig(body, "status", "observedGeneration"):
        return NOT_OBSERVED
    wanted = _desired_replicas(body)
    total, updated, available = _counts(body, "replicas", "updatedReplicas", "availableReplicas")
    shortfall = _shortfall(total, available, wanted)
    if shortfall:
        return pending(shortfall)
    if dig(body, "spec", "updateStrategy", "type") != "OnDelete":
        to_update = wanted - (dig(body, "spec", "updateStrategy", "rollingUpdate", "partition") or 0)
        if updated < to_update:
            return pending(f"{_n_of(updated, to_update)} updated")
    return ready(f"{_n_of(available, wanted)} available")


def daemon_set_rule(body: Json, _facts: Facts) -> Verdict:
    if not dig(body, "status", "observedGeneration"):
        return NOT_OBSERVED
    wanted, updated, available = _counts(body, "desiredNumberScheduled", "updatedNumberScheduled", "numberAvailable")
    if not wanted:
        return ready("no node is meant to run it")
    if available < wanted:
        return pending(f"{_n_of(available, wanted, 'pod')} available")
    if updated < wanted and dig(body, "spec", "updateStrategy", "type") != "OnDelete":
        return pending(f"{_n_of(updated, wanted, 'pod')} updated")
    return ready(f"{_n_of(available, wanted, 'pod')} available")


def job_rule(body: Json, _facts: Facts) -> Verdict:
    # FailureTarget is as final as Failed, which follows only once the pods have stopped.
    for name in ("Failed", "FailureTarget"):
        if holds(body, name):
            found = condition(body, name)
            return failed(f"{found.get('message') or 'it failed'} ({found.get('reason') or name})")
    if holds(body, "Complete"):
        return ready("it has completed")
    if dig(body, "spec", "suspend"):
        return SUSPENDED
    succeeded, active, failures = _counts(body, "succeeded", "active", "failed")
    completions = _n_of(succeeded, dig(body, "spec", "completions") or 1, "completion")
    return pending(f"{completions}, {active} active, {failures} failed")


def with_earlier_failure(verdict: Verdict, body: Json) -> Verdict:
    """Add to the verdict on a Job that failed before this run when it did, and how to run it again."""
    is_failed_job = built_in_kind_of(body) == "Job" and verdict.status is Status.FAILED and holds(body, "Failed")
    if not is_failed_job or controller_of(body) or is_terminating(body):
        return verdict
    failed_at = condition(body, "Failed").get("lastTransitionTime") or "an unknown time"
    advice = "`recreate: true` on the task that applies it runs it again"
    return failed(f"{verdict.reason}; it failed at {failed_at} and has not run since; {advice}")


def has_job_ended(job: Json) -> bool:
    return holds(job, "Complete") or holds(job, "Failed")


def pods_wanted(controller: Json, succeeded: int) -> int:
    """Return how many pods the controller wants running now. `succeeded` are those known to have done their work."""
    if controller["kind"] == "DaemonSet":
        return dig(controller, "status", "desiredNumberScheduled") or 0
    if controller["kind"] == "Deployment":
        # During a rollout it has more than its replicas.
        return max(_desired_replicas(controller), *_counts(controller, "replicas"))
    if controller["kind"] != "Job":
        return _desired_replicas(controller)
    if job_rule(controller, Facts()).status is not Status.PENDING:
        return 0
    parallelism, completions = (dig(controller, "spec", key) for key in ("parallelism", "completions"))
    succeeded = max(succeeded, *_counts(controller, "succeeded"))
    if completions is None:
        return 0 if succeeded else parallelism
    return min(parallelism, completions - succeeded)


def pods_to_roll_out(controller: Json) -> int:
    """Return how many pods of its latest template a Deployment has still to create."""
    if controller["kind"] != "Deployment" or dig(controller, "spec", "paused"):
        return 0
    observed, updated = _counts(controller, "observedGeneration", "updatedReplicas")
    return max(0, _desired_replicas(controller) - (updated if observed >= controller["metadata"]["generation"] else 0))


def is_of_earlier_revision(pod: Json, controller: Json) -> bool:
    """Return whether a pod that is not ready would get a newer template, but only if someone deleted it."""
    labels, strategy = dig(pod, "metadata", "labels") or {}, dig(controller, "spec", "updateStrategy")
    if controller.get("kind") == "DaemonSet" and dig(strategy, "type") == "OnDelete":
        latest = annotation(controller, "deprecated.daemonset.template.generation")
        return labels.get("pod-template-generation", latest) != latest
    latest, ordinal = dig(controller, "status", "updateRevision"), pod["metadata"]["name"].rpartition("-")[2]
    if not latest or not ordinal.isdecimal() or labels.get("controller-revision-hash", latest) == latest:
        return False
    first = dig(controller, "spec", "ordinals", "start") or 0
    return int(ordinal) >= first + (dig(strategy, "rollingUpdate", "partition") or 0)


def has_just_recovered(body: Json, facts: Facts) -> bool:
    """Return whether a Deployment lost its pods after its rollout, and has only just got them back."""
    recovered, rolled_out = (changed_at(condition(body, name)) for name in ("Available", "Progressing"))
    return rolled_out < recovered and facts.now(body) - recovered <= RESTART_SECONDS


def _has_passed_its_deadline(body: Json) -> bool:
    """Return whether the current rollout has timed out.

    After a rollback, the controller leaves the failed rollout's condition in place for a moment.
    """
    progress = condition(body, "Progressing")
    writes = (entry for entry in mappings(body, "metadata", "managedFields") if not entry.get("subresource"))
    edits = [entry["time"] for entry in writes if entry.get("time") and dig(entry, "fieldsV1", "f:spec")]
    is_current = not edits or progress.get("lastUpdateTime", "") > max(edits)
    return progress.get("reason") == "ProgressDeadlineExceeded" and is_current


def _desired_replicas(body: Json) -> int:
    replicas = dig(body, "spec", "replicas")
    return 1 if replicas is None else replicas


def _counts(body: Json, *names: str) -> list[int]:
    return [dig(body, "status", name) or 0 for name in names]


def _n_of(part: int, whole: int, noun: str = "replica") -> str:
    return f"{part} of {count(whole, noun)}"


def _shortfall(total: int, available: int, wanted: int) -> str:
    if available < wanted:
        return f"{_n_of(available, wanted)} available"
    return f"{count(total - wanted, 'surplus replica')} still running" if total > wanted else ""


def with_replica_failure(body: Json, shortfall: str) -> str:
    if holds(body, "ReplicaFailure"):
        return f"{shortfall}; {explain(condition(body, 'ReplicaFailure'))}"
    return shortfall
