"""Decide which pods a drain moves, and predict what will stand in their way."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..common.objects import Json, annotation, dig, identity_of, is_finished, is_terminating, mappings
from ..common.owners import controller_of
from ..common.selectors import selects
from ..common.text import count, some


class DrainRules(NamedTuple):
    """The options of the module `drain` that say which pods it may move, and how."""

    pod_selector: str
    force: bool
    delete_emptydir_data: bool
    grace_period: int | None
    disable_eviction: bool
    restart_blocked: bool
    wait_for_replacements: bool


def why_not_evicted(pod: Json) -> str:
    if annotation(pod, "kubernetes.io/config.mirror") is not None:
        return "it is a static pod"
    return "it belongs to a DaemonSet" if is_daemon(pod) and not is_finished(pod) else ""


def is_daemon(pod: Json) -> bool:
    return controller_of(pod).get("kind") == "DaemonSet"


def losses(pod: Json, rules: DrainRules) -> list[str]:
    """Return what would be lost with the pod, unless the user has allowed that."""
    if is_finished(pod) or is_terminating(pod):
        return []
    found = []
    if not (controller_of(pod) or rules.force):
        found.append("no controller would replace it (`force: true` evicts it)")
    if not rules.delete_emptydir_data and any("emptyDir" in each for each in mappings(pod, "spec", "volumes")):
        found.append("its emptyDir would be lost (`delete_emptydir_data: true` evicts it)")
    return found


def budgets_covering(pod: Json, budgets: Sequence[Json]) -> list[Json]:
    """Return the disruption budgets that the server consults for the pod's eviction."""
    if is_finished(pod) or is_terminating(pod) or dig(pod, "status", "phase") == "Pending":
        return []
    own = (each for each in budgets if each["metadata"]["namespace"] == pod["metadata"]["namespace"])
    return [each for each in own if selects(dig(each, "spec", "selector"), pod)]


def is_observed(budget: Json) -> bool:
    return dig(budget, "status", "observedGeneration") == budget["metadata"]["generation"]


def sync_failure(budget: Json) -> str:
    """Return why the budget's controller cannot count its pods, which the Eviction API does not pass on."""
    conditions = mappings(budget, "status", "conditions")
    return next((f"SyncFailed: {each.get('message')}" for each in conditions if each.get("reason") == "SyncFailed"), "")


def expected_refusal(budgets: Sequence[Json], *, is_pod_ready: bool) -> str:
    """Return why waiting alone will not free a pod from these budgets, or an empty string.

    The drain only warns of that, or restarts the workload under `restart_blocked`. It still tries the eviction, since
    some controllers lift their budgets once the node is cordoned.
    """
    names = [identity_of(each).qualified_name for each in budgets]
    if not budgets:
        return ""
    if len(budgets) > 1:
        return f"the server evicts no pod that is under several disruption budgets: {some(names)}"
    budget, status = budgets[0], budgets[0]["status"]
    is_lenient = dig(budget, "spec", "unhealthyPodEvictionPolicy") == "AlwaysAllow"
    if not is_pod_ready and (is_lenient or 0 < status["desiredHealthy"] <= status["currentHealthy"]):
        return ""
    if failure := sync_failure(budget):
        return f"the disruption budget {names[0]} has the condition {failure}"
    if is_observed(budget) and 0 < status["expectedPods"] <= status["desiredHealthy"]:
        needs = f"it needs {count(status['desiredHealthy'], 'healthy pod')} of {status['expectedPods']}"
        return f"the disruption budget {names[0]} allows no eviction, as {needs}"
    return ""


def tolerates(pod: Json, node: Json) -> bool:
    """Return whether the pod tolerates every taint of the node that would keep the scheduler from putting it there."""

    def matches(toleration: Json, taint: Json) -> bool:
        is_any_value = toleration.get("operator", "Equal") != "Equal"
        applies = all(toleration.get(key) in (None, taint[key]) for key in ("key", "effect"))
        return applies and (is_any_value or toleration.get("value") == taint.get("value"))

    taints = (each for each in mappings(node, "spec", "taints") if each["effect"] != "PreferNoSchedule")
    return all(any(matches(each, taint) for each in mappings(pod, "spec", "tolerations")) for taint in taints)


def why_no_safe_rollout(deployment: Json) -> str:
    """Return why a restart could take a pod away before the next is ready, or an empty string.

    A rollout consults no disruption budget, so only its own strategy protects the pods.
    """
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
