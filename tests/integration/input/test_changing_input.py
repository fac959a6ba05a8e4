import json

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.feedback import Feedback
from support.engine import Engine, actions, assert_unchanged
from support.helm import write_chart
from support.objects import config_map, container, deployment, job, namespace_object, secret, unique
from support.paths import upstream_addon

MIRROR = {"example.invalid": "mirror.invalid/x"}
RENAME = {"name": "a", "json_patch": [{"op": "replace", "path": "/metadata/name", "value": "renamed"}]}


def test_defaults_cover_every_addon_and_the_namespaces_made_for_them(engine, api, live, namespace):
    web = deployment("web", namespace=unique())
    shared = {"bundle_namespace": namespace, "wait": False, "registries": MIRROR, "labels": {"a": "1", "b": "1"}}
    addons = [
        {"name": "web", "definition": web, "labels": {"b": None, "c": "2"}, "registries": {"a.test": "b.test"}},
        {"name": "plain", "definition": config_map("plain")},
    ]
    engine.addons(*addons, defaults=shared)
    assert live(web)["metadata"]["labels"] == {"a": "1", "c": "2"}
    assert live(web)["spec"]["template"]["metadata"]["labels"] == {"app": "web"}
    assert container(live(web))["image"] == "mirror.invalid/x/app:1"
    assert api.get("v1", "Namespace", web["metadata"]["namespace"])["metadata"]["labels"]["c"] == "2"
    assert not engine.addons(*addons, defaults=shared)["changed"]


def test_a_bad_patch_stops_all_addons_before_any_request(proxy):
    patches = [{"namespace": "default", "merge": {"data": {"a": "b"}}}, RENAME]
    addons = [{"name": "one", "definition": config_map("a")}, {"name": "two", "definition": config_map("b")}]
    result = Engine(kubeconfig=proxy.kubeconfig).addons(addons[0], {**addons[1], "patches": patches}, fails=True)
    assert result["msg"] == "add-on two: `patches[1]` matches no object of the input: name 'a'"
    assert proxy.writes() == []


def test_a_deletion_follows_the_patches_and_has_no_labels(engine, api, live, namespace):
    bodies, theirs = [config_map("a"), config_map("b")], namespace_object(unique())
    engine.apply(*bodies)
    api.create(theirs)
    changing = engine.but(patches=[RENAME, {"name": "b", "drop": True}], labels={"a": "1"})
    assert actions(changing.apply(*bodies)) == {"renamed": "created"}
    assert list(actions(changing.apply(*bodies, theirs, state="absent")).values()) == ["deleted"] * 2
    assert all(map(live, bodies))
    changing.apply(state="absent", bundle="none", bundle_namespace=namespace)


def configured(password="hunter2", setting="1", **fields):
    volumes = [{"name": "v", "projected": {"sources": [{"configMap": {"name": "c"}}]}}]
    uses_secret = {"envFrom": [{"secretRef": {"name": "s"}}]}
    return [
        secret("s", {"password": password}, **fields),
        config_map("c", {"setting": setting}),
        deployment("by-secret", container=uses_secret),
        deployment("by-config", pod_spec={"volumes": volumes}),
        job("once", container=uses_secret),
    ]


def updated(result):
    return {name for name, action in actions(result).items() if action == "updated"}


def test_a_workload_rolls_with_what_it_uses(engine, proxy, live):
    engine, bodies = engine.but(restart_on_change=True), configured()
    first = engine.apply(*bodies, diff=True)
    assert live(bodies[0])["metadata"]["annotations"]["slipway.k8s/restart-key"] not in json.dumps(first)
    assert_unchanged(engine, proxy, *bodies)
    for check in (True, False):
        assert updated(engine.apply(*configured("new"), check=check)) == {"s", "by-secret"}
    assert updated(engine.apply(*configured("new", "2"))) == {"c", "by-config"}
    ignoring = engine.but(ignore_fields=[{"kind": "Secret", "paths": ["/stringData/password"]}])
    ignoring.apply(*configured("x", "2"))
    assert not ignoring.apply(*configured("y", "2"))["changed"]


def test_the_mark_does_not_follow_from_the_secret_alone(engine, live):
    marks = []
    for _round in range(2):
        stored, _config, web, *_rest = configured()
        engine.apply(stored, web, restart_on_change=True)
        marks.append(live(web)["spec"]["template"]["metadata"]["annotations"]["slipway.k8s/config-digest"])
        engine.apply(stored, state="absent")
    assert marks[0] != marks[1]


def test_a_roll_survives_a_failure_of_either_half(engine):
    engine = engine.but(restart_on_change=True)
    engine.apply(*configured())
    assert updated(engine.apply(*configured("new", type="example.org/other"), fails=True)) == set()
    broken = configured("new")
    broken[2]["spec"]["replicas"] = -1
    assert updated(engine.apply(*broken, fails=True)) == {"s"}
    assert updated(engine.apply(*configured("new"))) == {"by-secret"}


@pytest.mark.parametrize("helm", [4], indirect=True)
def test_a_chart_and_its_hooks_are_changed_but_not_its_saved_render(helm, engine, proxy, live, namespace, tmp_path):
    hook, web, extra = job("hook"), deployment("web"), config_map("a")
    hook["metadata"]["annotations"] = {"helm.sh/hook": "pre-install"}
    chart = write_chart(tmp_path / "shop", {"templates/hook.yaml": hook, "templates/web.yaml": web})
    engine = engine.but(helm={"chart": str(chart)}, bundle="shop", bundle_namespace=namespace, prune=True)
    assert "`patches[0]` matches no object" in engine.apply(patches=[RENAME], fails=True)["msg"]
    assert proxy.writes() == []

    patches = [RENAME, {"kind": "Job", "merge": {"spec": {"backoffLimit": 3}}}]
    options = {"patches": patches, "registries": MIRROR, "labels": {"a": "1"}}
    assert actions(engine.apply(extra, **options)) == {"web": "created", "renamed": "created"}
    assert {container(live(each))["image"] for each in (hook, web)} == {"mirror.invalid/x/app:1"}
    assert (live(hook)["spec"]["backoffLimit"], live(hook)["metadata"]["labels"]["a"]) == (3, "1")
    assert_unchanged(engine, proxy, extra, **options)
    engine.apply(extra, patches=patches)
    assert container(live(web))["image"] == "example.invalid/app:1"
    assert actions(engine.apply(extra, state="absent", **options)) == {"web": "deleted", "renamed": "deleted"}


@pytest.mark.upstream
@pytest.mark.own_cluster
def test_a_mirrored_upstream_addon_is_unchanged_on_the_second_run(proxy, api):
    source, feedback = str(upstream_addon("local-path-provisioner")), Feedback()
    engine = Engine(kubeconfig=proxy.kubeconfig, src=source, registries={"docker.io": "m.test"}, restart_on_change=True)
    engine.apply(feedback=feedback)
    assert container(api.list("apps/v1", "Deployment")[0])["image"].startswith("m.test/rancher/")
    assert [each.rpartition(": ")[2] for each in feedback.warnings] == ["/data/helperPod.yaml"]
    assert_unchanged(engine, proxy)
