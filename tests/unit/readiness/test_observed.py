"""Since when a pod counts as ready, for `min_ready_seconds`."""

from types import SimpleNamespace

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.readiness import observed
from ansible_collections.slipway.k8s.plugins.module_utils.readiness.goal import Goal
from ansible_collections.slipway.k8s.plugins.module_utils.readiness.verdict import Facts


def pod(status="True", minute=1, restarts=0, uid="first"):
    ready = {"type": "Ready", "status": status, "lastTransitionTime": f"2020-01-01T00:0{minute}:00Z"}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "a", "uid": uid, "creationTimestamp": "2020-01-01T00:00:00Z"},
        "status": {"conditions": [ready], "containerStatuses": [{"name": "app", "restartCount": restarts}]},
    }


@pytest.mark.parametrize(
    ("later", "ready_since"),
    [
        pytest.param([], -39, id="ready before the wait began"),
        pytest.param([pod(), pod()], -39, id="steady"),
        pytest.param([pod("False"), pod(), pod()], 2, id="a break that was seen"),
        pytest.param([pod(minute=2), pod(minute=2)], 1, id="a break between two looks"),
        pytest.param([pod(restarts=1)], 1, id="a restart"),
        pytest.param([pod(uid="second")], 1, id="a successor"),
    ],
)
def test_a_break_starts_the_count_over(monkeypatch, later, ready_since):
    """One look a second, the first when the pod is 100 seconds old."""
    seen = None
    for second, body in enumerate([pod(), *later]):
        monkeypatch.setattr(observed, "time", SimpleNamespace(monotonic=lambda now=second: now))
        facts = Facts(age=100 + second)
        seen = observed.observe(body, Goal(min_ready_seconds=60), facts, seen, first_look=not second, keep=False)
    assert seen.ready_since == ready_since
