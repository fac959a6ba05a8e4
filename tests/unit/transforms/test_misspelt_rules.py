import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import InputError
from ansible_collections.slipway.k8s.plugins.module_utils.manifests.load import Manifest
from ansible_collections.slipway.k8s.plugins.module_utils.options.addons import check_addons
from ansible_collections.slipway.k8s.plugins.module_utils.options.patch import check_patch
from ansible_collections.slipway.k8s.plugins.module_utils.options.wait import check_wait
from ansible_collections.slipway.k8s.plugins.module_utils.transforms.pipeline import transform
from support.objects import config_map, pod, secret

DB = {"apiVersion": "example.org/v1", "kind": "Db", "metadata": {"name": "main"}}
ROLE = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "reader"}}
INPUT = [secret("pw", {"password": "a"}), config_map("app"), config_map("apps"), pod("web"), DB, ROLE]
READY = {"ready": {"condition": {"type": "Up"}}}
REST = {"ignore_fields": {"paths": ["/data/password"]}, "readiness": READY, "wait_exclude": {}}


def check(option, matcher, *, is_default=False, **own):
    rules = {option: [{**matcher, **REST[option]}]}
    addon = {"name": "a", "definition": [], **own, **({} if is_default else rules)}
    [options] = check_addons({"addons": [addon], "defaults": rules if is_default else {}})["addons"]
    transform([Manifest(body, "input") for body in INPUT], options, "home", pytest.fail)


@pytest.mark.parametrize("is_default", [False, True])
@pytest.mark.parametrize(
    ("option", "matcher", "meant"),
    [
        ("ignore_fields", {"kind": "Secert"}, "kind 'Secret'"),
        ("ignore_fields", {"kind": "Secret", "name": "pw "}, "name 'pw'"),
        ("wait_exclude", {"kind": "Db.example.org"}, "kind 'Db'"),
        ("wait_exclude", {"namespace": "Home"}, "namespace 'home'"),
        ("readiness", {"kind": "Confgmaps"}, "kind 'ConfigMap'"),
    ],
)
def test_a_near_miss_is_refused(option, matcher, meant, is_default):
    with pytest.raises(InputError, match=f"did you mean {meant}"):
        check(option, matcher, is_default=is_default)


@pytest.mark.parametrize(
    ("option", "matcher"),
    [
        ("readiness", {"kind": "Dbb"}),
        ("readiness", {"kind": "Db", "api_version": "exmaple.org/v1"}),
        ("readiness", {"kind": "Rule"}),
        ("wait_exclude", {"name": "api"}),
    ],
)
def test_a_default_may_be_meant_for_a_similar_object_of_another_add_on(option, matcher):
    with pytest.raises(InputError, match="did you mean"):
        check(option, matcher)
    check(option, matcher, is_default=True)


@pytest.mark.parametrize(
    "matcher",
    [{"kind": "dbs"}, {"kind": "po"}, {"kind": "Service"}, {"name": "app"}, {"kind": "Pod", "name": "api"}, {}],
)
def test_a_rule_may_match_or_be_far_from_everything(matcher):
    check("wait_exclude", matcher)


def test_readiness_is_compared_with_what_is_selected():
    rules = {"readiness": [{"kind": "Dbb", **READY}]}
    for run, arguments in (
        (check_wait, {"kind": "dbs.example.org"}),
        (check_wait, {"objects": [{"kind": "Db", "name": "a"}]}),
        (check_patch, {"kind": "Db", "name": "a", "labels": {"a": "b"}}),
    ):
        with pytest.raises(InputError, match="kind 'Dbb' matches nothing"):
            run({**arguments, **rules})
    check_wait({"kind": "dbbs", **rules})
    check("readiness", {"kind": "Dbb"}, wait_for=[{"kind": "Dbb"}])
