"""The address, version and login of a remote chart, worked out from the `helm` option."""

from __future__ import annotations

import hashlib
import re
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from ...common.objects import Json
from ...common.redaction import printable_url
from ...options.helm import ChartOrigin, exact_version, origin_of

_TAG = re.compile(r"(oci://[^/]+/[^:@]+):([^/:@]+)")


class Remote(NamedTuple):
    origin: ChartOrigin
    # The URL of the repository, or else of the chart, without a login.
    url: str
    # The chart's name in a repository, else empty.
    chart: str
    version: str | None
    login: tuple[str, str] | None
    ca_cert: bytes | None
    plain_http: bool
    pass_credentials: bool
    has_half_login: bool

    @classmethod
    def of(cls, helm: Json, ca_cert: bytes | None) -> Remote:
        origin, parts = origin_of(helm), urlsplit(helm["repo"] or helm["chart"])
        url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        url, chart = (url.rstrip("/"), helm["chart"]) if helm["repo"] else (url, "")
        if origin is ChartOrigin.REGISTRY and chart:
            url, chart = f"{url}/{chart}", ""
        version, tagged = helm["version"], _TAG.fullmatch(url)
        if tagged and exact_version(tag := tagged[2].replace("_", "+")) and (version or tag) == tag:
            url, version = tagged[1], tag
        login = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
        if helm["username"]:
            login = (helm["username"], helm["password"] or "")
        is_half = bool(helm["username"]) != bool(helm["password"])
        return cls(origin, url, chart, version, login, ca_cert, helm["plain_http"], helm["pass_credentials"], is_half)

    @property
    def name(self) -> str:
        return printable_url(self.url) + (f"/{self.chart}" if self.chart else "")

    @property
    def has_digest(self) -> bool:
        return self.origin is ChartOrigin.REGISTRY and "@" in self.url

    def reference(self, version: str) -> str:
        """Return what identifies this version of the chart. Saved renders have it, so the format must never change.

        The URL's query may choose the chart but may hold a token, so it is hashed.
        """
        query = urlsplit(self.url).query
        fingerprint = f"?{hashlib.sha256(query.encode()).hexdigest()}" if query else ""
        return f"{self.name}{fingerprint} {exact_version(version) or version}"
