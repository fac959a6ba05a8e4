"""An HTTP forward proxy, like the ones between company networks and their clusters."""

from __future__ import annotations

import ipaddress
import select
import socket
import ssl
from http.client import HTTPMessage

from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.certificates import SERVER_NAMES, CertificateAuthority
from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.ports import LOOPBACK, port_of, reserve_port

from .http_messages import read_request, response_head
from .server import Server, connect
from .splice import READ_SIZE, splice


class ConnectProxy:
    """Tunnels CONNECT requests to 127.0.0.0/8 and refuses the rest. `tunnels` records both kinds.

    With `authority` it speaks https.
    """

    def __init__(self, authority: CertificateAuthority | None = None) -> None:
        self._tls = authority.issue("proxy", hosts=SERVER_NAMES).server_context() if authority else None
        self.tunnels: list[tuple[str, HTTPMessage]] = []
        bound = reserve_port()
        self._server = Server(bound, self._serve)
        self.port = port_of(bound)
        self.url = f"{'https' if authority else 'http'}://{LOOPBACK}:{self.port}"

    def __enter__(self) -> ConnectProxy:
        self._server.listen()
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.close()

    def _serve(self, client: socket.socket) -> None:
        if self._tls is None:
            self._tunnel(client)
            return
        with self._tls.wrap_socket(client.dup(), server_side=True) as secured:
            self._tunnel(secured)

    def _tunnel(self, client: socket.socket) -> None:
        with client.makefile("rb") as stream:
            request = read_request(stream)
        if request is None:
            return
        if request.method != "CONNECT":
            _refuse(client, 405)
            return
        self.tunnels.append((request.target, request.headers))
        destination = _loopback_destination(request.target)
        if destination is None:
            _refuse(client, 403)
            return
        try:
            upstream = connect(*destination)
        except OSError:
            _refuse(client, 502)
            return
        with upstream:
            client.sendall(response_head(200))
            (_splice_tls if isinstance(client, ssl.SSLSocket) else splice)(client, upstream)


def _splice_tls(client: socket.socket, upstream: socket.socket) -> None:
    """In one thread, since two may not share a TLS connection."""
    while True:
        for source in select.select([client, upstream], [], [])[0]:
            data = source.recv(READ_SIZE)
            if not data:
                return
            (upstream if source is client else client).sendall(data)


def _loopback_destination(target: str) -> tuple[str, int] | None:
    host, _, port = target.rpartition(":")
    try:
        # No name is looked up, as even that would leave the machine.
        address = ipaddress.IPv4Address(LOOPBACK if host in SERVER_NAMES else host)
        return (str(address), int(port)) if address.is_loopback and 0 < int(port) < 1 << 16 else None
    except ValueError:
        return None


def _refuse(client: socket.socket, status: int) -> None:
    client.sendall(response_head(status, [("Content-Length", 0), ("Connection", "close")]))
