"""examples/cluster, with local copies of the upstream manifests that it would download, also in place of charts."""

import hashlib
import shutil

import pytest
import yaml

from support.addons import column
from support.paths import ROOT, upstream_addon
from support.releases import Chart, one_helm

DOWNLOADS = {"cni": "flannel", "cert-manager": "cert-manager", "metallb": "metallb", "ingress": "ingress-nginx"}
OBJECTS = {"cni": 6, "cert-manager": 49, "metallb": 26, "ingress": 19, "monitoring": 131}
# No container runs on the simulated node: nothing gives out addresses, serves an API or answers a webhook.
NEED_A_BACK_END = {
    "ingress": [{"kind": "Service", "name": "ingress-nginx-controller"}],
    "monitoring": [{"kind": "APIService"}],
}
BEHIND_WEBHOOKS = ("addresses", "issuer")


@pytest.fixture
def example(playbook, helm, repository):
    shutil.copytree(ROOT / "examples" / "cluster" / "templates", playbook.directory / "example" / "templates")
    (playbook.directory / "example" / "kube-prometheus").symlink_to(upstream_addon("kube-prometheus"))
    variables = yaml.safe_load((ROOT / "examples" / "cluster" / "cluster.yml").read_text())
    for addon in variables["bootstrap_addons"]:
        addon["wait_exclude"] = NEED_A_BACK_END.get(addon["name"])
        if addon["name"] in DOWNLOADS:
            (copy,) = upstream_addon(DOWNLOADS[addon["name"]]).glob("*.y*ml")
            if "helm" in addon:
                chart = Chart(playbook.directory / addon["helm"]["chart"], version=addon["helm"]["version"].lstrip("~"))
                chart.write("static.yaml", copy.read_text()).templates('{{ .Files.Get "static.yaml" }}')
                repository.add(helm.package(chart))
                addon["helm"]["repo"] = repository.url
            else:
                assert addon["src"]["checksum"] == f"sha256:{hashlib.sha256(copy.read_bytes()).hexdigest()}"
                addon["src"] = str(copy)

    playbook.run_file("slipway.k8s.lock", "-e", f"@{playbook.write('example/cluster.yml', variables)}")

    def run(name, enabled, **options):
        addons = [{**addon, "enabled": addon["name"] in enabled, **options} for addon in variables["bootstrap_addons"]]
        playbook.write("example/cluster.yml", {**variables, "bootstrap_addons": addons})
        outcome = playbook.run_file(f"slipway.k8s.{name}", "-e", "@example/cluster.yml")
        return [row for row in outcome.named("Roll out the add-ons")["addons"] if row["name"] in enabled]

    return run


@one_helm
@pytest.mark.exhaustive
@pytest.mark.upstream
@pytest.mark.own_cluster
def test_five_upstream_addons_go_in_with_one_run_stay_unchanged_and_come_out_again(example, proxy, api):
    first = example("bootstrap", OBJECTS)
    assert column(first, "status") == dict.fromkeys(OBJECTS, "ready")
    assert column(first, "created") == OBJECTS

    proxy.clear()
    assert column(example("bootstrap", OBJECTS), "unchanged") == OBJECTS
    assert proxy.writes() == []

    # Without the webhooks, the example's own resources are still checked against the real schemas.
    for kind in ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"):
        api.request("DELETE", api.path("admissionregistration.k8s.io/v1", kind))
    assert column(example("bootstrap", BEHIND_WEBHOOKS, wait=False), "created") == {"addresses": 2, "issuer": 1}

    assert set(column(example("teardown", [*OBJECTS, *BEHIND_WEBHOOKS]), "status").values()) == {"removed"}
    # cert-manager asks for its definitions to be kept.
    groups = {each["spec"]["group"] for each in api.list("apiextensions.k8s.io/v1", "CustomResourceDefinition")}
    assert groups == {"cert-manager.io", "acme.cert-manager.io"}
    remaining = {each["metadata"]["name"] for each in api.list("v1", "Namespace")}
    assert remaining == {"default", "kube-node-lease", "kube-public", "kube-system"}
