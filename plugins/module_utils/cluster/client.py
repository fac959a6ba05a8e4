"""Send raw JSON requests to the API server. Each is tried once: callers decide what to retry.

Code outside this folder reads through reader.py.
"""

from __future__ import annotations

import contextlib
import email.utils
import http.client
import json
import math
import re
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlencode

from ..common.libraries import urllib3
from ..common.lifeline import stop_if_ending
from ..common.objects import Json, dig
from ..common.redaction import printable_url
from ..common.threads import within
from ..common.time_limit import TimeLimit
from .absence import ApiPath, discovery_lacks, is_about, is_api_path, is_from_api_server, missing_object
from .connection import Connection
from .credentials import Credential, Credentials
from .errors import OUTAGES, Cause, ClusterError, from_response, from_transport_error, refused_eviction
from .pools import open_pool
from .throttle import Throttle
from .tls import KeyPair, proxy_tls_context, tls_context

JSON = "application/json"
MAX_WATCHES = 48

Query = Mapping[str, Any]

_WARNING = re.compile(r'299 \S+ "((?:[^"\\]|\\.)*)"')
# A server that has just started denies everyone until it has loaded its RBAC rules.
_WARM_UP_SECONDS = 10
# The server allows a write 34 s, for its webhooks. That must fit under the default `request_timeout` of 30 s.
_WRITE_FACTOR = 1.2
# The server hangs up in the middle of a larger request, which looks like a fault of the network.
_MAX_BODY_MIB = 3
_ABSENCES = (Cause.NOT_FOUND, Cause.NAMESPACE_MISSING, Cause.KIND_NOT_SERVED)
# After a pause this long, a failure is the start of a new outage.
_FORGET_SECONDS = 10


class _Outage:
    """Tracks since when the server has failed every read, or every write."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._began = math.inf
        self._last_seen = -math.inf
        self._has_timed_out = False

    def state(self) -> tuple[float, bool]:
        """Return when the outage began, or infinity if there is none, and whether a request has timed out in it."""
        with self._lock:
            is_recent = time.monotonic() - self._last_seen <= _FORGET_SECONDS
            return (self._began, self._has_timed_out) if is_recent else (math.inf, False)

    def note(self, sent_at: float, *, timed_out: bool) -> None:
        with self._lock:
            if sent_at - self._last_seen > _FORGET_SECONDS:
                self._began, self._has_timed_out = sent_at, False
            self._last_seen = time.monotonic()
            self._has_timed_out |= timed_out

    def end(self) -> None:
        with self._lock:
            self._last_seen = -math.inf


class Client:
    def __init__(
        self,
        connection: Connection,
        *,
        concurrency: int,
        warn: Callable[[str], None],
        pools: dict[KeyPair | None, Any] | None = None,
    ) -> None:
        self.connection = connection
        self.throttle = Throttle(concurrency)
        # The last request got no answer at all.
        self.is_unreachable = False
        # The server has answered at least once as an API server does.
        self.has_found_api = False
        # Is told of each 404 that says that the server lacks a whole kind.
        self.on_kind_not_served: Callable[[ApiPath], None] = lambda _path: None
        self._warn = warn
        self._credentials = Credentials(connection.credential_source)
        self.pools = pools or {}
        self._pools_lock = threading.Lock()
        self._last_date: tuple[str, float] | None = None
        self._warming_up_until = 0.0
        self._read_outage, self._write_outage = _Outage(), _Outage()
        if not connection.verify:
            warnings.simplefilter("ignore", urllib3.exceptions.InsecureRequestWarning)
        # A bad certificate or proxy setting is bad input, to be reported before anything else happens.
        self._pool(connection.key_pair)

    def close(self) -> None:
        """Drop the idle connections. A later request opens a new one."""
        for pool in list(self.pools.values()):
            pool.clear()

    def now(self) -> float:
        """Return the time on the server's clock, up to a second behind. This machine's may be off by any amount."""
        if self._last_date:
            date, received = self._last_date
            parsed = email.utils.parsedate_tz(date)
            if parsed:
                return email.utils.mktime_tz(parsed) + time.monotonic() - received
        return time.time()

    def get(self, path: str, query: Query | None = None, *, accept: str = JSON) -> Json:
        return self._decode("GET", path, self._exchange("GET", path, query, {"Accept": accept}).data)

    def get_at_most(self, max_bytes: int, path: str, query: Query) -> tuple[Json | None, int]:
        """Return the answer and its size. If it is larger than `max_bytes`, hang up there and return None for it."""
        data = self._exchange("GET", path, query, {"Accept": JSON}, max_bytes=max_bytes).data
        return None if len(data) > max_bytes else self._decode("GET", path, data), len(data)

    def text(self, path: str, query: Query | None = None) -> str:
        return self._exchange("GET", path, query, {"Accept": "*/*"}).data.decode("utf-8", "replace")

    def forward(self, target: str, accept: str) -> tuple[int, str, bytes]:
        """Read for another program, and return the status, content type and body. `target` includes the query."""
        response = self._exchange("GET", target, None, {"Accept": accept})
        return response.status, response.headers.get("Content-Type", JSON), response.data

    def send(
        self,
        method: str,
        path: str,
        body: Any,
        query: Query | None = None,
        *,
        content_type: str = JSON,
        warn: Callable[[str], None] | None = None,
    ) -> tuple[int, Json]:
        """Write, and return the status and the body. `warn` lets the caller mask secrets in the server's warnings."""
        data = json.dumps(body, separators=(",", ":"), ensure_ascii=False).encode("utf-8", "replace")
        # The server reads an apply as YAML, which forbids these characters or takes them for line breaks.
        data = re.sub(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8\xa9]|\xef\xbb\xbf|\xef\xbf[\xbe\xbf]", _escape, data)
        if len(data) > _MAX_BODY_MIB * 2**20:
            sizes = f"{len(data) / 2**20:.1f} MiB, and the API server takes {_MAX_BODY_MIB} MiB at most"
            raise ClusterError(Cause.INVALID, f"the request is too large: {sizes}")
        headers = {"Accept": JSON, "Content-Type": content_type}
        response = self._exchange(method, path, query, headers, body=data, warn=warn)
        return response.status, self._decode(method, path, response.data)

    def stream(self, path: str, query: Query, *, timeout: float) -> Any:
        """Return an open response. It does not count against the concurrency, since a watch lasts for minutes."""
        return self._open_stream(path, query, {"Accept": JSON}, timeout, 200)

    def upgrade(self, path: str, query: Query, headers: Json) -> Any:
        """Return a response whose connection has switched to another protocol."""
        return self._open_stream(path, query, headers, self.connection.request_timeout, 101)

    def _open_stream(self, path: str, query: Query, headers: Json, timeout: float, status: int) -> Any:
        response = self._send_authenticated("GET", path, query, headers, timeout=timeout, preload_content=False)
        if response.status != status:
            with self.transport_errors():
                raise self._failure("GET", path, response)
        return response

    @contextlib.contextmanager
    def transport_errors(self) -> Iterator[None]:
        try:
            yield
        except (urllib3.exceptions.HTTPError, http.client.HTTPException, OSError) as error:
            server = f"the API server at {self.connection.server}"
            failure = from_transport_error(error, server, ca_hint="check `ca_cert` or the kubeconfig's authority")
            # A load balancer accepts connections for a server that is not there yet, and then drops them.
            if failure.cause in OUTAGES:
                self._warming_up_until = time.monotonic() + _WARM_UP_SECONDS
            # What silences one connection, such as a NAT that has forgotten it, has likely silenced the idle ones too.
            if failure.timed_out:
                self.close()
            raise failure from None

    def _exchange(
        self,
        method: str,
        path: str,
        query: Query | None,
        headers: dict[str, str],
        *,
        body: bytes | None = None,
        warn: Callable[[str], None] | None = None,
        max_bytes: int | None = None,
    ) -> Any:
        if self.connection.compression:
            headers["Accept-Encoding"] = "gzip"
        limit, outage = TimeLimit.current(), self._read_outage if method == "GET" else self._write_outage
        with self.throttle.slot():
            if limit.silence:
                raise ClusterError(Cause.NO_REPLY, str(limit.silence))
            limit.outage_began, has_timed_out = outage.state()
            if refusal := self.throttle.refusal_during_pause():
                raise refusal
            allowed = self._timeout_for(method, limit, has_timed_out=has_timed_out)
            sent_at = time.monotonic()
            try:
                response = self._send_authenticated(method, path, query, headers, max_bytes, body=body, timeout=allowed)
            except ClusterError as error:
                self.is_unreachable = error.cause in OUTAGES
                _note_failure(error, sent_at, outage, limit)
                raise
            self.is_unreachable = False
            if refusal := refused_eviction(path, response.status, response.data):
                outage.end()
                raise refusal
            self.throttle.observe(response.status)
        if "Date" in response.headers:
            self._last_date = (response.headers["Date"], time.monotonic())
        for text in _WARNING.findall(response.headers.get("Warning", "")):
            (warn or self._warn)(re.sub(r"\\(.)", r"\1", text).encode("latin-1", "replace").decode("utf-8", "replace"))
        if response.status >= 300:
            failure = self._failure(method, path.partition("?")[0], response)
            _note_failure(failure, sent_at, outage, limit)
            if response.status == 429:
                self.throttle.note_refusal(path, failure)
            raise failure
        outage.end()
        self._read_outage.end()
        limit.outage_began = math.inf
        return response

    def _timeout_for(self, method: str, limit: TimeLimit, *, has_timed_out: bool) -> float:
        if method == "GET":
            return min(self.connection.request_timeout, limit.for_request())
        # To cut a write short leaves its outcome unknown, so that is only done to a server that has had its time.
        return min(self.connection.request_timeout * _WRITE_FACTOR, limit.for_request() if has_timed_out else math.inf)

    def _send_authenticated(
        self, method: str, path: str, query: Query | None, headers: Json, max_bytes: int | None = None, **options: Any
    ) -> Any:
        parameters = urlencode({key: value for key, value in (query or {}).items() if value not in (None, "")}, True)
        url = self.connection.server + path + (f"?{parameters}" if parameters else "")
        credential = self._credentials.get()
        response = self._open(credential, method, url, headers, options, max_bytes)
        if response.status == 401 and self._credentials.renew(credential):
            response.close()
            credential = self._credentials.get()
            response = self._open(credential, method, url, headers, options, max_bytes)
        self._credentials.note_answer(credential, is_refused=response.status == 401)
        return response

    def _open(
        self, credential: Credential, method: str, url: str, headers: Json, options: Json, max_bytes: int | None
    ) -> Any:
        all_headers = urllib3.response.HTTPHeaderDict({"User-Agent": "slipway.k8s", **headers})  # type: ignore[attr-defined]
        if credential.authorization:
            all_headers["Authorization"] = credential.authorization
        for header, value in self.connection.impersonation:
            all_headers.add(header, value)
        pool = self._pool(credential.key_pair or self.connection.key_pair)
        stop_if_ending()
        # A redirect is never followed: the credential is for this server alone.
        request = partial(
            pool.request_encode_url, method, url, headers=all_headers, retries=False, redirect=False, **options
        )
        with self.transport_errors():
            # A socket's own timeout starts anew with every byte. It goes first, as it knows whether it connected.
            return within(
                options["timeout"] * 1.02 + 0.05, partial(_read_at_most, max_bytes, request) if max_bytes else request
            )

    def _pool(self, key_pair: KeyPair | None) -> Any:
        with self._pools_lock:
            if key_pair not in self.pools:
                connection = self.connection
                tls = None
                if connection.server.startswith("https:"):
                    tls = tls_context(authority=connection.authority, verify=connection.verify, key_pair=key_pair)
                proxy_tls = None
                if connection.proxy and connection.proxy.startswith("https:"):
                    proxy_tls = proxy_tls_context(authority=connection.authority, verify=connection.verify)
                self.pools[key_pair] = open_pool(
                    proxy_tls=proxy_tls,
                    proxy=connection.proxy,
                    proxy_headers=connection.proxy_headers,
                    tls=tls,
                    size=self.throttle.ceiling + MAX_WATCHES,
                    server_name=connection.server_name,
                )
            return self.pools[key_pair]

    def _failure(self, method: str, path: str, response: Any) -> ClusterError:
        server = self.connection.server
        if response.status < 300:
            return ClusterError(Cause.INVALID, f"{server} answers {path} with {response.status}, and not with a stream")
        if response.status < 400:
            target = printable_url(response.headers.get("Location", ""))
            return ClusterError(Cause.INVALID, f"{server} redirects to {target}, and redirects are not followed")
        failure = from_response(response.status, response.data, response.headers.get("Retry-After"))
        if failure.cause in _ABSENCES and is_api_path(path) and not self._proves_absence(method, path, response):
            problem = f"the API server at {server} is not what answers for {path} ({failure})"
            return ClusterError(Cause.UNREACHABLE, f"{problem}; check the URL, and any gateway on the way")
        if failure.cause in _ABSENCES and is_api_path(path):
            self.has_found_api = True
            if failure.cause is Cause.KIND_NOT_SERVED:
                self.on_kind_not_served(ApiPath.of(path))
        if response.status in (502, 503, 504) and not is_from_api_server(response):
            self._warming_up_until = time.monotonic() + _WARM_UP_SECONDS
        if failure.cause is Cause.UNAUTHENTICATED:
            failure = ClusterError(failure.cause, f"{server} does not accept the credentials (401 {failure})")
        if failure.cause in (Cause.UNAUTHENTICATED, Cause.FORBIDDEN) and time.monotonic() < self._warming_up_until:
            return ClusterError(Cause.UNREACHABLE, str(failure))
        return failure

    def _proves_absence(self, method: str, path: str, response: Any) -> bool:
        target, missing = ApiPath.of(path), missing_object(response.data)
        if missing:
            # An extension server may spell the kind its own way, and a write may lack an object that it refers to.
            is_plausible = missing[1] == target.name or method not in ("GET", "DELETE")
            return is_about(target, *missing) or (is_plausible and is_from_api_server(response))
        if not self.has_found_api:
            # Under a wrong URL nothing is found at all, even if it is the API server that says so.
            if path == "/api/v1":
                server = self.connection.server
                raise ClusterError(Cause.INVALID, f"{server} is not a Kubernetes API server: no /api/v1")
            self.get("/api/v1")
        return is_from_api_server(response) or discovery_lacks(target, self.get)

    def _decode(self, method: str, path: str, data: bytes) -> Json:
        try:
            body = json.loads(data)
        except ValueError:
            body = None
        if not isinstance(body, dict):
            raise ClusterError(Cause.NO_REPLY, f"{self.connection.server} does not answer as an API server: not JSON")
        if is_api_path(path):
            # Any other JSON would read as an empty list, or as a deletion that went well.
            if not _is_answer_to(method, ApiPath.of(path), body):
                problem = "does not answer as an API server: JSON that is no Kubernetes object"
                raise ClusterError(Cause.NO_REPLY, f"{self.connection.server} {problem}")
            self.has_found_api = True
        return body


def _read_at_most(max_bytes: int, request: Callable[..., Any]) -> Any:
    """Make a request, and return a response whose body is cut off soon after `max_bytes`."""
    response, data = request(preload_content=False), bytearray()
    for chunk in response.stream(2**16, decode_content=True):
        data += chunk
        if len(data) > max_bytes:
            response.close()
            break
    response.release_conn()
    return SimpleNamespace(status=response.status, headers=response.headers, data=bytes(data), close=response.close)


def _note_failure(error: ClusterError, sent_at: float, outage: _Outage, limit: TimeLimit) -> None:
    if error.cause in OUTAGES:
        outage.note(sent_at, timed_out=error.timed_out)
    else:
        outage.end()
    limit.outage_began = outage.state()[0]
    if error.timed_out and limit.is_spent():
        limit.silence = error


def _is_answer_to(method: str, target: ApiPath, body: Json) -> bool:
    if not target.plural:
        return "groupVersion" in body or str(body.get("kind")).startswith("API")
    if body.get("kind") == "Status":
        return method in ("DELETE", "POST") and body.get("status") != "Failure"
    if not (body.get("kind") and body.get("apiVersion") and isinstance(body.get("metadata"), dict)):
        return False
    if target.name:
        return "name" in body["metadata"] or body["kind"] == "Table"
    return method != "GET" or all(dig(item, "metadata", "name") for item in body.get("items") or ())


def _escape(match: re.Match[bytes]) -> bytes:
    return b"\\u%04x" % ord(match[0].decode())
