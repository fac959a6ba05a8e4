"""The commands of docs/air-gap.md."""

import re
import subprocess

import pytest

from sandbox import ChartRepository
from support.objects import deployment, job
from support.paths import ROOT
from support.playbook import Playbook
from support.releases import Chart, hook, one_helm

pytestmark = [pytest.mark.real_node, pytest.mark.slow, one_helm]


def test_every_pod_starts_from_the_mirror_with_no_repository_running(cluster, api, helm, tmp_path):
    page, mirror = (ROOT / "docs/air-gap.md").read_text(), cluster.start_registry()
    fetching, *offline = re.findall(r"```sh\n(.*?)```", page, re.S)
    opa = {"name": "init", "image": "openpolicyagent/opa:1.17.0", "args": ["version", "--check=false"]}
    chart = Chart(tmp_path / "source" / "shop", version="1.4.2").templates(
        deployment("web", container={"image": "busybox:1"}, pod_spec={"initContainers": [opa]}),
        hook(
            job("migrate", container={"image": "registry.k8s.io/coredns/coredns:v1.8.4", "args": ["-version"]}),
            "pre-install",
        ),
    )

    def shell(commands, prefix=()):
        path = f"{Playbook.programs}:{cluster.environment()['PATH']}"
        environment = {**Playbook(tmp_path).environment, **cluster.environment(), "PATH": path, "HOME": str(tmp_path)}
        command = [*prefix, "bash", "-euo", "pipefail", "-c", commands]
        done = subprocess.run(command, cwd=tmp_path, env=environment, input="", capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    with ChartRepository() as repository:
        repository.add(helm.package(chart))
        [variables] = re.findall(r"```yaml\n(.*?)```", page, re.S)
        variables = variables.replace("https://charts.example.org", repository.url)
        (tmp_path / "cluster.yml").write_text(variables.replace("mirror.example.org", mirror))
        shell(fetching)
    for commands in offline:
        shell(commands, cluster.enter())

    pods = api.list("v1", "Pod", "shop")
    assert sorted(each["status"]["phase"] for each in pods) == ["Running", "Succeeded"]
    images = [
        each["image"] for pod in pods for key in ("containers", "initContainers") for each in pod["spec"].get(key, ())
    ]
    assert [image.partition("/")[0] for image in images] == [mirror] * 3
