"""Judge whether an object is ready. Built-in kinds are in the table at the end, and custom ones in `known_kinds`."""

from __future__ import annotations

from collections.abc import Callable

from ..common.objects import Json, built_in_kind_of, dig, has_ttl, is_terminating, mappings
from ..common.text import some
from .conventions import custom_rule, standard_rule
from .known_kinds import known_kind_rule
from .pods import pod_rule
from .verdict import (
    NOT_OBSERVED,
    Facts,
    Status,
    Verdict,
    condition,
    explain,
    failed,
    holds,
    is_outdated,
    pending,
    ready,
    status_of,
)
from .workloads import (
    SUSPENDED,
    daemon_set_rule,
    deployment_rule,
    has_job_ended,
    job_rule,
    replica_set_rule,
    stateful_set_rule,
)

Rule = Callable[[Json, Facts], Verdict]


def judge(body: Json, facts: Facts, *, use_known_kinds: bool = True) -> Verdict:
    """Return the verdict on an object. Turn `use_known_kinds` off to measure the conventions alone."""
    if is_being_deleted(body):
        return pending(why_still_there(body))
    if is_outdated(body, body.get("status")):
        return NOT_OBSERVED
    kind = built_in_kind_of(body)
    if kind:
        return _RULES.get(kind, standard_rule)(body, facts)
    return (known_kind_rule if use_known_kinds else custom_rule)(body, facts)


def judge_hook(body: Json, facts: Facts) -> Verdict:
    """Judge a hook. A suspended Job is not ready here, since what follows a hook needs it to have run."""
    verdict = judge(body, facts)
    return pending(verdict.reason) if verdict is SUSPENDED else verdict


def is_being_deleted(body: Json) -> bool:
    """Return whether the object is terminating, unless it is a Job that its TTL removes after its end."""
    return is_terminating(body) and not (has_ttl(body) and has_job_ended(body))


def why_still_there(body: Json) -> str:
    if not is_terminating(body):
        return "it still exists"
    reasons = []
    finalizers = dig(body, "metadata", "finalizers")
    if finalizers == ["foregroundDeletion"]:
        return "it is being deleted, and what it owns is not gone yet"
    if finalizers:
        reasons.append(f"held by the finalizer {some(finalizers)}, which its controller has not removed")
    if built_in_kind_of(body) in ("Namespace", "CustomResourceDefinition"):
        for found in mappings(body, "status", "conditions"):
            if status_of(found) == "True" and found["type"].startswith(("Namespace", "Terminating")):
                reasons.append(found.get("message") or found["type"])
    return "it is being deleted" + (f": {'; '.join(reasons)}" if reasons else "")


def _needs_condition(name: str) -> Rule:
    def rule(body: Json, _facts: Facts) -> Verdict:
        found = condition(body, name)
        if holds(body, name):
            return ready(f"{name} is True")
        return pending(explain(found) if found else f"it has no {name} condition yet")

    return rule


def _crd_rule(body: Json, facts: Facts) -> Verdict:
    accepted = condition(body, "NamesAccepted")
    if status_of(accepted) == "False":
        return failed(explain(accepted))
    return _needs_condition("Established")(body, facts)


def _namespace_rule(body: Json, _facts: Facts) -> Verdict:
    phase = dig(body, "status", "phase")
    return ready("it is Active") if phase == "Active" else pending(f"it is {phase or 'not Active yet'}")


def _pvc_rule(body: Json, facts: Facts) -> Verdict:
    phase = dig(body, "status", "phase")
    if phase == "Bound":
        return ready("it is Bound")
    if phase == "Lost":
        return failed("it has lost its volume")
    if facts.awaits_first_consumer:
        return Verdict(Status.READY, "it will be bound when a pod first uses it", provisional=True)
    return Verdict(Status.PENDING, "it is not bound to a volume", provisional=True)


def _service_rule(body: Json, _facts: Facts) -> Verdict:
    if dig(body, "spec", "type") != "LoadBalancer":
        return ready("it exists")
    if any(way.get("ip") or way.get("hostname") for way in mappings(body, "status", "loadBalancer", "ingress")):
        return ready("its load balancer has an address")
    return pending("its load balancer has no address yet")


_RULES: dict[str, Rule] = {
    "APIService": _needs_condition("Available"),
    "CustomResourceDefinition": _crd_rule,
    "DaemonSet": daemon_set_rule,
    "Deployment": deployment_rule,
    "Job": job_rule,
    "Namespace": _namespace_rule,
    "Node": _needs_condition("Ready"),
    "PersistentVolumeClaim": _pvc_rule,
    "Pod": pod_rule,
    "ReplicaSet": replica_set_rule,
    "ReplicationController": replica_set_rule,
    "Service": _service_rule,
    "StatefulSet": stateful_set_rule,
}
