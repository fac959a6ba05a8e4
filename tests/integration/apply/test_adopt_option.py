"""`adopt`: the user's word on whose an object is."""

import pytest

from support.engine import actions, assert_unchanged, reasons
from support.objects import config_map, container, deployment, manifest, namespace_object, unique

MAKERS = ["helm", "kubectl apply", "kubectl apply --server-side", "kubectl create"]


@pytest.mark.parametrize("manager", ["slipway", "platform"])
def test_always_takes_a_workload_over_without_a_rollout(app, proxy, made_by, live, edit, manager):
    app, wanted = app.but(adopt="always", field_manager=manager), deployment("a", replicas=0, container={"args": ["x"]})
    extras = {"annotations": {"meta.helm.sh/release-name": "shop"}, "minReadySeconds": 5}
    made_by("helm", deployment("a", replicas=0, container={"args": ["x"]}, **extras))
    before = edit(wanted, {"metadata": {"annotations": {"example.org/seen": "1"}}}, manager="operator")
    for check in (True, False):
        assert actions(app.apply(wanted, check=check, wait=True)) == {"a": "updated"}
    after = live(wanted)
    assert after["metadata"]["annotations"] == {"example.org/seen": "1", "deployment.kubernetes.io/revision": "1"}
    assert "minReadySeconds" not in after["spec"]
    assert after["spec"]["template"] == before["spec"]["template"]
    assert after["metadata"]["uid"] == before["metadata"]["uid"]
    assert_unchanged(app, proxy, wanted)

    app = app.but(adopt="auto")
    app.apply(deployment("a", replicas=0))
    assert "args" not in container(live(wanted))
    assert actions(app.apply(state="absent")) == {"a": "deleted"}


@pytest.mark.parametrize("maker", MAKERS)
def test_always_removes_the_makers_keys_and_not_a_controllers(app, made_by, live, edit, maker):
    theirs = made_by(maker, config_map("a", {"kept": "1", "dropped": "1"}))
    edit(theirs, {"data": {"injected": "1"}}, manager="operator")
    app.apply(config_map("a", {"kept": "2"}), adopt="always")
    assert live(theirs)["data"] == {"kept": "2", "injected": "1"}
    assert actions(app.apply(config_map("b")))["a"] == "pruned"


def test_always_hands_over_what_a_bundle_had_only_added_to(app, made_by):
    name = unique()
    made_by("kubectl create", namespace_object(name))
    for adopt in ("auto", "always"):
        app.apply(namespace_object(name, labels={"team": "x"}), adopt=adopt)
    assert actions(app.apply(state="absent")) == {name: "deleted"}


@pytest.mark.parametrize("maker", MAKERS)
def test_never_sets_only_the_named_fields_and_deletes_nothing(app, proxy, made_by, live, untouched, maker):
    theirs, wanted = made_by(maker, config_map("a", {"shared": "1", "theirs": "1"})), config_map("a", {"shared": "2"})
    app.apply(wanted, config_map("b"), adopt="never")
    assert_unchanged(app, proxy, wanted, config_map("b"), adopt="never")
    assert actions(app.apply(state="absent")) == {"a": "kept", "b": "deleted"}
    assert untouched(theirs)
    assert live(theirs)["data"]["theirs"] == "1"
    assert live(theirs)["metadata"].get("annotations") == theirs["metadata"].get("annotations")


def test_never_recreates_nothing(app, made_by, untouched):
    theirs = made_by("kubectl apply", config_map("a", {"key": "1"}, immutable=True))
    result = app.apply(config_map("a", {"key": "2"}, immutable=True), adopt="never", recreate=True, fails=True)
    assert actions(result) == {"a": "failed"}
    assert untouched(theirs)


@pytest.mark.parametrize(
    ("maker", "body"),
    [("helm", config_map("a", {"key": "new"})), ("kubectl apply", manifest("v1", "ConfigMap", "a", labels={"a": "b"}))],
    ids=["another tool's", "an addition"],
)
def test_an_object_that_stays_theirs_says_how_to_take_it_over(app, made_by, untouched, maker, body):
    theirs = made_by(maker, config_map("a"))
    for check in (True, False):
        assert "adopt: always" in reasons(app.apply(body, check=check))["a"]
    result = app.apply(state="absent")
    assert actions(result) == {"a": "kept"}
    assert "adopt: always" in reasons(result)["a"]
    assert untouched(theirs)
