"""The commands that are compared."""

from __future__ import annotations

import os
import subprocess
import sys
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from sandbox.api import Object
from sandbox.binaries import install_helm

ROOT = Path(__file__).resolve().parents[2]
SLIPWAY, CORE, KUBECTL, HELM = "slipway.k8s", "kubernetes.core", "kubectl", "helm"
# What Ansible itself costs, with a module's process and without one.
PING, DEBUG = "ping", "debug"

_CORE_ENVIRONMENT = ROOT / ".build" / "kubernetes-core"
_CORE_REQUIREMENTS = ROOT / "tests" / "requirements" / "benchmark.txt"


class Command(NamedTuple):
    """Programs to run one after another."""

    programs: list[list[str]]
    environment: dict[str, str]
    # Between them, and not counted.
    pause: float = 0


def install_kubernetes_core() -> None:
    stamp = _CORE_ENVIRONMENT / "installed.txt"
    if not stamp.exists() or stamp.read_text() != _CORE_REQUIREMENTS.read_text():
        subprocess.run([sys.executable, "-m", "venv", "--clear", _CORE_ENVIRONMENT], check=True)
        pip = _CORE_ENVIRONMENT / "bin" / "pip"
        subprocess.run([pip, "install", "--quiet", "--requirement", _CORE_REQUIREMENTS], check=True)
        stamp.write_text(_CORE_REQUIREMENTS.read_text())


class Contenders:
    """All run with their default settings, in a home directory of their own."""

    def __init__(self, directory: Path, kubectl: Path, kubeconfig: Path) -> None:
        self._directory = directory
        self._kubectl = kubectl
        self._environment = {
            "HOME": str(directory),
            "TMPDIR": str(directory),
            # kubernetes.core does not work with Helm 4.
            "PATH": os.pathsep.join([str(install_helm(3)), os.environ["PATH"]]),
            "LC_ALL": "C.UTF-8",
            "KUBECONFIG": str(kubeconfig),
            "ANSIBLE_COLLECTIONS_PATH": str(ROOT / ".build" / "collections"),
        }

    def apply(self, who: str, sources: Sequence[Path]) -> Command:
        if who == KUBECTL:
            programs = [[str(self._kubectl), "apply", "--server-side", "-f", str(source)] for source in sources]
            # It fails unless new CRDs get time to be served.
            return Command(programs, self._environment, pause=5)
        if who == CORE:
            return self._playbook(who, [{"kubernetes.core.k8s": {"src": str(source)}} for source in sources])
        if who in (PING, DEBUG):
            return self._playbook(who, [{f"ansible.builtin.{who}": None}])
        return self._playbook(who, [{"slipway.k8s.apply": {"src": [str(source) for source in sources]}}])

    def bootstrap(self, who: str, files: Sequence[Path]) -> Command:
        if who == CORE:
            return self._playbook(who, [{"kubernetes.core.k8s": {"src": str(file), "wait": True}} for file in files])
        addons = [{"name": file.stem, "src": str(file)} for file in files]
        return self._playbook(who, [], roles=["slipway.k8s.bootstrap"], vars={"bootstrap_addons": addons})

    def charts(self, who: str, charts: Sequence[Path]) -> Command:
        """Each in a namespace of its name, with hooks and with no wait. NAME.values.yaml has its values."""
        values = {chart: [str(each) for each in chart.parent.glob(f"{chart.name}.values.yaml")] for chart in charts}
        if who == PING:
            return self.apply(PING, [])
        if who == HELM:
            upgrade = [str(install_helm(3) / "helm"), "upgrade", "--install", "--create-namespace"]
            flags = {
                chart: [f"--namespace={chart.name}", *(f"--values={each}" for each in values[chart])]
                for chart in charts
            }
            return Command([[*upgrade, chart.name, str(chart), *flags[chart]] for chart in charts], self._environment)
        if who == CORE:
            releases = [
                {"name": each.name, "namespace": each.name, "chart_ref": str(each), "values_files": values[each]}
                for each in charts
            ]
            return self._playbook(
                who, [{"kubernetes.core.helm": {**each, "create_namespace": True}} for each in releases]
            )
        addons = [
            {"name": each.name, "namespace": each.name, "helm": {"chart": str(each), "values_files": values[each]}}
            for each in charts
        ]
        return self._playbook(who, [{"slipway.k8s.addons": {"addons": addons, "defaults": {"wait": False}}}])

    def fleet(
        self, playbook: str, addons: Sequence[Object], kubeconfigs: Sequence[Path], *flags: str, **variables: Any
    ) -> Command:
        """One of the collection's playbooks, or a ping, with a fork for each cluster."""
        hosts = {
            f"c{index}": {"bootstrap_connection": {"kubeconfig": str(each)}} for index, each in enumerate(kubeconfigs)
        }
        variables |= {
            "ansible_connection": "local",
            "ansible_python_interpreter": sys.executable,
            "bootstrap_addons": addons,
        }
        inventory = self._directory / f"{uuid.uuid4().hex}.yml"
        inventory.write_text(yaml.safe_dump({"all": {"hosts": hosts, "vars": variables}}))
        [(program, ping)] = self._playbook(PING, [{"ansible.builtin.ping": None}], hosts="all").programs
        arguments = [ping if playbook == PING else f"{SLIPWAY}.{playbook}", "-i", str(inventory), *flags]
        return Command([[program, *arguments, "--forks", str(len(hosts))]], self._environment)

    def copy(self, who: str, source: Path, in_pod: str, back: Path) -> Command:
        if who == CORE:
            pod = {"namespace": "default", "pod": "box", "remote_path": in_pod}
            steps = [{**pod, "local_path": str(source)}, {**pod, "local_path": str(back), "state": "from_pod"}]
            return self._playbook(who, [{"kubernetes.core.k8s_cp": each} for each in steps])
        steps = [{"src": str(source), "dest": in_pod}, {"src": in_pod, "dest": str(back), "direction": "from_pod"}]
        return self._playbook(who, [{"slipway.k8s.copy": {"name": "box", **each}} for each in steps])

    def task(self, who: str, module: str, **options: Any) -> Command:
        return self._playbook(who, [{f"{who}.{module}": options}])

    def tasks(self, who: str, tasks: list[dict[str, Any]], **play: Any) -> Command:
        """A play whose modules run with the contender's own Python, on whatever host its variables name."""
        variables = {"ansible_python_interpreter": str(_programs(who) / "python"), **play.pop("vars", {})}
        return self._playbook(who, tasks, vars=variables, **play)

    def kubectl(self, *arguments: str) -> Command:
        return Command([[str(self._kubectl), *arguments]], self._environment)

    def wait(self, **options: Any) -> Command:
        return self._playbook(SLIPWAY, [{"slipway.k8s.wait": options}])

    def _playbook(self, who: str, tasks: list[dict[str, Any]], **play: Any) -> Command:
        path = self._directory / f"{uuid.uuid4().hex}.yml"
        path.write_text(yaml.safe_dump([{"hosts": "localhost", "gather_facts": False, "tasks": tasks, **play}]))
        return Command([[str(_programs(who) / "ansible-playbook"), str(path)]], self._environment)


def _programs(who: str) -> Path:
    return _CORE_ENVIRONMENT / "bin" if who == CORE else Path(sys.executable).parent
