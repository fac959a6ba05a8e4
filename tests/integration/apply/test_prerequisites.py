"""An object is not lost or refused for good because another of the same input is not there yet."""

import pytest

from sandbox import Respond, eventually
from support.engine import actions, assert_unchanged
from support.objects import after, config_map, manifest, namespace_object, pod, role_with_binding, unique

RBAC = "rbac.authorization.k8s.io"
ACCOUNT = manifest("v1", "ServiceAccount", "robot")
TOKEN = manifest(
    "v1",
    "Secret",
    "token",
    annotations={"kubernetes.io/service-account.name": "robot"},
    type="kubernetes.io/service-account-token",
)
# Unlike an outage, this lets later waves go ahead.
WEBHOOK_DOWN = Respond(500, 'Internal error occurred: failed calling webhook "check.example.org"')


def attempts(result):
    return {each["name"]: each["attempts"] for each in result["objects"]}


def test_a_token_waits_for_its_account(engine, proxy, live):
    proxy.fail(WEBHOOK_DOWN, method="PATCH", path_contains="/serviceaccounts/", times=3)
    engine.apply(TOKEN, ACCOUNT)
    assert proxy.writes()[-1].path.endswith("/token")
    eventually(lambda: live(TOKEN).get("data"))
    assert_unchanged(engine, proxy, TOKEN, ACCOUNT)


def test_a_token_is_skipped_with_its_account_and_other_secrets_are_not(engine, proxy):
    proxy.fail(WEBHOOK_DOWN, method="PATCH", path_contains="/serviceaccounts/")
    result = engine.apply(TOKEN, ACCOUNT, manifest("v1", "Secret", "other"), retry_timeout=0.3, fails=True)
    assert actions(result) == {"token": "skipped", "robot": "failed", "other": "created"}


def test_a_token_waits_for_an_account_that_depends_on_a_later_wave(engine, proxy, namespace):
    account = manifest("v1", "ServiceAccount", "robot", annotations=after(f"/namespaces/{namespace}/Pod/first"))
    engine.apply(TOKEN, account, pod("first"))
    assert [each.path.rpartition("/")[2] for each in proxy.writes()] == ["first", "robot", "token"]


def test_a_pod_that_a_quota_refuses_is_retried_while_its_defaults_are(engine, proxy, live):
    quota = manifest("v1", "ResourceQuota", "quota", spec={"hard": {"limits.cpu": "8"}})
    defaults = manifest(
        "v1", "LimitRange", "defaults", spec={"limits": [{"type": "Container", "default": {"cpu": "1"}}]}
    )
    engine.apply(quota)
    eventually(lambda: live(quota)["status"].get("used"))

    def until_the_pod_is_refused(request):
        is_refused = any(each.status == 403 for each in proxy.requests)
        return WEBHOOK_DOWN if request.is_write and "/limitranges/" in request.path and not is_refused else None

    proxy.intercept(until_the_pod_is_refused)
    assert actions(engine.apply(defaults, pod("a"))) == {"defaults": "created", "a": "created"}


def test_denials_are_final_once_nothing_else_is_retried(engine, proxy):
    proxy.fail(WEBHOOK_DOWN, method="PATCH", path_contains="/pods/", times=2)
    proxy.fail(Respond(403, "exceeded quota"), method="PATCH", path_contains="/pods/")
    result = engine.apply(pod("a"), pod("b"), retry_timeout=3600, fails=True)
    assert actions(result) == {"a": "failed", "b": "failed"}


@pytest.fixture
def tenant(engine, api):
    """Someone who may create namespaces and grant rights, and who has no others."""
    user = unique("user")
    rules = [("", ["namespaces"], ["*"]), (RBAC, ["roles", "rolebindings"], ["*"])]
    for body in role_with_binding(user, rules):
        api.create(body)
    engine = engine.but(impersonate_user=user)
    eventually(lambda: not engine.info(kind="Namespace", fails=None)["failed"])
    return engine, role_with_binding(user, [("", ["configmaps"], ["*"])], "placeholder")


def placed(bodies, namespace):
    return [{**each, "metadata": {**each["metadata"], "namespace": namespace}} for each in bodies]


def test_rights_in_a_new_namespace_are_waited_for(tenant):
    (engine, rights), name = tenant, unique()
    bodies = [namespace_object(name), *placed([config_map("a"), *rights], name)]
    for check in (True, False):
        assert engine.apply(*bodies, check=check)["summary"]["created"] == 4


def test_rights_that_someone_else_grants_in_a_new_namespace_are_waited_for(engine, proxy):
    proxy.fail(Respond(403, "forbidden"), method="PATCH", path_contains="/configmaps/", times=2)
    assert actions(engine.apply(config_map("a"), namespace=unique(), create_namespace=True))["a"] == "created"


def test_rights_that_the_input_grants_in_an_old_namespace_are_waited_for(tenant, namespace):
    engine, rights = tenant
    assert engine.apply(config_map("a"), *placed(rights, namespace))["summary"]["created"] == 3


def test_rights_that_never_come_are_waited_for_only_briefly(tenant, namespace, monkeypatch):
    (engine, _rights), name = tenant, unique()
    monkeypatch.setattr("ansible_collections.slipway.k8s.plugins.module_utils.engine.batch._GRACE_SECONDS", 0.5)
    bodies = [namespace_object(name), config_map("new", namespace=name), config_map("old", namespace=namespace)]
    result = engine.apply(*bodies, retry_timeout=3600, fails=True)
    assert actions(result) == {name: "created", "new": "failed", "old": "failed"}
    assert 'cannot get resource "configmaps"' in result["msg"]
    assert attempts(engine.apply(*bodies, fails=True)) == {name: 1, "new": 1, "old": 1}
