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

ROOT = Path(__file__).resolve().parents[2]
SLIPWAY, CORE, KUBECTL, PING = "slipway.k8s", "kubernetes.core", "kubectl", "ping"

_CORE_ENVIRONMENT = ROOT / ".build" / "kubernetes-core"
_CORE_REQUIREMENTS = ROOT / "tests" / "requirements" / "benchmark.txt"


class Command(NamedTuple):
    """Programs to run one after another."""

    programs: list[list[str]]
    environment: dict[str, str]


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
            "PATH": os.environ["PATH"],
            "LC_ALL": "C.UTF-8",
            "KUBECONFIG": str(kubeconfig),
            "ANSIBLE_COLLECTIONS_PATH": str(ROOT / ".build" / "collections"),
        }

    def apply(self, who: str, sources: Sequence[Path]) -> Command:
        if who == KUBECTL:
            programs = [[str(self._kubectl), "apply", "--server-side", "-f", str(source)] for source in sources]
            return Command(programs, self._environment)
        if who == CORE:
            return self._playbook(who, [{"kubernetes.core.k8s": {"src": str(source)}} for source in sources])
        if who == PING:
            return self._playbook(who, [{"ansible.builtin.ping": None}])
        return self._playbook(who, [{"slipway.k8s.apply": {"src": [str(source) for source in sources]}}])

    def bootstrap(self, who: str, files: Sequence[Path]) -> Command:
        if who == CORE:
            return self._playbook(who, [{"kubernetes.core.k8s": {"src": str(file), "wait": True}} for file in files])
        addons = [{"name": file.stem, "src": str(file)} for file in files]
        return self._playbook(who, [], roles=["slipway.k8s.bootstrap"], vars={"bootstrap_addons": addons})

    def wait(self, **options: Any) -> Command:
        return self._playbook(SLIPWAY, [{"slipway.k8s.wait": options}])

    def _playbook(self, who: str, tasks: list[dict[str, Any]], **play: Any) -> Command:
        path = self._directory / f"{uuid.uuid4().hex}.yml"
        path.write_text(yaml.safe_dump([{"hosts": "localhost", "gather_facts": False, "tasks": tasks, **play}]))
        programs = _CORE_ENVIRONMENT / "bin" if who == CORE else Path(sys.executable).parent
        return Command([[str(programs / "ansible-playbook"), str(path)]], self._environment)
