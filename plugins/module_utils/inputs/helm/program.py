"""Run the helm program in a temporary directory. Both are cleaned up even if the task is killed."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence

from ...common.errors import InputError, SlipwayError, TransientError
from ...common.text import one_line

_OLDEST = (3, 17)
_ADVICE = "Install Helm 3.17 or later, or 4, on the host that runs the task: https://helm.sh/docs/intro/install/"
# The script's input ends when this process does, for any reason. Its last line is the id of a helm that still runs.
_CLEANUP_SCRIPT = 'while read -r line; do pid=$line; done; [ -z "$pid" ] || kill -9 "$pid"; rm -rf -- "$1"'
# Pulling a large index or looking up many objects takes several requests' time.
_REQUESTS_PER_RUN = 10
# Each takes 25 MB and more. They wait for the network part of the time, so there is one more than there are cores.
MAX_PROCESSES = min((os.cpu_count() or 1) + 1, 8)
_SLOTS = threading.BoundedSemaphore(MAX_PROCESSES)
_VERSION_LOCK = threading.Lock()
# A relative path in one of these starts from the task's working directory, not from helm's private one.
_PATH_VARIABLES = ("HELM_CONFIG_HOME", "HELM_REGISTRY_CONFIG", "DOCKER_CONFIG", "SSL_CERT_FILE")


class HelmError(SlipwayError):
    """Helm's error output, which may quote values. Callers must mask it."""


class Helm:
    def __init__(self, directory: str, cleanup_pipe: int, request_timeout: float) -> None:
        self.directory = directory
        self._cleanup_pipe = cleanup_pipe
        self._timeout = request_timeout * _REQUESTS_PER_RUN
        self._program, self.major = _find()

    def write(self, name: str, data: bytes) -> str:
        path = os.path.join(self.directory, name)
        with open(path, "wb", opener=functools.partial(os.open, mode=0o600)) as file:
            file.write(data)
        return path

    def run(self, arguments: Sequence[str], environment: Mapping[str, str], stdin: bytes = b"") -> str:
        caches = ("HELM_CACHE_HOME", "HELM_REPOSITORY_CACHE", "HELM_CONTENT_CACHE", "KUBECACHEDIR")
        private = {name: os.path.join(self.directory, name.lower()) for name in caches}
        paths = {name: os.path.abspath(environment[name]) for name in _PATH_VARIABLES if environment.get(name)}
        with subprocess.Popen(
            [self._program, *arguments],
            cwd=self.directory,
            env={**environment, **paths, **private, "TMPDIR": self.directory, "HELM_DEBUG": "false"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        ) as process:
            try:
                os.write(self._cleanup_pipe, b"%d\n" % process.pid)
                stdout, stderr = process.communicate(stdin, timeout=self._timeout)
            except subprocess.TimeoutExpired:
                raise TransientError(f"helm did not finish in {self._timeout:g}s; raise request_timeout") from None
            finally:
                process.kill()
                os.write(self._cleanup_pipe, b"\n")
        if process.returncode:
            # With a failure, only `repo update` has something to say on stdout.
            output = (stdout if arguments[0] == "repo" else b"") + stderr
            raise HelmError(output.decode("utf-8", "replace").strip() or f"helm ended with code {process.returncode}")
        return stdout.decode("utf-8", "replace")


@contextlib.contextmanager
def private_helm(request_timeout: float) -> Iterator[Helm]:
    try:
        with (
            _SLOTS,
            tempfile.TemporaryDirectory(prefix="slipway-helm-") as directory,
            subprocess.Popen(
                ["/bin/sh", "-c", _CLEANUP_SCRIPT, "sh", directory],
                env={"PATH": os.pathsep.join([os.defpath, *os.get_exec_path()])},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            ) as cleanup,
        ):
            yield Helm(directory, cleanup.stdin.fileno(), request_timeout)  # type: ignore[union-attr]
    except OSError as error:
        raise InputError(f"cannot run helm: {error}") from None


def _find() -> tuple[str, int]:
    program = shutil.which("helm")
    if program is None:
        raise InputError(f"`helm` needs the program helm, which is not on PATH ({os.environ.get('PATH')}). {_ADVICE}")
    program = os.path.abspath(program)
    with _VERSION_LOCK:
        return program, _major_version(program, os.stat(program).st_mtime_ns)


@functools.cache
def _major_version(program: str, _modified: int) -> int:
    command = [program, "version", "--short"]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=60, check=False)
    except subprocess.TimeoutExpired:
        raise InputError(f"{program} does not report its version. {_ADVICE}") from None
    version = re.search(rb"v(\d+)\.(\d+)[.\d]*", done.stdout)
    if version is None:
        output = one_line((done.stdout + done.stderr).decode("utf-8", "replace"), 200)
        raise InputError(f"{program} does not report its version ({output}). {_ADVICE}")
    if (int(version[1]), int(version[2])) < _OLDEST:
        raise InputError(f"{program} is {version[0].decode()}, which is too old. {_ADVICE}")
    return int(version[1])
