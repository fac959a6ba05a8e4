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
    """Who has cordoned a node: nobody, someone else, or one of our drains."""

    NONE = "none"
    FOREIGN = "foreign"
    # Ours, from a drain that has not ended. It is lifted if that drain fails.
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


class CordonState(NamedTuple):
    """Who has cordoned a node, and what a drain has stored on it."""

    cordon: Cordon
    # How many ready pods each workload had before the drain, which a rerun could no longer see.
    awaited: Mapping[Identity, int] = {}
    holder: str = ""

    @property
    def is_ours(self) -> bool:
        return self.cordon in (Cordon.PROVISIONAL, Cordon.OWN)


def cordon_state_of(node: Json) -> CordonState:
    """Read a Node's cordon and annotation. The cordon is ours only if no other field manager has set it since."""
    stored = _stored(node)
    cordon = Cordon.FOREIGN if dig(node, "spec", "unschedulable") else Cordon.NONE
    if not stored.is_ours:
        return stored._replace(cordon=cordon)
    # The annotation outlives an uncordon by hand, and the next cordon may be someone else's.
    writes = mappings(node, "metadata", "managedFields")
    setters = {each["manager"] for each in writes if dig(each, "fieldsV1", "f:spec", "f:unschedulable") is not None}
    return stored if cordon is Cordon.FOREIGN and setters <= {FIELD_MANAGER} else CordonState(cordon)


def after_request(state: str, run: Maintenance, current: CordonState) -> CordonState:
    """Return the node's next state for a `state` of the module `drain` that evicts nothing.

    "cordoned" sets our cordon, "restored" lifts only ours, and "uncordoned" lifts any. The counts of ready pods
    stay if the role has yet to wait for them.
    """
    _refuse_other_holder(run, current)
    awaited = {**current.awaited, **_counts_from(run.awaited)}
    if state == "cordoned":
        return without_holder(
            run,
            CordonState(current.cordon if current.cordon is Cordon.FOREIGN else Cordon.OWN, awaited, current.holder),
        )
    cordon = current.cordon if state == "restored" and not current.is_ours else Cordon.NONE
    return CordonState(cordon, awaited, run.holder) if awaited and run.wait_for_pods else CordonState(cordon)


def while_draining(awaited: Mapping[Identity, int], run: Maintenance, current: CordonState) -> CordonState:
    """Return the state that a drain stores before it evicts: cordoned, with the number of ready pods to wait for."""
    _refuse_other_holder(run, current)
    cordon = Cordon.PROVISIONAL if current.cordon is Cordon.NONE else current.cordon
    # Nothing shows whether someone else's cordon has stood without a break, so only the role keeps counts under it.
    is_kept = run.holder or cordon is not Cordon.FOREIGN
    return CordonState(cordon, awaited if is_kept else current.awaited, run.holder or current.holder)


def after_drain(current: CordonState) -> CordonState:
    """Make our cordon final. The role keeps the counts, to wait for pods that can only return to this node."""
    return CordonState(
        Cordon.OWN if current.is_ours else current.cordon, current.awaited if current.holder else {}, current.holder
    )


def after_failure(run: Maintenance, has_moved_pods: bool, current: CordonState) -> CordonState:
    """Lift the cordon that this drain has set, and keep the counts only where a later run needs them."""
    current = without_holder(run, current)
    if current.holder or current.cordon is Cordon.OWN:
        return current
    is_kept = (has_moved_pods and run.wait_for_pods) if run.holder else not current.is_ours
    return CordonState(Cordon.NONE if current.is_ours else current.cordon, current.awaited if is_kept else {})


def after_maintenance(run: Maintenance, current: CordonState) -> CordonState:
    """Remove the role's mark and its counts from the node, unless another run holds it."""
    return CordonState(current.cordon) if current.holder == run.holder else current


def without_holder(run: Maintenance, current: CordonState) -> CordonState:
    return current._replace(holder="") if current.holder == run.holder else current


def rows_of(counts: Mapping[Identity, int]) -> list[list[Any]]:
    return [[*identity, ready] for identity, ready in sorted(counts.items())]


def _counts_from(rows: Sequence[Sequence[Any]]) -> dict[Identity, int]:
    return {Identity(*key): int(ready) for *key, ready in rows}


def patch_to(wanted: CordonState) -> Json:
    """Return the merge patch that gives a Node this state. It removes the annotation if there is nothing to store."""
    awaited = rows_of(wanted.awaited)
    holder = {"holder": wanted.holder} if wanted.holder else {}
    stored = canonical_json({"format": _FORMAT, "cordon": wanted.cordon.value, "awaited": awaited, **holder})
    return {
        "metadata": {"annotations": {ANNOTATION: stored if wanted.is_ours or holder or awaited else None}},
        "spec": {"unschedulable": None if wanted.cordon is Cordon.NONE else True},
    }


def _refuse_other_holder(run: Maintenance, current: CordonState) -> None:
    if run.holder and current.holder not in ("", run.holder, run.replaces):
        advice = "If that run has ended, set `node_maintenance_take_over: true`"
        raise SlipwayError(f"another run of node_maintenance is working on it ({current.holder}). {advice}")


def _stored(node: Json) -> CordonState:
    """Parse the annotation. One that cannot be read is an error only if the node is cordoned."""
    text = annotation(node, ANNOTATION)
    if text is None:
        return CordonState(Cordon.FOREIGN)
    try:
        stored = json.loads(text)
        if stored["format"] == _FORMAT:
            return CordonState(Cordon(stored["cordon"]), _counts_from(stored["awaited"]), str(stored.get("holder", "")))
        cause = f"has format {stored['format']}, and this release reads {_FORMAT}"
    except (ValueError, TypeError, KeyError):
        cause = "is damaged"
    if not dig(node, "spec", "unschedulable"):
        return CordonState(Cordon.NONE)
    raise SlipwayError(f"The annotation {ANNOTATION} of Node {node['metadata']['name']} {cause}; remove it to go on")
