import json

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import InputError
from ansible_collections.slipway.k8s.plugins.module_utils.manifests.load import Source, load
from ansible_collections.slipway.k8s.plugins.module_utils.options.apply import check_apply
from ansible_collections.slipway.k8s.plugins.module_utils.transforms.pipeline import transform
from support.objects import config_map, deployment, secret, service

CONTAINERS = "/spec/template/spec/containers"
INPUT = [
    secret("login", {"password": "a", "token": "b", "tls.crt": "c", "key1": "d", "zone-a": "e"}),
    config_map("other", {"tokens": "a"}, annotations={"example.org/owner": "ada"}),
    deployment("web", container={"name": "main"}),
    service("web", clusterIP="None"),
]


def check(*paths, state="present", **matcher):
    options = check_apply({"definition": [], "state": state, "ignore_fields": [{**matcher, "paths": list(paths)}]})
    transform(load([Source("input", json.dumps(INPUT).encode())], pytest.fail), options, "home", pytest.fail)


@pytest.mark.parametrize(
    ("path", "meant"),
    [
        ("/data/pasword", "/data/password"),
        ("/data/passwd", "/data/password"),
        ("/data/PASSWORD", "/data/password"),
        ("/data/tokne", "/data/token"),
        ("/data/password/", "/data/password"),
        ("/stringdata/passwort", "/stringData/password"),
        ("/data.password", "/data/password"),
        ("/data.tls.crt", "/data/tls.crt"),
        ("/dtaa/*", "/data/*"),
        ("/metadata/annotations/example.org/owner", "/metadata/annotations/example.org~1owner"),
        (f"{CONTAINERS}/*/imgae", f"{CONTAINERS}/*/image"),
        (f"{CONTAINERS}/image", f"{CONTAINERS}/*/image"),
        (f"{CONTAINERS}/main/image", f"{CONTAINERS}/0/image"),
    ],
)
def test_a_near_miss_is_refused_with_the_right_path(path, meant):
    with pytest.raises(InputError) as caught:
        check(path)
    assert f"did you mean {meant} of" in str(caught.value)
    check(meant)
    check(path, state="absent")


@pytest.mark.parametrize(
    "path",
    [
        "/spec/replicas",
        "/spec/template/metadata/annotations",
        "/spec/template/spec/initContainers/*/image",
        f"{CONTAINERS}/1/image",
        f"{CONTAINERS}/*/resources",
        "/spec/clusterIPs",
        "/spec/ports/*/nodePort",
        "/data/tls.key",
        "/data/key2",
        "/data/zone-b",
        "/data/tokens",
    ],
)
def test_a_path_may_be_absent_from_the_input(path):
    check(path)


@pytest.mark.parametrize("matcher", [{"kind": "secrets"}, {"name": "login", "namespace": "home"}])
def test_only_the_objects_of_the_rule_count(matcher):
    with pytest.raises(InputError, match="did you mean /data/token of Secret login"):
        check("/data/tokens", **matcher)
    check("/data/pasword", kind="cm")


@pytest.mark.parametrize("path", ["/*", "/metadata/*", "/*/name"])
def test_a_star_may_not_cover_the_name(path):
    with pytest.raises(InputError, match="identifies the object"):
        check(path)
