"""A TCP relay that cuts one connection in the middle. Unlike the FaultProxy, it lets streams through."""

from __future__ import annotations

import contextlib
import math
import socket
import threading
from typing import TYPE_CHECKING

from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.ports import LOOPBACK

from .relay import Relay
from .server import connect, hang_up
from .splice import READ_SIZE

if TYPE_CHECKING:
    from .cluster import Cluster


class Cutter(Relay):
    """It cuts once, when so many bytes in all have gone in one of the directions."""

    def __init__(self, cluster: Cluster, *, to_client: float = math.inf, to_server: float = math.inf) -> None:
        super().__init__(cluster, 0)
        self.has_cut = False
        self._left = [to_client, to_server]

    def _serve(self, client: socket.socket) -> None:
        with connect(LOOPBACK, self._upstream_port) as upstream:
            backwards = threading.Thread(target=self._copy, args=(upstream, client, 0), daemon=True)
            backwards.start()
            self._copy(client, upstream, 1)
            backwards.join()

    def _copy(self, source: socket.socket, target: socket.socket, direction: int) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(READ_SIZE):
                if not self.has_cut and len(data) > self._left[direction]:
                    self.has_cut = True
                    target.sendall(data[: int(self._left[direction])])
                    break
                self._left[direction] -= len(data)
                target.sendall(data)
        hang_up(source)
        hang_up(target)
