"""A managed host: a real sshd on loopback, with users and files of its own. It needs root."""

from __future__ import annotations

import contextlib
import os
import shutil
import socket
import subprocess
from collections.abc import Mapping
from pathlib import Path

from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.ports import LOOPBACK, port_of, reserve_port
from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.supervisor import Supervisor

SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
# Unlike the tests' own, this one can be run by every user.
SYSTEM_PYTHON = "/usr/bin/python3"
# Where the host sees its files. Nothing outside its mount namespace does.
FILES = Path("/run/host")
USER = "keeper"
USER_ID = 54321

_ISOLATED = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]
_PASSWD = f"""\
root:*:0:0::{FILES}/root:/bin/sh
sshd:*:{USER_ID + 1}:{USER_ID + 1}::/run/sshd:/bin/false
{USER}:*:{USER_ID}:{USER_ID}::{FILES}/{USER}:/bin/sh
"""
_START = f"""
mount -t tmpfs -o mode=755 tmpfs /run
mkdir /run/sshd
cp -R files {FILES}
mkdir -p {FILES}/bin {FILES}/root {FILES}/{USER}
{SYSTEM_PYTHON} -m venv --without-pip {FILES}/python
chmod -R a+rX {FILES}
chown -R {USER_ID}:{USER_ID} {FILES}/{USER}
chmod 700 {FILES}/{USER}
mount --bind {FILES}/bin /usr/local/bin
mount --bind passwd /etc/passwd
mount --bind shadow /etc/shadow
exec "$(command -v sshd)" -D -e -f "$PWD/sshd_config"
"""


class SshHost:
    """`ssh -F client_config sandbox` logs in as root, who can become USER.

    `files` are copied to their places under FILES, where the two users' homes are `root` and USER, and `python` is a
    Python without libraries. What is in `bin` is on their PATH. The machine's own users and files are not changed.
    """

    def __init__(self, files: Mapping[str, Path]) -> None:
        self._files = files
        self._resources = contextlib.ExitStack()

    @staticmethod
    def missing_requirements() -> list[str]:
        programs = ("sshd", "ssh", "ssh-keygen", "su", "unshare", SYSTEM_PYTHON)
        missing = [program for program in programs if not shutil.which(program, path=SYSTEM_PATH)]
        if os.geteuid() != 0:
            return ["root", *missing]
        if not missing and subprocess.run([*_ISOLATED, "true"], capture_output=True, check=False).returncode:
            return ["permission to create namespaces (in a container: privileged mode)"]
        return missing

    def __enter__(self) -> SshHost:
        with contextlib.ExitStack() as resources:
            port = port_of(resources.enter_context(reserve_port()))
            supervisor = resources.enter_context(contextlib.closing(Supervisor()))
            self.client_config = _configure(supervisor.directory, port)
            for name, source in self._files.items():
                target = supervisor.directory / "files" / name
                target.parent.mkdir(parents=True, exist_ok=True)
                if source.is_dir():
                    shutil.copytree(source, target)
                else:
                    shutil.copy(source, target)
            supervisor.start("sshd", [*_ISOLATED, "sh", "-euc", _START], {"PATH": SYSTEM_PATH})
            supervisor.wait_for(lambda: _is_listening(port), "sshd")
            self._resources = resources.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()


def _configure(directory: Path, port: int) -> Path:
    for key in ("host_key", "client_key"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", directory / key], check=True)
    server = {
        "ListenAddress": f"{LOOPBACK}:{port}",
        "HostKey": directory / "host_key",
        "AuthorizedKeysFile": directory / "client_key.pub",
        "AuthenticationMethods": "publickey",
        # The keys lie under the temporary directory, which everyone may write to.
        "StrictModes": "no",
        "PidFile": "none",
        "Subsystem": "sftp internal-sftp",
    }
    client = {
        "HostName": LOOPBACK,
        "Port": port,
        "User": "root",
        "IdentityFile": directory / "client_key",
        "IdentitiesOnly": "yes",
        "UserKnownHostsFile": directory / "known_hosts",
    }
    for name, settings in (("sshd_config", server), ("ssh_config", client)):
        (directory / name).write_text("".join(f"{key} {value}\n" for key, value in settings.items()))
    (directory / "known_hosts").write_text(f"[{LOOPBACK}]:{port} {(directory / 'host_key.pub').read_text()}")
    (directory / "passwd").write_text(_PASSWD)
    (directory / "shadow").write_text("root:*:::::::\n")  # no password, and not locked either
    (directory / "files").mkdir()
    return directory / "ssh_config"


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
