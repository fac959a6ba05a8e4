"""What only a real kubelet shows: pods that take time to stop, and a status that outlives it."""

import pytest

from sandbox import RealNodeCluster, eventually
from support.engine import Engine, actions
from support.objects import pod
from support.requirements import require

pytestmark = [pytest.mark.real_node, pytest.mark.xdist_group("nodes")]


@pytest.fixture(scope="module")
def cluster():
    require(RealNodeCluster, "a real node")
    with RealNodeCluster() as cluster:
        yield cluster


@pytest.fixture
def engine(cluster):
    return Engine(kubeconfig=cluster.kubeconfig, name=cluster.nodes[0].name)


def test_a_single_pod_gets_its_grace_period_and_is_awaited(cluster, api, engine, namespace):
    script = "trap 'sleep 2; exit 0' TERM; touch /up; while true; do sleep 0.2; done"
    probe = {"exec": {"command": ["ls", "/up"]}, "periodSeconds": 1}
    container = {"image": cluster.image, "command": ["sh", "-c", script], "readinessProbe": probe}
    created = api.create(pod("slow", namespace=namespace, container=container))
    engine.wait(name="slow", namespace=namespace)

    assert actions(engine.drain(force=True))["slow"] == "deleted"

    assert api.get("v1", "Pod", "slow", namespace) is None
    history = api.watch(f"/api/v1/namespaces/{namespace}/pods", resourceVersion=created["metadata"]["resourceVersion"])
    last = next(event["object"] for event in history if event["type"] == "DELETED")
    assert last["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"] == 0
    engine.drain(state="restored")


def test_ready_from_before_is_not_believed(cluster, api, engine):
    node = cluster.nodes[0]
    engine.drain(state="cordoned")
    node.kubelet_switch.touch()
    eventually(lambda: not node.kubelet_runs.exists())

    result = engine.drain(state="restored", wait_for_kubelet=True, wait_timeout=1, fails=True)

    assert "its kubelet has not renewed its lease" in result["msg"]
    engine.wait(kind="Node", wait_timeout=0)
    assert api.get("v1", "Node", node.name)["spec"]["unschedulable"]
    node.kubelet_switch.unlink()
    assert engine.drain(state="restored", wait_for_kubelet=True)["changed"]
