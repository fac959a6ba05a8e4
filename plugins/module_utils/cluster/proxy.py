"""Choose the proxy for a URL, from the options and the environment."""

from __future__ import annotations

import ipaddress
import os
from urllib.parse import urlsplit


def proxy_for(url: str, *, proxy: str | None = None, no_proxy: str | None = None) -> str | None:
    """Choose as kubectl does: a named proxy is used as it is, and the environment's never for loopback."""
    parts = urlsplit(url)
    host = (parts.hostname or "").lower()
    if not proxy:
        address = _address(host)
        if host == "localhost" or (address and address.is_loopback):
            return None
        proxy = _from_environment(f"{parts.scheme}_proxy")
    port = parts.port or (443 if parts.scheme == "https" else 80)
    exceptions = (no_proxy if no_proxy is not None else _from_environment("no_proxy")).lower().replace(",", " ")
    if not proxy or any(_excludes(pattern, host, port) for pattern in exceptions.split()):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _from_environment(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name) or ""


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _excludes(pattern: str, host: str, port: int) -> bool:
    if pattern == "*":
        return True
    if not _address(pattern):
        pattern = pattern.removesuffix(f":{port}").strip("[]")
    address = _address(host)
    if address:
        try:
            return address in ipaddress.ip_network(pattern, strict=False)
        except ValueError:
            return False
    domain = pattern.removeprefix("*")
    return host.endswith(domain) if domain.startswith(".") else host == domain or host.endswith(f".{domain}")
