"""`state: absent` with input: what it takes back, what it deletes, and what goes along."""

import pytest

from support.engine import actions, assert_unchanged, reasons
from support.objects import CustomKind, config_map, deployment, manifest, namespace_object, secret, service, unique

ADDITIONS = {
    "a key": (config_map("a"), config_map("a", {"extra": "1"})),
    "a label": (service("a"), manifest("v1", "Service", "a", labels={"team": "x"})),
    "a field": (deployment("a", replicas=0), manifest("apps/v1", "Deployment", "a", spec={"minReadySeconds": 5})),
}
TASKS = {
    "own manager": ("helm", {"field_manager": "extras"}),
    "default manager": ("kubectl apply", {}),
    "bundle": ("kubectl create", {"bundle": "app"}),
}


def content(body):
    return body["metadata"].get("labels"), body.get("data"), body.get("spec")


@pytest.mark.parametrize(("maker", "options"), TASKS.values(), ids=TASKS)
@pytest.mark.parametrize(("whole", "addition"), ADDITIONS.values(), ids=ADDITIONS)
def test_the_manifest_that_only_added_takes_the_addition_back(
    engine, proxy, namespace, made_by, live, untouched, whole, addition, maker, options
):
    engine, theirs = engine.but(bundle_namespace=namespace, **options), made_by(maker, whole)
    engine.apply(addition)
    for check in (True, False):
        assert content(live(whole)) != content(theirs)
        assert actions(engine.apply(addition, state="absent", check=check)) == {"a": "updated"}
    assert content(live(whole)) == content(theirs)
    assert_unchanged(engine, proxy, addition, state="absent")
    assert untouched(theirs)


def test_the_manifest_that_only_labelled_a_namespace_takes_the_label_back(engine, proxy, made_by, live, untouched):
    name = unique()
    theirs, label = made_by("kubectl create", namespace_object(name)), namespace_object(name, labels={"team": "x"})
    engine.apply(label)
    assert actions(engine.apply(label, state="absent")) == {name: "updated"}
    assert content(live(theirs)) == content(theirs)
    assert_unchanged(engine, proxy, label, state="absent")
    assert untouched(theirs)


@pytest.mark.parametrize("maker", ["helm", "kubectl apply"])
@pytest.mark.parametrize("added_to", [False, True], ids=["never applied", "added to"])
@pytest.mark.parametrize("named", [manifest("v1", "Service", "a"), service("a")], ids=["kind and name", "whole"])
def test_a_name_alone_or_a_whole_manifest_deletes(engine, made_by, live, maker, added_to, named):
    made_by(maker, service("a"))
    if added_to:
        engine.apply(ADDITIONS["a label"][1])
    assert actions(engine.apply(named, state="absent", wait=True)) == {"a": "deleted"}
    assert live(named) is None


def test_deleting_a_crd_names_the_resources_that_go_with_it(engine, made_by):
    kind = CustomKind()
    engine.apply(kind.definition, wait=True)
    made_by("someone", kind("precious"))
    for check in (True, False):
        result = engine.apply(kind.definition, state="absent", check=check)
        assert actions(result) == {kind.name: "deleted"}
        assert all(word in reasons(result)[kind.name] for word in ("Widget", "precious")), reasons(result)


def test_deleting_a_namespace_names_the_objects_that_go_with_it(engine, made_by):
    name = unique()
    made_by("someone", namespace_object(name))
    made_by("someone", secret("precious", {"key": "1"}, namespace=name))
    made_by("someone", deployment("shop", replicas=0, namespace=name))
    for check in (True, False):
        result = engine.apply(namespace_object(name), state="absent", check=check)
        assert actions(result) == {name: "deleted"}
        words = ("Secret", "precious", "Deployment", "shop")
        assert all(word in reasons(result)[name] for word in words), reasons(result)
