"""Connections that open beside a first request, for those after it. urllib3 has no public way to do that."""

from __future__ import annotations

import contextlib
import http.client
import ssl
import weakref
from collections import deque
from collections.abc import Iterator
from typing import Any

from ..common.libraries import urllib3
from ..common.threads import start_thread


@contextlib.contextmanager
def opening_spares(manager: Any, url: str, count: int, timeout: float) -> Iterator[None]:
    """The pool gets them once the block has reached the server, so that no request waits for one to a dead address."""
    pool = manager.connection_from_url(url)
    spares = deque(_Spare(pool._new_conn(), timeout) for _index in range(count))
    yield
    # A pool that referred to itself would keep its sockets open after the client is closed.
    new_connection = weakref.WeakMethod(pool._new_conn)

    def spare_or_new() -> Any:
        try:
            spare = spares.popleft()
        except IndexError:
            return new_connection()()  # type: ignore[misc]
        return spare.take()

    pool._new_conn = spare_or_new


class _Spare:
    """One that fails is handed over closed. Its request then connects again, and reports what is wrong."""

    def __init__(self, connection: Any, timeout: float) -> None:
        self._connection = connection
        connection.timeout = timeout
        self._connecting = start_thread(self._connect)

    def _connect(self) -> None:
        try:
            self._connection.connect()
        except (urllib3.exceptions.HTTPError, http.client.HTTPException, OSError, ValueError):
            self._connection.close()

    def take(self) -> Any:
        self._connecting.join()
        if self._connection.sock and not _is_idle(self._connection.sock):
            self._connection.close()
        return self._connection


def _is_idle(socket: Any) -> bool:
    """urllib3's own check takes an unread TLS session ticket for a server that has hung up."""
    timeout = socket.gettimeout()
    socket.setblocking(False)
    try:
        socket.recv(1)
    except OSError as error:
        return isinstance(error, (ssl.SSLWantReadError, BlockingIOError))
    finally:
        socket.settimeout(timeout)
    return False
