"""What a readiness rule takes and gives, and the reading of conditions that all rules share."""

from __future__ import annotations

import enum
from typing import Any, NamedTuple

from ..common.objects import Json, dig, mappings


class Status(enum.Enum):
    READY = "ready"
    PENDING = "pending"
    FAILED = "failed"


class Verdict(NamedTuple):
    status: Status
    reason: str
    # True when it can change with no change to the object, so that a watch would never tell.
    provisional: bool = False


class Facts(NamedTuple):
    """What a rule may know besides the object. Rules read no clock and make no request."""

    age: float = float("inf")
    has_status_subresource: bool = False
    # For a PersistentVolumeClaim: its class binds on first use, and no pod uses it.
    awaits_first_consumer: bool = False


def ready(reason: str) -> Verdict:
    return Verdict(Status.READY, reason)


def pending(reason: str) -> Verdict:
    return Verdict(Status.PENDING, reason)


def failed(reason: str) -> Verdict:
    return Verdict(Status.FAILED, reason)


def condition(body: Json, name: str) -> Json:
    conditions = mappings(body, "status", "conditions")
    return next((found for found in conditions if str(found.get("type")).lower() == name.lower()), {})


def status_of(found: Json) -> str:
    return str(found.get("status")).capitalize()


def holds(body: Json, name: str) -> bool:
    return status_of(condition(body, name)) == "True"


def explain(found: Json) -> str:
    """`Ready is False (Reason): message`, without the parts that are missing."""
    reason = f" ({found['reason']})" if found.get("reason") else ""
    message = f": {found['message']}" if found.get("message") else ""
    return f"{found.get('type')} is {status_of(found)}{reason}{message}"


def is_outdated(body: Json, part: Any) -> bool:
    """Whether a status or a condition describes an earlier version of the object."""
    observed, generation = dig(part, "observedGeneration"), dig(body, "metadata", "generation")
    if isinstance(observed, str) and observed.isdecimal():
        observed = int(observed)
    return isinstance(observed, int) and isinstance(generation, int) and observed < generation


NOT_OBSERVED = pending("its controller has not seen the latest change yet")
