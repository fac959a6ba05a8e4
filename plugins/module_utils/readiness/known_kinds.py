"""Readiness rules for the widely used custom kinds that the conventions would misjudge."""

from __future__ import annotations

from typing import NamedTuple

from ..common.objects import Json, dig, group_of, mappings
from .conventions import custom_rule
from .status_fields import quote
from .verdict import Facts, Verdict, failed, pending, ready


class KnownKind(NamedTuple):
    """A field that decides alone for the values in `ready` and `failed`. The conventions judge the rest."""

    field: str = ""
    ready: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()
    # Any other value means "not yet".
    exhaustive: bool = True
    # So does no value.
    required: bool = False
    # A field whose count `field` must reach.
    at_least: str = ""
    # Conditions, and fields of the status, that look alarming on a healthy object.
    ignored: tuple[str, ...] = ()
    # Its controller may be switched off on a working cluster, whatever the CRD promises.
    optional: bool = False


_PHASE = "/status/phase"
_ARGO_RUN = KnownKind(_PHASE, ("Successful",), ("Failed", "Error"))
_VELERO_RUN = KnownKind(_PHASE, ("Completed",), ("Failed", "FailedValidation", "PartiallyFailed"))

KNOWN_KINDS: dict[tuple[str, str], KnownKind] = {
    # These run to an end: Running is not ready, and a failure is final.
    ("argoproj.io", "AnalysisRun"): _ARGO_RUN,
    ("argoproj.io", "Experiment"): _ARGO_RUN,
    ("argoproj.io", "Workflow"): KnownKind(_PHASE, ("Succeeded",), ("Failed", "Error")),
    ("postgresql.cnpg.io", "Backup"): KnownKind(_PHASE, ("completed",), ("failed",)),
    ("velero.io", "Backup"): _VELERO_RUN,
    ("velero.io", "Restore"): _VELERO_RUN,
    # A streaming application never ends.
    ("sparkoperator.k8s.io", "SparkApplication"): KnownKind(
        "/status/applicationState/state", ("RUNNING", "COMPLETED"), ("FAILED",)
    ),
    # These sum up in one field, and keep old or minor trouble beside it.
    ("argoproj.io", "Application"): KnownKind("/status/health/status", ("Healthy", "Suspended")),
    ("argoproj.io", "Rollout"): KnownKind(_PHASE, ("Healthy", "Paused")),
    ("operators.coreos.com", "ClusterServiceVersion"): KnownKind(_PHASE, ("Succeeded",)),
    ("postgresql.cnpg.io", "Cluster"): KnownKind(_PHASE, ("Cluster in healthy state",)),
    # An upgrade may await approval for good, and old InstallPlans are cleaned up.
    ("operators.coreos.com", "Subscription"): KnownKind(
        "/status/installedCSV",
        exhaustive=False,
        required=True,
        ignored=("InstallPlanMissing", "InstallPlanPending", "state"),
    ),
    ("cluster.x-k8s.io", "MachineHealthCheck"): KnownKind(
        "/status/currentHealthy", exhaustive=False, at_least="/status/expectedMachines"
    ),
    # Flux gives an OCI repository no status, although the CRD promises Ready.
    ("source.toolkit.fluxcd.io", "HelmRepository"): KnownKind("/spec/type", ("oci",), exhaustive=False),
    # Knative Serving ships one, which is reconciled only once its encryption is turned on.
    ("networking.internal.knative.dev", "Certificate"): KnownKind(optional=True),
}


def known_kind_rule(body: Json, facts: Facts) -> Verdict:
    known = KNOWN_KINDS.get((group_of(body["apiVersion"]), body["kind"]))
    if known is None:
        return custom_rule(body, facts)
    if known.optional:
        facts = facts._replace(promises_ready=False)
    value, minimum = (dig(body, *pointer[1:].split("/")) for pointer in (known.field, known.at_least))
    reason = quote(known.field, value)
    if value in known.ready:
        return ready(reason)
    if value in known.failed:
        return failed(reason)
    if value and known.exhaustive:
        return pending(reason)
    if not value and known.required:
        return pending(f"{known.field} is not set")
    if isinstance(value, int) and isinstance(minimum, int) and value < minimum:
        return pending(f"{reason}, of {minimum}")
    return custom_rule(_without(body, known.ignored), facts)


def _without(body: Json, ignored: tuple[str, ...]) -> Json:
    if not ignored or not isinstance(body.get("status"), dict):
        return body
    status = {key: value for key, value in body["status"].items() if key not in ignored}
    conditions = [found for found in mappings(status, "conditions") if found.get("type") not in ignored]
    return {**body, "status": {**status, "conditions": conditions}}
