"""Custom kinds: the CRD as evidence, and the `readiness` option."""

import pytest

from sandbox import eventually
from support.engine import actions, reasons
from support.objects import CustomKind, after, config_map, job, role_with_binding, unique

READY_COLUMN = {"name": "Ready", "type": "string", "jsonPath": '.status.conditions[?(@.type == "Ready")].status'}


def crd_reads(proxy):
    return [request for request in proxy.requests if "customresourcedefinitions" in request.path]


def rule(**tests):
    return [{"kind": "Widget", **{key: {"fields": {"/status/phase": phase}} for key, phase in tests.items()}}]


@pytest.fixture
def promising(engine, api, namespace):
    """Two objects whose CRD promises a Ready condition. Having a status, they get no time for a first one."""
    kind = CustomKind(status=True)
    kind.definition["spec"]["versions"][0]["additionalPrinterColumns"] = [READY_COLUMN]
    engine.apply(kind.definition, kind("a"), kind("b"))
    for name in "ab":
        api.patch(kind.api_version, "Widget", name, namespace, {"status": {"id": 1}}, subresource="status")
    return kind


@pytest.fixture
def kind(engine):
    kind = CustomKind()
    engine.apply(kind.definition)
    return kind


def test_a_promised_ready_condition_is_awaited_and_the_crd_is_read_once(engine, api, proxy, namespace, promising):
    objects = (promising("a"), promising("b"))
    proxy.clear()
    assert "which its CRD promises" in engine.apply(*objects, wait=True, wait_timeout=1.5, fails=True)["msg"]
    assert len(crd_reads(proxy)) == 1

    for name in "ab":
        status = {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}
        api.patch(promising.api_version, "Widget", name, namespace, status, subresource="status")
    proxy.clear()
    engine.apply(*objects, wait=True)
    assert crd_reads(proxy) == []


def test_a_crd_in_the_input_costs_no_request(engine, api, proxy, namespace):
    kind = CustomKind(status=True)
    engine.apply(kind.definition, kind("a"))
    api.patch(kind.api_version, "Widget", "a", namespace, {"status": {"id": 1}}, subresource="status")
    counts = []
    for wait in (False, True):
        proxy.clear()
        engine.apply(kind.definition, kind("a"), wait=wait)
        counts.append(len(proxy.requests))
    assert counts[0] == counts[1]


def test_a_user_who_may_not_read_crds_awaits_the_promised_condition_too(engine, namespace, promising):
    user = unique("user")
    engine.apply(*role_with_binding(user, [(promising.group, ["widgets"], ["get", "list", "watch"])], namespace))
    options = {"kind": "Widget", "api_version": promising.api_version, "impersonate_user": user, "wait_timeout": 0}
    eventually(lambda: "which its CRD promises" in engine.wait(**options, fails=True)["msg"])


def test_a_timeout_quotes_the_field_and_the_option_overrules_it(engine, kind):
    body, target = kind("a", status={"phase": "Waiting"}), {"kind": "Widget", "api_version": kind.api_version}
    message = engine.apply(body, wait=True, wait_timeout=0, fails=True)["msg"]
    assert '/status/phase is "Waiting"' in message
    assert "`readiness` option" in message

    own = {"readiness": rule(ready="Waiting"), "wait_timeout": 0}
    engine.apply(body, wait=True, **own)
    engine.wait(**target, **own)
    engine.patch(**target, name="a", labels={"a": "b"}, wait=True, **own)
    by_plural = {**rule(ready="Waiting")[0], "kind": "widgets"}
    engine.wait(**target, readiness=[by_plural], wait_timeout=0)
    engine.wait(**target, readiness=[{**by_plural, "api_version": "other.example.org/v1"}], wait_timeout=0, fails=True)
    assert "has failed" in engine.wait(**target, readiness=rule(failed="Waiting"), fails=True)["msg"]


def test_the_rule_of_an_addon_governs_depends_on_gates_and_patches(engine, namespace, kind):
    target = {"kind": "Widget", "api_version": kind.api_version, "name": "a"}
    dependent = config_map("c", annotations=after(f"{kind.group}/namespaces/{namespace}/Widget/a"))
    addon = {
        "name": unique(),
        "definition": [kind("a", status={"phase": "Waiting"}), dependent],
        "patch_existing": [{**target, "labels": {"a": "b"}, "wait": True}],
        "wait_for": [target],
        "wait_timeout": 1,
    }
    assert "1 skipped" in engine.addons(addon, fails=True)["msg"]
    assert engine.addons({**addon, "readiness": rule(ready="Waiting")})["addons"][0]["status"] == "ready"


def test_a_suspended_job_ends_the_wait(engine):
    engine.apply(job("a", suspend=True), wait=True, wait_timeout=0)
    assert reasons(engine.wait(kind="Job", name="a", wait_timeout=0)) == {"a": "it is suspended"}


def test_a_suspended_job_that_would_remove_itself_does_not_count_as_having_run(engine, api, namespace):
    body, options = job("a", suspend=True, ttlSecondsAfterFinished=0), {"bundle": unique(), "wait": True}
    engine.apply(body, **options)
    api.request("DELETE", api.path("batch/v1", "Job", "a", namespace) + "?propagationPolicy=Background")
    assert actions(engine.apply(body, **options)) == {"a": "created"}


def test_a_completed_job_fails_a_wait_for_another_outcome_at_once(engine):
    engine.apply(job("a"), wait=True)
    assert "it has completed" in engine.wait(kind="Job", name="a", condition={"type": "Failed"}, fails=True)["msg"]
    label = {"/metadata/labels/seen": "yes"}
    assert "is not ready" in engine.wait(kind="Job", name="a", fields=label, wait_timeout=0, fails=True)["msg"]
