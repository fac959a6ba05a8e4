"""The module `delete`."""

import pytest

from sandbox import After
from support.engine import actions, reasons
from support.objects import config_map, deployment, encoded, manifest, secret

WEB = {"app": "web"}


def test_what_is_selected_is_deleted_whoever_made_it(engine, api, proxy, namespace, live):
    bodies = [secret(name, {"key": "hunter22"}, namespace=namespace, labels=WEB) for name in "abc"]
    for body in (*bodies, secret("other", {}, namespace=namespace)):
        api.create(body)
    engine = engine.but(kind="Secret", wait=True)

    checked = engine.delete(label_selectors=["app=web"], check=True, diff=True)
    assert (len(checked["diff"]), proxy.writes()) == (3, [])
    assert encoded("hunter22") not in str(checked)
    assert actions(engine.delete(label_selectors=["app=web"])) == actions(checked) == dict.fromkeys("abc", "deleted")
    assert not any(map(live, bodies))

    again, missing = engine.delete(label_selectors=["app=web"]), engine.delete(name="a")
    assert (again["changed"], again["objects"]) == (False, [])
    assert (missing["changed"], actions(missing)) == (False, {"a": "absent"})
    assert "`all: true`" in engine.delete(fails=True)["msg"]
    assert actions(engine.delete(all=True)) == {"other": "deleted"}


def test_it_keeps_what_state_absent_keeps(engine, proxy, namespace):
    engine.apply(config_map("listed", labels=WEB), bundle=namespace)
    engine.apply(config_map("marked", labels=WEB, annotations={"helm.sh/resource-policy": "keep"}))
    proxy.clear()

    result = engine.delete(kind="cm", label_selectors=["app=web"])
    assert actions(result) == {"listed": "kept", "marked": "kept"}
    assert sorted(each.partition(": kept, because ")[0] for each in result["warnings"]) == [
        f"ConfigMap {namespace}/{name}" for name in ("listed", "marked")
    ]
    assert actions(engine.delete(kind="ns", name=namespace)) == {namespace: "kept"}
    assert actions(engine.delete(kind="ns", name="kube-node-lease")) == {"kube-node-lease": "kept"}
    assert proxy.writes() == []


def test_it_says_what_goes_with_a_namespace(engine, namespace):
    engine.apply(config_map("ledger"))
    result = engine.delete(kind="Namespace", name=namespace, check=True)
    assert "ledger" in reasons(result)[namespace]
    assert "ledger" in "".join(result["warnings"])


@pytest.mark.parametrize("reads", [1, 2], ids=["after selecting", "after reading again"])
def test_a_successor_of_the_same_name_is_left(engine, api, proxy, namespace, live, reads):
    body = config_map("a", namespace=namespace)
    api.create(body)
    seen, successors = [], []

    def replace(request):
        seen.append(request)
        if len(seen) == reads:
            api.delete("v1", "ConfigMap", "a", namespace)
            successors.append(api.create(body))

    proxy.intercept(lambda request: After(replace) if request.path.endswith("/configmaps/a") else None)

    assert not engine.delete(kind="ConfigMap", name="a", wait=True)["changed"]
    assert [live(body)] == successors


def test_a_wait_names_the_finalizer_that_holds_an_object(engine):
    engine.apply(config_map("a", finalizers=["example.org/hold"]))
    assert "example.org/hold" in engine.delete(kind="cm", name="a", wait=True, wait_timeout=0.2, fails=True)["msg"]


def test_an_object_is_found_although_its_old_version_is_no_longer_served(engine):
    engine.apply(deployment("web", replicas=0))
    assert actions(engine.delete(api_version="apps/v1beta1", kind="Deployment", name="web")) == {"web": "deleted"}


@pytest.mark.parametrize(
    ("kind", "api_version", "meant"),
    [
        ("Deploymnet", None, "Deployment in apps/v1"),
        ("Deploymnet", "apps/v1", "Deployment in apps/v1"),
        ("deploymnets.apps", None, "Deployment in apps/v1"),
        ("Deployment", "v1", "Deployment in apps/v1"),
        ("Deployment", "app/v1", "Deployment in apps/v1"),
        ("Secert", "v1", "Secret in v1"),
    ],
)
def test_a_near_miss_of_a_built_in_kind_is_an_error(engine, kind, api_version, meant):
    results = [engine.delete(kind=kind, api_version=api_version, name="web", fails=True)]
    if api_version:
        results.append(engine.apply(manifest(api_version, kind, "web"), state="absent", fails=True))
    assert all(f"did you mean {meant}?" in result["msg"] for result in results)


@pytest.mark.parametrize(
    ("kind", "api_version"),
    [
        ("Certificate", None),
        ("IngressRoute", None),
        ("Rule", "example.org/v1"),
        ("Service", "serving.knative.dev/v1"),
        ("PodSecurityPolicy", "policy/v1beta1"),
    ],
)
def test_a_kind_that_is_not_installed_has_nothing_to_delete(engine, kind, api_version):
    assert not engine.delete(kind=kind, api_version=api_version, name="web")["changed"]
    if api_version:
        assert not engine.apply(manifest(api_version, kind, "web"), state="absent")["changed"]
