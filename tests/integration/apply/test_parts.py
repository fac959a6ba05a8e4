"""Manifests that only add to an object that someone else made."""

import json

import pytest

from support.engine import actions, assert_unchanged, reasons
from support.objects import (
    config_map,
    container,
    deployment,
    encoded,
    manifest,
    service,
)

EMPTY = manifest("v1", "Secret", "a", labels={"filled-by": "operator"}, type="Opaque")


def account(**metadata):
    return manifest("v1", "ServiceAccount", "a", **metadata)


@pytest.mark.parametrize(
    ("whole", "part", "manager"),
    [
        (config_map("a"), manifest("v1", "ConfigMap", "a", labels={"team": "x"}), "slipway"),
        (config_map("a"), config_map("a", {"extra": "1"}), "extras"),
        (deployment("a", replicas=0), manifest("apps/v1", "Deployment", "a", spec={"paused": True}), "slipway"),
        (config_map("a"), config_map("a", {"extra": "1"}), "slipway"),
        (service("a"), manifest("v1", "Service", "a", spec={"type": "NodePort"}), "slipway"),
        (account(labels={"policy": "strict"}), account(labels={"team": "x"}), "slipway"),
        (account(), account(labels={"team": "x"}), "extras"),
    ],
    ids=["metadata alone", "a manager of its own", "no template", "a key", "a field", "a label", "on a bare object"],
)
def test_a_part_of_an_object_removes_nothing_that_kubectl_applied(
    cluster, engine, proxy, namespace, live, whole, part, manager
):
    command = ("-n", namespace, "-f", "-")
    cluster.kubectl("apply", *command, stdin=json.dumps(whole))
    assert engine.apply(part, field_manager=manager)["changed"]
    assert_unchanged(engine, proxy, part, field_manager=manager)
    assert cluster.kubectl("diff", *command, stdin=json.dumps(whole), check=False).stdout == ""
    assert "kubectl.kubernetes.io/last-applied-configuration" in live(whole)["metadata"]["annotations"]


def test_dropping_a_part_of_a_container_keeps_the_container(engine, live, predecessor):
    whole = deployment("a", replicas=0)
    predecessor(whole)
    part = {"template": {"spec": {"containers": [{"name": "app", "args": ["ours"]}]}}}
    engine.apply(manifest("apps/v1", "Deployment", "a", spec=part), field_manager="extras")
    engine.apply(manifest("apps/v1", "Deployment", "a", spec={"paused": True}), field_manager="extras")
    assert (container(live(whole))["image"], container(live(whole)).get("args")) == (container(whole)["image"], None)


def test_a_manager_of_its_own_removes_only_what_it_added(engine, live, predecessor):
    predecessor(config_map("a", {"shared": "1", "theirs": "1"}))
    for data in ({"shared": "1", "first": "1"}, {"second": "1"}):
        engine.apply(config_map("a", data), field_manager="extras")
    assert live(config_map("a"))["data"].keys() == {"shared", "theirs", "second"}


def test_a_part_may_conflict_with_the_maker(engine, predecessor):
    predecessor(config_map("a", {"shared": "1", "theirs": "1"}))
    result = engine.apply(config_map("a", {"shared": "2"}), field_manager="extras", on_conflict="fail", fails=True)
    assert ".data.shared is owned by" in result["msg"]


@pytest.mark.parametrize(
    ("whole", "part"),
    [
        (config_map("a"), config_map("a", {"extra": "1"})),
        (service("a"), manifest("v1", "Service", "a", annotations={"scrape": "true"})),
        (service("a"), manifest("v1", "Service", "a", spec={"externalIPs": ["192.0.2.1"]})),
        (deployment("a", replicas=0), manifest("apps/v1", "Deployment", "a", spec={"paused": True})),
    ],
    ids=["a key", "an annotation", "a field", "no template"],
)
@pytest.mark.parametrize("letting_go", [{"definition": config_map("b")}, {"state": "absent"}], ids=["prune", "absent"])
def test_a_bundle_never_deletes_what_it_only_added_to(app, proxy, live, predecessor, whole, part, letting_go):
    predecessor(whole)
    assert "the bundle will not delete" in reasons(app.apply(part))["a"]
    assert_unchanged(app, proxy, part)
    assert reasons(app.apply(**letting_go))["a"].startswith("this bundle neither created nor adopted it")
    assert live(whole)
    assert not app.apply(**letting_go)["changed"]


def test_a_part_that_grows_to_the_whole_is_pruned(app, predecessor):
    predecessor(config_map("a", {"theirs": "1"}))
    app.apply(config_map("a", {"ours": "1"}))
    app.apply(config_map("a", {"ours": "1", "theirs": "1"}))
    assert actions(app.apply(config_map("b")))["a"] == "pruned"


@pytest.mark.parametrize(
    ("earlier", "manager"), [("app", "slipway"), ("old", "slipway"), ("old", "platform"), (None, "slipway")]
)
def test_what_others_add_to_our_own_object_does_not_make_it_a_part(app, edit, earlier, manager):
    app = app.but(field_manager=manager)
    app.apply(EMPTY, bundle=earlier, prune=False)
    edit(EMPTY, {"data": {"tls.crt": encoded("x")}}, manager="operator")
    app.apply(EMPTY)
    if earlier == "old":
        app.apply(bundle="old", state="absent")
    assert actions(app.apply(state="absent")) == {"a": "deleted"}


def test_what_others_add_to_an_adopted_object_does_not_make_it_a_part(app, edit, predecessor):
    predecessor(EMPTY)
    edit(EMPTY, {"data": {"tls.crt": encoded("x")}}, manager="operator")
    app.apply(EMPTY)
    assert actions(app.apply(state="absent")) == {"a": "deleted"}


def test_a_part_stays_one_when_it_moves_to_another_bundle(app, api, namespace):
    api.create(config_map("a", {"theirs": "1", "shared": "1"}, namespace=namespace), manager="kubeadm")
    for bundle in ("old", "app"):
        app.apply(config_map("a", {"shared": "2"}), bundle=bundle)
    app.apply(bundle="old", state="absent")
    assert actions(app.apply(state="absent")) == {"a": "kept"}


def test_an_object_is_not_recreated_from_a_part_unless_loss_is_allowed(engine, api, namespace, live):
    api.create(config_map("a", {"theirs": "1"}, namespace=namespace, immutable=True), manager="helm")
    engine, part = engine.but(recreate=True), config_map("a", {"ours": "1"})
    assert "the manifest is only a part of it" in engine.apply(part, fails=True)["msg"]
    assert live(part)["data"] == {"theirs": "1"}
    assert actions(engine.apply(part, allow_data_loss=True)) == {"a": "recreated"}
