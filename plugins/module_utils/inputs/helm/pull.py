"""Get a chart's archive from a URL, a repository or a registry. The user's Helm configuration is only read."""

from __future__ import annotations

import base64
import contextlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from ...common.errors import InputError, TransientError
from ...common.feedback import Feedback
from ...common.files import read
from ...common.objects import Json, mappings
from ...common.redaction import printable_url, redact
from ...common.text import one_line
from ...manifests.load import Source
from ...options.helm import HALF_A_LOGIN, Origin, exact_version
from ..download import TRANSIENT_STATUSES, download, fetch_with_retries
from .files import unpack
from .metadata import info_of
from .program import Helm, HelmError, private_helm
from .remote import Remote
from .values import read_mapping

_ALIAS = "slipway"
_STATUSES = "|".join(map(str, sorted(TRANSIENT_STATUSES)))
_TRANSIENT = re.compile(
    rf"(?: : |status code |status: )(?:{_STATUSES})\b|dial tcp|connection reset|broken pipe|\bEOF\b|i/o timeout"
    r"|handshake timeout|Client\.Timeout|deadline exceeded|server closed|stream error|GOAWAY"
)
_REFUSED = re.compile(r"\b40[13]\b[: ]|unauthorized|credential not found|authorization failed", re.IGNORECASE)
# Helm's progress lines, and its advice on a repository that the user never added.
_NOISE = re.compile(
    rf"Hang tight.*|\.\.\.Unable to get an update.*|Error: failed to update the following.*|Error: |^level=.*"
    rf"|\(try 'helm repo update'\):?| in {_ALIAS} index",
    re.MULTILINE,
)


class Pulled(NamedTuple):
    archive: bytes
    # From a registry, the tag that was pulled.
    tag: str = ""


def pull(remote: Remote, feedback: Feedback, *, request_timeout: float, retry_timeout: float) -> Pulled:
    if remote.has_half_login:
        raise InputError(f"chart {remote.name}: {HALF_A_LOGIN}, and one is empty")
    if remote.origin is Origin.URL:
        known = {} if remote.login else _repository_above(remote.url, request_timeout)
        url, login = remote.url, remote.login or _login_of(known)
        if login:
            url = url.replace("://", f"://{quote(login[0], safe='')}:{quote(login[1], safe='')}@", 1)
        ca_cert = remote.ca_cert or (read(str(known["caFile"])) if known.get("caFile") else None)
        timeouts = {"request_timeout": request_timeout, "retry_timeout": retry_timeout}
        return Pulled(download(url, None, feedback, ca_cert=ca_cert, is_archive=True, **timeouts))

    def attempt() -> Pulled:
        try:
            with private_helm(request_timeout) as helm:
                return _pull(helm, remote)
        except InputError as error:
            raise InputError(f"chart {remote.name}: {error}") from None

    return fetch_with_retries(attempt, f"chart {remote.name}", feedback, retry_timeout)


def newest_versions(remote: Remote, ranges: Sequence[str], request_timeout: float) -> list[str]:
    """For each range, or nothing where none fits. One attempt."""
    with private_helm(request_timeout) as helm, _access(helm, remote) as (target, flags, environment):

        def newest(wanted: str) -> str:
            if remote.origin is Origin.REGISTRY:
                shown = helm.run(["show", "chart", target, f"--version={wanted}", *flags], environment)
                return "".join(re.findall(r"""^version: ["']?([^"'\s]+)""", shown, re.MULTILINE)[:1])
            found = json.loads(helm.run(["search", "repo", target, f"--version={wanted}", "-o", "json"], environment))
            return next((each["version"] for each in found if each["name"] == target), "")

        return list(map(newest, ranges))


def _pull(helm: Helm, remote: Remote) -> Pulled:
    destination = os.path.join(helm.directory, "pulled")
    os.mkdir(destination)
    with _access(helm, remote) as (target, flags, environment):
        flags += [f"--version={remote.version}"] if remote.version else []
        helm.run(["pull", target, f"--destination={destination}", *flags], environment)
    file = "".join(os.listdir(destination)[:1])
    archive, wanted = read(os.path.join(destination, file)), exact_version(remote.version) or ""
    # To Helm, versions that differ only in their build are the same.
    if "+" in wanted and exact_version(found := info_of(unpack(archive, file), file)["version"]) != wanted:
        raise InputError(f"it has no version {wanted}, only the build {found}")
    tag = file.removeprefix(f"{remote.url.rpartition('/')[2]}-").removesuffix(".tgz").replace("_", "+")
    return Pulled(archive, tag if remote.origin is Origin.REGISTRY else "")


@contextlib.contextmanager
def _access(helm: Helm, remote: Remote) -> Iterator[tuple[str, list[str], dict[str, str]]]:
    """Helm's name for the chart, and the flags and environment with which it gets there."""
    environment = dict(os.environ)
    ca_file = helm.write("ca.pem", remote.ca_cert) if remote.ca_cert else None
    login = remote.login
    # A repository's index may point into a registry, so it needs these too.
    flags = [*([f"--ca-file={ca_file}"] if ca_file else ()), *(["--plain-http"] if remote.plain_http else ())]
    try:
        if remote.origin is Origin.REGISTRY:
            target = remote.url
            if login:
                auths = {_registry_key(remote.url): {"auth": _basic(login)}}
                environment["HELM_REGISTRY_CONFIG"] = helm.write("registry.json", json.dumps({"auths": auths}).encode())
        else:
            target = f"{_ALIAS}/{remote.chart}"
            entry = _repository_entry(helm, remote, ca_file)
            login = _login_of(entry)
            config = json.dumps({"repositories": [entry]}, ensure_ascii=False).encode("utf-8", "replace")
            environment["HELM_REPOSITORY_CONFIG"] = helm.write("repositories.yaml", config)
            helm.run(["repo", "update", *(["--fail-on-repo-update-fail"] if helm.major == 3 else [])], environment)
        yield target, flags, environment
    except HelmError as error:
        raise _by_cause(str(error), remote, login) from None


def _repository_entry(helm: Helm, remote: Remote, ca_file: str | None) -> Json:
    known = next((each for each in _users_repositories(helm) if _url_of(each) == remote.url), {})
    # The user's entry may send its own login to any host, but does not decide that for the task's.
    login = (
        {"username": remote.login[0], "password": remote.login[1], "pass_credentials_all": False}
        if remote.login
        else {}
    )
    given = {"caFile": ca_file, "pass_credentials_all": remote.pass_credentials}
    return {**known, **login, **{key: each for key, each in given.items() if each}, "name": _ALIAS, "url": remote.url}


def _repository_above(url: str, request_timeout: float) -> Json:
    """Return the nearest of the user's repositories that the URL lies in, or an empty entry."""
    with private_helm(request_timeout) as helm:
        above = [each for each in _users_repositories(helm) if url.startswith(f"{_url_of(each)}/")]
    return max(above, key=lambda each: (len(_url_of(each)), bool(_login_of(each))), default={})


def _login_of(entry: Json) -> tuple[str, str] | None:
    return (str(entry["username"]), str(entry.get("password") or "")) if entry.get("username") else None


def _users_repositories(helm: Helm) -> list[Json]:
    try:
        path = helm.run(["env", "HELM_REPOSITORY_CONFIG"], os.environ).strip()
    except HelmError as error:
        raise InputError(f"`helm env` failed: {one_line(str(error))}") from None
    if not os.path.exists(path):
        return []
    return list(mappings(read_mapping(Source(path, read(path))), "repositories"))


def _url_of(entry: Json) -> str:
    return str(entry.get("url")).rstrip("/")


def _registry_key(url: str) -> str:
    host = urlsplit(url).netloc
    # Docker's files have always kept its hub's login under this name.
    return "https://index.docker.io/v1/" if host in ("docker.io", "registry-1.docker.io") else host


def _basic(login: tuple[str, str]) -> str:
    return base64.b64encode(":".join(login).encode("utf-8", "replace")).decode()


def _by_cause(said: str, remote: Remote, login: tuple[str, str] | None) -> Exception:
    text = redact(said, [login[1], _basic(login)] if login else [])
    text = re.sub(r"""\w+://[^\s"']*[^\s"'\]),:;]""", lambda url: printable_url(url[0]), text)
    text = one_line(_NOISE.sub("", text))
    if _TRANSIENT.search(said):
        return TransientError(text)
    if "x509:" in said:
        return InputError(f"{text}; check `helm.ca_cert`")
    if "HTTP response to HTTPS client" in said:
        return InputError(f"{text}; for a registry without TLS, set `helm.plain_http`")
    if not _REFUSED.search(said):
        return InputError(text)
    hosts = set(re.findall(r"failed to fetch https?://([^/\s]+)", text)) - {urlsplit(remote.url).netloc}
    if hosts and login and not remote.pass_credentials:
        return InputError(f"{text}; the login is sent to {hosts.pop()} only with `helm.pass_credentials`")
    return InputError(f"{text}; check `helm.username` and `helm.password`")
