"""The risks that a plan names for hooks."""

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.objects import identity_of
from ansible_collections.slipway.k8s.plugins.module_utils.plan.outcome import HookOutcome
from ansible_collections.slipway.k8s.plugins.module_utils.results.masking import Masker
from ansible_collections.slipway.k8s.plugins.module_utils.results.risks import risks_of_hooks

RBAC = "rbac.authorization.k8s.io/v1"


def hook(kind, namespace, **fields):
    body = {"apiVersion": RBAC, "kind": kind, "metadata": {"name": "x", "namespace": namespace}, **fields}
    return HookOutcome("pre-install", identity_of(body), RBAC, "would run", body)


@pytest.mark.parametrize(
    ("kind", "namespace", "is_risk"), [("Role", "a", False), ("Role", "b", True), ("ClusterRole", "", False)]
)
def test_a_binding_is_a_risk_unless_its_role_is_a_hook_too(kind, namespace, is_risk):
    binding = hook("RoleBinding", "a", roleRef={"kind": kind, "name": "x"}, subjects=[{"kind": "User", "name": "u"}])
    assert bool(risks_of_hooks([hook(kind, namespace), binding], Masker([]))[1]) is is_risk
