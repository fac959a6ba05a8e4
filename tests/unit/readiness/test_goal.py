import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.readiness.goal import Goal
from ansible_collections.slipway.k8s.plugins.module_utils.readiness.verdict import Facts, Status, failed
from support.managed_fields import manifest


def test_a_given_rule_replaces_the_built_in_one():
    body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}
    assert Goal().judge(body, Facts()).status is Status.READY
    assert Goal(rule=lambda _body, _facts: failed("no")).judge(body, Facts()) == failed("no")


def widget(condition=None, metadata=None, **status):
    conditions = [{"type": "Synced", "status": "True", "reason": "Done", **(condition or {})}]
    status = {"conditions": conditions, "size": 3, **status}
    return manifest("Widget", "a", "example.org/v1", {"generation": 2, **(metadata or {})}, status=status)


@pytest.mark.parametrize(
    ("body", "status"),
    [
        pytest.param(widget(), Status.READY, id="as required"),
        pytest.param(
            widget(metadata={"deletionTimestamp": "2020-01-01T00:00:00Z"}), Status.PENDING, id="being deleted"
        ),
        pytest.param(widget(observedGeneration=1), Status.PENDING, id="an outdated status"),
        pytest.param(widget({"observedGeneration": 1}), Status.PENDING, id="an outdated condition"),
        pytest.param(widget({"status": "False"}), Status.PENDING, id="a false condition"),
        pytest.param(widget({"reason": "Skipped"}), Status.PENDING, id="another reason"),
        pytest.param(widget(size=2), Status.PENDING, id="another value"),
    ],
)
def test_a_condition_and_fields_must_all_hold_for_the_current_object(body, status):
    goal = Goal(condition={"type": "Synced", "status": "True", "reason": "Done"}, fields={"/status/size": 3})
    assert goal.judge(body, Facts()).status is status


@pytest.mark.parametrize(
    ("kind", "reason"), [("ConfigMap", '/data/a is "YQ==", not "Yg=="'), ("Secret", "/data/a has another value")]
)
def test_a_mismatch_does_not_show_a_secrets_values(kind, reason):
    assert Goal(fields={"/data/a": "Yg=="}).judge(manifest(kind, data={"a": "YQ=="}), Facts()).reason == reason
