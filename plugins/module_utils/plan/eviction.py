"""Which pods a drain moves, and what is known to stand in their way."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..common.objects import Json, annotation, controller_of, dig, identity_of, is_finished, is_terminating, mappings
from ..common.selectors import selects
from ..common.text import count, some


class DrainRules(NamedTuple):
    pod_selector: str
    force: bool
    delete_emptydir_data: bool
    grace_period: int | None
    disable_eviction: bool
    restart_blocked: bool
    wait_for_replacements: bool


def why_it_stays(pod: Json) -> str:
    if annotation(pod, "kubernetes.io/config.mirror") is not None:
        return "it is a static pod"
    return "it belongs to a DaemonSet" if is_daemon(pod) and not is_finished(pod) else ""


def is_daemon(pod: Json) -> bool:
    return controller_of(pod).get("kind") == "DaemonSet"


def losses(pod: Json, rules: DrainRules) -> list[str]:
    """What would be lost with it, that the user has not given up."""
    if is_finished(pod) or is_terminating(pod):
        return []
    found = []
    if not (controller_of(pod) or rules.force):
        found.append("no controller would replace it (`force: true` evicts it)")
    if not rules.delete_emptydir_data and any("emptyDir" in each for each in mappings(pod, "spec", "volumes")):
        found.append("its emptyDir would be lost (`delete_emptydir_data: true` evicts it)")
    return found


def budgets_over(pod: Json, budgets: Sequence[Json]) -> list[Json]:
    """Those that the server consults for its eviction."""
    if is_finished(pod) or is_terminating(pod) or dig(pod, "status", "phase") == "Pending":
        return []
    own = (each for each in budgets if each["metadata"]["namespace"] == pod["metadata"]["namespace"])
    return [each for each in own if selects(dig(each, "spec", "selector"), pod)]


def is_counted(budget: Json) -> bool:
    return dig(budget, "status", "observedGeneration") == budget["metadata"]["generation"]


def lasting_refusal(budgets: Sequence[Json], *, is_ready: bool) -> str:
    """Why a pod under these budgets could not be evicted even if all its peers were healthy."""
    names = [identity_of(each).qualified_name for each in budgets]
    if len(budgets) != 1:
        return f"the server evicts no pod that is under several disruption budgets: {some(names)}" if budgets else ""
    status = budgets[0]["status"]
    if not is_ready and dig(budgets[0], "spec", "unhealthyPodEvictionPolicy") == "AlwaysAllow":
        return ""
    if not 0 < status["expectedPods"] <= status["desiredHealthy"]:
        return ""
    needs = f"it needs {count(status['desiredHealthy'], 'healthy pod')} of {status['expectedPods']}"
    return f"the disruption budget {names[0]} can never allow an eviction, as {needs}"


def why_no_safe_rollout(deployment: Json) -> str:
    """A rollout asks no budget, so its own strategy must keep every pod until the next is ready."""
    spec = deployment["spec"]
    if spec.get("paused"):
        return "its rollout is paused"
    update = dig(spec, "strategy", "rollingUpdate")
    if update is None:
        return "its strategy is Recreate"
    surge, unavailable = (_pods(update[key], spec["replicas"]) for key in ("maxSurge", "maxUnavailable"))
    if math.floor(unavailable) or not surge:
        return f"its maxUnavailable of {update['maxUnavailable']} stops a pod before the next is ready"
    return ""


def _pods(amount: int | str, replicas: int) -> float:
    return amount if isinstance(amount, int) else int(amount.removesuffix("%")) * replicas / 100
