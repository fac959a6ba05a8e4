import json
import sys

import pytest

from sandbox import ChartRepository
from sandbox.ssh_host import SshHost
from support.releases import one_helm
from support.requirements import require

pytestmark = [one_helm, pytest.mark.slow]


def test_a_host_over_ssh_gets_what_is_locked_from_the_controller(run, publish, shop, says, helm, cluster, playbook):
    require(SshHost, "a managed host")
    with ChartRepository() as repository:
        publish("1.0.0", to=repository)
        addons = [{"name": "shop", "helm": shop(repo=repository.url)}]
        run("lock", addons)

    with SshHost({"bin/helm": helm.program, "root/.kube/config": cluster.kubeconfig}) as host:
        variables = {
            "ansible_ssh_common_args": f"-F {host.client_config}",
            "ansible_control_path_dir": str(host.client_config.parent),
            "ansible_python_interpreter": sys.executable,
        }
        run("bootstrap", addons, "-i", "sandbox,", "-e", json.dumps(variables))

    assert says() == "1.0.0 first"
