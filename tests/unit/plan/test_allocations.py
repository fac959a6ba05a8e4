"""Node ports and cluster IPs in the answer to a dry run."""

from ansible_collections.slipway.k8s.plugins.module_utils.plan.allocations import with_allocations


def test_a_dual_stack_service_keeps_its_second_address():
    answer = {"spec": {"clusterIP": "10.0.0.9", "clusterIPs": ["10.0.0.9", "fd00::9"]}}
    spec = with_allocations(answer, {"spec": {"clusterIP": "10.0.0.1"}})["spec"]
    assert spec == {"clusterIP": "10.0.0.1", "clusterIPs": ["10.0.0.1", "fd00::9"]}
