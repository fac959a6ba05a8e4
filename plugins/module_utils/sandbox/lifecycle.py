"""Create and destroy a sandbox that outlives the playbook. daemon.py is the process that keeps it up.

A sandbox is known by its kubeconfig, and has a directory beside that which only its owner can read:

    lock        The daemon holds a lock on it for as long as it lives.
    state.json  `format`, `nodes`, and once it is up `kubernetes_version` and `server`. The daemon runs only as long as
                the lock file and this one exist.
    daemon.log  What the daemon has printed, such as why it could not start.

No process id is stored and no signal is sent. So after a reboot, or with the directory gone, nothing else can be hit.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from ..common.errors import InputError, SlipwayError
from ..common.files import write_whole
from ..common.objects import Json
from .kubeconfigs import is_sandbox_kubeconfig

FORMAT = 1
_POLL_SECONDS = 0.05
_STOP_SECONDS = 60


class SandboxFiles:
    def __init__(self, kubeconfig: Path) -> None:
        self.kubeconfig = kubeconfig
        self.directory = kubeconfig.with_name(f".{kubeconfig.name}.sandbox")
        self.lock, self.state, self.log = (self.directory / name for name in ("lock", "state.json", "daemon.log"))

    def is_running(self) -> bool:
        try:
            with self.lock.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except (BlockingIOError, FileNotFoundError) as error:
            return isinstance(error, BlockingIOError)
        return False

    def read_state(self) -> Json:
        """Return the state of a daemon that runs, or nothing if it has been told to stop."""
        try:
            state = json.loads(self.state.read_bytes())
        except FileNotFoundError:
            return {}
        if state["format"] > FORMAT:
            raise SlipwayError(f"{self.state} has format {state['format']}, and this release reads up to {FORMAT}")
        return state

    def write_state(self, **state: object) -> None:
        write_whole(self.state, json.dumps({"format": FORMAT, **state}).encode())


def create(kubeconfig: Path, version: str | None, nodes: int, *, check: bool) -> Json:
    """Start a sandbox unless it runs already, and return `changed` with its state."""
    files = SandboxFiles(kubeconfig)
    if not check:
        kubeconfig.parent.mkdir(parents=True, exist_ok=True)
    with _one_at_a_time(files):
        _refuse_other_kubeconfig(files)
        # A playbook that was killed may have left one that is still starting.
        if (state := _wait_until_up(files)) and kubeconfig.exists():
            if state["nodes"] != nodes or version not in (None, state["kubernetes_version"]):
                raise InputError(
                    f"the sandbox of {kubeconfig} runs Kubernetes {state['kubernetes_version']} with `sandbox_nodes: "
                    f"{state['nodes']}`; to change that, run the playbook sandbox_destroy first"
                )
            return {"changed": False, **state}
        if check:
            return {"changed": True}
        _remove(files)
        _start_daemon(files, version, nodes)
        if state := _wait_until_up(files):
            return {"changed": True, **state}
        cause = files.log.read_text(errors="replace").strip() if files.log.exists() else ""
        _remove(files)
    raise SlipwayError(f"The sandbox could not start: {cause or 'its process was stopped'}")


def destroy(kubeconfig: Path, *, check: bool) -> Json:
    files = SandboxFiles(kubeconfig)
    with _one_at_a_time(files):
        exists = files.directory.exists() or is_sandbox_kubeconfig(kubeconfig)
        if exists and not check:
            _remove(files)
    return {"changed": exists}


@contextlib.contextmanager
def _one_at_a_time(files: SandboxFiles) -> Iterator[None]:
    """Keep other creates and destroys in this directory waiting. Without the directory there is no sandbox."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(FileNotFoundError):
            directory = os.open(files.kubeconfig.parent, os.O_RDONLY)
            stack.callback(os.close, directory)
            fcntl.flock(directory, fcntl.LOCK_EX)
        yield


def _refuse_other_kubeconfig(files: SandboxFiles) -> None:
    if os.path.lexists(files.kubeconfig) and not is_sandbox_kubeconfig(files.kubeconfig):
        raise InputError(
            f"{files.kubeconfig} exists and is not a sandbox's own; set `sandbox_kubeconfig` to a new path"
        )


def _start_daemon(files: SandboxFiles, version: str | None, nodes: int) -> None:
    files.directory.mkdir(mode=0o700)
    files.write_state(nodes=nodes)
    collections = Path(__file__).parents[__name__.count(".")]
    python_path = os.pathsep.join(filter(None, (str(collections), os.environ.get("PYTHONPATH"))))
    with files.lock.open("wb") as lock, files.log.open("wb") as log:
        # The daemon inherits the lock, so there is no moment in which it runs without it.
        fcntl.flock(lock, fcntl.LOCK_EX)
        arguments = [str(files.kubeconfig), str(lock.fileno()), version or "", str(nodes)]
        subprocess.Popen(
            [sys.executable, "-W", "ignore", "-m", f"{__name__.rpartition('.')[0]}.daemon", *arguments],
            env={**os.environ, "PYTHONPATH": python_path},
            cwd=files.directory,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[lock.fileno()],
            start_new_session=True,
        )


def _wait_until_up(files: SandboxFiles) -> Json:
    """Return the state once the daemon has started its sandbox, or nothing if it does not run, or ends."""
    while files.is_running() and (state := files.read_state()):
        if "server" in state:
            return {key: state[key] for key in ("kubernetes_version", "nodes", "server")}
        time.sleep(_POLL_SECONDS)
    return {}


def _remove(files: SandboxFiles) -> None:
    """Have the daemon stop, and remove the sandbox's files. A kubeconfig that has other clusters too is left alone."""
    files.state.unlink(missing_ok=True)
    deadline = time.monotonic() + _STOP_SECONDS
    while files.is_running():
        if time.monotonic() > deadline:
            raise SlipwayError(f"the sandbox of {files.kubeconfig} did not stop within {_STOP_SECONDS}s")
        time.sleep(_POLL_SECONDS)
    if is_sandbox_kubeconfig(files.kubeconfig):
        files.kubeconfig.unlink()
    if files.directory.exists():
        shutil.rmtree(files.directory)
