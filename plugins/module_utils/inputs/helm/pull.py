"""Get a chart's archive from a URL, a repository or a registry. The user's Helm configuration is only read."""

from __future__ import annotations

import base64
import json
import os
import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

from ...common.checksums import verified
from ...common.errors import InputError, TransientError
from ...common.feedback import Feedback
from ...common.files import read
from ...common.redaction import printable_url, redact
from ...common.text import one_line
from ...options.helm import CHECK_THE_LOGIN, HALF_A_LOGIN, ChartOrigin, exact_version
from ..download import TRANSIENT_STATUSES, fetch_with_retries
from .files import unpack
from .metadata import info_of
from .program import Helm, HelmError, private_helm
from .remote import Remote
from .repository import Repository

_STATUSES = "|".join(map(str, sorted(TRANSIENT_STATUSES)))
_TRANSIENT = re.compile(
    rf"(?: : |status code |status: )(?:{_STATUSES})\b|dial tcp|connection reset|broken pipe|\bEOF\b|i/o timeout"
    r"|handshake timeout|Client\.Timeout|deadline exceeded|server closed|stream error|GOAWAY"
)
_REFUSED = re.compile(r"\b40[13]\b[: ]|unauthorized|credential not found|authorization failed", re.IGNORECASE)
_NOISE = re.compile(r"Error: |^level=.*", re.MULTILINE)


class Pulled(NamedTuple):
    archive: bytes
    # From a registry, the tag that was pulled.
    tag: str = ""


def pull(
    remote: Remote, checksum: str | None, feedback: Feedback, *, request_timeout: float, retry_timeout: float
) -> Pulled:
    """Download a chart, retrying transient failures, and verify it against the checksum if there is one."""
    if remote.has_half_login:
        raise InputError(f"chart {remote.name}: {HALF_A_LOGIN}, and one is empty")

    def attempt() -> Pulled:
        if remote.origin is ChartOrigin.URL:
            return Pulled(Repository(remote, request_timeout).get(remote.url))
        try:
            pull_from = _pull_from_registry if remote.origin is ChartOrigin.REGISTRY else _pull_from_repository
            pulled = pull_from(remote, request_timeout)
            _check_build(pulled.archive, remote)
        except InputError as error:
            raise InputError(f"chart {remote.name}: {error}") from None
        return pulled

    pulled = fetch_with_retries(attempt, f"chart {remote.name}", feedback, retry_timeout)
    verified(pulled.archive, checksum, f"chart {remote.name}")
    return pulled


def newest_versions(remote: Remote, ranges: Sequence[str], request_timeout: float) -> list[str]:
    """Return the newest version in each range, or "" where there is none. Failures are not retried."""
    if remote.origin is not ChartOrigin.REGISTRY:
        return [chosen[0] if chosen else "" for chosen in Repository(remote, request_timeout).choose(ranges)]
    with private_helm(request_timeout) as helm:
        shown = [_run_against_registry(helm, remote, ["show", "chart", f"--version={wanted}"]) for wanted in ranges]
    return ["".join(re.findall(r"""^version: ["']?([^"'\s]+)""", each, re.MULTILINE)[:1]) for each in shown]


def _pull_from_repository(remote: Remote, request_timeout: float) -> Pulled:
    repository = Repository(remote, request_timeout)
    (chosen,) = repository.choose([remote.version or ""])
    if chosen is None:
        raise InputError(f'chart "{remote.chart}" matching {remote.version or "*"} not found in the index')
    version, url = chosen
    if not url.startswith("oci://"):
        return Pulled(repository.get(url))
    has_tag = ":" in url.rpartition("/")[2]
    in_registry = remote._replace(url=url, version=None if has_tag else version, login=None)
    return Pulled(_pull_from_registry(in_registry, request_timeout).archive)


def _pull_from_registry(remote: Remote, request_timeout: float) -> Pulled:
    with private_helm(request_timeout) as helm:
        destination = os.path.join(helm.directory, "pulled")
        os.mkdir(destination)
        flags = [f"--version={remote.version}"] if remote.version else []
        _run_against_registry(helm, remote, ["pull", f"--destination={destination}", *flags])
        file = "".join(os.listdir(destination)[:1])
        tag = file.removeprefix(f"{remote.url.rpartition('/')[2]}-").removesuffix(".tgz").replace("_", "+")
        return Pulled(read(os.path.join(destination, file)), tag)


def _check_build(archive: bytes, remote: Remote) -> None:
    """Refuse a build other than the one named. Helm treats versions that differ only in their build as equal."""
    wanted, name = exact_version(remote.version) or "", "its archive"
    if "+" in wanted and exact_version(found := info_of(unpack(archive, name), name)["version"]) != wanted:
        raise InputError(f"it has no version {wanted}, only the build {found}")


def _run_against_registry(helm: Helm, remote: Remote, command: Sequence[str]) -> str:
    environment = dict(os.environ)
    flags = ["--plain-http"] if remote.plain_http else []
    if remote.ca_cert:
        flags.append(f"--ca-file={helm.write('ca.pem', remote.ca_cert)}")
    if remote.login:
        auths = {_registry_key(remote.url): {"auth": _encode_login(remote.login)}}
        environment["HELM_REGISTRY_CONFIG"] = helm.write("registry.json", json.dumps({"auths": auths}).encode())
    try:
        return helm.run([*command, remote.url, *flags], environment)
    except HelmError as error:
        raise _classify_error(str(error), remote.login) from None


def _registry_key(url: str) -> str:
    host = urlsplit(url).netloc
    # Docker's files have always kept its hub's login under this name.
    return "https://index.docker.io/v1/" if host in ("docker.io", "registry-1.docker.io") else host


def _encode_login(login: tuple[str, str]) -> str:
    return base64.b64encode(":".join(login).encode("utf-8", "replace")).decode()


def _classify_error(output: str, login: tuple[str, str] | None) -> Exception:
    text = redact(output, [login[1], _encode_login(login)] if login else [])
    text = re.sub(r"""\w+://[^\s"']*[^\s"'\]),:;]""", lambda url: printable_url(url[0]), text)
    text = one_line(_NOISE.sub("", text))
    if _TRANSIENT.search(output):
        return TransientError(text)
    if "x509:" in output:
        return InputError(f"{text}; check `helm.ca_cert`")
    if "HTTP response to HTTPS client" in output:
        return InputError(f"{text}; for a registry without TLS, set `helm.plain_http`")
    if not _REFUSED.search(output):
        return InputError(text)
    return InputError(f"{text}; {CHECK_THE_LOGIN}")
