"""What a readiness rule takes and gives, and the reading of conditions that all rules share."""

from __future__ import annotations

import enum
from typing import Any, NamedTuple

from ..common.objects import Json, dig, mappings, timestamp
from ..plan.outcome import ASSUMED_REASON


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
    # Without the subresource: the CRD has a status in its schema or a printer column.
    promises_status: bool = False
    # For a PersistentVolumeClaim: its class binds on first use, and no pod uses it.
    awaits_first_consumer: bool = False
    # The CRD has a printer column for the Ready condition. None while that matters and is not known.
    promises_ready: bool | None = False
    # The kind's plural and short names.
    other_names: tuple[str, ...] = ()

    def now(self, body: Json) -> float:
        """Return the current time by the API server's clock."""
        return (timestamp(dig(body, "metadata", "creationTimestamp")) or 0) + self.age


def ready(reason: str) -> Verdict:
    return Verdict(Status.READY, reason)


def pending(reason: str) -> Verdict:
    return Verdict(Status.PENDING, reason)


def failed(reason: str) -> Verdict:
    return Verdict(Status.FAILED, reason)


def condition(body: Json, name: str) -> Json:
    return newest_by_type(mappings(body, "status", "conditions")).get(name.lower(), {})


def newest_by_type(conditions: list[Json]) -> dict[str, Json]:
    """Map each type, in lower case, to its condition. Of two, the later in time wins, or else in the list."""
    newest: dict[str, Json] = {}
    for found in conditions:
        name = str(found.get("type")).lower()
        if name not in newest or not 0 < changed_at(found) < changed_at(newest[name]):
            newest[name] = found
    return newest


def changed_at(found: Json) -> float:
    return max(timestamp(found.get(key)) or 0 for key in ("lastTransitionTime", "lastUpdateTime"))


def status_of(found: Json) -> str:
    return str(found.get("status")).capitalize()


def holds(body: Json, name: str) -> bool:
    """Return whether the object's condition of this type is True."""
    return status_of(condition(body, name)) == "True"


def explain(found: Json) -> str:
    """Describe a condition as `Ready is False (Reason): message`, without the parts that are missing."""
    reason = f" ({found['reason']})" if found.get("reason") else ""
    message = f": {found['message']}" if found.get("message") else ""
    return f"{found.get('type')} is {status_of(found)}{reason}{message}"


def is_outdated(body: Json, part: Any) -> bool:
    """Return whether a status or a condition describes an earlier generation of the object."""
    observed, generation = dig(part, "observedGeneration"), dig(body, "metadata", "generation")
    if isinstance(observed, str) and observed.isdecimal():
        observed = int(observed)
    return isinstance(observed, int) and isinstance(generation, int) and observed < generation


NOT_OBSERVED = pending("its controller has not seen the latest change yet")
ASSUMED_READY = ready(ASSUMED_REASON)
