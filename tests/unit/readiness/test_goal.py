from ansible_collections.slipway.k8s.plugins.module_utils.readiness.goal import Goal
from ansible_collections.slipway.k8s.plugins.module_utils.readiness.verdict import Facts, Status, failed


def test_a_given_rule_replaces_the_built_in_one():
    body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}
    assert Goal().judge(body, Facts()).status is Status.READY
    assert Goal(rule=lambda _body, _facts: failed("no")).judge(body, Facts()) == failed("no")
