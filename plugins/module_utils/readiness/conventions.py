"""Judge a kind that has no rule of its own. Only a clear sign holds it up, since a false "pending" hangs a playbook."""

from __future__ import annotations

from collections.abc import Iterator

from ..common.objects import Json, dig
from ..common.trees import leaves_of
from .conditions import objections, objections_of_parts, own_conditions
from .status_fields import main_objections, other_objections, quote, ready_field
from .verdict import (
    ASSUMED_READY,
    NOT_OBSERVED,
    Facts,
    Status,
    Verdict,
    explain,
    is_outdated,
    pending,
    ready,
    status_of,
)
from .vocabulary import FIRST_STEPS, words

# How long a controller gets to write a first status, before we conclude that the kind never has one.
STATUS_GRACE_SECONDS = 10
_EPOCH = "1970-01-01T00:00:00Z"
_SUMMARIES = ("ready", "available", "healthy", "programmed", "succeeded", "complete")
_OBSERVED_GENERATIONS = ("lastEvaluatedGeneration", "lastObservedGeneration", "reconciledGeneration")


def standard_rule(body: Json, _facts: Facts) -> Verdict:
    """Judge by Ready, Available, Stalled and Reconciling, which mean the same for every kind."""
    found = own_conditions(body)
    summary = found.get("ready") or found.get("available")
    alarms = _alarms(found)
    if any(is_outdated(body, part) for part in (summary, *alarms)):
        return NOT_OBSERVED
    if alarms:
        return Verdict(Status.FAILED if alarms[0] is found.get("stalled") else Status.PENDING, explain(alarms[0]))
    if summary:
        return ready(f"{summary['type']} is True") if status_of(summary) == "True" else pending(explain(summary))
    return ready("it exists")


def custom_rule(body: Json, facts: Facts) -> Verdict:
    """Judge a custom resource by all of its status, and by what its CRD announces."""
    if _is_scaled_to_zero(body):
        return ready("it is scaled to zero")
    standard = standard_rule(body, facts)
    if standard.status is not Status.READY:
        return standard
    objection = next(_objections(body), "")
    if objection:
        return pending(objection)
    ready_reason = why_ready(body)
    if ready_reason:
        return ready(ready_reason)
    if facts.promises_ready:
        return pending("it has no Ready condition yet, which its CRD promises; is its controller running?")
    if (facts.has_status_subresource or facts.promises_status) and may_get_a_status(body, facts.age):
        return Verdict(Status.PENDING, "its controller has not written a status yet", provisional=True)
    if facts.promises_ready is None:
        return Verdict(Status.PENDING, "its status says nothing, and its CRD could not be read yet", provisional=True)
    return ASSUMED_READY


def may_get_a_status(body: Json, age: float) -> bool:
    return has_no_status(body) and age < STATUS_GRACE_SECONDS


def has_no_status(body: Json) -> bool:
    """Return whether the status is missing, or holds only empty values, as `conditions: []` does."""
    return all(leaf in (None, "") for leaf in leaves_of(body.get("status")))


def why_ready(body: Json) -> str:
    """Return what in the status says that the object is ready, whatever else the status holds."""
    found = own_conditions(body)
    summaries = (found[name] for name in _SUMMARIES if name in found and status_of(found[name]) == "True")
    return next((f"{summary['type']} is True" for summary in summaries), "") or ready_field(_status(body))


def is_inconclusive(body: Json) -> bool:
    """Return whether the status says nothing either way, so that only the CRD can tell."""
    return not why_ready(body) and "ready" not in own_conditions(body) and not any(_objections(body))


def _default_conditions(conditions: dict[str, Json]) -> Iterator[str]:
    """Yield the conditions if all are the CRD's defaults, as in Gateway API, which no controller has replaced yet."""
    if all(
        found.get("lastTransitionTime") == _EPOCH and status_of(found) == "Unknown" for found in conditions.values()
    ):
        yield from map(explain, conditions.values())


def _is_scaled_to_zero(body: Json) -> bool:
    """Return whether the only bad sign is that Available is not True, on an object that wants no replicas."""
    found = own_conditions(body)
    available = found.get("available")
    if not available or "ready" in found or _alarms(found) or is_outdated(body, available):
        return False
    return status_of(available) != "True" and dig(body, "spec", "replicas") == 0 and not dig(body, "status", "replicas")


def _alarms(conditions: dict[str, Json]) -> list[Json]:
    return [conditions[name] for name in ("stalled", "reconciling") if status_of(conditions.get(name, {})) == "True"]


def _status(body: Json) -> Json:
    status = body.get("status")
    return status if isinstance(status, dict) else {}


def _objections(body: Json) -> Iterator[str]:
    status, conditions = _status(body), own_conditions(body)
    if any(is_outdated(body, {"observedGeneration": status.get(key)}) for key in _OBSERVED_GENERATIONS):
        yield NOT_OBSERVED.reason
    yield from _default_conditions(conditions)
    yield from objections(body, conditions)
    # A Ready condition that is known to be about this very spec overrules the phase.
    if not conditions.get("ready", {}).get("observedGeneration"):
        yield from main_objections(status)
    # A controller that sums up in Ready has weighed the rest itself.
    if "ready" not in conditions:
        yield from objections_of_parts(body)
        yield from other_objections(body, status)
        yield from _first_steps(status, conditions)


def _first_steps(status: Json, conditions: dict[str, Json]) -> Iterator[str]:
    """Yield an objection if the status only says that the controller has begun its work."""
    if "atProvider" in status:
        yield "it has no Ready condition yet, which Crossplane gives each managed resource"
    steps = {key: words(value)[-1:] for key, value in status.items() if words(key)[-1:] in (["phase"], ["status"])}
    last_words = [*steps.values(), *(words(found.get("type"))[-1:] for found in conditions.values())]
    if (
        last_words
        and all(last and last[0] in FIRST_STEPS for last in last_words)
        and not ready_field({**status, **dict.fromkeys(steps)})
    ):
        first = [*(quote(f"/status/{key}", status[key]) for key in steps), *map(explain, conditions.values())]
        yield f"{first[-1]}, which is only a first step"
