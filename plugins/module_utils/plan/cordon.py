"""What a Node says of a drain. Nodes keep this annotation, and every later release must read it.

It is JSON with `format`, `cordon` and, until the drain is over, `awaited`: each workload's group, kind, namespace and
name, and its number of ready pods before.
"""

from __future__ import annotations

import enum
import json
from collections.abc import Mapping
from typing import NamedTuple

from ..common.errors import SlipwayError
from ..common.objects import Identity, Json, annotation, canonical_json, dig, mappings

ANNOTATION = "slipway.k8s/drain"
FIELD_MANAGER = "slipway-drain"
_FORMAT = 1


class Cordon(enum.Enum):
    NONE = "none"
    FOREIGN = "foreign"
    # Ours, from a drain that has not ended. It goes if that fails.
    PROVISIONAL = "provisional"
    OWN = "own"


class Standing(NamedTuple):
    cordon: Cordon
    # How many ready pods each workload had before the drain, which a rerun could no longer see.
    awaited: Mapping[Identity, int] = {}

    @property
    def is_ours(self) -> bool:
        return self.cordon in (Cordon.PROVISIONAL, Cordon.OWN)


def standing_of(node: Json) -> Standing:
    if not dig(node, "spec", "unschedulable"):
        return Standing(Cordon.NONE)
    stored = _stored(node)
    # The annotation outlives an uncordon by hand, and the next cordon may be someone else's.
    writes = mappings(node, "metadata", "managedFields")
    setters = {each["manager"] for each in writes if dig(each, "fieldsV1", "f:spec", "f:unschedulable") is not None}
    return stored._replace(cordon=Cordon.FOREIGN) if setters - {FIELD_MANAGER} else stored


def after(state: str, now: Standing) -> Standing:
    """For the states that move no pod."""
    if state == "cordoned":
        return now if now.cordon is Cordon.FOREIGN else now._replace(cordon=Cordon.OWN)
    return now if state == "restored" and not now.is_ours else Standing(Cordon.NONE)


def while_draining(awaited: Mapping[Identity, int], now: Standing) -> Standing:
    return Standing(Cordon.PROVISIONAL if now.cordon is Cordon.NONE else now.cordon, awaited)


def once_drained(now: Standing) -> Standing:
    return Standing(Cordon.OWN if now.is_ours else now.cordon)


def once_failed(now: Standing) -> Standing:
    return Standing(Cordon.NONE) if now.cordon is Cordon.PROVISIONAL else now


def patch_to(wanted: Standing) -> Json:
    awaited = [[*identity, ready] for identity, ready in sorted(wanted.awaited.items())]
    stored = canonical_json({"format": _FORMAT, "cordon": wanted.cordon.value, "awaited": awaited})
    return {
        "metadata": {"annotations": {ANNOTATION: stored if wanted.is_ours or awaited else None}},
        "spec": {"unschedulable": wanted.cordon is not Cordon.NONE or None},
    }


def _stored(node: Json) -> Standing:
    text = annotation(node, ANNOTATION)
    if text is None:
        return Standing(Cordon.FOREIGN)
    try:
        stored = json.loads(text)
        if stored["format"] == _FORMAT:
            return Standing(Cordon(stored["cordon"]), {Identity(*key): int(ready) for *key, ready in stored["awaited"]})
        cause = f"has format {stored['format']}, and this release reads {_FORMAT}"
    except (ValueError, TypeError, KeyError):
        cause = "is damaged"
    raise SlipwayError(f"The annotation {ANNOTATION} of Node {node['metadata']['name']} {cause}; remove it to go on")
