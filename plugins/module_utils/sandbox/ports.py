"""Reserve loopback ports that no other sandbox can take."""

from __future__ import annotations

import socket

LOOPBACK = "127.0.0.1"


def reserve_port() -> socket.socket:
    """Return a socket that holds a free port and refuses connections.

    While it is open, Linux hands the port to nobody who asks for a free one. A server that names the port and sets
    SO_REUSEADDR, as every Go server does, can still listen there, and do so again after a restart.
    """
    reservation = socket.socket()
    reservation.bind((LOOPBACK, 0))
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    return reservation


def port_of(bound: socket.socket) -> int:
    return bound.getsockname()[1]
