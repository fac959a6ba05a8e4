"""`readyz` before the cluster has written its kubeconfig."""

from pathlib import Path

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.feedback import Feedback
from sandbox import eventually
from support.engine import Engine, in_background


@pytest.mark.parametrize("is_empty", [False, True], ids=["missing", "empty"])
def test_a_kubeconfig_that_is_not_written_yet_means_not_yet(cluster, tmp_path, is_empty):
    path, feedback = tmp_path / "config", Feedback()
    if is_empty:
        path.touch()
    engine = Engine(kubeconfig=str(path), readyz=True, poll_interval=0.05)
    assert f"is not ready after 0s: {path}" in engine.wait(wait_timeout=0.1, fails=True)["msg"]
    waiting = in_background(engine.wait, feedback=feedback)
    eventually(lambda: "waiting for the kubeconfig" in str(feedback.progress()))
    path.write_text(Path(cluster.kubeconfig).read_text())
    assert waiting.result()["ready"]


def test_any_other_fault_of_the_kubeconfig_fails_at_once(cluster, tmp_path):
    engine = Engine(wait_timeout=3600, fails=True)
    assert "no context is named" in engine.wait(readyz=True, kubeconfig=cluster.kubeconfig, context="typo")["msg"]
    assert "no such file" in engine.wait(name="a", kubeconfig=str(tmp_path / "config"))["msg"]


def test_the_role_waits_for_the_kubeconfig(cluster, playbook):
    role = {"role": "slipway.k8s.cluster_ready", "cluster_ready_connection": {"kubeconfig": "k3s.yaml"}}
    play = playbook.write(
        "site/play.yml",
        [{"hosts": "localhost", "gather_facts": False, "roles": [{**role, "cluster_ready_timeout": 60}]}],
    )
    process = playbook.start(play)
    assert any("waiting for the kubeconfig" in line for line in process.stderr)
    playbook.write("site/k3s.yaml", Path(cluster.kubeconfig).read_text())
    playbook.finish(process)
