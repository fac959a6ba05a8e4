import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.readiness.user_rules import rule_from
from ansible_collections.slipway.k8s.plugins.module_utils.readiness.verdict import Facts, Status
from support.managed_fields import manifest


def verdict(body, ready, failed=None, api_version=None):
    ready, failed = (
        fields and {"condition": None, "fields": fields, "fields_present": None} for fields in (ready, failed)
    )
    return rule_from([{"kind": body["kind"], "api_version": api_version, "ready": ready, "failed": failed}])(
        body, Facts()
    )


def widget(api_version="example.org/v1", metadata=None, errors=0):
    status = {"size": 3, "errors": errors, "conditions": [{"type": "Ready", "status": "False"}]}
    return manifest("Widget", "a", api_version, metadata, status=status)


@pytest.mark.parametrize(
    ("body", "status"),
    [
        pytest.param(widget(), Status.READY, id="as required"),
        pytest.param(
            widget(metadata={"deletionTimestamp": "2020-01-01T00:00:00Z"}), Status.PENDING, id="being deleted"
        ),
        pytest.param(widget(errors=1), Status.FAILED, id="both ready and failed"),
        pytest.param(widget("other.example/v1"), Status.PENDING, id="another group"),
    ],
)
def test_when_a_users_rule_makes_an_object_ready(body, status):
    assert verdict(body, {"/status/size": 3}, {"/status/errors": 1}, "example.org/v1").status is status


@pytest.mark.parametrize(("kind", "is_shown"), [("ConfigMap", True), ("Secret", False)])
def test_the_reason_does_not_show_a_secrets_value(kind, is_shown):
    assert ("YQ==" in verdict(manifest(kind, data={"a": "YQ=="}), {"/data/a": "YQ=="}).reason) is is_shown
