"""Sharing an object with controllers and people."""

import pytest

from sandbox import eventually
from support.engine import actions, assert_unchanged, reasons
from support.objects import (
    CustomKind,
    config_map,
    container,
    deployment,
    encoded,
    manifest,
    role_with_binding,
    secret,
    service,
    unique,
    webhook_configuration,
    workload,
)


@pytest.fixture
def contested(engine, edit):
    """Its `theirs` has been edited by someone, and the manifest has a new value for `ours`."""
    engine.apply(config_map("a", {"ours": "1", "theirs": "1"}))
    edit(config_map("a"), {"data": {"theirs": "edited"}}, manager="operator")
    return config_map("a", {"ours": "2", "theirs": "1"})


def test_force_takes_a_field_and_says_from_whom(engine, live, contested):
    assert reasons(engine.apply(contested)) == {"a": "took .data.theirs from operator"}
    assert live(contested)["data"] == {"ours": "2", "theirs": "1"}


def test_fail_names_field_and_owner_and_writes_nothing(engine, live, contested):
    before = live(contested)
    result = engine.apply(contested, on_conflict="fail", fails=True)
    assert ".data.theirs is owned by operator" in result["msg"]
    assert result["objects"][0]["attempts"] == 1
    assert live(contested) == before


def test_keep_leaves_the_field_and_applies_the_rest(engine, proxy, live, contested):
    assert reasons(engine.apply(contested, on_conflict="keep")) == {"a": "left .data.theirs to operator"}
    assert live(contested)["data"] == {"ours": "2", "theirs": "edited"}
    assert_unchanged(engine, proxy, contested, on_conflict="keep")


def test_keep_finds_a_field_inside_a_list(engine, proxy, live, edit):
    body = deployment("a", replicas=0, container={"ports": [{"containerPort": 80, "name": "web"}]})
    engine.apply(body)
    inside = "/spec/template/spec/containers/0"
    changes = {f"{inside}/image": "example.invalid/app:2", f"{inside}/ports/0/name": "http"}
    edit(body, [{"op": "replace", "path": path, "value": value} for path, value in changes.items()])
    engine.apply(body, on_conflict="keep")
    assert (container(live(body))["image"], container(live(body))["ports"][0]["name"]) == tuple(changes.values())
    assert_unchanged(engine, proxy, body, on_conflict="keep")


def test_a_field_taken_between_the_dry_run_and_the_write_is_not_forced(engine, proxy, live, edit):
    engine.apply(config_map("a", {"key": "1"}))
    proxy.intercept(lambda request: request.is_write and edit(config_map("a"), {"data": {"key": "theirs"}}) and None)
    assert "is owned by someone" in engine.apply(config_map("a", {"key": "2"}), on_conflict="fail", fails=True)["msg"]
    assert live(config_map("a"))["data"] == {"key": "theirs"}


@pytest.mark.parametrize("policy", ["force", "fail"])
def test_replicas_that_an_autoscaler_set_are_left_alone(engine, proxy, live, edit, policy):
    engine = engine.but(on_conflict=policy)
    engine.apply(deployment("a", replicas=1))
    edit(deployment("a"), {"spec": {"replicas": 3}}, manager="kube-controller-manager", subresource="scale")
    assert_unchanged(engine, proxy, deployment("a", replicas=1))
    assert "left .spec.replicas at 3" in reasons(engine.apply(deployment("a", replicas=1)))["a"]
    assert engine.apply(deployment("a", replicas=1, container={"args": ["new"]}))["changed"]
    assert live(deployment("a"))["spec"]["replicas"] == 3


def test_a_workload_scaled_to_zero_is_left_alone_only_if_it_has_an_autoscaler(engine, proxy, live, edit):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "a"}
    scaler = manifest(
        "autoscaling/v2", "HorizontalPodAutoscaler", "h", spec={"scaleTargetRef": target, "maxReplicas": 2}
    )
    bodies = [deployment("a", replicas=1), deployment("b", replicas=1)]
    engine.apply(*bodies, scaler)
    for body in bodies:
        edit(body, {"spec": {"replicas": 0}}, manager="keda", subresource="scale")
    assert actions(engine.apply(*bodies)) == {"a": "unchanged", "b": "updated"}


def test_replicas_that_a_person_scaled_are_mended(cluster, engine, namespace, live):
    engine.apply(deployment("a", replicas=0))
    cluster.kubectl("scale", "-n", namespace, "deployment/a", "--replicas=2")
    assert engine.apply(deployment("a", replicas=0))["changed"]
    assert live(deployment("a"))["spec"]["replicas"] == 0


def test_the_rules_of_an_aggregated_role_are_left_alone(engine, proxy, live):
    name = unique()
    part, _binding = role_with_binding("someone", [("", ["pods"], ["get"])])
    part["metadata"]["labels"] = {"part-of": name}
    rule = {"clusterRoleSelectors": [{"matchLabels": {"part-of": name}}]}
    whole = manifest("rbac.authorization.k8s.io/v1", "ClusterRole", name, aggregationRule=rule, rules=[])
    engine.apply(whole, part)
    eventually(lambda: live(whole).get("rules"))
    assert_unchanged(engine, proxy, whole, part)


@pytest.mark.parametrize("placeholder", ["", "Cg==", None])
def test_an_injected_ca_bundle_is_left_alone(cluster, engine, proxy, live, edit, placeholder):
    class Unreachable:
        url, ca_bundle = "https://127.0.0.1:1/", placeholder

    body = webhook_configuration(Unreachable, unique())
    engine.apply(body)
    injected = encoded(cluster.ca.pem.decode())
    edit(body, [{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": injected}], manager="injector")
    assert_unchanged(engine, proxy, body)
    body["webhooks"][0]["timeoutSeconds"] = 3
    engine.apply(body)
    assert live(body)["webhooks"][0]["clientConfig"]["caBundle"] == injected


def test_a_ca_bundle_injected_into_a_crd_is_left_alone(cluster, engine, proxy, edit):
    kind = CustomKind(versions=("v1", "v2"))
    settings = {"conversionReviewVersions": ["v1"], "clientConfig": {"url": "https://127.0.0.1:1/", "caBundle": "Cg=="}}
    kind.definition["spec"]["conversion"] = {"strategy": "Webhook", "webhook": settings}
    engine.apply(kind.definition)
    injected = {"clientConfig": {"caBundle": encoded(cluster.ca.pem.decode())}}
    edit(kind.definition, {"spec": {"conversion": {"webhook": injected}}}, manager="injector")
    assert_unchanged(engine, proxy, kind.definition)


def test_an_ignored_field_is_set_at_creation_and_then_left(engine, proxy, live, edit):
    engine = engine.but(ignore_fields=[{"kind": "ConfigMap", "name": "a", "paths": ["/data/seed", "/data/a~1b"]}])
    engine.apply(config_map("a", {"seed": "1", "other": "1"}), config_map("b", {"seed": "1"}))

    result = engine.apply(config_map("a", {"seed": "2", "other": "2"}), config_map("b", {"seed": "2"}))
    assert set(actions(result).values()) == {"updated"}
    assert live(config_map("a"))["data"] == {"seed": "1", "other": "2"}

    for drift, expected in ({"seed": "edited"}, {"seed": "edited"}), ({"seed": None}, {}):
        edit(config_map("a"), {"data": drift})
        assert_unchanged(engine, proxy, config_map("a", {"seed": "2", "other": "2"}))
        assert live(config_map("a"))["data"] == {"other": "2", **expected}


def test_a_star_ignores_a_field_in_every_list_item(engine, proxy, live, edit):
    engine = engine.but(ignore_fields=[{"kind": "Deployment", "paths": ["/spec/template/spec/containers/*/image"]}])
    engine.apply(deployment("a", replicas=0))
    edit(deployment("a"), [{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "newer"}])
    assert_unchanged(engine, proxy, deployment("a", replicas=0))
    engine.apply(deployment("a", replicas=0, container={"args": ["new"]}))
    assert container(live(deployment("a"))).items() >= {"image": "newer", "args": ["new"]}.items()


def test_a_field_inside_an_atomic_list_can_be_ignored(engine, proxy, live, edit):
    kind = CustomKind()
    engine = engine.but(ignore_fields=[{"paths": ["/spec/pools/*/size"]}])
    engine.apply(kind.definition, kind("a", {"pools": [{"name": "x", "size": 1, "zone": "a"}]}))
    edit(kind("a"), {"spec": {"pools": [{"name": "x", "size": 9, "zone": "a"}]}})
    assert_unchanged(engine, proxy, kind("a", {"pools": [{"name": "x", "size": 1, "zone": "a"}]}))
    moved = kind("a", {"pools": [{"name": "x", "size": 1, "zone": "b"}]})
    engine.apply(moved)
    assert live(moved)["spec"] == {"pools": [{"name": "x", "size": 9, "zone": "b"}]}
    assert_unchanged(engine, proxy, moved)
    engine.apply(kind("a", {"pools": ["no longer a mapping"]}))
    assert live(moved)["spec"] == {"pools": ["no longer a mapping"]}


@pytest.mark.versions
@pytest.mark.parametrize(
    ("kind", "field", "strategy"),
    [("Deployment", "strategy", "Recreate"), ("StatefulSet", "updateStrategy", "OnDelete")],
)
def test_a_workload_leaves_the_default_strategy_in_place(engine, proxy, live, kind, field, strategy):
    engine.apply(workload(kind, "a", replicas=0))
    uid = live(workload(kind, "a"))["metadata"]["uid"]
    changed = workload(kind, "a", replicas=0, **{field: {"type": strategy}})
    for check in (True, False):
        assert actions(engine.apply(changed, check=check)) == {"a": "updated"}
    assert (live(changed)["spec"][field], live(changed)["metadata"]["uid"]) == ({"type": strategy}, uid)
    assert_unchanged(engine, proxy, changed)


def test_an_ignored_password_survives_updates_and_recreation(engine, live):
    engine = engine.but(ignore_fields=[{"kind": "secrets", "paths": ["/stringData/password"]}], recreate=True)
    engine.apply(secret("a", {"password": "first"}))
    assert actions(engine.apply(secret("a", {"password": "second"}))) == {"a": "unchanged"}
    assert actions(engine.apply(secret("a", {"password": "third"}, type="example.org/x"))) == {"a": "recreated"}
    assert live(secret("a", {}))["data"] == {"password": encoded("first")}


def test_a_port_whose_number_someone_edited_is_a_conflict(engine, live, edit):
    body = service("a", ports=[{"name": "http", "port": 80}])
    engine.apply(body)
    edit(body, [{"op": "replace", "path": "/spec/ports/0/port", "value": 81}])
    refusal = engine.apply(body, on_conflict="fail", fails=True)
    assert '.spec.ports[port=81,protocol="TCP"] is owned by someone' in refusal["msg"]
    assert reasons(engine.apply(body)) == {"a": 'removed .spec.ports[port=81,protocol="TCP"]'}
    assert [port["port"] for port in live(body)["spec"]["ports"]] == [80]


@pytest.mark.parametrize("ignored", ["/data/token", "/metadata/labels/theirs"])
def test_ignoring_a_field_never_removes_its_neighbours(engine, proxy, api, namespace, ignored):
    api.create(config_map("a", {"mode": "old"}, labels={"tier": "old"}, namespace=namespace), manager="kubectl-create")
    engine, body = (
        engine.but(ignore_fields=[{"paths": [ignored]}]),
        config_map("a", {"mode": "new"}, labels={"tier": "new"}),
    )
    engine.apply(body)
    assert_unchanged(engine, proxy, body)


def test_a_dropped_field_that_another_manager_set_too_is_named(engine, api, namespace, live):
    api.create(config_map("a", {"kept": "1", "dropped": "1"}, namespace=namespace), manager="helm")
    engine.apply(config_map("a", {"kept": "1", "dropped": "1"}))
    assert reasons(engine.apply(config_map("a", {"kept": "1"}))) == {
        "a": "did not remove .data.dropped because of helm"
    }
    assert "dropped" in live(config_map("a"))["data"]
