"""Nothing that is someone else's is deleted, and nothing else goes without a word."""

import json

import pytest

from sandbox import eventually
from support.engine import actions, assert_unchanged, reasons
from support.objects import (
    CustomKind,
    claim,
    config_map,
    database,
    manifest,
    namespace_object,
    secret,
    service,
    unique,
    workload,
)

OTHER = config_map("other")
LETTING_GO = {"prune": {"definition": OTHER, "allow_data_loss": True}, "teardown": {"state": "absent"}}
CONTROL_PLANE = {"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}


def refuses(result, *lost):
    return all(word in result["msg"] for word in (*lost, "patch", "allow_data_loss"))


@pytest.mark.parametrize("letting_go", LETTING_GO.values(), ids=LETTING_GO)
@pytest.mark.parametrize("manager", ["extras", "slipway"])
@pytest.mark.parametrize("maker", ["kubectl create", "kubectl apply", "helm"])
def test_a_namespace_that_a_bundle_only_labelled_stays(app, made_by, untouched, maker, manager, letting_go):
    app, name = app.but(field_manager=manager), unique()
    theirs = made_by(maker, namespace_object(name))
    for _run in range(2):
        app.apply(namespace_object(name, labels={"team": "x"}))
        app.apply(**letting_go)
        assert untouched(theirs)


@pytest.mark.parametrize("letting_go", LETTING_GO.values(), ids=LETTING_GO)
@pytest.mark.parametrize("manager", ["extras", "slipway"])
def test_a_service_of_which_a_bundle_set_one_field_stays(app, made_by, live, untouched, manager, letting_go):
    app, theirs = app.but(field_manager=manager), made_by("helm", service("a"))
    app.apply(manifest("v1", "Service", "a", spec={"type": "NodePort"}))
    app.apply(**letting_go)
    assert untouched(theirs)
    assert live(theirs)["spec"]["selector"] == {"app": "a"}


@pytest.mark.parametrize("shared", ["labels", "annotations"])
def test_metadata_in_common_does_not_cost_the_keys_that_kubectl_applied(engine, proxy, kubectl_apply, live, shared):
    metadata = {shared: {"app": "shop"}}
    kubectl_apply(config_map("a", {"first": "1", "second": "2"}, **metadata))
    addition = config_map("a", {"third": "3"}, **metadata)
    engine.apply(addition)
    assert live(addition)["data"] == {"first": "1", "second": "2", "third": "3"}
    assert_unchanged(engine, proxy, addition)


@pytest.mark.parametrize("make", [secret, config_map])
def test_a_manifest_with_no_content_does_not_empty_the_object(engine, live, make):
    whole = make("a", {"username": "value-one", "password": "value-two"})
    engine.apply(whole)
    before, label = live(whole), manifest("v1", whole["kind"], "a", labels={"team": "x"})
    for check in (True, False):
        result = engine.apply(label, check=check, diff=True, fails=True)
        assert refuses(result, "username", "password"), result["msg"]
        assert "value-" not in json.dumps(result)
    assert live(whole) == before
    engine.apply(label, allow_data_loss=True)
    assert "data" not in live(whole)


def test_a_manifest_with_no_content_does_not_empty_a_custom_resource(engine, live):
    kind = CustomKind()
    engine.apply(kind.definition, kind("a"))
    assert refuses(engine.apply(manifest(kind.api_version, kind.kind, "a", labels={"team": "x"}), fails=True), "spec")
    assert live(kind("a"))["spec"] == {"size": 1}
    assert actions(engine.apply(kind("a", {"other": 1}))) == {"a": "updated"}


@pytest.mark.parametrize("make", [secret, config_map])
@pytest.mark.parametrize("options", [{}, {"immutable": True}], ids=["updated", "recreated"])
def test_a_task_that_adds_a_key_does_not_remove_the_key_before(engine, live, make, options):
    engine.apply(make("a", {"alpha": "1"}, **options))
    assert refuses(engine.apply(make("a", {"beta": "1"}, **options), recreate=True, fails=True), "alpha")
    assert list(live(make("a", {}))["data"]) == ["alpha"]


@pytest.mark.parametrize("make", [secret, config_map])
def test_a_bundle_replaces_every_key_of_its_own_object(app, live, make):
    for key in ("alpha", "beta"):
        app.apply(make("a", {key: "1"}))
        assert list(live(make("a", {}))["data"]) == [key]


def test_a_bundle_empties_its_config_map_but_not_its_secret(app, live):
    app.apply(config_map("map"), secret("login", {"password": "1"}))
    result = app.apply(manifest("v1", "ConfigMap", "map"), manifest("v1", "Secret", "login"), fails=True)
    assert actions(result) == {"map": "updated", "login": "failed"}
    assert list(live(secret("login", {}))["data"]) == ["password"]


def test_a_bundle_does_not_replace_the_keys_that_another_task_applied(engine, app, live):
    engine.apply(config_map("a", {"alpha": "1"}))
    for _run in range(2):
        assert refuses(app.apply(config_map("a", {"beta": "1"}), fails=True), "alpha")
    assert live(config_map("a"))["data"] == {"alpha": "1"}


def test_a_next_version_that_drops_a_key_does_not_warn(engine):
    engine.apply(config_map("a", {"kept": "1", "dropped": "1"}))
    assert engine.apply(config_map("a", {"kept": "2"}))["warnings"] == []


@pytest.fixture
def node(api):
    """Manifests for a Node that is removed afterwards, since other tests count the Nodes."""
    name = unique("worker")
    yield lambda **fields: manifest("v1", "Node", name, **fields)
    api.delete("v1", "Node", name)


@pytest.mark.parametrize("manager", ["taints", "slipway"])
def test_an_atomic_list_does_not_lose_the_items_of_someone_else(engine, api, live, node, manager):
    engine, gpu = engine.but(field_manager=manager), {"key": "gpu", "effect": "NoSchedule"}
    api.create(node(spec={"taints": [CONTROL_PLANE]}), manager="kubeadm")
    for check in (True, False):
        result = engine.apply(node(spec={"taints": [gpu]}), check=check, fails=True)
        assert refuses(result, CONTROL_PLANE["key"]), result["msg"]
    assert CONTROL_PLANE in live(node())["spec"]["taints"]

    engine.apply(node(spec={"taints": [gpu]}), allow_data_loss=True)
    assert CONTROL_PLANE not in live(node())["spec"]["taints"]


def test_an_atomic_list_that_has_the_items_of_someone_else_is_applied(engine, made_by, live):
    def role(*resources):
        rules = [{"apiGroups": [""], "resources": [each], "verbs": ["get"]} for each in resources]
        return manifest("rbac.authorization.k8s.io/v1", "Role", "a", rules=rules)

    made_by("someone", role("pods"))
    assert refuses(engine.apply(role("services"), fails=True), ".rules")
    for resources in (["pods", "services"], ["pods", "secrets"]):
        engine.apply(role(*resources))
        assert live(role())["rules"] == role(*resources)["rules"]


@pytest.mark.parametrize("manager", ["labels", "slipway"])
def test_a_label_for_a_misspelt_node_creates_none(engine, live, node, manager):
    labelled = node(labels={"pool": "gpu"})
    for check in (True, False):
        result = engine.apply(labelled, field_manager=manager, check=check, retry_timeout=0, fails=True)
        assert labelled["metadata"]["name"] in result["msg"]
    assert live(labelled) is None


def test_state_created_may_create_a_node(engine, live, node):
    engine.apply(node(labels={"pool": "gpu"}), state="created")
    assert live(node())


def test_a_teardown_keeps_a_crd_that_has_someone_elses_resource(app, made_by, live, untouched):
    kind = CustomKind()
    app.apply(kind.definition, kind("ours"))
    theirs = made_by("someone", kind("theirs"))
    for check in (True, False):
        result = app.apply(state="absent", check=check)
        assert actions(result) == {kind.name: "kept", "ours": "deleted"}
        assert "allow_data_loss" in reasons(result)[kind.name]
    assert untouched(theirs)
    assert actions(app.apply(state="absent", allow_data_loss=True, wait=True)) == {kind.name: "deleted"}
    assert live(kind.definition) is None


def test_a_resource_that_another_object_owns_does_not_hold_its_crd(app, made_by):
    kind = CustomKind()
    app.apply(kind.definition, kind("ours"))
    owner, child = made_by("someone", config_map("owner")), kind("child")
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["metadata"]["uid"]}
    child["metadata"]["ownerReferences"] = [reference]
    made_by("operator", child)
    assert actions(app.apply(state="absent")) == {kind.name: "deleted", "ours": "deleted"}


@pytest.fixture
def owned_claim(app, live):
    app.apply(database("Delete"))
    eventually(lambda: (live(claim("data-db-0")) or {}).get("metadata", {}).get("ownerReferences"))
    return live(claim("data-db-0"))


def test_a_stateful_set_that_takes_its_pvcs_along_is_recreated_only_if_loss_is_allowed(app, owned_claim, untouched):
    app, renamed = app.but(recreate=True), database("Delete", serviceName="new")
    for check in (True, False):
        assert "allow_data_loss" in app.apply(renamed, check=check, fails=True)["msg"]
    assert untouched(owned_claim)
    assert actions(app.apply(renamed, allow_data_loss=True)) == {"db": "recreated"}


def test_a_stateful_set_that_takes_its_pvcs_along_is_pruned_only_if_loss_is_allowed(app, owned_claim, untouched):
    result = app.apply(OTHER)
    assert actions(result)["db"] == "kept"
    assert "allow_data_loss" in reasons(result)["db"]
    assert untouched(owned_claim)
    assert actions(app.apply(OTHER, allow_data_loss=True))["db"] == "pruned"


def test_a_stateful_set_that_retains_its_pvcs_is_recreated(app):
    app.apply(database("Retain"))
    assert actions(app.apply(database("Retain", serviceName="new"), recreate=True)) == {"db": "recreated"}


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_handing_replicas_to_an_autoscaler_does_not_scale_down(engine, proxy, live, kind):
    spec = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": kind, "name": "a"}, "maxReplicas": 8}
    bodies = [workload(kind, "a"), manifest("autoscaling/v2", "HorizontalPodAutoscaler", "h", spec=spec)]
    engine.apply(workload(kind, "a", replicas=4))
    engine.apply(*bodies)
    assert live(bodies[0])["spec"]["replicas"] == 4
    assert_unchanged(engine, proxy, *bodies)
    engine.apply(workload(kind, "a", container={"args": ["new"]}), bodies[1])
    assert live(bodies[0])["spec"]["replicas"] == 4


@pytest.mark.parametrize(
    ("make", "stored"),
    [
        (lambda values: config_map("a", values), lambda body: body["data"]),
        (lambda values: secret("a", values), lambda body: body["data"]),
        (lambda values: config_map("a", labels=values), lambda body: body["metadata"]["labels"]),
    ],
    ids=["ConfigMap", "Secret", "label"],
)
def test_a_key_that_becomes_null_goes(engine, proxy, live, make, stored):
    engine.apply(make({"kept": "1", "limit": "5"}))
    body = make({"kept": "1", "limit": None})
    engine.apply(body)
    assert list(stored(live(body))) == ["kept"]
    assert_unchanged(engine, proxy, body)


def test_a_record_keeps_the_keys_that_this_release_does_not_know(app, record, edit):
    def lines():
        return {line["name"]: line for line in map(json.loads, record()["data"]["objects"].splitlines())}

    app.apply(config_map("a"))
    line = {**lines()["a"], "fromLater": {"nested": [1]}}
    edit(record(), {"data": {"fromLater": "1", "objects": json.dumps(line) + "\n"}}, manager="slipway")
    for bodies in [config_map("a"), OTHER], [config_map("a", {"key": "new"})]:
        app.apply(*bodies)
        assert (record()["data"].get("fromLater"), lines()["a"].get("fromLater")) == ("1", {"nested": [1]})


@pytest.mark.parametrize("letting_go", LETTING_GO.values(), ids=LETTING_GO)
@pytest.mark.parametrize("maker", ["a task", "kubectl apply", "helm"])
def test_what_state_created_only_found_stays(app, made_by, untouched, maker, letting_go):
    theirs = made_by(maker, secret("a", {"password": "first"}))
    app.apply(secret("a", {"password": "second"}), state="created")
    app.apply(**letting_go)
    assert untouched(theirs)
