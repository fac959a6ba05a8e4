"""A user who may not list autoscalers."""

import pytest

from sandbox import Respond
from support.engine import actions, assert_unchanged
from support.objects import deployment, manifest

WEB = deployment("web", replicas=1)


@pytest.fixture
def scale(engine, proxy, edit):
    engine.apply(WEB)
    proxy.intercept(lambda request: Respond(403, "forbidden") if request.path.endswith("autoscalers") else None)
    return lambda count, manager: edit(WEB, {"spec": {"replicas": count}}, manager=manager, subresource="scale")


@pytest.mark.parametrize("count", [0, 3])
def test_replicas_of_unknown_origin_fail_until_they_are_ignored(engine, proxy, live, scale, count):
    scale(count, "some-tool")
    for check in (True, False):
        message = engine.apply(WEB, check=check, fails=True)["msg"]
        assert "`list` on horizontalpodautoscalers" in message
        assert "`ignore_fields`" in message
    assert_unchanged(engine, proxy, WEB, ignore_fields=[{"paths": ["/spec/replicas"]}])
    engine.apply(deployment("web", replicas=count))
    assert live(WEB)["spec"]["replicas"] == count


@pytest.mark.parametrize(("manager", "expected"), [("kubectl", 1), ("kube-controller-manager", 3)])
def test_replicas_of_known_origin_need_no_list(engine, live, scale, manager, expected):
    scale(3, manager)
    engine.apply(WEB)
    assert live(WEB)["spec"]["replicas"] == expected


def test_an_autoscaler_in_the_input_needs_no_list(engine, scale):
    spec = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "maxReplicas": 2}
    scale(0, "some-tool")
    result = engine.apply(WEB, manifest("autoscaling/v2", "HorizontalPodAutoscaler", "scaler", spec=spec))
    assert actions(result)["web"] == "unchanged"
