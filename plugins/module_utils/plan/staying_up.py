"""How long a run's new pods must stay ready. With no readiness probe, one is ready even if it dies a second later."""

from __future__ import annotations

from ..common.objects import POD_KEEPERS, Json, dig, mappings
from .journal import History
from .outcome import Action
from .policy import Policy
from .target import Role

_WITHOUT_A_PROBE = 10


def seconds_to_stay_up(history: History, policy: Policy) -> float:
    """Return how long the object's new pods must stay ready before the wait ends.

    That is `min_ready_seconds` if it is set. Otherwise it is some seconds only under `rollback`, for pods with no
    readiness probe.
    """
    pod = _new_pods(history)
    if pod is None:
        return 0
    if policy.min_ready_seconds is not None:
        return policy.min_ready_seconds
    sidecars = (each for each in mappings(pod, "initContainers") if each.get("restartPolicy") == "Always")
    is_probed = all(each.get("readinessProbe") for each in (*mappings(pod, "containers"), *sidecars))
    return _WITHOUT_A_PROBE if policy.rollback and not is_probed else 0


def _new_pods(history: History) -> Json | None:
    """Return the pod spec, if the run has caused new pods that are meant to keep running."""
    kind, after = history.target.identity.built_in_kind, dig(history.after, "spec")
    if not after or history.target.role is not Role.OBJECT:
        return None
    before = {} if history.action is Action.RECREATED else dig(history.before, "spec") or {}
    if kind == "Pod":
        return after if after != before and after.get("restartPolicy", "Always") == "Always" else None
    if kind not in POD_KEEPERS or after.get("paused") or after.get("replicas") == 0:
        return None
    is_same = before.get("template") == after.get("template") and not before.get("paused")
    return None if is_same and after.get("replicas", 1) <= before.get("replicas", 1) else dig(after, "template", "spec")
