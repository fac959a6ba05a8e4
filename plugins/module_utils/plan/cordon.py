"""What a Node says of a drain. Nodes keep this annotation, and every later release must read it.

It is JSON with `format`, `cordon` and `awaited`: each workload's group, kind, namespace and name, and its number of
ready pods before the drain. While the role node_maintenance works on the node, `holder` names that run.
The role keeps `awaited` until those pods are ready again, also where `cordon` is `none` or `foreign`.
"""

from __future__ import annotations

import enum
import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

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


class Maintenance(NamedTuple):
    """The run of the role node_maintenance that a task is part of. It is empty for any other task."""

    holder: str = ""
    # An earlier run that has ended, and whose mark may be replaced.
    replaces: str = ""
    ignore_nodes: Sequence[str] = ()
    wait_for_pods: bool = False
    # The counts from this run's drain, since the user's tasks may remove them from the node.
    awaited: Sequence[Sequence[Any]] = ()


class Standing(NamedTuple):
    cordon: Cordon
    # How many ready pods each workload had before the drain, which a rerun could no longer see.
    awaited: Mapping[Identity, int] = {}
    holder: str = ""

    @property
    def is_ours(self) -> bool:
        return self.cordon in (Cordon.PROVISIONAL, Cordon.OWN)


def standing_of(node: Json) -> Standing:
    stored = _stored(node)
    cordon = Cordon.FOREIGN if dig(node, "spec", "unschedulable") else Cordon.NONE
    if not stored.is_ours:
        return stored._replace(cordon=cordon)
    # The annotation outlives an uncordon by hand, and the next cordon may be someone else's.
    writes = mappings(node, "metadata", "managedFields")
    setters = {each["manager"] for each in writes if dig(each, "fieldsV1", "f:spec", "f:unschedulable") is not None}
    return stored if cordon is Cordon.FOREIGN and setters <= {FIELD_MANAGER} else Standing(cordon)


def after(state: str, run: Maintenance, now: Standing) -> Standing:
    """Return the standing that a state which moves no pod leads to. The role still has its pods to wait for."""
    _refuse_other_holder(run, now)
    awaited = {**now.awaited, **_counts_from(run.awaited)}
    if state == "cordoned":
        return released(run, Standing(now.cordon if now.cordon is Cordon.FOREIGN else Cordon.OWN, awaited, now.holder))
    cordon = now.cordon if state == "restored" and not now.is_ours else Cordon.NONE
    return Standing(cordon, awaited, run.holder) if awaited and run.wait_for_pods else Standing(cordon)


def while_draining(awaited: Mapping[Identity, int], run: Maintenance, now: Standing) -> Standing:
    _refuse_other_holder(run, now)
    cordon = Cordon.PROVISIONAL if now.cordon is Cordon.NONE else now.cordon
    # Nothing shows whether someone else's cordon has stood without a break, so only the role keeps counts under it.
    is_kept = run.holder or cordon is not Cordon.FOREIGN
    return Standing(cordon, awaited if is_kept else now.awaited, run.holder or now.holder)


def once_drained(now: Standing) -> Standing:
    """The role keeps the counts, to wait for the pods that can only come back to this node."""
    return Standing(Cordon.OWN if now.is_ours else now.cordon, now.awaited if now.holder else {}, now.holder)


def once_failed(run: Maintenance, has_disturbed: bool, now: Standing) -> Standing:
    now = released(run, now)
    if now.holder or now.cordon is Cordon.OWN:
        return now
    is_kept = has_disturbed and run.wait_for_pods if run.holder else not now.is_ours
    return Standing(Cordon.NONE if now.is_ours else now.cordon, now.awaited if is_kept else {})


def once_back(run: Maintenance, now: Standing) -> Standing:
    return Standing(now.cordon) if now.holder == run.holder else now


def released(run: Maintenance, now: Standing) -> Standing:
    return now._replace(holder="") if now.holder == run.holder else now


def rows_of(counts: Mapping[Identity, int]) -> list[list[Any]]:
    return [[*identity, ready] for identity, ready in sorted(counts.items())]


def _counts_from(rows: Sequence[Sequence[Any]]) -> dict[Identity, int]:
    return {Identity(*key): int(ready) for *key, ready in rows}


def patch_to(wanted: Standing) -> Json:
    awaited = rows_of(wanted.awaited)
    holder = {"holder": wanted.holder} if wanted.holder else {}
    stored = canonical_json({"format": _FORMAT, "cordon": wanted.cordon.value, "awaited": awaited, **holder})
    return {
        "metadata": {"annotations": {ANNOTATION: stored if wanted.is_ours or holder or awaited else None}},
        "spec": {"unschedulable": wanted.cordon is not Cordon.NONE or None},
    }


def _refuse_other_holder(run: Maintenance, now: Standing) -> None:
    if run.holder and now.holder not in ("", run.holder, run.replaces):
        advice = "If that run has ended, set `node_maintenance_take_over: true`"
        raise SlipwayError(f"another run of node_maintenance is working on it ({now.holder}). {advice}")


def _stored(node: Json) -> Standing:
    text = annotation(node, ANNOTATION)
    if text is None:
        return Standing(Cordon.FOREIGN)
    try:
        stored = json.loads(text)
        if stored["format"] == _FORMAT:
            return Standing(Cordon(stored["cordon"]), _counts_from(stored["awaited"]), str(stored.get("holder", "")))
        cause = f"has format {stored['format']}, and this release reads {_FORMAT}"
    except (ValueError, TypeError, KeyError):
        cause = "is damaged"
    if not dig(node, "spec", "unschedulable"):
        return Standing(Cordon.NONE)
    raise SlipwayError(f"The annotation {ANNOTATION} of Node {node['metadata']['name']} {cause}; remove it to go on")
