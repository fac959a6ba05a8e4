"""A command's streams, as numbered channels in one WebSocket.

The handshake is an ordinary request, so it has the connection's proxy, authority and credentials. The library gets no
socket, only bytes: one thread must read and write in turn, since TLS allows no two and a full pipe blocks the other.
"""

from __future__ import annotations

import base64
import contextlib
import secrets
import select
import ssl
import time
from collections.abc import Iterable, Iterator
from typing import Any

from ..common.libraries import websocket_library
from ..common.lifeline import stop_if_ending
from .client import Client, Query
from .errors import Cause, ClusterError

STDIN, STDOUT, STDERR, STATUS = range(4)
# Only this version can close standard input.
_PROTOCOL = "v5.channel.k8s.io"
_CLOSE_STDIN = bytes((255, STDIN))
# One TLS record. A socket that is writable has room for it.
_WRITE_SIZE = 16 * 1024
_READ_SIZE = 64 * 1024
# Load balancers drop a connection that is silent for long.
_PING_SECONDS = 5
# A minute, as in kubectl.
_MAX_UNANSWERED_PINGS = 12
_NOTHING_YET = (BlockingIOError, ssl.SSLWantReadError)


class _IncompleteFrameError(Exception):
    """Only part of a frame has arrived. The library continues with it when it is called again."""


class _Buffers:
    """Stands in for the WebSocket library's socket."""

    def __init__(self) -> None:
        self.received, self.unsent = bytearray(), bytearray()

    def gettimeout(self) -> float:
        return 0

    def recv(self, size: int) -> bytes:
        if not self.received:
            raise _IncompleteFrameError
        data = bytes(self.received[:size])
        del self.received[:size]
        return data

    def send(self, data: bytes) -> int:
        self.unsent += data
        return len(data)


def exchange(
    client: Client, path: str, query: Query, stdin: Iterable[bytes] | None, deadline: float
) -> Iterator[tuple[int, bytes]]:
    """Yield each message with its channel, until the stream ends for any reason or `deadline` has passed."""
    library, buffers = websocket_library(), _Buffers()
    peer = library.WebSocket()
    peer.sock, peer.connected = buffers, True
    headers = {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": base64.b64encode(secrets.token_bytes(16)).decode(),
        "Sec-WebSocket-Protocol": _PROTOCOL,
    }
    with contextlib.closing(client.upgrade(path, query, headers)) as response:
        if response.headers.get("Sec-WebSocket-Protocol") != _PROTOCOL:
            raise ClusterError(Cause.INVALID, f"the server does not speak {_PROTOCOL}, as Kubernetes 1.30 and later do")
        wire = _Wire(response, buffers, client.connection.request_timeout)
        messages = iter(() if stdin is None else _as_messages(stdin))
        while wire.is_open and time.monotonic() < deadline:
            if not buffers.unsent and wire.accepts_input and (message := next(messages, None)):
                peer.send_binary(message)
                wire.unanswered_pings = 0
            if not wire.move(min(_PING_SECONDS, max(0, deadline - time.monotonic()))):
                wire.unanswered_pings += 1
                if wire.unanswered_pings > _MAX_UNANSWERED_PINGS:
                    raise ClusterError(Cause.NO_REPLY, "the API server has not answered on the stream for a minute")
                peer.ping()
            try:
                while True:
                    opcode, data = peer.recv_data()
                    if opcode == library.ABNF.OPCODE_CLOSE:
                        return
                    if data:
                        yield data[0], data[1:]
            except _IncompleteFrameError:
                stop_if_ending()
            except library.WebSocketException:
                return


def _as_messages(chunks: Iterable[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        for start in range(0, len(chunk), _READ_SIZE):
            yield bytes((STDIN,)) + chunk[start : start + _READ_SIZE]
    yield _CLOSE_STDIN


class _Wire:
    """Moves bytes between the buffers and the socket."""

    def __init__(self, response: Any, buffers: _Buffers, timeout: float) -> None:
        self.is_open = self.accepts_input = True
        self.unanswered_pings = 0
        self._socket, self._buffers, self._timeout = response.connection.sock, buffers, timeout
        self._socket.settimeout(0)
        # The first frames may have been read along with the headers. urllib3 has no public way to them.
        with contextlib.suppress(OSError):
            buffers.received += response._fp.fp.peek()

    def move(self, timeout: float) -> bool:
        """Receive or send some bytes, and return whether anything happened within `timeout`."""
        if self._receive() or self._buffers.received:
            return True
        poller = select.poll()
        wants_to_write = bool(self._buffers.unsent) and self.accepts_input
        poller.register(self._socket, select.POLLIN | (select.POLLOUT if wants_to_write else 0))
        events = poller.poll(timeout * 1000)
        if events and events[0][1] & select.POLLOUT:
            self._send()
        return bool(events)

    def _receive(self) -> bool:
        try:
            data = self._socket.recv(_READ_SIZE)
        except _NOTHING_YET:
            return False
        except OSError:
            data = b""
        self._buffers.received += data
        self.is_open, self.unanswered_pings = bool(data), 0
        return True

    def _send(self) -> None:
        unsent = self._buffers.unsent
        # Through an https proxy, a write that does not block could be left half done.
        self._socket.settimeout(self._timeout)
        try:
            self._socket.sendall(unsent[:_WRITE_SIZE])
        except OSError:
            # A command need not read all of its input, and its status may be on its way.
            self.accepts_input = False
        self._socket.settimeout(0)
        del unsent[:_WRITE_SIZE]
