"""Turn the `readiness` option into a rule, which falls back on the built-in rules."""

from __future__ import annotations

from collections.abc import Sequence

from ..common.objects import Json, group_of
from .goal import Goal
from .rules import Rule, is_being_deleted, judge
from .status_fields import quote
from .verdict import Facts, Status, Verdict, condition, explain, failed, pending, ready


def rule_from(entries: Sequence[Json] | None) -> Rule:
    def rule(body: Json, facts: Facts) -> Verdict:
        matching = [entry for entry in entries or () if _matches(entry, body, facts)]
        if not matching or is_being_deleted(body):
            return judge(body, facts)
        # The first one wins, unless it is written for another version and a later one is not.
        entry = min(matching, key=lambda each: each["api_version"] not in (None, body["apiVersion"]))
        if entry["failed"] and _unmet(entry["failed"], body) is None:
            return failed(f"{_describe(entry['failed'], body)}, which `readiness` counts as failed")
        if entry["ready"]:
            return _unmet(entry["ready"], body) or ready(_describe(entry["ready"], body))
        own = judge(body, facts)
        return pending(own.reason) if own.status is Status.FAILED else own

    return rule


def _matches(entry: Json, body: Json, facts: Facts) -> bool:
    """Return whether an entry is for this kind, in any version of its group, since `depends-on` names none."""
    group = group_of(body["apiVersion"])
    name, _dot, suffix = entry["kind"].lower().partition(".")
    groups = [group_of(entry["api_version"]) if entry["api_version"] else group, suffix or group]
    return name in (body["kind"].lower(), *facts.other_names) and set(groups) == {group}


def _unmet(test: Json, body: Json) -> Verdict | None:
    return Goal(condition=test["condition"], fields=test["fields"], fields_present=test["fields_present"]).unmet(body)


def _describe(test: Json, body: Json) -> str:
    """Say how the object passes a test, without the values of a Secret's fields."""
    parts = [explain(condition(body, test["condition"]["type"]))] if test["condition"] else []
    for pointer, value in (test["fields"] or {}).items():
        parts.append(f"{pointer} matches" if body["kind"] == "Secret" else quote(pointer, value))
    parts += [f"{pointer} is set" for pointer in test["fields_present"] or ()]
    return " and ".join(parts)
