"""The five promises that define the product."""

from sandbox import After, Respond, eventually
from support.engine import actions, in_background, reasons
from support.objects import CustomKind, config_map, deployment, manifest, namespace_object, pod, unique

UNAVAILABLE = Respond(503, "etcdserver: leader changed")


def test_rule_1_an_object_that_succeeded_is_not_sent_again(engine, proxy, live, edit):
    schema = {
        "type": "object",
        "properties": {"size": {"type": "integer"}, "endpoint": {"type": "string"}},
        "x-kubernetes-validations": [{"rule": "!has(oldSelf.endpoint) || has(self.endpoint)"}],
    }
    kind = CustomKind("Fleet", spec_schema=schema)
    fleet = kind("first")

    def controller(request):
        if request.status == 201:
            edit(fleet, {"spec": {"endpoint": "10.0.0.1"}}, manager="controller")

    def fails_until_long_after_the_first(request):
        if request.is_write and request.path.endswith("/late"):
            refusals.extend([request] if live(fleet) else [])
            return UNAVAILABLE if len(refusals) <= 3 else None
        return After(controller) if request.is_write and request.path.endswith("/first") else None

    refusals = []
    proxy.intercept(fails_until_long_after_the_first)
    result = engine.apply(fleet, deployment("late"), kind.definition)

    assert actions(result) == {"first": "created", "late": "created", kind.name: "created"}
    assert result["objects"][1]["attempts"] >= 4
    assert len([write for write in proxy.writes() if write.path.endswith("/first") and write.status < 300]) == 1
    assert live(fleet)["spec"] == {"size": 1, "endpoint": "10.0.0.1"}

    assert actions(engine.apply(kind("first", {"size": 2}))) == {"first": "updated"}
    assert live(fleet)["spec"] == {"size": 2, "endpoint": "10.0.0.1"}


def test_rule_2_a_transient_error_is_retried(engine, proxy):
    proxy.fail(UNAVAILABLE, method="PATCH", times=3)
    [applied] = engine.apply(config_map("a"))["objects"]
    assert (applied["action"], applied["attempts"]) == ("created", 4)


def test_rule_2_an_error_that_outlasts_the_deadline_fails_with_its_cause(engine, proxy):
    proxy.fail(UNAVAILABLE, method="PATCH")
    result = engine.apply(config_map("a"), retry_timeout=1, fails=True)
    assert "etcdserver: leader changed" in result["msg"].splitlines()[0]
    assert result["objects"][0]["error"] == "etcdserver: leader changed"


def test_rule_2_a_false_condition_may_still_recover(engine, proxy, edit):
    kind = CustomKind(status=True)
    engine.apply(kind.definition, kind("a"))
    edit(kind("a"), {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}, subresource="status")
    waiting = in_background(engine.wait, kind="Widget", api_version=kind.api_version, name="a")
    eventually(lambda: any(request.is_watch for request in proxy.requests))
    edit(kind("a"), {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}, subresource="status")
    assert waiting.result()["objects"][0]["status"] == "ready"


def test_rule_3_a_missing_pod_or_a_failed_list_means_not_yet(engine, proxy, api, namespace):
    proxy.fail(UNAVAILABLE, path_contains="/pods", times=2)
    waiting = in_background(engine.wait, label_selectors=["app=manager"], poll_interval=0.05)
    eventually(lambda: any(request.is_watch for request in proxy.requests))
    assert not waiting.done()
    api.create(pod("manager", namespace=namespace))
    assert [each["name"] for each in waiting.result()["objects"]] == ["manager"]


def test_rule_3_an_empty_list_is_never_ready(engine):
    result = engine.wait(label_selectors=["app=manager"], wait_timeout=0.3, fails=True)
    assert "nothing matches the selector 'app=manager'" in result["msg"]


def test_rule_4_a_namespace_that_vanishes_comes_back_with_its_contents(engine, proxy, api, live):
    name = unique()
    early, late = config_map("early", namespace=name), deployment("late", namespace=name, replicas=0)
    deleted = []

    def delete_the_namespace_once(request):
        if request.is_write and request.path.endswith("/late") and not deleted:
            deleted.append(api.delete("v1", "Namespace", name))

    proxy.intercept(delete_the_namespace_once)
    result = engine.apply(namespace_object(name), early, late)

    assert live(namespace_object(name))["metadata"]["uid"] != deleted[0]["metadata"]["uid"]
    assert live(early)
    assert live(late)
    assert result["warnings"] == [f"The namespace {name} was deleted during the run, and was created again"]


def test_rule_4_a_namespace_that_vanishes_during_the_wait_comes_back(engine, proxy, api, live):
    name = unique()
    kind = CustomKind(status=True)
    engine.apply(kind.definition, wait=True)
    gate = kind("gate", namespace=name)
    applying = in_background(engine.apply, namespace_object(name), config_map("early", namespace=name), gate, wait=True)
    first = eventually(lambda: live(gate))["metadata"]["uid"]
    not_ready = {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}
    api.patch(kind.api_version, kind.kind, "gate", name, not_ready, subresource="status")
    api.delete("v1", "Namespace", name)
    eventually(lambda: (live(gate) or {"metadata": {"uid": first}})["metadata"]["uid"] != first)
    api.patch(kind.api_version, kind.kind, "gate", name, {"status": {"done": True}}, subresource="status")
    applying.result()
    assert live(config_map("early", namespace=name))


def test_rule_4_teardown_keeps_what_another_bundle_uses(engine, namespace, live):
    name = unique()
    shared, ours, theirs = namespace_object(name), config_map("a", namespace=name), config_map("b", namespace=name)
    engine = engine.but(bundle_namespace=namespace)
    engine.apply(shared, ours, bundle="one")
    engine.apply(theirs, bundle="two")
    before = [live(shared), live(theirs)]

    result = engine.apply(bundle="one", state="absent", wait=True)

    assert actions(result) == {name: "kept", "a": "deleted"}
    assert "belongs to bundle two" in reasons(result)[name]
    assert [live(shared), live(theirs)] == before


def test_rule_4_the_message_leads_with_the_root_cause(engine):
    missing = unique()
    victims = [config_map(f"victim-{number}", namespace=missing) for number in range(40)]
    message = engine.apply(*victims, config_map("fine"), retry_timeout=0.5, fails=True)["msg"]
    assert f'namespaces "{missing}" not found' in message.splitlines()[0]
    assert len(message.splitlines()) <= 4


def test_rule_5_one_refusal_does_not_stop_the_other_documents(engine, live):
    refused = manifest("v1", "ConfigMap", "refused", dta={"key": "value"})
    result = engine.apply(config_map("before"), refused, config_map("after"), deployment("web"), fails=True)
    assert actions(result) == {"before": "created", "refused": "failed", "after": "created", "web": "created"}
    assert result["changed"]
    assert ".dta" in result["msg"]
    assert live(config_map("after"))
