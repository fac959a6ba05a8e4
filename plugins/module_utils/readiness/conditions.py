"""Find the conditions of a custom resource that say it is not ready, by whether their types name good or bad things."""

from __future__ import annotations

from collections.abc import Iterator

from ..common.objects import Json, dig, mappings
from .verdict import NOT_OBSERVED, changed_at, explain, is_outdated, newest_by_type, status_of
from .vocabulary import (
    ACHIEVED,
    BROKEN,
    NOT_WANTED,
    STATES_OF_REST,
    UNDER_WAY,
    is_good,
    is_negated,
    is_trouble,
    is_under_way,
    words,
)

# Ready often tells only that the last good state still serves. These tell whether the latest spec took effect.
_BESIDE_READY = ("accepted", "healthy", "programmed", "reconciled", "reconcilesuccess", "resolvedrefs", "synced")
_FAULTS = ("degraded", "error", "errors", "failed", "failure")
# Lists with one entry for each thing that the object is attached to or is made of.
_PARTS = ("parents", "ancestors", "listeners", "ingress", "components")


def own_conditions(body: Json) -> dict[str, Json]:
    """Return the conditions by type in lower case. Some kinds wrap the list, or keep a mapping in its place."""
    status = body.get("status")
    listed = mappings(status, "conditions") or mappings(status, "conditionedStatus", "conditions")
    keyed = dig(status, "conditions")
    if isinstance(keyed, dict):
        listed = [{"type": name, **found} for name, found in keyed.items() if isinstance(found, dict)]
    return newest_by_type(listed)


def objections(body: Json, conditions: dict[str, Json]) -> Iterator[str]:
    """Yield each reason that the conditions give against the object being ready."""
    summary = conditions.get("ready")
    if summary and status_of(summary) == "True":
        yield from (explain(found) for found in conditions.values() if _overrules_ready(found, summary, body))
        return
    if _are_outdated(body, conditions):
        yield NOT_OBSERVED.reason
    is_paused = any(_is_pause(found) for found in conditions.values())
    bad = [found for found in conditions.values() if _is_objection(found, is_paused=is_paused)]
    if bad and not _are_superseded(bad, conditions):
        yield from map(explain, bad)
    if not any(status_of(found) == "True" for found in conditions.values()):
        # With no good news at all, even a word that we do not know reads as a step that has not been taken.
        yield from (explain(found) for found in conditions.values() if _names_a_step(found) and not is_paused)


def objections_of_parts(body: Json) -> Iterator[str]:
    """Yield the objections in lists such as `status.parents`, whose entries have their own conditions."""
    for key in _PARTS:
        parts = [newest_by_type(mappings(part, "conditions")) for part in mappings(body, "status", key)]
        # A parent that the spec no longer names may keep its entry for good.
        current = {index: part for index, part in enumerate(parts) if part and not _are_outdated(body, part)}
        if any(parts) and not current:
            yield NOT_OBSERVED.reason
        for index, part in current.items():
            yield from (f"in /status/{key}/{index}, {reason}" for reason in objections(body, part))


def _are_outdated(body: Json, conditions: dict[str, Json]) -> bool:
    """Return whether no condition is current. One is enough, as controllers renew only those that they touch."""
    dated = [found for found in conditions.values() if found.get("observedGeneration")]
    return bool(dated) and all(is_outdated(body, found) for found in dated)


def _is_pause(found: Json) -> bool:
    return status_of(found) == "True" and words(found.get("type"))[-1:] in (["paused"], ["suspended"])


def _is_objection(found: Json, *, is_paused: bool) -> bool:
    name, status, reason = words(found.get("type")), status_of(found), words(found.get("reason"))
    if not name or found.get("severity") == "Info":
        return False
    if name == ["progressing"]:
        # As on a Deployment, it may stay True after the rollout, and turn False when that times out.
        return is_trouble(reason) or (status != "False" and not is_good(reason))
    if name == ["fallback"]:
        return status == "True"
    if name[0] == "no":
        return status == "False" and name[-1] in BROKEN
    if is_negated(name) or name[-1] in BROKEN or name[0] in ("failed", "error", "invalid"):
        return status == "True" and is_trouble(name)
    if name[-1] in UNDER_WAY:
        # `AutoScaling` or `Processing` may name a feature, or the normal state.
        return status == "True" and is_under_way(name) and name[-1] != "scaling" and not is_good(reason)
    if name[-1] in ACHIEVED or "".join(name).endswith(("resolvedrefs", "uptodate")):
        is_unmet = status in ("False", "Degraded") or (status == "Unknown" and not is_paused)
        ended_badly = status == "True" and reason[-1:] in (["failed"], ["error"], ["failure"]) and is_trouble(reason)
        return ended_badly or (is_unmet and not NOT_WANTED.search(str(found.get("reason"))))
    if name == ["running"] and status == "True":
        # What runs may be the reconciliation, as with operators that are written in Ansible.
        message_words = words(found.get("message"))
        return reason == ["running"] and (
            is_under_way(message_words[:1]) or message_words == ["running", "reconciliation"]
        )
    return status != "True" and name[-1] not in STATES_OF_REST and is_trouble(reason)


def _names_a_step(found: Json) -> bool:
    name = words(found.get("type"))
    is_neutral = not name or name[-1] in STATES_OF_REST or is_trouble(name) or found.get("severity") == "Info"
    return not is_neutral and name[-1].endswith(("ed", "able")) and not NOT_WANTED.search(str(found.get("reason")))


def _overrules_ready(found: Json, summary: Json, body: Json) -> bool:
    """Return whether a condition holds the object up although Ready is True."""
    name = words(found.get("type"))
    if not _is_objection(found, is_paused=True) or is_outdated(body, found):
        return False
    if "".join(name) in _BESIDE_READY or name in (["degraded"], ["fallback"]):
        return True
    if name == ["progressing"]:
        is_relevant = is_under_way(words(found.get("reason"))) or is_trouble(words(found.get("reason")))
    else:
        is_relevant = name[-1] in (*_FAULTS, "updating", "upgrading")
    return is_relevant and not _is_older(found, summary)


def _are_superseded(bad: list[Json], conditions: dict[str, Json]) -> bool:
    """Return whether the `bad` conditions are all older than one that reports success.

    Some controllers add a True condition for each step, and never take one back.
    """
    if any(status_of(found) != "True" for found in conditions.values()):
        return False
    ends = [conditions[name] for name in ("running", "succeeded", "complete", "completed") if name in conditions]
    return any(all(_is_older(found, end) for found in bad) for end in ends)


def _is_older(found: Json, other: Json) -> bool:
    return 0 < changed_at(found) < changed_at(other)
