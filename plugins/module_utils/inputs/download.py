"""Fetch a manifest from a URL. Nothing here knows the cluster's credentials, so none can leak."""

from __future__ import annotations

import hashlib
import re
import ssl
import time
from typing import Any
from urllib.parse import urljoin

from ..cluster.failures import from_transport_error
from ..cluster.pools import basic_auth_in, open_pool, proxy_for
from ..errors import InputError
from ..libraries import urllib3
from ..manifests.limits import MAX_INPUT_BYTES, too_large
from ..redaction import printable_url
from ..retry import PassingError, retrying

_CHECKSUM = re.compile(r"(sha256|sha384|sha512):([0-9a-f]+)")
_MAX_REDIRECTS = 10
_PASSING_STATUSES = frozenset((408, 429, 500, 502, 503, 504))
# A server that drips bytes never trips the read time-out, so the whole transfer has one too.
_TRANSFER_TIMEOUTS = 10


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def download(url: str, checksum: str | None, *, request_timeout: float, retry_timeout: float) -> bytes:
    name = printable_url(url)
    expected = _CHECKSUM.fullmatch(checksum.strip().lower()) if checksum is not None else None
    if checksum is not None and not (expected and len(expected[2]) == hashlib.new(expected[1]).digest_size * 2):
        raise InputError(f"{name}: the checksum must be sha256:, sha384: or sha512: and that digest in hexadecimal")
    try:
        data = retrying(lambda: _follow(url, name, request_timeout), timeout=retry_timeout)
    except PassingError as error:
        raise InputError(f"{name}: {error}") from None
    if expected:
        actual = hashlib.new(expected[1], data).hexdigest()
        if actual != expected[2]:
            raise InputError(f"{name}: the checksum is {expected[1]}:{actual}, not the expected {expected[0]}")
    return data


def _follow(url: str, name: str, timeout: float) -> bytes:
    for _hop in range(_MAX_REDIRECTS):
        try:
            location, data = _get(url, name, timeout)
            target = urljoin(url, location)
        except ValueError:
            raise InputError(f"{name}: not a valid URL") from None
        except (urllib3.exceptions.HTTPError, OSError) as error:
            failure = from_transport_error(error, "the server", ca_hint="add its CA to SSL_CERT_FILE")
            raise PassingError(str(failure)) if failure.passing else InputError(f"{name}: {failure}") from None
        if not location:
            return data
        if not is_url(target) or (url.lower().startswith("https:") and not target.lower().startswith("https:")):
            raise InputError(f"{name}: refusing a redirect to the less secure {printable_url(target)}")
        url = target
    raise InputError(f"{name}: more than {_MAX_REDIRECTS} redirects")


def _get(url: str, name: str, timeout: float) -> tuple[str, bytes]:
    headers = {"Accept-Encoding": "gzip", "User-Agent": "slipway.k8s"}
    headers.update(urllib3.make_headers(basic_auth=basic_auth_in(url)))
    tls = ssl.create_default_context() if url.lower().startswith("https:") else None
    with open_pool(proxy=proxy_for(url), tls=tls) as pool:
        anonymous = urllib3.util.parse_url(url)._replace(auth=None).url
        response = pool.urlopen(
            "GET",
            anonymous,
            headers=headers,
            timeout=timeout,
            retries=False,
            redirect=False,
            preload_content=False,
            enforce_content_length=True,
        )
        with response:
            location = response.get_redirect_location()
            if location:
                return location, b""
            if response.status != 200:
                answer = f"HTTP {response.status} {response.reason}"
                raise PassingError(answer) if response.status in _PASSING_STATUSES else InputError(f"{name}: {answer}")
            return "", _read_within_limits(response, name, time.monotonic() + timeout * _TRANSFER_TIMEOUTS)


def _read_within_limits(response: Any, name: str, deadline: float) -> bytes:
    data = bytearray()
    for chunk in response.stream(2**14):
        data += chunk
        if len(data) > MAX_INPUT_BYTES:
            raise too_large(name)
        if time.monotonic() > deadline:
            raise PassingError("the download is too slow; raise request_timeout")
    return bytes(data)
