"""Get a credential from a kubeconfig's exec plugin."""

from __future__ import annotations

import base64
import json
import math
import os
import subprocess
import tempfile
from functools import partial
from typing import IO

from ..common.errors import InputError
from ..common.limits import Budget
from ..common.objects import Json, dig, mappings, timestamp
from ..common.text import one_line
from ..manifests.decode import decode
from ..manifests.parse import parse
from .credentials import Credential, CredentialSource, bearer
from .kubeconfig import Section
from .shared_credentials import shared_credentials
from .tls import KeyPair

# Long enough for a plugin that sends the user to a browser.
_TIMEOUT = 180
_CLUSTER_KEYS = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url", "disable-compression")


def from_exec_plugin(user: Section, cluster: Section, route: object, *, may_reuse: bool) -> CredentialSource:
    """Return a source that runs the plugin, unless another task has just run the same one for the same `route`."""

    def key() -> bytes:
        plugin = user.values["exec"]
        process = (os.getuid(), os.stat(".")[:3], sorted(_environment(plugin, cluster).items()))
        return repr((route, user.file.directory, plugin, process)).encode()

    def fetch() -> Credential:
        if may_reuse:
            return shared_credentials.get(key(), partial(_run, user, cluster), timeout=_TIMEOUT)
        # The login may have changed, and later tasks must not go back to the old one.
        shared_credentials.forget_all()
        return _run(user, cluster)

    return CredentialSource(fetch, lambda refused: shared_credentials.forget(key(), refused))


def _run(user: Section, cluster: Section) -> Credential:
    plugin = user.values["exec"]
    command = plugin.get("command")
    place = f"{user.file.name}: the exec plugin {command!r} of user {user.name!r}"
    if not isinstance(command, str) or not command or not isinstance(plugin.get("args") or [], list):
        raise InputError(f"{place} needs a `command`, and its `args` as a list")
    if os.sep in command:
        command = os.path.join(user.file.directory, command)
    # Not a pipe: an agent that the plugin leaves running would hold that open, and we would wait for it.
    with tempfile.TemporaryFile() as stderr:
        try:
            done = subprocess.run(
                [command, *map(str, plugin.get("args") or ())],
                env=_environment(plugin, cluster),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=stderr,
                timeout=_TIMEOUT,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise InputError(f"{place} did not finish in {_TIMEOUT}s: {_end_of(stderr)}") from None
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", error)
            raise InputError(one_line(f"{place} cannot be run: {reason}. {plugin.get('installHint') or ''}")) from None
        if done.returncode:
            raise InputError(f"{place} failed with exit code {done.returncode}: {_end_of(stderr)}")
    return _credential(done.stdout, place)


def _end_of(stderr: IO[bytes]) -> str:
    stderr.seek(0)
    return one_line(stderr.read().decode("utf-8", "replace")[-600:]) or "it gave no reason"


def _environment(plugin: Json, cluster: Section) -> dict[str, str]:
    spec: Json = {"interactive": False}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = {key: cluster.values[key] for key in _CLUSTER_KEYS if key in cluster.values}
        authority = cluster.file_or_data("certificate-authority")
        if authority:
            spec["cluster"]["certificate-authority-data"] = base64.b64encode(authority).decode()
        for extension in mappings(cluster.values, "extensions"):
            if extension.get("name") == "client.authentication.k8s.io/exec":
                spec["cluster"]["config"] = extension.get("extension")
    return {
        **os.environ,
        **{str(item.get("name")): _text(item.get("value")) for item in mappings(plugin, "env")},
        "KUBERNETES_EXEC_INFO": json.dumps(
            {"apiVersion": plugin.get("apiVersion"), "kind": "ExecCredential", "spec": spec}
        ),
    }


def _text(value: object) -> str:
    return "" if value is None else str(value)


def _credential(output: bytes, place: str) -> Credential:
    # The parser's faults are not shown, since they could quote the credential.
    documents = parse(decode(output, place), name=place, budget=Budget(), faults=[])
    answer = next((document.value for document in documents), None)
    if not isinstance(answer, dict):
        raise InputError(f"{place} did not print JSON or YAML")
    status = dig(answer, "status")
    token, certificate, key = (dig(status, name) for name in ("token", "clientCertificateData", "clientKeyData"))
    if not token and not (certificate and key):
        raise InputError(f"{place} gave neither a token nor a client certificate and key")
    return Credential(
        bearer(str(token), place) if token else None,
        KeyPair(str(certificate).encode(), str(key).encode()) if certificate and key else None,
        timestamp(status.get("expirationTimestamp")) or math.inf,
    )
