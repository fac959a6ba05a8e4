import copy
import json
import re

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import InputError
from ansible_collections.slipway.k8s.plugins.module_utils.manifests.load import Source, load
from ansible_collections.slipway.k8s.plugins.module_utils.options.apply import check_apply
from ansible_collections.slipway.k8s.plugins.module_utils.transforms.matching import selects
from ansible_collections.slipway.k8s.plugins.module_utils.transforms.pipeline import transform
from support.objects import config_map, container, deployment, encoded, manifest, namespace_object, secret

MIRRORS = {"docker.io": "m.test/hub", "quay.io/": "quay.io/copy", "quay.io/a": "m.test:5000", "gcr.io": "m.test/gcr.io"}


def changed(*bodies, warn=pytest.fail, **options):
    given = load([Source("input", json.dumps(bodies).encode())], pytest.fail)
    before = copy.deepcopy(given)
    result = transform(given, check_apply({"definition": [], **options}), "home", warn)
    assert given == before
    return [each.body for each in result]


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        ("nginx", "m.test/hub/library/nginx"),
        ("index.docker.io/nginx:1", "m.test/hub/library/nginx:1"),
        (f"a/b:1@sha256:{'0' * 64}", f"m.test/hub/a/b:1@sha256:{'0' * 64}"),
        ("quay.io/a/b", "m.test:5000/b"),
        ("quay.io/ab/c", "quay.io/copy/ab/c"),
        ("gcr.io/a", "m.test/gcr.io/a"),
        ("k8s.gcr.io/a", "k8s.gcr.io/a"),
        ("localhost/a", "localhost/a"),
    ],
)
def test_the_longest_prefix_rewrites_an_image_once(image, expected):
    [once] = changed(deployment("web", container={"image": image}), registries=MIRRORS)
    assert container(once)["image"] == expected
    assert changed(once, registries=MIRRORS) == [once]


def test_what_is_not_surely_an_image_is_named_and_left():
    spec = {"image": "ubuntu", "sidecar": {"image": "gcr.io/a"}, "args": ["--from=gcr.io/b", "k8s.gcr.io/c"]}
    warnings = []
    bodies = manifest("x.test/v1", "Machine", "m", spec=spec), secret("s", {"login": "gcr.io hunter2"})
    machine, _secret = changed(*bodies, registries=MIRRORS, warn=warnings.append)
    assert machine["spec"] == {**spec, "sidecar": {"image": "m.test/gcr.io/a"}}
    assert [each.rpartition(": ")[2] for each in warnings] == ["/spec/image, /spec/args/0", "/data/login"]


@pytest.mark.parametrize(
    "patch",
    [
        {"merge": {"stringData": {"a": "new", "b": None}}},
        {"merge": {"data": {"a": encoded("new"), "b": None}}},
        {"json_patch": [{"op": "add", "path": "/stringData/a", "value": "new"}, {"op": "remove", "path": "/data/b"}]},
        {
            "json_patch": [
                {"op": "add", "path": "/stringData", "value": {"a": "new"}},
                {"op": "remove", "path": "/data/b"},
            ]
        },
    ],
)
def test_a_secret_is_patched_under_either_name(patch):
    [result] = changed(secret("s", {"a": "1", "b": "2", "c": "3"}), patches=[{"name": "s", **patch}])
    assert result == manifest("v1", "Secret", "s", data={"a": encoded("new"), "c": encoded("3")})


def test_the_default_namespace_holds_for_namespaced_objects_that_name_none():
    bodies = config_map("a"), config_map("b", namespace="away"), namespace_object("c")
    assert changed(*bodies, patches=[{"namespace": "home", "drop": True}]) == list(bodies[1:])


def test_selectors():
    labels = {"a": "1", "in": "x", "empty": ""}
    for selector in ("a", "a=1, in in (w, x),!b", "a==1", "b!=1", "b notin (1)", "a>0,a<2", "empty="):
        assert selects(selector, labels), selector
    for selector in ("b", "!a", "a=1,b", "a!=1", "in notin (x,y)", "a in (2)", "a>1", "b="):
        assert not selects(selector, labels), selector


def on_secret(**patch):
    return {"patches": [{"kind": "Secret", **patch}]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"patches": [{"name": "wbe-1", "drop": True}]}, "`patches[0]` matches no object of the input: name 'wbe-1'"),
        (on_secret(name="", drop=True), "`patches[0]`: `name` is empty"),
        (on_secret(), "exactly one of"),
        (on_secret(json_patch=[{"op": "remove", "path": "data"}]), "`patches[0]`: `json_patch[0]` needs a `path`"),
        (on_secret(json_patch=[{"op": "remove", "path": "/data/x"}]), "/data/x does not exist"),
        (on_secret(json_patch=[{"op": "test", "path": "/stringData/a", "value": "hunter2!"}]), "has another value"),
        (on_secret(merge={"data": {"a": "hunter2!"}}), "`data` key 'a' is not base64"),
        (on_secret(merge={"metadata": None}), "has no `metadata.name`"),
        (on_secret(merge={"$patch": "remove"}), "the only directive"),
        ({"patches": [{"name": "web", "merge": {"spec": {"containers": [{}]}}}]}, "needs a `name`"),
        ({"images": [{"name": "a:1", "new_tag": "2"}]}, "`images[0]`: `name` 'a:1' is not"),
        ({"images": [{"name": "a", "new_tag": 1.10}]}, "put it in quotes"),
        ({"registries": {"docker.io": "https://me:hunter2@m.test"}}, "the mirror of docker.io is not"),
        ({"registries": {"a.test": "b.test", "b.test": "c.test"}}, "moved twice"),
        ({"labels": {"a": True}}, "must be text"),
    ],
)
def test_a_mistake_is_named_without_a_secret(options, message):
    with pytest.raises(InputError, match=re.escape(message)) as caught:
        changed(secret("s", {"a": "hunter2"}), deployment("web"), **options)
    assert "hunter2" not in str(caught.value)
