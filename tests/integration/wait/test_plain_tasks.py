"""What a role's own tasks get: waits for a value, assumed readiness, and a plan."""

import pytest

from sandbox import eventually
from support.engine import in_background
from support.objects import CustomKind, config_map, secret, service


def test_a_wait_and_a_rule_go_on_until_a_field_has_a_value(engine, proxy, edit):
    body, address = service("web", type="LoadBalancer"), "/status/loadBalancer/ingress/*/ip"
    rules = [{"kind": "Service", "ready": {"fields_present": [address]}}]
    engine.apply(body)
    assert (
        f"{address} has no value" in engine.apply(body, readiness=rules, wait=True, wait_timeout=0, fails=True)["msg"]
    )
    proxy.clear()
    waiting = in_background(engine.wait, kind="Service", name="web", fields_present=[address])
    eventually(lambda: any(each.is_watch for each in proxy.requests))
    edit(body, {"status": {"loadBalancer": {"ingress": [{"ip": "127.0.0.9"}]}}}, subresource="status")
    assert waiting.result()["msg"].endswith("/web is as required.")
    engine.apply(body, readiness=rules, wait=True, wait_timeout=0)


def test_fields_present_takes_only_pointers(engine):
    assert "is not a JSON pointer" in engine.wait(name="a", fields_present=["status.podIP"], fails=True)["msg"]
    assert "`fields_present` is empty" in engine.wait(name="a", fields_present=[], fails=True)["msg"]


@pytest.mark.parametrize("pointer", ["/metadata/labels/kubernetes.io/os", "/spec/containers[0]/image"])
def test_a_path_that_can_match_nothing_does_not_pass_as_unset(engine, pointer):
    assert "can match no field" in engine.wait(name="a", fields={pointer: None}, fails=True)["msg"]


def test_a_resource_whose_status_says_nothing_is_counted_apart(engine, namespace):
    kind = CustomKind()
    silent, certain = kind("silent"), kind("certain")
    engine.apply(kind.definition, wait=True)
    engine.apply(certain)
    engine.patch(api_version=kind.api_version, kind=kind.kind, name="certain", merge={"status": {"ready": True}})
    clause = f"ready, 1 of them assumed for lack of a clear status (Widget {namespace}/silent)."

    for _run in ("first", "unchanged"):
        applied = engine.apply(silent, certain, config_map("a"), wait=True)
        assert applied["msg"].endswith(f"; all {clause}")
        assert ["assumed to be ready" in each.get("reason", "") for each in applied["objects"]] == [True, False, False]
    waited = engine.wait(objects=applied["objects"])
    assert waited["msg"] == f"3 objects are {clause}"
    assert waited["objects"][0]["reason"].startswith("assumed to be ready")
    assert "is assumed to be ready" in engine.wait(objects=applied["objects"][:1])["msg"]

    for options in ({"wait": False}, {"wait": True, "check": True}):
        assert "assumed" not in str(engine.apply(silent, **options))


def test_in_check_mode_apply_prints_the_plan_of_what_would_change(app, playbook, namespace):
    app.apply(config_map("old"), secret("login", {"password": "first-password"}))
    options = {"bundle": "app", "bundle_namespace": namespace, "namespace": namespace, "prune": True}
    task = {"slipway.k8s.apply": {**options, "definition": [secret("login", {"password": "second-password"})]}}
    unchanged = {"slipway.k8s.apply": {"namespace": namespace, "definition": config_map("old")}}

    outcome = playbook.run([task, unchanged, {**task, "no_log": True}], "--check")
    assert outcome.stdout.count("[localhost] Plan for sandbox (https://") == 1
    assert f"Would be DELETED:\n  - ConfigMap {namespace}/old (app)" in outcome.stdout
    assert outcome.results[0]["plan"][-1] == "0 to create, 1 to update, 1 to delete, 0 unchanged."
    assert "second-password" not in outcome.output
    assert "Plan for" not in playbook.run([task]).stdout
