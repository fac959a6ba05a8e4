"""Taking an object over from the tool that made it."""

import json

import pytest

from support.engine import actions, assert_unchanged, reasons
from support.objects import (
    CustomKind,
    config_map,
    container,
    deployment,
    manifest,
    secret,
    service,
    unique,
)


@pytest.mark.versions
def test_an_adopted_workload_keeps_its_pods_and_can_then_lose_fields(engine, proxy, live, edit, predecessor):
    probe = {"readinessProbe": {"httpGet": {"port": 80}}}
    full = deployment("a", replicas=0, container={"env": [{"name": "OLD", "value": "1"}], "args": ["x"], **probe})
    predecessor(full)
    before = edit(full, {"metadata": {"labels": {"theirs": "1"}}}, manager="operator")

    assert reasons(engine.apply(full, on_conflict="fail"))["a"].startswith("adopted from ")
    assert live(full)["spec"] == before["spec"]
    assert_unchanged(engine, proxy, full)

    # Its controller must have written its own annotation, or the two diffs could differ by that.
    engine.wait(kind="Deployment")
    lean = deployment("a", replicas=0, container={"args": ["y"]})
    predicted = engine.apply(lean, check=True, diff=True, on_conflict="fail")["diff"]
    assert engine.apply(lean, diff=True, on_conflict="fail")["diff"] == predicted
    assert container(live(lean))["args"] == ["y"]
    assert container(live(lean)).keys().isdisjoint({"env", "readinessProbe"})
    assert live(lean)["metadata"]["labels"] == {"theirs": "1"}
    assert_unchanged(engine, proxy, lean)


def test_adoption_removes_what_the_last_kubectl_apply_set_and_the_manifest_dropped(kubectl_apply, engine, live):
    kubectl_apply(secret("a", {"kept": "1", "dropped": "2"}))
    [warning] = engine.apply(secret("a", {"kept": "1"}))["warnings"]
    assert "loses .data.dropped, which kubectl applied" in warning
    assert list(live(secret("a", {}))["data"]) == ["kept"]
    assert "annotations" not in live(secret("a", {}))["metadata"]


def test_adoption_with_a_partial_manifest_keeps_what_was_created_and_not_applied(cluster, engine, namespace, live):
    cluster.kubectl("create", "configmap", "a", "-n", namespace, "--from-literal=theirs=1")
    engine.apply(config_map("a", {"ours": "1"}))
    assert live(config_map("a"))["data"] == {"theirs": "1", "ours": "1"}


def test_an_adopted_service_keeps_its_address_and_ports(engine, live, predecessor):
    body = service("a", type="NodePort")
    predecessor(body)
    before = live(body)["spec"]
    engine.apply(body)
    assert live(body)["spec"] == before


def test_a_refused_manifest_leaves_an_object_unadopted(engine, proxy, predecessor):
    predecessor(deployment("a", replicas=0, container={"args": ["x"]}))
    for check in (True, False):
        engine.apply(deployment("a", replicas=-1, strategy={"type": "Recreate"}), check=check, fails=True)
    assert proxy.writes() == []


def test_adoption_may_replace_a_field_by_one_that_excludes_it(kubectl_apply, engine, live):
    old = deployment("a", replicas=0, container={"readinessProbe": {"httpGet": {"port": 80}}})
    kubectl_apply(old)
    new = deployment("a", replicas=0, container={"readinessProbe": {"tcpSocket": {"port": 80}}})
    for check in (True, False):
        assert actions(engine.apply(new, check=check)) == {"a": "updated"}
    assert container(live(new))["readinessProbe"].keys() & {"httpGet", "tcpSocket"} == {"tcpSocket"}


def assert_goes_as_planned(engine, proxy, body, **options):
    plan, result = (engine.apply(body, check=check, **options)["objects"][0] for check in (True, False))
    assert (plan["changes"], plan["reason"]) == (result["changes"], result["reason"])
    assert_unchanged(engine, proxy, body, **options)
    return result["reason"]


@pytest.mark.parametrize("adopt", ["auto", "always"])
@pytest.mark.parametrize(
    ("key", "applied", "added", "left"),
    [
        ("resources", {}, {"limits": {"cpu": "1"}}, {"limits": {"cpu": "1"}}),
        ("securityContext", {"runAsUser": 1}, {"runAsGroup": 2}, {"runAsGroup": 2}),
        # Neither a probe without a handler nor a variable without a name can stay.
        ("readinessProbe", {"httpGet": {"port": 80}}, {"timeoutSeconds": 7}, None),
        ("env", [{"name": "A", "value": "1"}], [{"name": "A", "value": "2"}], None),
    ],
)
def test_a_dropped_block_that_someone_added_to(
    kubectl_apply, cluster, engine, proxy, live, namespace, key, applied, added, left, adopt
):
    kubectl_apply(deployment("a", replicas=0, container={key: applied}))
    patch = {"spec": {"template": {"spec": {"containers": [{"name": "app", key: added}]}}}}
    cluster.kubectl("patch", "deployment", "a", "-n", namespace, "--field-manager=operator", "-p", json.dumps(patch))
    engine.wait(kind="Deployment")

    reason = assert_goes_as_planned(engine, proxy, deployment("a", replicas=0), adopt=adopt)

    assert container(live(deployment("a"))).get(key) == left
    assert reason.count(key) == len(applied)


@pytest.mark.parametrize("adopt", ["auto", "always"])
def test_a_dropped_map_of_no_schema_that_someone_added_to(kubectl_apply, engine, proxy, live, edit, adopt):
    kind = CustomKind()
    engine.apply(kind.definition, wait=True)
    kubectl_apply(kind("a", {"size": 1, "tuning": {"old": 1}}))
    edit(kind("a"), {"spec": {"tuning": {"theirs": 1}}}, manager="operator")

    assert_goes_as_planned(engine, proxy, kind("a", {"size": 1}), adopt=adopt)

    assert live(kind("a"))["spec"] == {"size": 1, "tuning": {"theirs": 1}}


def test_a_small_manifest_may_be_whole(kubectl_apply, engine, live):
    kubectl_apply(service("a"))
    engine.apply(manifest("v1", "Service", "a", spec={"ports": [{"port": 80}]}))
    assert "selector" not in live(service("a"))["spec"]


def test_a_manager_of_its_own_adopts_what_it_names_whole(kubectl_apply, engine, live):
    kubectl_apply(config_map("a", {"kept": "1", "dropped": "1"}))
    for data in ({"kept": "2", "dropped": "1"}, {"kept": "2"}):
        engine.apply(config_map("a", data), field_manager="platform", on_conflict="fail")
        assert live(config_map("a"))["data"] == data


def test_what_is_invalid_without_the_dropped_fields_is_refused_before_any_write(kubectl_apply, engine, proxy):
    mounted = {"replicas": 0, "container": {"volumeMounts": [{"name": "cache", "mountPath": "/cache"}]}}
    kubectl_apply(deployment("a", pod_spec={"volumes": [{"name": "cache", "emptyDir": {}}]}, **mounted))
    for check in (True, False):
        assert 'Not found: "cache"' in engine.apply(deployment("a", **mounted), check=check, fails=True)["msg"]
    assert proxy.writes() == []


def test_check_mode_foresees_that_a_dropped_field_is_immutable(kubectl_apply, engine):
    new = manifest("storage.k8s.io/v1", "StorageClass", unique(), provisioner="example.org/disk")
    kubectl_apply({**new, "parameters": {"encrypted": "true"}})
    for check in (True, False):
        assert set(actions(engine.apply(new, recreate=True, check=check)).values()) == {"recreated"}


def test_check_mode_shows_the_default_of_a_dropped_field(kubectl_apply, engine):
    kubectl_apply(deployment("a", replicas=0, revisionHistoryLimit=3))
    [diff] = engine.apply(deployment("a", replicas=0), check=True, diff=True)["diff"]
    assert "revisionHistoryLimit: 10" in diff["after"]


def test_what_a_server_side_apply_set_and_the_manifest_lacks_is_named(kubectl_apply, engine):
    kubectl_apply(config_map("a", {"kept": "1", "old": "1"}), "--server-side")
    assert "did not remove .data.old because of kubectl" in reasons(engine.apply(config_map("a", {"kept": "1"})))["a"]
