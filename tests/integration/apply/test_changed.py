"""Whether a run reports a change, in check mode and for real."""

import pytest

from sandbox import After, LoseReply, Reset
from support.engine import actions, reasons
from support.objects import (
    CustomKind,
    claim,
    config_map,
    deployment,
    encoded,
    job,
    manifest,
    namespace_object,
    secret,
    service,
    unique,
    workload,
)

RESOURCES = {"resources": {"requests": {"cpu": "1000m", "memory": "2048Mi"}, "limits": {"cpu": 2}}}
POD_NAME = {"env": [{"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]}
CLAIM_TEMPLATE = {"metadata": {"name": "data"}, "spec": claim("data")["spec"]}
REWRITTEN_BY_THE_SERVER = {
    "quantities": deployment("a", container=RESOURCES, replicas=0),
    "a default inside an atomic value": deployment("a", container=POD_NAME, replicas=0),
    "empty values": deployment("a", container={"env": [], "args": [], "resources": {}}, replicas=0, strategy={}),
    "false and empty text": deployment("a", container={"tty": False, "env": [{"name": "A", "value": ""}]}, replicas=0),
    "nulls": deployment("a", container={"args": None}, pod_spec={"nodeSelector": None}, replicas=0),
    "claim templates": workload("StatefulSet", "a", replicas=0, volumeClaimTemplates=[CLAIM_TEMPLATE]),
    "an allocated node port": service("a", type="NodePort"),
    "an empty cluster address": service("a", clusterIP=""),
    "stringData": secret("a", {"password": "hunter2"}),
    "a name alone": manifest("v1", "ServiceAccount", "a"),
    "empty data": manifest("v1", "ConfigMap", "a", data={}),
    "control characters": config_map("a", {"text": "\x7f\x85\u2028\ufeff\U0001f6a2\t\r\n"}),
}


@pytest.mark.versions
@pytest.mark.parametrize("body", REWRITTEN_BY_THE_SERVER.values(), ids=REWRITTEN_BY_THE_SERVER)
def test_the_second_run_is_unchanged(engine, proxy, body):
    assert actions(engine.apply(body)) == {"a": "created"}
    proxy.clear()
    for check in (True, False):
        result = engine.apply(body, check=check, diff=True)
        assert (result["changed"], actions(result), result.get("diff")) == (False, {"a": "unchanged"}, None)
    assert proxy.writes() == []


def test_text_reaches_the_cluster_as_it_is(engine, live):
    body = REWRITTEN_BY_THE_SERVER["control characters"]
    engine.apply(body)
    assert live(body)["data"] == body["data"]


def test_the_result_lists_objects_in_input_order(engine, namespace, tmp_path):
    path = tmp_path / "app.yaml"
    path.write_text(
        "{apiVersion: v1, kind: Service, metadata: {name: b}, spec: {ports: [{port: 1}]}}\n---\n"
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n"
    )
    result = engine.apply(src=str(path))
    common = {"api_version": "v1", "namespace": namespace, "attempts": 1, "action": "created"}
    assert result["objects"] == [
        {**common, "kind": "Service", "name": "b", "source": f"{path}:1"},
        {**common, "kind": "ConfigMap", "name": "a", "source": f"{path}:3"},
    ]
    assert {action: number for action, number in result["summary"].items() if number} == {"created": 2}
    assert result["msg"] == "2 objects: 2 created."


@pytest.mark.parametrize("make", [config_map, secret])
def test_a_key_dropped_from_the_manifest_is_removed(engine, live, make):
    engine.apply(make("a", {"kept": "1", "dropped": "2"}))
    assert actions(engine.apply(make("a", {"kept": "1"}))) == {"a": "updated"}
    assert list(live(make("a", {}))["data"]) == ["kept"]


@pytest.mark.parametrize("drift", [{"key": "edited"}, {"key": None}], ids=["edited", "removed"])
def test_drift_is_a_change_and_is_mended(engine, live, edit, drift):
    engine.apply(config_map("a"))
    drifted = edit(config_map("a"), {"data": drift})
    assert engine.apply(config_map("a"), check=True)["changed"]
    assert live(config_map("a")) == drifted
    assert engine.apply(config_map("a"))["changed"]
    assert live(config_map("a"))["data"] == {"key": "value"}


def test_what_a_controller_writes_during_the_run_is_no_change(engine, proxy, edit):
    body = REWRITTEN_BY_THE_SERVER["quantities"]
    engine.apply(body)

    def controller(_request):
        edit(body, {"metadata": {"annotations": {"example.org/seen": unique()}}})
        edit(body, {"status": {"collisionCount": 7}}, subresource="status")

    proxy.fail(After(controller), method="GET", path_contains="/deployments")
    assert not engine.apply(body)["changed"]
    assert [request.query.get("dryRun") for request in proxy.requests if request.method == "PATCH"] == [None, "All"]


def test_a_write_whose_reply_is_lost_still_counts(engine, proxy):
    proxy.intercept(lambda request: LoseReply() if request.is_write else None)
    for data, action in ({"key": "1"}, "created"), ({"key": "2"}, "updated"):
        proxy.clear()
        result = engine.apply(config_map("a", data), diff=True)
        assert (result["changed"], actions(result), len(proxy.writes())) == (True, {"a": action}, 1)
        assert f"key: '{data['key']}'" in result["diff"][0]["after"]


def test_a_lost_dry_run_is_no_change(engine, proxy):
    body = REWRITTEN_BY_THE_SERVER["quantities"]
    engine.apply(body)
    proxy.fail(LoseReply(), method="PATCH", times=1)
    proxy.fail(Reset(), method="PATCH", times=1)
    result = engine.apply(body)
    assert (result["changed"], result["objects"][0]["attempts"]) == (False, 3)


def test_check_mode_predicts_what_it_cannot_validate_and_warns(engine, proxy):
    kind, name = CustomKind(), unique()
    bodies = [kind("widget", namespace=name), config_map("a", namespace=name), kind.definition, namespace_object(name)]
    result = engine.apply(*bodies, check=True, wait=True, bundle="preview")
    assert set(actions(result).values()) == {"created"}
    assert sorted(warning.split(",")[0] for warning in result["warnings"]) == [
        "Check mode could not validate Widget objects",
        f"Check mode could not validate the objects in the namespace {name}",
    ]
    assert proxy.writes() == []


def test_check_mode_finds_an_invalid_object(engine):
    result = engine.apply(deployment("a", replicas=-1), check=True, fails=True)
    assert "spec.replicas" in result["msg"]
    assert not result["changed"]


def test_the_diff_has_one_entry_for_each_changed_object(engine, namespace):
    engine = engine.but(bundle="app", bundle_namespace=namespace, prune=True, diff=True)
    engine.apply(config_map("same"), config_map("edited", {"text": "one\ntwo\n"}), config_map("dropped"))
    bodies = [config_map("same"), config_map("edited", {"text": "one\n2\n"}), config_map("new")]
    predicted, real = engine.apply(*bodies, check=True), engine.apply(*bodies)
    assert predicted["diff"] == real["diff"]
    edited, new, dropped = real["diff"]
    assert edited["before_header"] == f"ConfigMap {namespace}/edited"
    assert set(edited["before"].splitlines()) ^ set(edited["after"].splitlines()) == {"    two", "    2"}
    assert (new["before"], dropped["after"]) == ("", "")
    assert "name: new" in new["after"]
    assert dropped["before"].endswith("/dropped; the contents of a deleted object are not shown\n")


def test_the_diff_of_a_secret_shows_which_keys_changed_but_no_values(engine):
    engine.apply(secret("a", {"same": "value-one", "edited": "value-two", "dropped": "value-three"}))
    [diff] = engine.apply(secret("a", {"same": "value-one", "edited": "value-four"}), diff=True)["diff"]
    differing = set(diff["before"].splitlines()) ^ set(diff["after"].splitlines())
    assert {line.split(":")[0].strip() for line in differing} == {"edited", "dropped"}
    assert "value-" not in str(diff)
    assert encoded("value-") not in str(diff)


def test_state_created_never_updates(engine, live):
    assert actions(engine.apply(config_map("a", {"key": "first"}), state="created")) == {"a": "created"}
    assert not engine.apply(config_map("a", {"key": "second"}), state="created")["changed"]
    assert live(config_map("a"))["data"] == {"key": "first"}


def test_state_created_leaves_an_object_that_appears_at_the_last_moment(engine, proxy, api, namespace, live):
    theirs = config_map("a", {"key": "theirs"}, namespace=namespace)
    proxy.intercept(lambda request: request.is_write and api.create(theirs) and None)
    assert not engine.apply(config_map("a"), state="created")["changed"]
    assert live(theirs)["data"] == {"key": "theirs"}


def test_a_manifest_that_only_comes_to_own_a_field_says_so(engine, api, namespace):
    api.create(config_map("a", namespace=namespace))
    assert reasons(engine.apply(config_map("a")))["a"].startswith("only the ownership of fields changed; it stays")
    assert not engine.apply(config_map("a"))["changed"]


def test_create_namespace_makes_a_missing_one_and_leaves_an_existing_one(engine, namespace, live):
    name, before = unique(), live(namespace_object(namespace))
    bodies = [config_map("a", namespace=name), config_map("b")]
    assert actions(engine.apply(*bodies, create_namespace=True)) == {"a": "created", "b": "created", name: "created"}
    assert actions(engine.apply(*bodies, create_namespace=True)) == {"a": "unchanged", "b": "unchanged"}
    assert live(namespace_object(namespace)) == before


def test_the_field_manager_is_slipway_unless_named(engine, live):
    engine.apply(config_map("a"))
    engine.apply(config_map("b"), field_manager="team a&b")
    managers = [live(config_map(name))["metadata"]["managedFields"][0]["manager"] for name in "ab"]
    assert managers == ["slipway", "team a&b"]


def test_an_edited_export_converges(engine, live):
    engine.apply(deployment("a"), wait=True)
    export = live(deployment("a"))
    export["spec"]["template"]["spec"]["containers"][0]["image"] = "example.invalid/app:2"
    engine.apply(export, wait=True)
    assert not engine.apply(export)["changed"]


def test_an_exported_job_can_be_restored(engine, live):
    engine.apply(job("a", suspend=True))
    export = live(job("a"))
    engine.apply(export, state="absent", wait=True)
    assert [actions(engine.apply(export))["a"] for _run in range(2)] == ["created", "unchanged"]


@pytest.mark.parametrize(("api_version", "fails"), [("core/v1", True), ("core.k8s.io/v1", False)])
def test_a_secret_with_a_mistyped_api_version_shows_no_values(engine, api_version, fails):
    body = {**secret("a", {"password": "hunter2"}), "apiVersion": api_version}
    result = engine.apply(body, check=True, diff=True, fails=fails)
    assert "hunter2" not in str(result)
    assert ("did you mean Secret in v1?" in result["msg"]) == fails
