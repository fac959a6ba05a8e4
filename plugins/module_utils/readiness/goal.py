"""What the user is waiting for: a state, and perhaps a condition or fields in place of the kind's own rule."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..common.objects import Json, built_in_kind_of, dig, is_terminating, same_json
from ..common.owners import controller_of
from ..common.quantities import has_unit, is_same_quantity
from ..common.text import some
from ..common.trees import values_matching
from . import rules
from .rules import Rule, is_being_deleted, why_still_there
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


class Goal(NamedTuple):
    state: str = "ready"
    condition: Json | None = None
    fields: Json | None = None
    min_ready_seconds: float = 0
    max_restarts: int | None = None
    # Judges an object if none of `condition`, `fields` and `fields_present` is given.
    rule: Rule = rules.judge
    # The user has asked for `min_ready_seconds`, which takes a workload's pods to prove.
    must_see_pods: bool = False
    fields_present: Sequence[str] | None = None

    @property
    def word(self) -> str:
        """Return the state as messages name it."""
        return "gone" if self.state == "absent" else self.state

    @property
    def is_by_rule(self) -> bool:
        return self.state == "ready" and not (self.condition or self.fields or self.fields_present)

    def judge(self, body: Json, facts: Facts) -> Verdict:
        if self.state == "absent" or is_being_deleted(body):
            return pending(why_still_there(body))
        if self.state == "present":
            return ready("it exists")
        if self.is_by_rule:
            return self.rule(body, facts)
        unmet = self.unmet(body)
        if unmet is None:
            return ready("it is as required")
        if built_in_kind_of(body) == "Job" and holds(body, "Complete") and self._misses_in_status(body):
            return failed(f"it has completed, so this cannot change: {unmet.reason}")
        own = self.rule(body, facts)
        return own if own.status is Status.FAILED and _has_ended(body) else unmet

    def ignores(self, body: Json, verdict: Verdict) -> bool:
        """Return whether a pod is terminating, or will be replaced by its controller, so that it does not count."""
        if self.state == "absent" or built_in_kind_of(body) != "Pod" or verdict.status is Status.READY:
            return False
        return is_terminating(body) or (dig(body, "status", "phase") == "Failed" and bool(controller_of(body)))

    def _misses_in_status(self, body: Json) -> bool:
        """Return whether the status misses the goal. The metadata of an object that has ended can still change."""
        fields = {pointer: value for pointer, value in (self.fields or {}).items() if pointer.startswith("/status/")}
        present = [pointer for pointer in self.fields_present or () if pointer.startswith("/status/")]
        return self._replace(fields=fields, fields_present=present).unmet(body) is not None

    def unmet(self, body: Json) -> Verdict | None:
        """Return why the object lacks the goal's condition or fields, or None if it has them."""
        if is_outdated(body, body.get("status")):
            return NOT_OBSERVED
        if self.condition:
            found = condition(body, self.condition["type"])
            if not found:
                return pending(f"it has no {self.condition['type']} condition yet")
            if is_outdated(body, found):
                return NOT_OBSERVED
            reason = self.condition.get("reason")
            if status_of(found) != status_of(self.condition) or reason not in (None, found.get("reason")):
                return pending(explain(found))
        for pointer, expected in (self.fields or {}).items():
            found_values = [each for each in values_matching(body, pointer) if each is not None]
            if not (any(_agrees(each, expected) for each in found_values) if found_values else expected is None):
                return pending(_mismatch(body, pointer, found_values, expected))
        for pointer in self.fields_present or ():
            if all(each in (None, "", [], {}) for each in values_matching(body, pointer)):
                return pending(f"{pointer} has no value")
        return None


def _has_ended(body: Json) -> bool:
    kind = built_in_kind_of(body)
    return kind == "Pod" or (kind == "Job" and holds(body, "Failed"))


def _agrees(actual: Any, expected: Any) -> bool:
    """Compare a field leniently, since templating turns 3 into "3", and YAML turns "True" into true."""
    # Without a unit, these might be the versions 1.10 and 1.1.
    if (has_unit(actual) or has_unit(expected)) and is_same_quantity(actual, expected):
        return True
    if isinstance(actual, (bool, int, float)) and isinstance(expected, str):
        return json.dumps(actual) == expected.lower()
    if isinstance(expected, (bool, int, float)) and isinstance(actual, str):
        return json.dumps(expected) == actual.lower()
    return same_json(actual, expected)


def _mismatch(body: Json, pointer: str, values: Sequence[Any], expected: Any) -> str:
    if not values:
        hint = "; Kubernetes leaves out most fields that are 0 or false, and null matches those"
        return f"{pointer} is not set{hint if expected in (0, False) else ''}"
    if built_in_kind_of(body) == "Secret":
        return f"{pointer} has another value"
    return f"{pointer} is {some(list(map(json.dumps, values)))}, not {json.dumps(expected)}"
