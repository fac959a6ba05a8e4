"""Selectors: the one that narrows a list request, and the label selectors that objects hold."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from .objects import Json, dig, mappings


class Selector(NamedTuple):
    """Which objects a list or a watch returns. `labels` and `fields` are written as for kubectl."""

    labels: str = ""
    fields: str = ""
    name: str = ""


EVERYTHING = Selector()


def by_labels(labels: Mapping[str, str]) -> Selector:
    return Selector(",".join(f"{key}={value}" for key, value in sorted(labels.items())))


def pod_selector_of(body: Json) -> Json | None:
    """Return the label selector of a workload. That of a Service or a ReplicationController is converted to one."""
    selector = dig(body, "spec", "selector")
    if not selector or not isinstance(selector, dict):
        return None
    return selector if selector.keys() <= {"matchLabels", "matchExpressions"} else {"matchLabels": selector}


def selects(selector: Json | None, body: Json) -> bool:
    labels = dig(body, "metadata", "labels") or {}

    def is_met(expression: Json) -> bool:
        key, operator = expression["key"], expression["operator"]
        is_there = labels.get(key) in expression["values"] if operator in ("In", "NotIn") else key in labels
        return is_there == (operator in ("In", "Exists"))

    has_labels = (dig(selector, "matchLabels") or {}).items() <= labels.items()
    return selector is not None and has_labels and all(map(is_met, mappings(selector, "matchExpressions")))
