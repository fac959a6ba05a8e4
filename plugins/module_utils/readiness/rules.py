"""Object in, verdict out. To teach the collection a kind, add a rule to the table at the end."""

from __future__ import annotations

from collections.abc import Callable

from ..common.objects import Json, built_in_kind_of, dig, has_ttl, is_terminating, mappings
from ..common.text import some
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
from .workloads import daemon_set_rule, deployment_rule, job_rule, replica_set_rule, stateful_set_rule

Rule = Callable[[Json, Facts], Verdict]

# How long a controller gets to write a first status, before we conclude that the kind never has one.
STATUS_GRACE_SECONDS = 10


def judge(body: Json, facts: Facts) -> Verdict:
    if is_leaving(body):
        return pending(why_still_there(body))
    if is_outdated(body, body.get("status")):
        return NOT_OBSERVED
    return _RULES.get(built_in_kind_of(body), _conditions_rule)(body, facts)


def is_leaving(body: Json) -> bool:
    """For a Job with a TTL, deletion follows its end and takes nothing from its outcome."""
    is_expiring = has_ttl(body) and (holds(body, "Complete") or holds(body, "Failed"))
    return is_terminating(body) and not is_expiring


def why_still_there(body: Json) -> str:
    if not is_terminating(body):
        return "it still exists"
    reasons = []
    finalizers = dig(body, "metadata", "finalizers")
    if finalizers:
        reasons.append(f"held by the finalizer {some(finalizers)}, which its controller has not removed")
    if built_in_kind_of(body) in ("Namespace", "CustomResourceDefinition"):
        for found in mappings(body, "status", "conditions"):
            if status_of(found) == "True" and found["type"].startswith(("Namespace", "Terminating")):
                reasons.append(found.get("message") or found["type"])
    return "it is being deleted" + (f": {'; '.join(reasons)}" if reasons else "")


def _conditions_rule(body: Json, facts: Facts) -> Verdict:
    found = {name: condition(body, name) for name in ("Stalled", "Reconciling", "Ready", "Available")}
    summary = found["Ready"] or found["Available"]
    alarms = [found[name] for name in ("Stalled", "Reconciling") if status_of(found[name]) == "True"]
    if any(is_outdated(body, part) for part in (summary, *alarms)):
        return NOT_OBSERVED
    if alarms:
        return (failed if alarms[0] is found["Stalled"] else pending)(explain(alarms[0]))
    if summary:
        return ready(f"{summary['type']} is True") if status_of(summary) == "True" else pending(explain(summary))
    awaits_status = facts.has_status_subresource and not body.get("status") and not built_in_kind_of(body)
    if awaits_status and facts.age < STATUS_GRACE_SECONDS:
        return Verdict(Status.PENDING, "its controller has not written a status yet", provisional=True)
    return ready("it exists")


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
