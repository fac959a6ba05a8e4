"""What is sent before what."""

import pytest

from sandbox import STATE_ANNOTATION, Webhook, eventually
from support.engine import actions, in_background, reasons
from support.objects import (
    CustomKind,
    after,
    config_map,
    deployment,
    job,
    manifest,
    namespace_object,
    pod,
    role_with_binding,
    secret,
    unique,
    webhook_configuration,
)


def test_input_in_the_worst_order_needs_no_retry(cluster, engine, proxy):
    kind, name = CustomKind(), unique()
    with Webhook(cluster) as webhook:
        gatekeeper = webhook_configuration(webhook, name, resources=["deployments", "secrets"])
        role, binding = role_with_binding("someone", [("", ["pods"], ["get"])], name)
        priority = manifest("scheduling.k8s.io/v1", "PriorityClass", name, value=1)
        account = manifest("v1", "ServiceAccount", "runner")
        bodies = [gatekeeper, kind("widget"), deployment("web"), binding, secret("s", {}), role, account, priority]
        result = engine.apply(*bodies, kind.definition, namespace_object(name), namespace=name)

    assert {each["attempts"] for each in result["objects"] if each["kind"] != "Widget"} == {1}
    order = [write.path.split("/")[-2] for write in proxy.writes()]
    for earlier, later in [
        ("namespaces", "serviceaccounts"),
        ("customresourcedefinitions", "widgets"),
        ("roles", "rolebindings"),
        *((needed, "deployments") for needed in ("serviceaccounts", "rolebindings", "secrets", "priorityclasses")),
        ("deployments", "validatingwebhookconfigurations"),
    ]:
        assert order.index(earlier) < order.index(later), order


def test_only_the_group_versions_of_unusual_kinds_are_discovered(engine, proxy):
    engine.apply(config_map("a"), manifest("apps/v1", "ControllerRevision", "b", data={}, revision=1))
    assert {each.path for each in proxy.requests if "/namespaces/" not in each.path} == {"/apis/apps/v1"}


def test_what_needs_a_failed_object_is_skipped(engine):
    kind = CustomKind()
    kind.definition["spec"]["scope"] = "Galactic"
    result = engine.apply(kind.definition, kind("a"), config_map("b"), fails=True)
    assert actions(result) == {kind.name: "failed", "a": "skipped", "b": "created"}
    assert reasons(result)["a"] == f"CustomResourceDefinition {kind.name} failed"


def test_a_custom_resource_may_use_a_field_that_its_crd_gains_in_the_same_run(engine, live):
    kind = CustomKind(spec_schema={"type": "object", "properties": {"size": {"type": "integer"}}})
    engine.apply(kind.definition, kind("a"))
    schema = kind.definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    schema["properties"]["spec"]["properties"]["colour"] = {"type": "string"}
    bodies = [kind("a", {"size": 1, "colour": "red"}), kind.definition]
    for check in (True, False):
        assert actions(engine.apply(*bodies, check=check)) == {"a": "updated", kind.name: "updated"}
    assert live(kind("a"))["spec"]["colour"] == "red"


def test_depends_on_waits_for_readiness(engine, proxy, namespace, live, edit):
    dependent = config_map("later", annotations=after(f"/namespaces/{namespace}/Pod/database"))
    applying = in_background(engine.apply, dependent, pod("database", "unready"), deployment("free"))
    eventually(lambda: sum(each.method == "GET" and each.path.endswith("/database") for each in proxy.requests) > 3)
    eventually(lambda: live(deployment("free")))
    assert live(dependent) is None
    edit(pod("database"), {"metadata": {"annotations": {STATE_ANNOTATION: "ready"}}})
    assert set(actions(applying.result()).values()) == {"created"}


def test_depends_on_may_name_an_object_outside_the_input(engine, api, namespace):
    dependent = config_map("later", annotations=after(f"apps/namespaces/{namespace}/Deployment/other"))
    result = engine.apply(dependent, wait_timeout=0.3, fails=True)
    assert actions(result) == {"later": "skipped"}
    assert result["msg"].startswith(f"Deployment {namespace}/other is not ready after 0s: it does not exist")
    api.create(deployment("other", namespace=namespace))
    assert actions(engine.apply(dependent)) == {"later": "created"}


def test_a_failed_dependency_skips_its_dependents_and_is_diagnosed(engine, namespace):
    dependent = deployment("web", annotations=after(f"batch/namespaces/{namespace}/Job/migrate"))
    result = engine.apply(dependent, job("migrate", "failed"), fails=True)
    assert actions(result) == {"web": "skipped", "migrate": "created"}
    assert result["msg"].startswith(f"Job {namespace}/migrate has failed")


@pytest.mark.parametrize(
    ("reference", "cause"), [("/namespaces/{}/ConfigMap/b", "forms a cycle"), ("ConfigMap/b", "is not GROUP/KIND/NAME")]
)
def test_a_bad_depends_on_fails_before_any_write(engine, proxy, namespace, reference, cause):
    first = config_map("a", annotations=after(reference.format(namespace)))
    second = config_map("b", annotations=after(f"/namespaces/{namespace}/ConfigMap/a"))
    assert cause in engine.apply(first, second, config_map("c"), bundle="b", fails=True)["msg"]
    assert proxy.writes() == []


@pytest.mark.parametrize("reference", ["apps/namespaces/a/deployment/b", "core/namespaces/a/ConfigMap/b"])
def test_a_misspelt_kind_in_depends_on_is_not_waited_for(engine, reference):
    result = engine.apply(config_map("a", annotations=after(reference)), wait_timeout=3600, fails=True)
    assert "a kind is spelt as in a manifest" in result["msg"]


@pytest.mark.parametrize(
    ("kind", "resource"), [("Deployment", "deployments"), ("Deployment", "pods"), ("Pod", "pods/*")]
)
def test_a_webhook_does_not_overtake_a_back_end_that_waits(cluster, engine, namespace, edit, kind, resource):
    back_end = pod("hook") if kind == "Pod" else deployment("hook", replicas=0)
    back_end["metadata"]["annotations"] = after(f"/namespaces/{namespace}/Pod/certificates")
    with Webhook(cluster) as webhook:
        bodies = [webhook_configuration(webhook, namespace, resources=[resource], operations=["CREATE"]), back_end]
        result = engine.apply(*bodies, pod("certificates", "unready"), wait_timeout=0.3, fails=True)
        assert actions(result) == {namespace: "skipped", "hook": "skipped", "certificates": "created"}
        edit(pod("certificates"), {"metadata": {"annotations": {STATE_ANNOTATION: "ready"}}})
        assert set(actions(engine.apply(*bodies)).values()) == {"created"}


def test_a_workload_may_depend_on_the_webhook_that_checks_it(cluster, engine, namespace):
    reference = f"admissionregistration.k8s.io/ValidatingWebhookConfiguration/{namespace}"
    with Webhook(cluster) as webhook:
        webhook.start()
        gatekeeper = webhook_configuration(webhook, namespace, resources=["deployments"])
        result = engine.apply(deployment("web", replicas=0, annotations=after(reference)), gatekeeper)
    assert set(actions(result).values()) == {"created"}


def test_pruning_keeps_what_the_input_depends_on(app, namespace):
    dependent = config_map("user", annotations=after(f"/namespaces/{namespace}/ConfigMap/base"))
    app.apply(config_map("base"), dependent)
    for _run in range(2):
        assert reasons(app.apply(dependent))["base"] == f"ConfigMap {namespace}/user depends on it"
    assert actions(app.apply(config_map("user")))["base"] == "pruned"


def test_a_namespace_that_the_record_needs_is_not_reported_as_skipped(engine):
    name = unique()
    home = namespace_object(name, annotations=after("/namespaces/default/ConfigMap/missing"))
    assert actions(engine.apply(home, bundle="app", bundle_namespace=name, wait_timeout=0)) == {name: "created"}
