"""examples/fleet, with the commands of its README, on a cluster for each environment."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml

from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.certificates import CertificateAuthority
from sandbox import Cluster
from sandbox.chart_servers import PASSWORD, USERNAME
from support.objects import container, encoded
from support.paths import ROOT
from support.playbook import Playbook
from support.releases import one_helm
from support.requirements import oci_registry

EXAMPLE = ROOT / "examples" / "fleet"


def kubeconfig_of(clusters):
    config = {"apiVersion": "v1", "kind": "Config", "clusters": [], "users": [], "contexts": []}
    for name, cluster in clusters.items():
        own = cluster.kubeconfig_for()
        config["clusters"].append({**own["clusters"][0], "name": name})
        config["users"].append({**own["users"][0], "name": name})
        config["contexts"].append({"name": name, "context": {"cluster": name, "user": name}})
    return config


@one_helm
@pytest.mark.own_cluster
def test_it_goes_from_the_lock_to_an_approved_rollout_and_to_drift(helm, sops, cluster, tmp_path):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    authority = CertificateAuthority()
    (tmp_path / "ca.pem").write_bytes(authority.pem)
    login = {"REGISTRY_USERNAME": USERNAME, "REGISTRY_PASSWORD": PASSWORD, "SSL_CERT_FILE": tmp_path / "ca.pem"}
    user = Playbook(tmp_path, SOPS_AGE_KEY_FILE=Path(__file__).with_name("example-key.txt"), **login)
    lines = re.findall(r"^ansible-playbook (.*)", (EXAMPLE / "README.md").read_text(), re.M)

    with Cluster() as production, oci_registry(needs_login=True, authority=authority) as registry:
        flags = ["--ca-file", tmp_path / "ca.pem", "--username", USERNAME, "--password", PASSWORD]
        helm.run("push", helm.package(tmp_path / "charts" / "shop"), registry.url, *flags)
        user.write(".kube/config", kubeconfig_of({"staging-1": cluster, "production-1": production}))
        lock, plan, rollout, drift = (
            [*shlex.split(line), "--limit", "!production-2", "-e", f"registry={registry.url}"] for line in lines
        )
        output = "".join(user.run_file(*command).output for command in (lock, plan, rollout))
        before = len(sops.runs)
        user.run_file(*drift)
        assert len(sops.runs) - before == 4

        for stage, api, replicas in (("staging", cluster.api, 1), ("production", production.api, 3)):
            shop = api.get("apps/v1", "Deployment", "shop", "shop")
            assert (shop["spec"]["replicas"], container(shop)["env"][0]["value"]) == (replicas, f"{stage}-1")
            assert api.get("v1", "Secret", "mail", "shop")["data"] == {"password": encoded(f"mail-secret-of-{stage}")}
            database = api.get("v1", "Secret", "shop", "shop")["data"]
            assert database == {"DATABASE_PASSWORD": encoded(f"database-secret-of-{stage}")}
            assert f"The shop runs on {stage}-1." in output
        production.api.delete("v1", "Secret", "mail", "shop")
        assert "Secret shop/mail would be created" in user.run_file(*drift, fails=True).failure

    assert yaml.safe_load((tmp_path / "fleet.lock").read_text())["addons"]["shop"][0]["version"] == "1.0.0"
    for text in (output, (tmp_path / "plan.md").read_text(), (tmp_path / "plan.json").read_text()):
        assert "secret-of" not in text
        assert PASSWORD not in text
