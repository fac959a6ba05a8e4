"""A threaded socket server that takes its connections down with it."""

from __future__ import annotations

import contextlib
import socket
import threading
import time
from collections.abc import Callable, Iterator

BACKLOG = 4096


class Server:
    """Calls `handle` in a new thread for each connection to a bound socket, from `listen` until `close`."""

    def __init__(self, bound: socket.socket, handle: Callable[[socket.socket], None]) -> None:
        self._socket = bound
        self._handle = handle
        self._lock = threading.Lock()
        self._connections: dict[socket.socket, threading.Thread] = {}
        self._errors: list[BaseException] = []
        self._acceptor = threading.Thread(target=self._accept, name="sandbox-accept", daemon=True)

    def listen(self) -> None:
        if self._acceptor.ident is None:
            self._socket.listen(BACKLOG)
            self._acceptor.start()

    def close(self) -> None:
        """Close every connection, then raise the first error of a handler, which would otherwise go unseen."""
        hang_up(self._socket)
        if self._acceptor.ident is not None:
            self._acceptor.join()
        self._socket.close()
        with self._lock:
            threads = list(self._connections.values())
            for connection in self._connections:
                hang_up(connection)
        # A test's hook may block for good, so the wait has a limit.
        deadline = time.monotonic() + 1
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))
        if self._errors:
            raise self._errors[0]

    def _accept(self) -> None:
        while True:
            try:
                connection, _ = self._socket.accept()
            except OSError:
                return
            if connection.family == socket.AF_INET:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            thread = threading.Thread(target=self._serve, args=(connection,), name="sandbox-serve", daemon=True)
            with self._lock:
                self._connections[connection] = thread
            thread.start()

    def _serve(self, connection: socket.socket) -> None:
        try:
            self._handle(connection)
        except _HandlerBug as bug:
            self._errors.append(bug.error)
        except OSError:
            pass  # either peer may go away at any time
        except BaseException as error:
            self._errors.append(error)
        finally:
            with self._lock:
                del self._connections[connection]
                connection.close()


class _HandlerBug(Exception):
    def __init__(self, error: OSError) -> None:
        self.error = error


@contextlib.contextmanager
def running_test_code() -> Iterator[None]:
    """Keep an OSError in a test's own callback from passing for a peer that went away."""
    try:
        yield
    except OSError as error:
        raise _HandlerBug(error) from None


def hang_up(connection: socket.socket) -> None:
    """Wake every thread that is blocked on the socket, which closing it would not do."""
    with contextlib.suppress(OSError):
        # Not the socket's own method: an SSLSocket would discard its TLS state under a thread that is reading.
        socket.socket.shutdown(connection, socket.SHUT_RDWR)


def connect(host: str, port: int) -> socket.socket:
    connection = socket.create_connection((host, port), timeout=10)
    connection.settimeout(None)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection
