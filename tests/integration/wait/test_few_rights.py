"""A user who may read only the awaited kind gets no "ready" that an administrator would not get."""

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.plan import staying_up
from ansible_collections.slipway.k8s.plugins.module_utils.readiness import pod_controllers
from sandbox import eventually
from support.objects import CustomKind, deployment, role_with_binding, unique, workload

READY = {"type": "string", "jsonPath": '.status.conditions[?(@.type=="Ready")].status'}


@pytest.fixture
def allowed(engine, namespace):
    """Return an engine for a new user with these verbs on one resource."""

    def grant(group, resource, *verbs):
        user = engine.but(impersonate_user=unique("user"))
        engine.apply(*role_with_binding(user.defaults["impersonate_user"], [(group, [resource], verbs)], namespace))
        eventually(lambda: not user.info(kind=f"{resource}.{group}".rstrip("."), fails=None)["failed"])
        return user

    return grant


@pytest.mark.parametrize(
    ("column", "verbs", "reason"),
    [
        ({"name": "State", **READY}, ["list"], "no Ready condition yet"),
        ({"name": "Ready", "description": "Whether it serves.", **READY}, ["get", "list"], "no Ready condition yet"),
        ({"name": "Ready", "type": "string", "jsonPath": ".status.count"}, ["list"], "not written a status yet"),
    ],
)
def test_a_promised_condition_is_known_without_the_right_to_read_the_crd(engine, allowed, column, verbs, reason):
    kind = CustomKind(status=True)
    kind.definition["spec"]["versions"][0]["additionalPrinterColumns"] = [column]
    engine.apply(kind.definition, kind("a"))
    user = allowed(kind.group, "widgets", *verbs)
    assert reason in user.wait(kind="Widget", api_version=kind.api_version, wait_timeout=0, fails=True)["msg"]


@pytest.mark.parametrize("has_status", [True, False])
def test_a_status_in_the_schema_is_known_without_the_right_to_read_the_crd(engine, api, allowed, has_status):
    kind = CustomKind()
    if not has_status:
        del kind.definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"]
    engine.apply(kind.definition, wait=True)
    eventually(lambda: f"apis/{kind.api_version}" in api.request("GET", "/openapi/v3")["paths"])
    user = allowed(kind.group, "widgets", "list")
    engine.apply(kind("a"))
    user.wait(kind="Widget", api_version=kind.api_version, wait_timeout=0, fails=has_status)


def test_min_ready_seconds_is_refused_where_the_pods_cannot_be_seen(allowed, monkeypatch):
    user = allowed("apps", "deployments", "*")
    monkeypatch.setattr(staying_up, "_WITHOUT_A_PROBE", 0.5)
    assert user.apply(deployment("a"), wait=True, rollback=True)["warnings"] == []
    for result in (
        user.wait(kind="Deployment", name="a", min_ready_seconds=0.1, fails=True),
        user.apply(deployment("b"), wait=True, min_ready_seconds=0.1, fails=True),
    ):
        assert "`min_ready_seconds` needs to see them: pods is forbidden" in result["msg"]


def test_a_controller_that_cannot_be_read_gets_time_for_its_next_pod(engine, allowed, monkeypatch):
    user = allowed("", "pods", "list")
    engine.apply(workload("StatefulSet", "web"), wait=True)
    monkeypatch.setattr(pod_controllers, "_NEXT_POD_SECONDS", 3600)
    assert "more may follow" in user.wait(label_selectors=["app=web"], wait_timeout=0, fails=True)["msg"]
    monkeypatch.setattr(pod_controllers, "_NEXT_POD_SECONDS", 0.2)
    assert user.wait(label_selectors=["app=web"])["ready"]
