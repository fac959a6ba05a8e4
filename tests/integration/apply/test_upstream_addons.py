"""Real add-ons, unmodified. Each gets a new cluster, since some register webhooks that block others."""

import pytest

from support.engine import Engine
from support.objects import namespace_object
from support.paths import UPSTREAM_ADDONS, upstream_addon
from support.readers import compare_reader_with_administrator

EVERY_RUN = ("cert-manager", "metrics-server")
ADDONS = [pytest.param(name, marks=() if name in EVERY_RUN else pytest.mark.exhaustive) for name in UPSTREAM_ADDONS]
pytestmark = [pytest.mark.upstream, pytest.mark.own_cluster, pytest.mark.parametrize("name", ADDONS)]

WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet")


@pytest.fixture
def source(name):
    return upstream_addon(name)


@pytest.fixture
def addon(source, name, proxy):
    return Engine(kubeconfig=proxy.kubeconfig, src=str(source), namespace="argocd" if name == "argo-cd" else "default")


def test_it_is_previewed_installed_and_then_unchanged(addon, proxy, name):
    addon = addon.but(create_namespace=name == "argo-cd")
    preview = addon.apply(check=True, diff=True)
    assert proxy.writes() == []
    assert len(preview["diff"]) == len(preview["objects"]) == preview["summary"]["created"]

    assert addon.apply()["summary"] == preview["summary"]

    proxy.clear()
    assert {each["action"] for each in addon.apply()["objects"] if not each.get("removes_itself")} == {"unchanged"}
    assert [write for write in proxy.writes() if "/jobs/" not in write.path] == []


def test_a_reader_gets_the_administrators_verdict(cluster, source, name):
    addon = {"name": name, "src": str(source), "namespace": "argocd" if name == "argo-cd" else "default", "wait": False}
    Engine(kubeconfig=cluster.kubeconfig).addons(addon)
    compare_reader_with_administrator(cluster, addon)


def test_it_is_adopted_from_kubectl_and_torn_down(cluster, addon, api, proxy, source, name):
    if name == "argo-cd":
        api.create(namespace_object("argocd"))
    # kubectl cannot apply the largest definitions, nor a custom resource in one go with its definition.
    cluster.kubectl("apply", "-R", "-f", source, *(["-n", "argocd"] if name == "argo-cd" else []), check=False)

    def running():
        """Specs and pods, once every workload has its own."""
        for kind in WORKLOADS:
            Engine(kubeconfig=cluster.kubeconfig).wait(kind=kind, all_namespaces=True, min_count=0)
        templates = {each["metadata"]["uid"]: each["spec"] for kind in WORKLOADS for each in api.list("apps/v1", kind)}
        pods = [pod["metadata"] for pod in api.list("v1", "Pod")]
        return templates, {pod["uid"] for pod in pods if "job-name" not in pod.get("labels", {})}

    templates, pods = running()
    addon = addon.but(bundle=name, prune=True, on_conflict="fail")
    if name == "knative-serving":
        # Its webhook guards one of its own objects, and no container runs here to serve it.
        addon = addon.but(retry_timeout=2, fails=True)
    adoption = addon.apply()
    assert any(each.get("reason", "").startswith("adopted from kubectl") for each in adoption["objects"])
    if adoption["failed"]:
        assert adoption["summary"]["failed"] == 1
        assert "the webhook's own controller must be running" in adoption["msg"]
    templates_after, pods_after = running()
    assert templates.items() <= templates_after.items()
    assert pods <= pods_after
    assert not addon.apply()["changed"]

    teardown = Engine(kubeconfig=proxy.kubeconfig, bundle=name, state="absent", wait=True)
    assert teardown.apply()["changed"]
    assert not teardown.apply()["changed"]
    assert api.get("v1", "ConfigMap", f"slipway-bundle-{name}", "kube-system") is None
    assert [each["metadata"]["name"] for kind in WORKLOADS for each in api.list("apps/v1", kind)] == []
