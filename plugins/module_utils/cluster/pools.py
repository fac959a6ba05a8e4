"""Open connection pools, direct or through a proxy, for the API client and for downloads."""

from __future__ import annotations

import ssl
import warnings
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

from ..common.errors import InputError
from ..common.libraries import urllib3
from ..common.redaction import printable_url


def basic_auth_in(url: str) -> str | None:
    parts = urlsplit(url)
    return f"{unquote(parts.username)}:{unquote(parts.password or '')}" if parts.username else None


def open_pool(
    *,
    proxy: str | None,
    tls: ssl.SSLContext | None,
    size: int = 1,
    server_name: str | None = None,
    proxy_tls: ssl.SSLContext | None = None,
    proxy_headers: Mapping[str, str] | None = None,
) -> Any:
    options: dict[str, Any] = {"maxsize": size}
    if tls:
        options.update(ssl_context=tls, cert_reqs=tls.verify_mode)
        if urllib3.__version__.startswith("1."):  # type: ignore[attr-defined]
            # It gives OpenSSL no name for an IP address. With this off, it matches the certificate itself.
            tls.check_hostname = False
        if server_name:
            options["server_hostname"] = server_name
    if not proxy:
        return urllib3.PoolManager(**options)
    try:
        if proxy.startswith("socks"):
            return _socks_pool(proxy, options)
        headers = {**urllib3.make_headers(proxy_basic_auth=basic_auth_in(proxy)), **(proxy_headers or {})}
        return urllib3.ProxyManager(printable_url(proxy), proxy_headers=headers, proxy_ssl_context=proxy_tls, **options)
    except ValueError:
        raise InputError(f"the proxy {printable_url(proxy)} is not an http, https or socks5 URL") from None


def _socks_pool(proxy: str, options: dict[str, Any]) -> Any:
    try:
        # Without PySocks the import also warns, which would only repeat the error.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            from urllib3.contrib.socks import SOCKSProxyManager
    except ImportError:
        raise InputError(f"the proxy {printable_url(proxy)} needs the Python library PySocks") from None
    # kubectl lets the proxy resolve names, which urllib3 spells socks5h.
    return SOCKSProxyManager(proxy.replace("socks5://", "socks5h://", 1), **options)
