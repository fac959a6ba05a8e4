"""The playbooks `sandbox_create` and `sandbox_destroy`."""

import contextlib
import fcntl
import json
import os
import shutil
import signal
import stat
from pathlib import Path

import pytest
import yaml

from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.programs import PROGRAMS, cache_directory
from sandbox import eventually, install
from sandbox.binaries import resolve_version
from support.engine import Engine
from support.objects import deployment
from support.playbook import Playbook
from support.processes import processes_mentioning

pytestmark = pytest.mark.slow


class Sandboxes(Playbook):
    def create(self, fails=False, environment=None, **variables):
        return self._play("create", variables, fails, environment)

    def destroy(self, **variables):
        return self._play("destroy", variables, False, None)

    def _play(self, name, variables, fails, environment):
        arguments = ["-e", json.dumps(variables)]
        return self.run_file(f"slipway.k8s.sandbox_{name}", *arguments, fails=fails, environment=environment).results[0]

    def processes(self):
        return processes_mentioning(f"{self.directory}/")

    def leftovers(self):
        return [*self.directory.glob("*kubeconfig*"), *self.processes()]


@pytest.fixture
def user(tmp_path):
    install()
    user = Sandboxes(tmp_path, SLIPWAY_SANDBOX_CACHE=cache_directory())
    yield user
    # Whatever a failed test has left stops by itself without its state.
    for state in tmp_path.rglob("state.json"):
        state.unlink()


def listening_addresses(process):
    sockets = {os.readlink(each) for each in Path(f"/proc/{process}/fd").iterdir() if each.exists()}
    rows = (line.split() for name in ("tcp", "tcp6") for line in Path("/proc/net", name).read_text().splitlines()[1:])
    return [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]


@pytest.mark.versions
def test_a_sandbox_is_created_once_is_private_and_is_destroyed_once(user):
    variables = {"sandbox_nodes": 2, "sandbox_kubernetes_version": float(resolve_version())}
    created = user.create(**variables)
    assert (created["changed"], created["kubernetes_version"]) == (True, resolve_version())
    assert created["kubeconfig"] == str(user.directory / "kubeconfig")
    engine = Engine(kubeconfig=created["kubeconfig"])
    assert len(engine.wait(kind="Node", wait_timeout=0)["objects"]) == 2
    engine.apply(deployment("web"), wait=True)

    assert all(stat.S_IMODE(each.stat().st_mode) & 0o077 == 0 for each in user.directory.glob("*kubeconfig*"))
    # Only the API server has a port, and that is on 127.0.0.1.
    port = int(created["server"].rpartition(":")[2])
    addresses = [each for process in user.processes() for each in listening_addresses(process)]
    assert addresses == [f"0100007F:{port:04X}"]

    assert user.create(**variables) == {**created, "changed": False}
    assert "run the playbook sandbox_destroy first" in user.create(sandbox_nodes=3, fails=True)["msg"]
    assert [user.destroy()["changed"], user.destroy()["changed"]] == [True, False]
    assert user.leftovers() == []


def test_two_sandboxes_are_separate_and_one_stops_when_its_directory_is_deleted(user):
    in_path = {"PATH": f"{install()}:{os.environ['PATH']}", "SLIPWAY_SANDBOX_CACHE": user.directory / "no-cache"}
    first = user.create(environment={"MOLECULE_EPHEMERAL_DIRECTORY": user.directory / "molecule", **in_path})
    second = user.create(sandbox_kubeconfig="other/config")
    assert first["kubeconfig"] == str(user.directory / "molecule" / "kubeconfig")
    assert first["server"] != second["server"]
    assert not (user.directory / "no-cache").exists()

    # The sandbox removes its own data as it stops, so a file may be gone by the time that this gets to it.
    shutil.rmtree(user.directory / "molecule", ignore_errors=True)
    eventually(lambda: not processes_mentioning(f"{user.directory}/molecule/"))
    assert not (user.directory / "molecule").exists()
    Engine(kubeconfig=second["kubeconfig"]).wait(readyz=True, wait_timeout=0)
    user.destroy(sandbox_kubeconfig="other/config")
    assert (user.processes(), list((user.directory / "other").iterdir())) == ([], [])


def test_it_copes_with_a_killed_playbook_and_with_a_killed_sandbox(user):
    run = user.start("slipway.k8s.sandbox_create")
    eventually(lambda: processes_mentioning(f"{user.directory}/.kubeconfig.sandbox/"))
    run.kill()
    run.communicate()
    first = user.create()
    Engine(kubeconfig=first["kubeconfig"]).wait(readyz=True, wait_timeout=0)

    # As after a reboot, the files are there and no process is.
    for process in user.processes():
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, signal.SIGKILL)
    with (user.directory / ".kubeconfig.sandbox" / "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
    second = user.create()
    assert second["changed"]
    Engine(kubeconfig=second["kubeconfig"]).wait(readyz=True, wait_timeout=0)
    user.destroy()
    assert user.leftovers() == []


def test_another_kubeconfig_is_neither_overwritten_nor_deleted(user):
    clusters = [{"name": name, "cluster": {"server": "https://127.0.0.1:1"}} for name in ("sandbox", "prod")]
    text = yaml.safe_dump({"clusters": clusters, "users": [{"name": "sandbox", "user": {}}]})
    path = user.write("kubeconfig", text)
    assert "is not a sandbox's own" in user.create(fails=True)["msg"]
    assert not user.destroy()["changed"]
    assert path.read_text() == text


def no_library(user):
    return {"PYTHONPATH": user.write("shadow/rattler.py", "raise ImportError").parent}


def failing_download(user):
    fake = """
class Gateway:
    def __init__(self, **options): pass
class VirtualPackage:
    detect = list
class Platform:
    current = lambda: "linux-riscv64"
async def solve(*arguments, **options): raise RuntimeError("No candidates were found")
"""
    return {"PYTHONPATH": user.write("shadow/rattler.py", fake).parent}


def failing_program(user):
    for name in PROGRAMS:
        script = '[ "$1" = --version ] && echo Kubernetes v1.33.0 && exit\n'
        script += "echo no space for a database; exit 1" if name == "etcd" else "while :; do /bin/sleep 0.1; done"
        user.write(f"bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)
    return {"PATH": f"{user.directory}/bin:{os.environ['PATH']}"}


@pytest.mark.parametrize(
    ("trouble", "variables", "cause"),
    [
        (no_library, {}, "-m pip install py-rattler"),
        (failing_download, {}, "for linux-riscv64 cannot be installed from conda-forge: No candidates were found"),
        (failing_program, {}, "etcd exited.\n--- etcd\nno space for a database"),
        (no_library, {"sandbox_kubernetes_version": "1.12"}, "has no Kubernetes 1.12; choose from 1.30, 1.34"),
        (no_library, {"sandbox_nodes": -1}, "`sandbox_nodes` must be between 0 and 50"),
    ],
    ids=["library", "download", "program", "version", "nodes"],
)
def test_a_failed_start_names_its_cause_and_leaves_nothing(user, trouble, variables, cause):
    environment = {"SLIPWAY_SANDBOX_CACHE": user.directory / "cache", **trouble(user)}
    assert cause in user.create(fails=True, environment=environment, **variables)["msg"]
    assert user.leftovers() == []
