"""Fetch a manifest or a chart from a URL. Nothing here knows the cluster's credentials, so none can leak."""

from __future__ import annotations

import base64
import gzip
import io
import ssl
import time
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urljoin, urlsplit

from ..cluster.errors import from_transport_error
from ..cluster.pools import basic_auth_in, open_pool
from ..cluster.proxy import proxy_for
from ..cluster.tls import download_tls_context
from ..common.checksums import verified
from ..common.errors import InputError, TransientError
from ..common.feedback import Feedback
from ..common.libraries import urllib3
from ..common.limits import MAX_INPUT_BYTES, too_large
from ..common.redaction import printable_url
from ..common.retry import retry
from ..common.text import is_url, one_line

_T = TypeVar("_T")
# Helm sends these too. Some servers would otherwise describe the file instead of sending it.
_ARCHIVE_HEADERS = {"Accept": "application/gzip,application/octet-stream", "Accept-Encoding": "identity"}
_CHUNK = 2**14
_MAX_REDIRECTS = 10
TRANSIENT_STATUSES = frozenset((408, 429, 500, 502, 503, 504))
# A server that sends a byte now and then never exceeds the read time-out, so the whole transfer has a limit too.
_TRANSFER_TIMEOUTS = 10


class ServerDownError(InputError):
    """A server has not answered properly for all of `retry_timeout`."""


class RefusedError(InputError):
    """A server has refused the request because the login is missing or wrong."""


class Tls(NamedTuple):
    ca_cert: bytes | None = None
    # The paths of a client certificate and its key.
    key_pair_files: tuple[str, str] | None = None
    verify: bool = True
    ca_hint: str = "add its CA to SSL_CERT_FILE"

    def context(self, name: str) -> ssl.SSLContext:
        context = download_tls_context(self.ca_cert, name)
        if not self.verify:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        if self.key_pair_files:
            try:
                # Without a password OpenSSL would prompt for one and hang the task.
                context.load_cert_chain(*self.key_pair_files, password="")
            except OSError as error:
                files = " and ".join(self.key_pair_files)
                raise InputError(f"{name}: cannot use {files} as a client certificate: {error.strerror}") from None
        return context


def download(
    url: str, checksum: str | None, feedback: Feedback, *, request_timeout: float, retry_timeout: float
) -> bytes:
    """Return what is at the URL, and retry transient failures."""
    name = printable_url(url)
    data = fetch_with_retries(partial(download_once, url, request_timeout, Tls()), name, feedback, retry_timeout)
    return verified(data, checksum, name)


def fetch_with_retries(attempt: Callable[[], _T], name: str, feedback: Feedback, retry_timeout: float) -> _T:
    """Repeat `attempt` after transient failures, the latest of which is shown in the progress line."""
    try:
        return retry(attempt, timeout=retry_timeout, feedback=feedback, doing=f"downloading {name}")
    except TransientError as error:
        raise ServerDownError(f"{name}: {error}") from None


def download_once(url: str, timeout: float, tls: Tls, *, is_archive: bool = False) -> bytes:
    """Return what is at the URL, following redirects.

    An archive is never decompressed, as in Helm, since some servers label its own compression as that of the transfer.
    """
    name = printable_url(url)
    for _hop in range(_MAX_REDIRECTS):
        try:
            location, data = _get(url, name=name, timeout=timeout, tls=tls, is_archive=is_archive)
            target = urljoin(url, location)
        except ValueError:
            raise InputError(f"{name}: not a valid URL") from None
        except (urllib3.exceptions.HTTPError, OSError) as error:
            failure = from_transport_error(error, "the server", ca_hint=tls.ca_hint)
            if failure.transient:
                raise TransientError(str(failure)) from None
            raise InputError(f"{name}: {failure}") from None
        if not location:
            return data
        if not is_url(target) or is_downgrade(url, target):
            raise InputError(f"{name}: refusing a redirect to the less secure {printable_url(target)}")
        url = _with_login_of(url, target)
    raise InputError(f"{name}: more than {_MAX_REDIRECTS} redirects")


def is_downgrade(url: str, target: str) -> bool:
    return url.lower().startswith("https:") and not target.lower().startswith("https:")


def may_share_login(url: str, target: str) -> bool:
    """Return whether a login may be sent on: to the same server, or from http to https on the same host."""
    old, new = urlsplit(url), urlsplit(target)
    if old.scheme == new.scheme:
        return old.netloc.rpartition("@")[2].lower() == new.netloc.lower()
    return new.scheme == "https" and old.hostname == new.hostname


def _with_login_of(url: str, target: str) -> str:
    login, new = urlsplit(url).netloc.rpartition("@")[0], urlsplit(target)
    if login and may_share_login(url, target) and not new.username:
        return new._replace(netloc=f"{login}@{new.netloc}").geturl()
    return target


def _get(url: str, *, name: str, timeout: float, tls: Tls, is_archive: bool) -> tuple[str, bytes]:
    """Make one request. Return the location of a redirect, or else an empty location and the content."""
    headers = {"Accept-Encoding": "gzip", "User-Agent": "slipway.k8s"}
    if is_archive:
        headers.update(_ARCHIVE_HEADERS)
    login = basic_auth_in(url)
    if login:
        # In UTF-8, as curl and Helm send it. urllib3 would choose Latin-1.
        headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
    context = tls.context(name) if url.lower().startswith("https:") else None
    with open_pool(proxy=proxy_for(url), tls=context) as pool:
        anonymous = urllib3.util.parse_url(url)._replace(auth=None).url
        response = pool.request_encode_url(
            "GET",
            anonymous,
            headers=headers,
            timeout=timeout,
            retries=False,
            redirect=False,
            preload_content=False,
            decode_content=False,
            enforce_content_length=True,
        )
        with response:
            location = response.get_redirect_location()
            if location:
                return location, b""
            if response.status != 200:
                raise _status_error(response, name)
            data = _read_within_limits(response, name, time.monotonic() + timeout * _TRANSFER_TIMEOUTS)
            is_compressed = response.headers.get("Content-Encoding", "").lower() in ("gzip", "x-gzip")
            return "", _decompressed(data, name) if is_compressed and not is_archive else data


def _decompressed(data: bytes, name: str) -> bytes:
    """Decompress a reply, or fail if it is cut short. urllib3 would return a part, and the rest would be pruned."""
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_INPUT_BYTES + 1)
    except (EOFError, OSError, zlib.error):
        raise TransientError("the compressed reply is cut short or damaged") from None
    if len(content) > MAX_INPUT_BYTES:
        raise too_large(name)
    return content


def _status_error(response: Any, name: str) -> Exception:
    answer = one_line(f"HTTP {response.status} {response.reason}")
    if response.status in (401, 403):
        return RefusedError(f"{name}: {answer}")
    if response.status not in TRANSIENT_STATUSES:
        return InputError(f"{name}: {answer}")
    error = TransientError(answer)
    delay = response.headers.get("Retry-After", "")
    error.retry_after = float(delay) if delay.isdecimal() else 0
    return error


def _read_within_limits(response: Any, name: str, deadline: float) -> bytes:
    if (response.length_remaining or 0) > MAX_INPUT_BYTES:
        raise too_large(name)
    # `stream` waits for a full chunk, however long that takes. urllib3 has `read1` from 2.2.
    chunks = iter(partial(response.read1, _CHUNK), b"") if hasattr(response, "read1") else response.stream(_CHUNK)
    data = bytearray()
    for chunk in chunks:
        data += chunk
        if len(data) > MAX_INPUT_BYTES:
            raise too_large(name)
        if time.monotonic() > deadline:
            raise TransientError("the download is too slow; raise request_timeout")
    return bytes(data)
