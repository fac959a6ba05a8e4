"""Copies bytes both ways between two sockets."""

from __future__ import annotations

import contextlib
import queue
import socket
import threading
import time

from .server import hang_up

READ_SIZE = 1 << 18


def splice(one: socket.socket, other: socket.socket, delay: float = 0) -> None:
    """Return when both directions have ended. Bytes arrive `delay` seconds after they were sent."""
    backwards = threading.Thread(target=_copy, args=(other, one, delay), name="sandbox-splice", daemon=True)
    backwards.start()
    _copy(one, other, delay)
    backwards.join()


def _copy(source: socket.socket, target: socket.socket, delay: float) -> None:
    # Reading goes on while earlier bytes wait their turn, so the delay does not limit throughput.
    in_transit: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()
    writer = threading.Thread(target=_write, args=(in_transit, source, target), name="sandbox-splice", daemon=True)
    writer.start()
    with contextlib.suppress(OSError):
        while data := source.recv(READ_SIZE):
            in_transit.put((time.monotonic() + delay, data))
    in_transit.put((time.monotonic() + delay, b""))
    writer.join()


def _write(in_transit: queue.SimpleQueue[tuple[float, bytes]], source: socket.socket, target: socket.socket) -> None:
    try:
        while True:
            due, data = in_transit.get()
            if (early := due - time.monotonic()) > 0:
                time.sleep(early)
            if not data:
                target.shutdown(socket.SHUT_WR)
                return
            target.sendall(data)
    except OSError:
        hang_up(source)
