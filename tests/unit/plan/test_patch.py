import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import InputError
from ansible_collections.slipway.k8s.plugins.module_utils.common.resources import Resource
from ansible_collections.slipway.k8s.plugins.module_utils.plan.patch import Edits, plan_patch, restart_patch
from support.managed_fields import deployment, manifest

NODES = Resource("v1", "Node", "nodes", namespaced=False)
DEPLOYMENTS = Resource("apps/v1", "Deployment", "deployments", namespaced=True)
LABEL = Edits({}, [], {"labels": {"zone": "a"}, "annotations": {}}, [], "")


@pytest.mark.parametrize(
    ("taints", "needs_lock"),
    [([], False), ([{"key": "gpu", "value": None, "effect": "NoSchedule", "state": "present"}], True)],
)
def test_a_patch_with_the_whole_list_of_taints_holds_only_for_the_version_that_was_read(taints, needs_lock):
    assert (
        plan_patch(NODES, manifest("Node"), LABEL._replace(taints=taints), lambda _patch: False).needs_lock
        is needs_lock
    )


@pytest.mark.parametrize("spec", [{"paused": True}, {"updateStrategy": {"type": "OnDelete"}}])
def test_a_restart_that_would_replace_no_pod_is_refused(spec):
    restart = LABEL._replace(merge=restart_patch(0), is_restart=True)
    assert plan_patch(DEPLOYMENTS, deployment(), restart, lambda _patch: False).body["spec"] == restart.merge["spec"]
    with pytest.raises(InputError, match="would replace no pod"):
        plan_patch(DEPLOYMENTS, deployment(**spec), restart, lambda _patch: False)
