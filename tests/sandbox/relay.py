"""A TCP relay that makes the API server seem far away."""

from __future__ import annotations

import socket
import time
from typing import TYPE_CHECKING

from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.kubeconfigs import write_kubeconfig
from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.ports import LOOPBACK, port_of, reserve_port

from .server import Server, connect
from .splice import splice

if TYPE_CHECKING:
    from .cluster import Cluster


class Relay:
    """Adds latency and nothing else: TLS passes through, and throughput is not limited."""

    def __init__(self, cluster: Cluster, round_trip: float) -> None:
        self._upstream_port = cluster.port
        self._round_trip = round_trip
        bound = reserve_port()
        self._server = Server(bound, self._serve)
        self.port = port_of(bound)
        self.url = f"https://{LOOPBACK}:{self.port}"
        self.kubeconfig = write_kubeconfig(cluster.directory, cluster.kubeconfig_for(self.url))

    def __enter__(self) -> Relay:
        self._server.listen()
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.close()

    def _serve(self, client: socket.socket) -> None:
        time.sleep(self._round_trip)  # the TCP handshake, which loopback completed at once
        with connect(LOOPBACK, self._upstream_port) as upstream:
            splice(client, upstream, self._round_trip / 2)
