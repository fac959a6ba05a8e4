"""Where charts come from: an HTTP chart repository and an OCI registry, on loopback."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import json
import shutil
import socket
import tarfile
from pathlib import Path
from typing import Any

import yaml

from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.certificates import SERVER_NAMES, CertificateAuthority
from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.ports import LOOPBACK, port_of, reserve_port
from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.supervisor import Supervisor

from .http_messages import read_request, response_head
from .server import Server

USERNAME = "reader"
PASSWORD = "pa55 w:o@rd/é"
BASIC_LOGIN = base64.b64encode(f"{USERNAME}:{PASSWORD}".encode()).decode()
# The registry takes only bcrypt.
_PASSWORD_HASH = "$2a$10$UZwYpV4GU32MBgEwDqvDUeEmQr1QWtb/g42DXMWqB2J7KguYdadmG"


class ChartRepository:
    """With an `authority` it speaks HTTPS. `requests` has each path, and `failures` statuses to answer with first."""

    def __init__(self, *, needs_login: bool = False, authority: CertificateAuthority | None = None) -> None:
        self.requests: list[str] = []
        self.failures: dict[str, list[int]] = {}
        self._needs_login = needs_login
        self._tls = authority.issue("charts", hosts=SERVER_NAMES).server_context() if authority else None
        self._entries: dict[str, list[dict[str, Any]]] = {}
        self._files: dict[str, bytes] = {}
        bound = reserve_port()
        self._server = Server(bound, self._serve)
        self.url = f"{'https' if authority else 'http'}://{LOOPBACK}:{port_of(bound)}"

    def __enter__(self) -> ChartRepository:
        self._server.listen()
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.close()

    def add(self, archive: Path) -> str:
        """Publish what `helm package` made, and return its URL."""
        with tarfile.open(archive) as tar:
            metadata = yaml.safe_load(tar.extractfile(f"{tar.getnames()[0].partition('/')[0]}/Chart.yaml") or "")
        data = self._files[f"/{archive.name}"] = archive.read_bytes()
        entry = {**metadata, "urls": [archive.name], "digest": hashlib.sha256(data).hexdigest()}
        self._entries.setdefault(metadata["name"], []).append(entry)
        self._files["/index.yaml"] = json.dumps({"apiVersion": "v1", "entries": self._entries}).encode()
        return f"{self.url}/{archive.name}"

    def _serve(self, connection: socket.socket) -> None:
        plain = connection.dup()
        with (
            self._tls.wrap_socket(plain, server_side=True) if self._tls else plain as client,
            client.makefile("rb") as stream,
        ):
            request = read_request(stream)
            if request is None:
                return
            path = request.target.partition("?")[0]
            self.requests.append(path)
            status = 200 if path in self._files else 404
            if self._needs_login and request.headers.get("Authorization") != f"Basic {BASIC_LOGIN}":
                status = 401
            if self.failures.get(path):
                status = self.failures[path].pop(0)
            body = self._files[path] if status == 200 else b""
            client.sendall(response_head(status, [("Content-Length", len(body)), ("Connection", "close")]) + body)


class Registry:
    """Debian's docker-registry. With an `authority` it speaks HTTPS, and otherwise needs Helm's --plain-http."""

    def __init__(self, *, needs_login: bool = False, authority: CertificateAuthority | None = None) -> None:
        self._needs_login = needs_login
        self._authority = authority
        self._resources = contextlib.ExitStack()
        self._port = port_of(self._resources.enter_context(reserve_port()))
        self.host = f"{LOOPBACK}:{self._port}"
        self.url = f"oci://{self.host}/charts"

    @staticmethod
    def missing_requirements() -> list[str]:
        return [] if shutil.which("docker-registry") else ["the Debian package docker-registry"]

    def __enter__(self) -> Registry:
        try:
            self._start()
        except BaseException:
            self._resources.close()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def _start(self) -> None:
        program = shutil.which("docker-registry")
        if program is None:
            raise RuntimeError(f"A registry needs {self.missing_requirements()[0]}.")
        supervisor = Supervisor()
        self._resources.callback(supervisor.close)

        def write(name: str, data: bytes) -> str:
            (supervisor.directory / name).write_bytes(data)
            return str(supervisor.directory / name)

        storage = {"filesystem": {"rootdirectory": str(supervisor.directory / "storage")}}
        config: dict[str, Any] = {"version": "0.1", "storage": storage, "http": {"addr": self.host}}
        if self._needs_login:
            users = write("htpasswd", f"{USERNAME}:{_PASSWORD_HASH}\n".encode())
            config["auth"] = {"htpasswd": {"realm": "sandbox", "path": users}}
        if self._authority:
            pair = self._authority.issue("registry", hosts=SERVER_NAMES)
            config["http"]["tls"] = {"certificate": write("crt", pair.cert_pem), "key": write("key", pair.key_pem)}
        supervisor.start("registry", [program, "serve", write("config.yml", json.dumps(config).encode())], {})
        supervisor.wait_for(self._is_listening, "the registry")

    def _is_listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, self._port)) == 0
