"""The role `cluster_ready`."""

import pytest

from sandbox import Respond, eventually
from support.objects import config_map, pod, unique

ROLE = "slipway.k8s.cluster_ready"
KUBEADM = config_map(
    "kubeadm-config",
    {"ClusterConfiguration": "etcd:\n  local:\n    dataDir: /var/lib/etcd\nkind: ClusterConfiguration\n"},
    namespace="kube-system",
)


def control_plane_pod(component):
    body = pod(component, namespace="kube-system", nodeName="sandbox-node")
    return {**body, "metadata": {**body["metadata"], "labels": {"component": component}}}


def asked_for(proxy):
    return {request.query["labelSelector"] for request in proxy.requests if "labelSelector" in request.query}


def test_a_cluster_without_kubeadm_is_ready_without_control_plane_pods_or_a_look_at_nodes(playbook, proxy):
    playbook.run([], roles=[ROLE])

    paths = [request.path for request in proxy.requests]
    assert "/readyz" in paths
    assert [path for path in paths if path.endswith(("/pods", "/nodes"))] == []


def test_a_user_who_may_not_read_kube_system_is_not_held_up(playbook, proxy):
    playbook.run([], roles=[ROLE], vars={"cluster_ready_connection": {"impersonate_user": unique("guest")}})

    assert 403 in [request.status for request in proxy.requests]


def test_any_other_failure_to_look_for_kubeadm_is_not_swallowed(playbook, proxy):
    proxy.fail(Respond(503, "etcdserver: request timed out"), path_contains="/configmaps")

    outcome = playbook.run([], roles=[ROLE], vars={"cluster_ready_timeout": 0}, fails=True)

    assert "etcdserver: request timed out" in outcome.last["msg"]


def test_an_empty_list_of_expected_pods_is_not_ready(playbook):
    variables = {"cluster_ready_components": ["cloud-controller"], "cluster_ready_timeout": 0}

    outcome = playbook.run([], roles=[ROLE], vars=variables, fails=True)

    assert "component=cloud-controller" in outcome.last["results"][0]["msg"]


def test_fewer_nodes_than_asked_for_are_not_ready(playbook):
    roles = [{"role": ROLE, "cluster_ready_nodes": 1}, {"role": ROLE, "cluster_ready_nodes": 2}]

    outcome = playbook.run([], roles=roles, vars={"cluster_ready_timeout": 0}, fails=True)

    assert [result["ready"] for result in outcome.results if result["task"] == "Wait for the nodes"] == [True, False]


@pytest.mark.own_cluster(controllers=False)
def test_a_new_kubeadm_cluster_is_awaited_pod_by_pod_and_then_its_node(playbook, proxy, cluster, api):
    api.create(KUBEADM)
    api.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {**KUBEADM["metadata"], "name": "default"}})
    node = api.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "without-cni"}})
    process = playbook.start(playbook.write_play([], roles=[ROLE], vars={"cluster_ready_nodes": 1}))

    for component in ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd"):
        eventually(lambda name=component: f"component={name}" in asked_for(proxy))
        assert process.poll() is None
        api.create(control_plane_pod(component))
    eventually(lambda: any(request.is_watch and request.path.endswith("/nodes") for request in proxy.requests))
    ready = {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}
    api.patch("v1", "Node", node["metadata"]["name"], None, ready, subresource="status")

    outcome = playbook.finish(process)
    assert {each["name"] for each in outcome.last["objects"]} == {"without-cni", cluster.node.name}
