"""Download from a chart repository. Helm only chooses the version, since it lets a login follow unsafe redirects."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from urllib.parse import quote, urljoin, urlsplit

from ...common.errors import InputError
from ...common.files import read
from ...common.objects import Json, mappings
from ...common.redaction import printable_url
from ...common.text import is_url, one_line
from ...manifests.load import Source
from ...options.helm import CHECK_THE_LOGIN, ChartOrigin
from ..download import RefusedError, Tls, download_once, is_downgrade, may_share_login
from .program import Helm, HelmError, private_helm
from .remote import Remote
from .values import read_mapping

_ALIAS = "slipway"


class Repository:
    """A repository or the server of a single archive. The task's settings override those of `helm repo add`."""

    def __init__(self, remote: Remote, request_timeout: float) -> None:
        self._remote, self._timeout = remote, request_timeout
        known = _users_entry(remote, request_timeout)
        own_login = (str(known["username"]), str(known.get("password") or "")) if known.get("username") else None
        self._login = remote.login or own_login
        # The user's entry may send its own login to any host, but does not decide that for the task's.
        self._passes_login = remote.pass_credentials or (not remote.login and bool(known.get("pass_credentials_all")))
        has_key_pair = known.get("certFile") and known.get("keyFile")
        self._tls = Tls(
            ca_cert=remote.ca_cert or (read(str(known["caFile"])) if known.get("caFile") else None),
            key_pair_files=(str(known["certFile"]), str(known["keyFile"])) if has_key_pair else None,
            verify=not known.get("insecure_skip_tls_verify"),
            ca_hint="check `helm.ca_cert`",
        )

    def choose(self, ranges: Sequence[str]) -> list[tuple[str, str] | None]:
        """Return the version and the archive's URL that Helm would pull for each range, or None where none fits."""
        urls = self._urls_by_version()
        with private_helm(self._timeout) as helm:
            versions = [_best_version(helm, list(urls), wanted) for wanted in ranges]
        return [(version, self._resolve(urls[version])) if version else None for version in versions]

    def get(self, url: str, *, is_archive: bool = True) -> bytes:
        home = self._remote.url
        may_log_in = may_share_login(home, url) or (self._passes_login and not is_downgrade(home, url))
        if self._login and may_log_in and not urlsplit(url).username:
            url = url.replace("://", f"://{quote(self._login[0], safe='')}:{quote(self._login[1], safe='')}@", 1)
        try:
            return download_once(url, self._timeout, self._tls, is_archive=is_archive)
        except RefusedError as error:
            if may_log_in or not self._login:
                advice = CHECK_THE_LOGIN
            elif is_downgrade(home, url):
                advice = "the login of an https repository is never sent over http"
            else:
                advice = "the login is sent to another server only with `helm.pass_credentials`"
            raise InputError(f"{error}; {advice}") from None

    def _urls_by_version(self) -> dict[str, str]:
        url = self._resolve("index.yaml")
        index = read_mapping(Source(printable_url(url), self.get(url, is_archive=False)))
        if "apiVersion" not in index:
            raise InputError(f"{printable_url(url)}: is not the index of a chart repository")
        charts = index.get("entries")
        urls: dict[str, str] = {}
        for entry in mappings(charts if isinstance(charts, dict) else {}, self._remote.chart):
            if isinstance(entry.get("urls"), list) and entry["urls"]:
                urls.setdefault(str(entry.get("version")), str(entry["urls"][0]))
        return urls

    def _resolve(self, reference: str) -> str:
        """Make a URL absolute. As in Helm, a relative one gets the query of the repository's URL."""
        base = urlsplit(self._remote.url)
        try:
            parts = urlsplit(urljoin(base._replace(path=f"{base.path.rstrip('/')}/").geturl(), reference))
        except ValueError:
            raise InputError("the index has a malformed URL for it") from None
        url = reference if urlsplit(reference).scheme else parts._replace(query=base.query or parts.query).geturl()
        if not (is_url(url) or url.startswith("oci://")):
            raise InputError(f"its archive is at {printable_url(url)}, which is not an http, https or oci URL")
        return url


def _best_version(helm: Helm, versions: Sequence[str], wanted: str) -> str:
    """Let Helm search an index that holds only these versions. Of several builds, one that is named wins."""
    entries = [{"apiVersion": "v2", "name": "chart", "version": version} for version in versions]
    helm.write(f"{_ALIAS}-index.yaml", json.dumps({"apiVersion": "v1", "entries": {"chart": entries}}).encode())
    config = helm.write("repositories.yaml", json.dumps({"repositories": [{"name": _ALIAS}]}).encode())
    flags = [f"--repository-config={config}", f"--repository-cache={helm.directory}", f"--version={wanted or '*'}"]
    try:
        found = json.loads(helm.run(["search", "repo", "--versions", "--output=json", *flags], os.environ))
    except HelmError as error:
        raise InputError(one_line(str(error)).removeprefix("Error: ")) from None
    fitting = [each["version"] for each in found if each["version"] in versions]
    return wanted if wanted in fitting else "".join(fitting[:1])


def _users_entry(remote: Remote, request_timeout: float) -> Json:
    """Return the user's `helm repo add` entry for the repository or for an archive's URL, or an empty one."""
    if remote.origin is ChartOrigin.REPOSITORY:
        return next((each for each in _users_repositories(request_timeout) if _url_of(each) == remote.url), {})
    if remote.login:
        return {}
    above = [each for each in _users_repositories(request_timeout) if remote.url.startswith(f"{_url_of(each)}/")]
    return max(above, key=lambda each: (len(_url_of(each)), bool(each.get("username"))), default={})


def _users_repositories(request_timeout: float) -> list[Json]:
    try:
        with private_helm(request_timeout) as helm:
            path = helm.run(["env", "HELM_REPOSITORY_CONFIG"], os.environ).strip()
    except HelmError as error:
        raise InputError(f"`helm env` failed: {one_line(str(error))}") from None
    if not os.path.exists(path):
        return []
    return list(mappings(read_mapping(Source(path, read(path))), "repositories"))


def _url_of(entry: Json) -> str:
    return str(entry.get("url")).rstrip("/")
