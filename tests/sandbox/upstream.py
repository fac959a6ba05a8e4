"""A FaultProxy's connection to the API server."""

from __future__ import annotations

import contextlib
import http.client
import select
import socket
import ssl
import threading
from collections.abc import Iterator

from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.ports import LOOPBACK

from .http_messages import LAST_CHUNK, RawRequest, chunk, response_head
from .server import hang_up

HOP_BY_HOP_HEADERS = {"connection", "keep-alive", "transfer-encoding", "expect"}


class Upstream:
    """Serves one client connection."""

    def __init__(self, port: int, tls: ssl.SSLContext) -> None:
        self._connection = http.client.HTTPSConnection(LOOPBACK, port, context=tls, timeout=None)

    def close(self) -> None:
        self._connection.close()

    def send(self, request: RawRequest) -> http.client.HTTPResponse:
        connection = self._connection
        # An idle connection with something to read was closed by the server, as happens on a restart.
        if connection.sock and _wait_for(connection.sock, select.POLLIN, timeout=0):
            connection.close()
        connection.putrequest(request.method, request.target, skip_host=True, skip_accept_encoding=True)
        for name, value in request.headers.items():
            if name.lower() not in HOP_BY_HOP_HEADERS:
                connection.putheader(name, value)
        if request.body and "Content-Length" not in request.headers:
            connection.putheader("Content-Length", str(len(request.body)))
        connection.endheaders(request.body)
        self._socket = connection.sock
        return connection.getresponse()

    def deliver(self, response: http.client.HTTPResponse, client: socket.socket) -> None:
        headers = [(name, value) for name, value in response.getheaders() if name.lower() not in HOP_BY_HOP_HEADERS]
        if response.length is not None:
            client.sendall(response_head(response.status, headers) + response.read())
            return
        client.sendall(response_head(response.status, [*headers, ("Transfer-Encoding", "chunked")]))
        with self._ending_with(client):
            while data := response.read1(1 << 16):
                client.sendall(chunk(data))
        client.sendall(LAST_CHUNK)

    @contextlib.contextmanager
    def _ending_with(self, client: socket.socket) -> Iterator[None]:
        """Hang up on the server if the client leaves. A quiet watch would otherwise stay open for good."""
        finished, finish = socket.socketpair()

        def watch_client() -> None:
            poller = select.poll()
            poller.register(client, select.POLLRDHUP)
            poller.register(finished, select.POLLIN)
            if client.fileno() in dict(poller.poll()):
                hang_up(self._socket)

        watcher = threading.Thread(target=watch_client, name="sandbox-watch-client", daemon=True)
        with finished, finish:
            watcher.start()
            try:
                yield
            finally:
                hang_up(finish)
                watcher.join()


def wait_until_closed(connection: socket.socket) -> None:
    _wait_for(connection, select.POLLRDHUP, timeout=None)


def _wait_for(connection: socket.socket, event: int, timeout: int | None) -> bool:
    poller = select.poll()
    poller.register(connection, event)
    return bool(poller.poll(timeout))
