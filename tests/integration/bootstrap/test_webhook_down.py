"""A webhook whose own workload has no pod."""

import pytest

from sandbox import eventually
from support.addons import addon, column, statuses
from support.objects import deployment, manifest, secret, service


@pytest.fixture
def guard(namespace):
    """It guards the Secrets of the namespace. No container runs here, so it never answers."""
    hook = {
        "name": "guard.example.org",
        "clientConfig": {"service": {"namespace": namespace, "name": "guard", "port": 80}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["*"], "resources": ["secrets"]}],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    webhook = manifest("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", namespace, webhooks=[hook])
    return addon("policy", deployment("guard"), service("guard"), webhook)


def test_a_webhook_that_is_scaled_to_zero_is_traced_to_its_addon(engine, api, guard, namespace, edit):
    app = addon("app", secret("login", {"a": "b"}), retry_timeout=0)
    engine.addons(guard)
    eventually(lambda: engine.addons(app, check=True)["warnings"])
    edit(deployment("guard"), {"spec": {"replicas": 0}})
    eventually(lambda: not api.list("v1", "Pod", namespace))
    cause = (
        f"the webhook's Service {namespace}/guard has no ready pod: "
        f"Deployment {namespace}/guard of the add-on or bundle policy is scaled to zero"
    )

    assert cause in engine.addons(app, fails=True)["msg"].splitlines()[0]

    drift = engine.addons(guard, drift=True, fails=True)
    assert statuses(drift) == {"policy": "not ready"}
    assert cause in drift["msg"]

    plan = engine.addons(guard, {**app, "retry_timeout": 3600}, check=True)
    assert column(plan["addons"], "created") == {"policy": 0, "app": 1}
    assert any(cause in warning for warning in plan["warnings"])
