"""Start a real Kubernetes control plane on loopback, with simulated nodes, for the length of a `with` block.

daemon.py keeps one up for the playbooks `sandbox_create` and `sandbox_destroy`. The project's tests build on it too.
"""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from .api import SandboxApi
from .control_plane import ControlPlane, Network
from .ports import port_of, reserve_port
from .simulated_node import NODE_NAME, SimulatedNode
from .supervisor import Supervisor

AnySandbox = TypeVar("AnySandbox", bound="Sandbox")

_DEFAULT_ACCOUNTS = "/api/v1/namespaces/default/serviceaccounts"


class Sandbox:
    """etcd and an API server, by default with the controller manager and the scheduler.

    Its state and each program's log are in `directory`, which is made in `parent` and removed at the end.
    """

    def __init__(
        self, programs: Mapping[str, Path], *, nodes: int = 1, controllers: bool = True, parent: Path | None = None
    ) -> None:
        self.has_controllers = controllers
        self._programs = programs
        self._node_count = nodes
        self._parent = parent
        self._simulated_nodes: list[SimulatedNode] = []
        self._resources = contextlib.ExitStack()

    def __enter__(self: AnySandbox) -> AnySandbox:
        try:
            self._prepare()
            self._start()
        except BaseException:
            self._resources.close()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def add_node(self, name: str, **labels: str) -> SimulatedNode:
        node = SimulatedNode(self._api, self._control_plane.refusing_port, name)
        self._simulated_nodes.append(node)
        node.start(**labels)
        return node

    def start_api_server(self) -> None:
        """Start the API server and the controllers, and return when the server is ready."""
        self._launch("kube-apiserver", self._control_plane.api_server())
        self._supervisor.wait_for(lambda: self._api.answers("/readyz"), "the API server")
        if self.has_controllers:
            self._launch("kube-controller-manager", self._control_plane.controller_manager())
            self._launch("kube-scheduler", self._control_plane.scheduler())

    def check_programs(self) -> None:
        """Raise if one of the programs has exited."""
        self._supervisor.check()

    def _network(self) -> Network:
        return Network()

    def _prepare(self) -> None:
        self._supervisor = Supervisor(self._parent)
        self._resources.callback(self._supervisor.close)
        self.directory = self._supervisor.directory
        self._api_socket = self._resources.enter_context(reserve_port())
        self.port = port_of(self._api_socket)
        plane = ControlPlane(self._programs, self.directory, self.port, self._network(), self._resources)
        self._control_plane = plane
        self.url, self.ca, self.admin_token, self.kubeconfig = plane.url, plane.ca, plane.admin_token, plane.kubeconfig
        self._api = SandboxApi(self.url, self.ca.client_context(), self.admin_token)
        self._resources.callback(self._api.close)
        # This is registered last, so that the programs end before their ports are given up.
        self._resources.callback(self._shut_down)

    def _start(self) -> None:
        self._launch("etcd", self._control_plane.etcd())
        self.start_api_server()
        for number in range(1, self._node_count + 1):
            self.add_node(NODE_NAME if number == 1 else f"{NODE_NAME}-{number}")
        self._supervisor.wait_for(lambda: self._api.answers("/api/v1/namespaces/default"), "the default namespace")
        if not self.has_controllers:
            self._api.request("POST", _DEFAULT_ACCOUNTS, {"metadata": {"name": "default"}})
        self._supervisor.wait_for(lambda: self._api.answers(f"{_DEFAULT_ACCOUNTS}/default"), "the controllers")

    def _shut_down(self) -> None:
        for node in self._simulated_nodes:
            node.stop()
        self._supervisor.close()
        for node in self._simulated_nodes:
            node.join()

    def _launch(self, name: str, argv: list[str]) -> None:
        self._supervisor.start(name, argv, self._control_plane.environment())
