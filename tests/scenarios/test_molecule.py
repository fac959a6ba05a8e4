"""Runs each scenario in extensions/molecule, with the clusters and servers that it needs."""

import base64
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from sandbox import Cluster, RealPlatform, Webhook, eventually
from sandbox.binaries import install_helm
from sandbox.ssh_host import FILES, SYSTEM_PYTHON, USER, SshHost
from support.engine import in_background
from support.paths import ROOT
from support.playbook import Playbook
from support.releases import path_with_helm
from support.requirements import require

pytestmark = pytest.mark.timeout(600)
PROGRAMS = Path(sys.executable).parent


@pytest.fixture
def cluster(request):
    is_real = request.node.get_closest_marker("real_node")
    if is_real and (missing := RealPlatform.missing_requirements()):
        pytest.skip(f"the real platform needs {', '.join(missing)}")
    with RealPlatform(cni=getattr(request, "param", False)) if is_real else Cluster() as cluster:
        yield cluster


@pytest.fixture
def molecule(tmp_path, cluster):
    def run(scenario, **environment):
        path = os.pathsep.join([str(PROGRAMS), str(cluster.bin), path_with_helm()])
        variables = Playbook(tmp_path, **{"PATH": path, "KUBECONFIG": cluster.kubeconfig, **environment}).environment
        if cluster.enter():
            variables = {name: value for name, value in variables.items() if not name.lower().endswith("_proxy")}
        command = [PROGRAMS / "molecule", "test", "--no-command-borders", "--scenario-name", scenario]
        process = subprocess.run(
            [*cluster.enter(), *command], cwd=ROOT, env=variables, input="", capture_output=True, text=True, check=False
        )
        output = process.stdout + process.stderr
        print(output)
        if process.returncode:
            pytest.fail(f"molecule failed with status {process.returncode}", pytrace=False)
        # Molecule only warns of a step that it could not run.
        assert "Missing playbook" not in output

    return run


@pytest.fixture
def ssh_host_files(tmp_path):
    """A package index on the host's own disk, so that the role's pip needs no network."""
    require(SshHost, "a managed host")
    download = ["download", "--quiet", "--dest", tmp_path / "wheels", "--requirement", ROOT / "requirements.txt"]
    subprocess.run([sys.executable, "-m", "pip", "--python", SYSTEM_PYTHON, *download], check=True)
    (tmp_path / "pip.conf").write_text(f"[global]\nno-index = true\nfind-links = {FILES}/wheels\n")
    files = {"wheels": tmp_path / "wheels", f"{USER}/.config/pip/pip.conf": tmp_path / "pip.conf"}
    return {**files, "bin/helm": install_helm(4) / "helm"}


@pytest.mark.real_node
def test_a_platform_is_brought_up_on_real_nodes_rolled_back_and_torn_down(molecule, cluster):
    molecule("platform", SANDBOX_DASK_CHART=cluster.environment()["SANDBOX_DASK_CHART"])


@pytest.mark.real_node
@pytest.mark.parametrize("cluster", [True], indirect=True, ids=["with CNI"])
def test_both_nodes_are_maintained_in_turn_and_no_request_fails(molecule, cluster):
    for index, node in enumerate(cluster.nodes):
        # Its host's modules run in the node's network, and so gather the node's addresses. /sys must show it too.
        with_own_sys = ["unshare", "--mount", "sh", "-c", 'mount -t sysfs sysfs /sys && exec "$0" "$@"']
        python = shlex.join([*cluster.enter(index), *with_own_sys, sys.executable])
        (node.directory / "python").write_text(f'#!/bin/sh\nexec {python} "$@"\n')
        (node.directory / "python").chmod(0o755)
    molecule("maintenance", **{f"SANDBOX_NODE_{node.number}": node.directory for node in cluster.nodes})


@pytest.mark.slow
def test_a_host_over_ssh_gives_the_same_results_as_the_controller(ssh_host_files, molecule):
    with Cluster() as second, SshHost({**ssh_host_files, f"{USER}/.kube/config": second.kubeconfig}) as host:
        molecule(
            "ssh",
            SSH_CONFIG_FILE=host.client_config,
            HOST_KUBECONFIG=second.kubeconfig,
            # Under the test's own directory, a socket's path would be too long.
            ANSIBLE_SSH_CONTROL_PATH_DIR=host.client_config.parent,
        )


def test_the_demo_is_checked_installed_left_unchanged_and_torn_down(molecule):
    molecule("default")


@pytest.mark.slow
def test_drift_is_mended_and_an_upgrade_prunes(molecule):
    molecule("upgrade")


@pytest.mark.slow
def test_a_bootstrap_outlasts_a_late_api_server_and_a_late_webhook(molecule, cluster):
    patch = json.dumps([{"op": "add", "path": "/metadata/labels/admitted", "value": "late"}])
    verdict = {"patchType": "JSONPatch", "patch": base64.b64encode(patch.encode()).decode()}
    cluster.stop_api_server()

    with cluster.proxy() as proxy, Webhook(cluster, lambda _request: verdict) as webhook:
        addresses = {"KUBECONFIG": proxy.kubeconfig, "WEBHOOK_URL": webhook.url, "WEBHOOK_CA_BUNDLE": webhook.ca_bundle}
        scenario = in_background(molecule, "late_start", **addresses)

        def after_two_failures(ending, status):
            def failures():
                return sum(each.path.endswith(ending) and each.status == status for each in proxy.requests)

            eventually(lambda: failures() >= 2 or scenario.done(), timeout=300)
            assert not scenario.done(), f"it ended before {ending} had failed twice"

        after_two_failures("/readyz", None)
        cluster.start_api_server()
        after_two_failures("/berths/south-quay", 500)
        webhook.start()
        scenario.result()


@pytest.mark.slow
def test_one_cluster_finishes_though_the_other_is_unreachable(molecule, cluster):
    with cluster.proxy(listening=False) as closed:
        molecule("fleet", UNREACHABLE_KUBECONFIG=closed.kubeconfig)
