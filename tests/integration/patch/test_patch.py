import getpass
import json

import pytest
import yaml

from ansible_collections.slipway.k8s.plugins.modules.patch import EXAMPLES
from sandbox import eventually
from sandbox.faults import LoseReply, Respond
from support.addons import addon, statuses
from support.engine import actions, in_background
from support.objects import CustomKind, config_map, container, deployment, encoded, manifest, secret, unique

CONTAINER = "/spec/template/spec/containers/0"
LABEL = {"labels": {"patched": "yes"}}
CM = {"kind": "cm", "name": "a"}
WEB = {"kind": "deploy", "name": "web"}


@pytest.fixture
def patch_once(engine, proxy):
    """Check mode predicts the change, one write makes it, and a second run writes nothing."""

    def run(**options):
        proxy.clear()
        checked = engine.patch(check=True, diff=True, **options)
        assert (checked["changed"], proxy.writes()) == (True, [])
        result = engine.patch(diff=True, **options)
        assert result["changed"]
        assert len(checked["diff"]) == len(result["diff"])
        proxy.clear()
        assert not engine.patch(**options)["changed"]
        assert proxy.writes() == []
        return result

    return run


def before_first_write(proxy, action):
    pending = [action]

    def hook(request):
        if request.is_write and pending:
            pending.pop()()

    proxy.intercept(hook)


def append(path, value):
    return {"op": "add", "path": f"{path}/-", "value": value}


def test_a_merge_joins_lists_and_outlives_an_apply(engine, patch_once, live):
    web = deployment("web", container={"env": [{"name": "A", "value": "1"}]})
    engine.apply(web)
    containers = [{"name": "app", "env": [{"name": "B", "value": "2"}], "resources": {"requests": {"cpu": 0.01}}}]
    result = patch_once(**WEB, **LABEL, merge={"spec": {"template": {"spec": {"containers": containers}}}}, wait=True)
    assert result["msg"] == "1 object: 1 updated; all ready."
    assert not engine.apply(web)["changed"]
    assert {each["name"] for each in container(live(web))["env"]} == {"A", "B"}
    assert "slipway-patch" in {entry["manager"] for entry in live(web)["metadata"]["managedFields"]}


def test_an_item_with_defaults_is_there_and_one_with_more_fields_is_not(engine, patch_once, live):
    tolerations = [{"key": "a", "operator": "Exists"}]
    web = deployment(
        "web", replicas=0, container={"ports": [{"containerPort": 1}]}, pod_spec={"tolerations": tolerations}
    )
    engine.apply(web)
    json_patch = [
        append(f"{CONTAINER}/ports", {"name": "http", "containerPort": 2}),
        append("/spec/template/spec/containers", {"name": "side", "image": "x", "stdin": False}),
        append("/spec/template/spec/tolerations", {"operator": "Exists"}),
    ]
    patch_once(**WEB, **LABEL, json_patch=json_patch)
    spec = live(web)["spec"]["template"]["spec"]
    assert [len(each) for each in (spec["containers"], spec["containers"][0]["ports"], spec["tolerations"])] == [2] * 3
    assert live(web)["metadata"]["labels"] == LABEL["labels"]


def test_values_that_the_server_respells_or_leaves_out_are_set_once(engine, patch_once):
    engine.apply(deployment("web", replicas=0, paused=True, container={"resources": {"requests": {"cpu": "1"}}}))
    json_patch = [
        {"op": "test", "path": "/spec/paused", "value": True},
        {"op": "replace", "path": "/spec/paused", "value": False},
        {"op": "replace", "path": f"{CONTAINER}/resources/requests/cpu", "value": 0.5},
    ]
    assert "cpu: 500m" in patch_once(**WEB, json_patch=json_patch)["diff"][0]["after"]


def test_the_modules_examples_run(engine, api, namespace, live):
    web, node = deployment("web", replicas=1, container={"command": ["httpd"]}), unique()
    engine.apply(web)
    api.create(manifest("v1", "Node", node, labels={"pool": "gpu"}))
    try:
        for task in yaml.safe_load(EXAMPLES):
            options = task["slipway.k8s.patch"]
            assert engine.patch(**{**options, "namespace": namespace, "wait": False})["changed"]
    finally:
        api.delete("v1", "Node", node)
    assert (container(live(web))["command"], live(web)["spec"]["replicas"]) == (["httpd", "-v"], 0)


def test_subresources_and_custom_kinds(engine, patch_once, live):
    kind, web = CustomKind(status=True), deployment("web", replicas=0)
    engine.apply(kind.definition, kind("a"), web)
    widget = {"kind": "Widget", "api_version": kind.api_version, "name": "a"}
    patch_once(**widget, merge={"spec": {"size": None, "colour": "red"}})
    patch_once(**widget, subresource="status", merge={"status": {"phase": "Up"}})
    assert (live(kind("a"))["spec"], live(kind("a"))["status"]) == ({"colour": "red"}, {"phase": "Up"})
    assert "set `subresource: status`" in engine.patch(**widget, merge={"status": {"a": 1}}, fails=True)["msg"]
    assert "no subresource scale" in engine.patch(**widget, subresource="scale", merge={"spec": {}}, fails=True)["msg"]
    patch_once(**WEB, subresource="scale", json_patch=[{"op": "replace", "path": "/spec/replicas", "value": 2}])
    assert live(web)["spec"]["replicas"] == 2
    patch_once(**WEB, subresource="scale", merge={"spec": {"replicas": 0}})
    assert live(web)["spec"]["replicas"] == 0


def test_taints_keep_others_even_one_added_meanwhile(api, patch_once, proxy):
    name = unique()
    theirs, late, old = ({"key": key, "effect": "NoSchedule"} for key in ("theirs", "late", "old"))
    api.create(manifest("v1", "Node", name, labels={"pool": name, "old": "x"}, spec={"taints": [theirs, old]}))

    def taints():
        return api.get("v1", "Node", name)["spec"]["taints"]

    try:
        add_late = [append("/spec/taints", late)]
        before_first_write(proxy, lambda: api.patch("v1", "Node", name, None, add_late))
        gpu = {"key": "gpu", "value": "yes", "effect": "NoSchedule"}
        node = {"kind": "Node", "label_selectors": [f"pool={name}"]}
        patch_once(**node, labels={"old": None}, taints=[gpu, {"key": "old", "state": "absent"}])
        patch_once(**node, taints=[{**gpu, "value": "no"}])
        assert [taint for taint in taints() if "/" not in taint["key"]] == [theirs, late, {**gpu, "value": "no"}]
        assert api.get("v1", "Node", name)["metadata"]["labels"] == {"pool": name}
    finally:
        api.delete("v1", "Node", name)


def test_a_lost_reply_is_a_change_and_appends_once(engine, proxy, live):
    body = config_map("a", finalizers=["example.org/a"])
    engine.apply(body)
    proxy.clear()
    proxy.intercept(lambda request: LoseReply() if request.is_write else None)
    result = engine.patch(**CM, json_patch=[append("/metadata/finalizers", "example.org/b")], diff=True)
    assert (result["changed"], actions(result), len(result["diff"])) == (True, {"a": "updated"}, 1)
    assert len(proxy.writes()) == 1
    assert live(body)["metadata"]["finalizers"] == ["example.org/a", "example.org/b"]


def test_removing_the_last_finalizer_is_a_change(engine, api, namespace, live):
    body = config_map("a", finalizers=["example.org/a"])
    engine.apply(body)
    api.delete("v1", "ConfigMap", "a", namespace)
    assert engine.patch(**CM, merge={"metadata": {"finalizers": None}})["changed"]
    assert live(body) is None


def test_a_path_that_another_removes_meanwhile_is_no_error(engine, proxy, edit, live):
    body = config_map("a", {"x": "1", "y": "2"})
    engine.apply(body)
    before_first_write(proxy, lambda: edit(body, {"data": {"x": None}}))
    assert not engine.patch(**CM, json_patch=[{"op": "remove", "path": "/data/x"}])["changed"]


def test_a_successor_that_does_not_match_is_skipped(engine, proxy, api, namespace, live):
    engine.apply(config_map("a", labels={"app": "x"}))

    def recreate():
        api.delete("v1", "ConfigMap", "a", namespace)
        api.create(config_map("a", namespace=namespace))

    before_first_write(proxy, recreate)
    assert actions(engine.patch(kind="cm", label_selectors=["app=x"], **LABEL)) == {"a": "skipped"}
    assert "labels" not in live(config_map("a"))["metadata"]


def test_each_object_has_its_own_fate(engine, proxy):
    engine.apply(*(config_map(name) for name in "abc"))
    proxy.fail(Respond(503), method="PATCH", path_contains="configmaps/a", times=2)
    proxy.fail(Respond(403, "not you"), method="PATCH", path_contains="configmaps/b")
    result = engine.patch(kind="cm", all=True, name="", **LABEL, fails=True)
    assert [actions(result)[name] for name in "abc"] == ["updated", "failed", "updated"]
    assert result["changed"]


def test_a_missing_target_is_awaited_and_never_created(engine, proxy, api, namespace):
    assert "/a does not exist" in engine.patch(**CM, **LABEL, retry_timeout=0, fails=True)["msg"]
    assert "could not try the patch" in engine.patch(**CM, **LABEL, check=True)["warnings"][0]
    assert proxy.writes() == []
    proxy.clear()
    patching = in_background(engine.patch, **CM, **LABEL)
    eventually(lambda: any(request.status == 404 for request in proxy.requests))
    api.create(config_map("a", namespace=namespace))
    assert actions(patching.result()) == {"a": "updated"}


def test_a_failed_wait_keeps_the_change(engine):
    engine.apply(deployment("web", pod_spec={"nodeSelector": {"no": "such"}}))
    result = engine.patch(**WEB, **LABEL, wait=True, wait_timeout=0, fails=True)
    assert result["changed"]
    assert result["objects"][0]["reason"].startswith("not ready")


def test_secret_values_stay_hidden(engine, patch_once):
    engine.apply(secret("a", {"key": "old-s3cret"}))
    target = {"kind": "Secret", "name": "a"}
    results = [patch_once(**target, merge={"stringData": {"key": "new-s3cret"}})]
    for change in (
        {"merge": {"stringDta": {"key": "bad-s3cret"}}},
        {"merge": {"data": {"key": "bad-s3cret"}}},
        {"json_patch": [{"op": "add", "path": "/dta", "value": "bad-s3cret"}]},
        {"json_patch": [{"op": "test", "path": "/data/key", "value": "bad-s3cret"}]},
    ):
        results.append(engine.patch(**target, **change, fails=True))
    assert 'unknown field "stringDta"' in results[1]["msg"]
    for text in ("s3cret", encoded("old-s3cret"), encoded("new-s3cret")):
        assert text not in json.dumps(results)


def test_add_ons_patch_before_they_wait_and_not_on_teardown(engine, namespace, proxy):
    engine = engine.but(defaults={"bundle_namespace": namespace})
    stuck = deployment("web", pod_spec={"nodeSelector": {"no": "such"}})
    cure = {**WEB, "merge": {"spec": {"replicas": 0}}}
    addons = [addon("a", stuck, patch_existing=[cure]), {"name": "b", "needs": ["a"], "patch_existing": [WEB | LABEL]}]
    checked = engine.addons(*addons, check=True)
    assert (len(checked["warnings"]), proxy.writes()) == (2, [])
    result = engine.addons(*addons, diff=True)
    assert statuses(result) == {"a": "ready", "b": "applied"}
    assert [(row["created"], row["updated"]) for row in result["addons"]] == [(1, 1), (0, 1)]
    assert (len(result["diff"]), result["warnings"]) == (3, [])
    assert not engine.addons(*addons)["changed"]
    assert statuses(engine.addons(*addons, state="absent")) == {"a": "removed", "b": "removed"}


def test_a_bad_patch_fails_its_add_on(engine, namespace, proxy):
    engine = engine.but(defaults={"bundle_namespace": namespace, "retry_timeout": 0}, fails=True)
    assert "add-on b: patch_existing[0]: give" in engine.addons(addon("b", patch_existing=[LABEL]))["msg"]
    assert proxy.requests == []
    result = engine.addons(addon("b", patch_existing=[CM | LABEL]), addon("c", needs=["b"]))
    assert statuses(result) == {"b": "failed", "c": "skipped"}
    assert result["msg"].startswith("b: patch_existing[0]: Nothing to patch after 0s")


def test_through_ansible_in_process_as_a_module_and_by_the_role(engine, playbook, namespace, live):
    engine.apply(config_map("a", labels={"old": "x"}))
    playbook.environment["ANSIBLE_REMOTE_TMP"] = str(playbook.directory / "remote")
    as_module = {"become": True, "become_method": "su", "become_user": getpass.getuser()}
    task = {"slipway.k8s.patch": {**CM, "labels": {"old": None, "new": "y"}}}
    options = {"bundle_namespace": namespace, "patch_existing": [CM | LABEL]}
    role = {"include_role": {"name": "slipway.k8s.addon"}, "vars": {"addon_name": "x", "addon_namespace": namespace}}
    role["vars"]["addon_options"] = options
    outcome = playbook.run(
        [{**task, "check_mode": True}, {**task, **as_module}, task, role],
        "--diff",
        module_defaults={"slipway.k8s.patch": {"namespace": namespace}},
    )
    assert [result["changed"] for result in outcome.results[:3]] == [True, True, False]
    assert outcome.stdout.count("-    old: x") == 2
    assert live(config_map("a"))["metadata"]["labels"] == {"new": "y", "patched": "yes"}


def test_a_kind_that_two_groups_have_is_not_guessed(engine, proxy):
    first, second = (CustomKind(kind) for kind in [f"Twin{unique()[2:]}"] * 2)
    engine.apply(first.definition, second.definition, first("a"), second("a"))
    proxy.clear()
    assert "is in several API groups" in engine.patch(kind=first.kind, name="a", **LABEL, fails=True)["msg"]
    assert proxy.writes() == []
    assert engine.patch(kind=first.kind, api_version=first.api_version, name="a", **LABEL)["changed"]


def test_a_restart_rolls_a_workload_each_time(engine, api, namespace, edit):
    engine.apply(deployment("web"), config_map("a"), wait=True)
    assert engine.patch(**WEB, restart=True, check=True)["objects"][0]["restarts"]
    assert not engine.patch(**WEB, restart=False)["changed"]
    for _each in range(2):
        assert engine.patch(**WEB, restart=True, wait=True)["changed"]
    assert len(api.list("apps/v1", "ReplicaSet", namespace)) == 3
    assert not engine.apply(deployment("web"))["changed"]

    edit(deployment("web"), {"spec": {"paused": True}})
    assert "is paused" in engine.patch(**WEB, restart=True, fails=True)["msg"]
    assert "not a ConfigMap" in engine.patch(**CM, restart=True, fails=True)["msg"]
    assert "on every run" in engine.addons(addon("app", patch_existing=[{**WEB, "restart": True}]), fails=True)["msg"]
