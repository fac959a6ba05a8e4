"""A reverse proxy in front of the API server that records requests and injects faults."""

from __future__ import annotations

import contextlib
import http.client
import json
import socket
import struct
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Optional, cast
from urllib.parse import parse_qsl

from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.certificates import SERVER_NAMES
from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.kubeconfigs import write_kubeconfig
from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.ports import LOOPBACK, port_of, reserve_port

from .faults import After, Fault, Gateway, Hang, LoseReply, Request, Reset, Respond, Trickle, WatchGone
from .http_messages import LAST_CHUNK, RawRequest, chunk, json_response, read_request, response_head
from .server import Server, running_test_code
from .upstream import Upstream, wait_until_closed

if TYPE_CHECKING:
    from .cluster import Cluster

Hook = Callable[[Request], Optional[Fault]]


class FaultProxy:
    """Ends TLS itself, so clients must authenticate with a token and not a certificate.

    `max_in_flight` counts a request from its arrival until its reply begins, so an open watch does not count.
    An exception in a hook or callback drops that connection, and is raised when the `with` block ends.
    """

    def __init__(self, cluster: Cluster, listening: bool = True) -> None:
        self.requests: list[Request] = []
        self.connections = 0
        self.max_in_flight = 0
        self._in_flight = 0
        self._hooks: list[Hook] = []
        self._silence = threading.Event()
        self._lock = threading.Lock()
        self._listen_on_entry = listening
        self._upstream_port = cluster.port
        self._client_tls = cluster.ca.client_context()
        self._server_tls = cluster.ca.issue("fault-proxy", hosts=SERVER_NAMES).server_context()
        bound = reserve_port()
        self._server = Server(bound, self._serve)
        self.port = port_of(bound)
        self.url = f"https://{LOOPBACK}:{self.port}"
        self.kubeconfig = write_kubeconfig(cluster.directory, cluster.kubeconfig_for(self.url))

    def __enter__(self) -> FaultProxy:
        if self._listen_on_entry:
            self.listen()
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.close()

    def listen(self) -> None:
        self._server.listen()

    def silence_open_connections(self) -> None:
        """Deliver nothing more on them, as a NAT that has forgotten them does. New connections work."""
        silence, self._silence = self._silence, threading.Event()
        silence.set()

    def writes(self) -> list[Request]:
        return [request for request in self.requests if request.is_write]

    def clear(self) -> None:
        """Forget the requests and the counts. Hooks stay."""
        with self._lock:
            self.requests.clear()
            self.connections = 0
            self.max_in_flight = 0

    def intercept(self, hook: Hook | None) -> None:
        """Add a hook to call before each request is forwarded; the first to return a fault wins. None removes all."""
        with self._lock:
            self._hooks = [] if hook is None else [*self._hooks, hook]

    def fail(
        self, fault: Fault, *, method: str | None = None, path_contains: str | None = None, times: int | None = None
    ) -> None:
        """Inject `fault` into the first `times` matching requests, or into all of them."""
        remaining = None if times is None else threading.Semaphore(times)

        def hook(request: Request) -> Fault | None:
            matches = method in (None, request.method) and (path_contains or "") in request.path
            return fault if matches and (remaining is None or remaining.acquire(blocking=False)) else None

        self.intercept(hook)

    def _serve(self, connection: socket.socket) -> None:
        with self._lock:
            self.connections += 1
        silence = self._silence
        with (
            # Wrapping takes a socket over, and the server needs its own to hang up with.
            self._server_tls.wrap_socket(connection.dup(), server_side=True) as client,
            client.makefile("rb") as stream,
            contextlib.closing(Upstream(self._upstream_port, self._client_tls)) as upstream,
            contextlib.suppress(http.client.HTTPException),  # the API server went away
        ):
            while (raw := read_request(stream)) and self._exchange(raw, client, upstream, silence):
                if raw.headers.get("Connection", "").lower() == "close":
                    return

    def _exchange(self, raw: RawRequest, client: socket.socket, upstream: Upstream, silence: threading.Event) -> bool:
        """Deal with one request, and return whether the connection stays open."""
        with self._recording(raw) as request:
            with running_test_code():
                fault = request.fault = next(filter(None, (hook(request) for hook in self._hooks)), None)
            if isinstance(fault, Reset):
                # Closing with a linger time of zero sends RST.
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                return False
            if isinstance(fault, Hang) or silence.is_set():
                wait_until_closed(client)
                return False
            if isinstance(fault, Trickle):
                _trickle(client, fault)
            reply: bytes | http.client.HTTPResponse
            if isinstance(fault, (Gateway, Respond, WatchGone)):
                reply = _injected_reply(fault)
            else:
                reply = upstream.send(raw)
                request.status = reply.status
                if isinstance(fault, After):
                    with running_test_code():
                        fault.callback(request)
        if isinstance(reply, bytes):
            client.sendall(reply)
            return True
        with reply:
            if isinstance(fault, LoseReply):
                return False
            upstream.deliver(reply, cast("socket.socket", _UntilSilenced(client, silence, request)))
        return True

    @contextlib.contextmanager
    def _recording(self, raw: RawRequest) -> Iterator[Request]:
        path, _, query = raw.target.partition("?")
        request = Request(raw.method, path, dict(parse_qsl(query, keep_blank_values=True)), raw.headers, raw.body)
        with self._lock:
            self.requests.append(request)
            self._in_flight += 1
            self.max_in_flight = max(self.max_in_flight, self._in_flight)
        try:
            yield request
        finally:
            with self._lock:
                self._in_flight -= 1


class _UntilSilenced:
    """The sending side of a connection, which drops what it is given once `silence` is set."""

    def __init__(self, client: socket.socket, silence: threading.Event, request: Request) -> None:
        self._request = request
        self.fileno = client.fileno
        self._client = client
        self._silence = silence

    def sendall(self, data: bytes) -> None:
        if not self._silence.is_set():
            self._request.reply_bytes += len(data)
            self._client.sendall(data)


def _trickle(client: socket.socket, fault: Trickle) -> None:
    """Ends with the OSError of a closed connection."""
    client.sendall(
        b"HTTP/1.1 200 OK\r\nPadding: " if fault.in_headers else response_head(200, [("Content-Length", 10**9)])
    )
    while True:
        client.sendall(b" ")
        time.sleep(0.05)


def _injected_reply(fault: Gateway | Respond | WatchGone) -> bytes:
    if isinstance(fault, Gateway):
        body = fault.body.encode()
        return response_head(fault.status, [("Content-Type", "text/plain"), ("Content-Length", str(len(body)))]) + body
    if isinstance(fault, Respond):
        return json_response(fault.status, _status(fault.status, fault.message, fault.reason), fault.headers)
    event = {"type": "ERROR", "object": _status(410, "too old resource version", "Expired")}
    head = response_head(200, [("Content-Type", "application/json"), ("Transfer-Encoding", "chunked")])
    return head + chunk(json.dumps(event).encode() + b"\n") + LAST_CHUNK


def _status(code: int, message: str, reason: str) -> dict[str, Any]:
    outcome = {"status": "Failure", "message": message, "reason": reason, "code": code}
    return {"kind": "Status", "apiVersion": "v1", "metadata": {}, **outcome}
