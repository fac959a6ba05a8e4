import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.plan.eviction import (
    DrainRules,
    losses,
    why_no_safe_rollout,
    why_not_evicted,
)
from support.managed_fields import deployment, manifest

RULES = DrainRules(
    pod_selector="",
    force=False,
    delete_emptydir_data=False,
    grace_period=None,
    disable_eviction=False,
    restart_blocked=False,
    wait_for_replacements=False,
)


def pod(controller=None, annotations=None, **spec):
    owners = [{"kind": controller, "controller": True}] if controller else []
    return manifest("Pod", metadata={"ownerReferences": owners, "annotations": annotations or {}}, spec=spec)


def rolling(unavailable):
    return {"strategy": {"rollingUpdate": {"maxSurge": "25%", "maxUnavailable": unavailable}}}


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (pod("ReplicaSet"), ""),
        (pod("DaemonSet"), "it belongs to a DaemonSet"),
        (pod(annotations={"kubernetes.io/config.mirror": "hash"}), "it is a static pod"),
    ],
)
def test_which_pods_a_drain_leaves(body, reason):
    assert why_not_evicted(body) == reason


@pytest.mark.parametrize(
    ("body", "option"), [(pod(), "force"), (pod("ReplicaSet", volumes=[{"emptyDir": {}}]), "delete_emptydir_data")]
)
def test_an_eviction_that_loses_something_needs_its_option(body, option):
    [loss] = losses(body, RULES)
    assert f"`{option}: true`" in loss
    assert losses(body, RULES._replace(**{option: True})) == []


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        (rolling("25%"), ""),
        (rolling(1), "its maxUnavailable of 1 stops a pod before the next is ready"),
        ({**rolling(0), "paused": True}, "its rollout is paused"),
        ({"strategy": {"type": "Recreate"}}, "its strategy is Recreate"),
    ],
)
def test_a_restart_replaces_an_eviction_only_if_it_keeps_every_pod(spec, reason):
    assert why_no_safe_rollout(deployment(replicas=1, **spec)) == reason
