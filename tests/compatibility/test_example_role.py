"""The example role passes `molecule test` outside the checkout, for a user who is not root, as its guide says."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.paths import ROOT
from support.processes import processes_mentioning

pytestmark = pytest.mark.slow

NOBODY = 65534
# The checkout's own Python may be in a directory that only root can enter.
PYTHON = "/usr/bin/python3"


class User:
    def __init__(self, home):
        self.role = home / "tenants"
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not re.match("ANSIBLE_|K8S_|KUBE|PYTHON|XDG_|SLIPWAY_", name)
        }
        path = f"{home}/venv/bin:/usr/bin:/bin"
        self._environment = {**inherited, "HOME": str(home), "TMPDIR": str(home / "tmp"), "PATH": path}
        # The scenario must not use the cluster that the user's shell points to.
        self._environment |= {
            "K8S_AUTH_KUBECONFIG": "/none",
            "K8S_AUTH_HOST": "https://127.0.0.1:1",
            "K8S_AUTH_CONTEXT": "x",
        }
        self._identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}

    def run(self, *command, fails=False):
        options = {"cwd": self.role, "env": self._environment, "input": "", "text": True, **self._identity}
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False, **options)
        assert bool(done.returncode) == fails, done.stdout[-6000:]
        # Molecule only warns of a step that it could not run.
        assert fails or "Missing playbook" not in done.stdout
        return done.stdout


@pytest.fixture
def home(tarball):
    with tempfile.TemporaryDirectory(prefix="role-") as name:
        home = Path(name)
        shutil.copytree(ROOT / "examples" / "tenants", home / "tenants")
        shutil.copy(tarball, home / "tenants" / "slipway-k8s.tar.gz")
        (home / "tmp").mkdir()
        subprocess.run([PYTHON, "-m", "venv", home / "venv"], check=True)
        requirements = ["--requirement", home / "tenants" / "requirements.txt"]
        pinned = ["--constraint", ROOT / "tests" / "requirements" / "dev.txt"]
        subprocess.run(
            [home / "venv/bin/pip", "install", "--quiet", "--no-compile", *requirements, *pinned], check=True
        )
        if os.geteuid() == 0:
            subprocess.run(["chown", "--recursive", "--no-dereference", f"{NOBODY}:{NOBODY}", home], check=True)
        yield home


@pytest.mark.timeout(900)
def test_it_passes_and_leaves_nothing_behind_even_if_the_converge_fails(home):
    def leftovers():
        files = [each for pattern in ("kubeconfig", "*.sandbox") for each in (home / ".ansible/tmp").rglob(pattern)]
        return [*files, *(home / "tmp").glob("slipway*"), *processes_mentioning(str(home))]

    user = User(home)
    user.run("ansible-galaxy", "collection", "install", "-r", "requirements.yml")
    assert f"KUBECONFIG={home}/.ansible/tmp/" in user.run("molecule", "test")
    assert leftovers() == []

    defaults = user.role / "defaults" / "main.yml"
    defaults.write_text(defaults.read_text().replace("annotations: {}", "annotations: {sandbox.slipway/state: failed}"))
    assert "Job tenant-acme/migrate-1-37" in user.run("molecule", "test", fails=True)
    assert leftovers() == []
