"""The roles in docs/connecting.md are enough, and have no verb to spare."""

import re

import pytest
import yaml

from sandbox import eventually
from support.engine import Engine, actions
from support.objects import config_map, deployment, role_with_binding, unique
from support.paths import ROOT

BLOCKS = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/connecting.md").read_text(), re.DOTALL)
PERMISSIONS = {
    role["kind"]: [(*rule["apiGroups"], *rule["resources"], verb) for rule in role["rules"] for verb in rule["verbs"]]
    for role in map(yaml.safe_load, BLOCKS)
    if isinstance(role, dict)
}


@pytest.fixture
def engine_with(api, config, certificate_user, namespace):
    def grant(permissions, scope):
        user = unique("user")
        for body in role_with_binding(user, [(group, [kind], [verb]) for group, kind, verb in permissions], scope):
            api.create(body)
        attributes = {**dict(zip(("group", "resource", "verb"), permissions[0])), "namespace": scope}
        review = {"spec": {"user": user, "resourceAttributes": attributes}}
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        eventually(lambda: api.request("POST", path, review)["status"]["allowed"])
        return Engine(kubeconfig=config(certificate_user(user)), namespace=namespace)

    return grant


def life_of_a_bundle(engine, namespace):
    engine = engine.but(bundle="shop", bundle_namespace=namespace, wait=True)
    yield engine.apply(deployment("a", replicas=0), deployment("b", replicas=0))
    yield engine.apply(deployment("a", replicas=1), prune=True)
    yield engine.apply(deployment("a", replicas=1), prune=True)
    yield engine.apply(state="absent")


def test_the_documented_role_is_enough(engine_with, namespace):
    results = list(life_of_a_bundle(engine_with(PERMISSIONS["Role"], namespace), namespace))
    assert [actions(result) for result in results] == [
        {"a": "created", "b": "created"},
        {"a": "updated", "b": "pruned"},
        {"a": "unchanged"},
        {"a": "deleted"},
    ]


@pytest.mark.parametrize("missing", PERMISSIONS["Role"], ids="-".join)
def test_each_documented_verb_is_needed(engine_with, namespace, missing):
    engine = engine_with([each for each in PERMISSIONS["Role"] if each != missing], namespace).but(fails=None)
    failure = next(each for each in life_of_a_bundle(engine, namespace) if each["failed"] or each["summary"]["kept"])
    if missing == ("", "configmaps", "list"):
        assert "needs `list` on ConfigMaps" in failure["warnings"][0]
    else:
        assert re.search(f"{missing[1]}.* is forbidden", failure["msg"])


def test_the_documented_cluster_role_is_enough_to_create_a_namespace(engine_with):
    own = [("", "configmaps", verb) for verb in ("get", "create", "patch")]
    engine = engine_with([*PERMISSIONS["ClusterRole"], *own], None).but(namespace=unique(), create_namespace=True)
    assert engine.apply(config_map("a"))["summary"]["created"] == 2
    assert not engine.apply(config_map("a"))["changed"]


@pytest.mark.parametrize(
    ("selection", "verb"), [({"name": "a"}, "get"), ({"field_selectors": "metadata.name=a"}, "list")]
)
def test_the_documented_verbs_are_enough_to_read_patch_and_delete(engine, engine_with, namespace, selection, verb):
    def allowed(*verbs):
        return engine_with([("", "configmaps", each) for each in verbs], namespace).but(kind="ConfigMap", **selection)

    engine.apply(config_map("a"))
    assert len(allowed(verb).info()["resources"]) == 1
    assert actions(allowed(verb, "patch").patch(labels={"a": "b"})) == {"a": "updated"}
    assert actions(allowed(verb, "get", "delete").delete()) == {"a": "deleted"}
