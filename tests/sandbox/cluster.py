"""A real Kubernetes control plane on loopback."""

from __future__ import annotations

import contextlib
import os
import socket
import subprocess
from collections.abc import Mapping
from typing import Any, TypeVar

from .api import Api, ApiError, ConnectionFailure
from .binaries import install, install_helm, resolve_version
from .control_plane import ControlPlane, Network
from .kubeconfigs import build_kubeconfig
from .ports import port_of, reserve_port
from .proxy import FaultProxy
from .relay import Relay
from .simulated_node import SimulatedNode
from .supervisor import Supervisor

AnyCluster = TypeVar("AnyCluster", bound="Cluster")

KUBECTL_TIMEOUT = 240


class Cluster:
    """etcd and an API server, by default with the controller manager, the scheduler and a simulated node.

    It runs for the length of a `with` block. Each program's log is in `directory` until then.
    """

    def __init__(self, version: str | None = None, controllers: bool = True, simulated_node: bool = True) -> None:
        self.version = resolve_version(version)
        self.has_controllers = controllers
        self._has_simulated_node = simulated_node
        self._node: SimulatedNode | None = None
        self._resources = contextlib.ExitStack()

    def __enter__(self: AnyCluster) -> AnyCluster:
        try:
            self._prepare()
            self._start()
        except BaseException:
            self._resources.close()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    @property
    def node(self) -> SimulatedNode:
        if self._node is None:
            raise AttributeError("This cluster has no simulated node.")
        return self._node

    def add_node(self, name: str, **labels: str) -> SimulatedNode:
        node = SimulatedNode(self.api, self._control_plane.refusing_port, name)
        node.start(**labels)
        self._resources.callback(node.stop)
        return node

    def kubeconfig_for(self, server: str | None = None, user: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Return a kubeconfig that trusts the cluster's authority; by default for the admin and the API server."""
        return build_kubeconfig(server or self.url, self.ca.pem, {"token": self.admin_token} if user is None else user)

    def kubectl(
        self, *args: str | os.PathLike[str], stdin: str | None = None, check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        result = subprocess.run(
            [self.bin / "kubectl", *args],
            # A home of its own gives it a private cache, and keeps the user's settings out.
            env={"HOME": str(self.directory), "KUBECONFIG": str(self.kubeconfig), "PATH": os.environ.get("PATH", "")},
            input=stdin or "",
            capture_output=True,
            text=True,
            timeout=KUBECTL_TIMEOUT,
        )
        if check and result.returncode:
            raise KubectlError(result.returncode, result.args, result.stdout, result.stderr)
        return result

    def proxy(self, listening: bool = True) -> FaultProxy:
        return FaultProxy(self, listening)

    def relay(self, round_trip: float = 0.030) -> Relay:
        return Relay(self, round_trip)

    def stop_api_server(self) -> None:
        """Kill the API server without warning."""
        self._supervisor.kill("kube-apiserver")
        # Left running, these would back off for up to a minute. Starting them afresh is quicker.
        self._supervisor.kill("kube-controller-manager")
        self._supervisor.kill("kube-scheduler")

    def start_api_server(self) -> None:
        """Start the API server on its old port, and return when it is ready."""
        if self._api_server_is_ready():
            return
        self.stop_api_server()
        self._launch("kube-apiserver", self._control_plane.api_server())
        self._supervisor.wait_for(self._api_server_is_ready, "the API server")
        if self.has_controllers:
            self._launch("kube-controller-manager", self._control_plane.controller_manager())
            self._launch("kube-scheduler", self._control_plane.scheduler())

    def enter(self) -> list[str]:
        """What to put before a command to run it in the cluster's network."""
        return []

    def environment(self) -> dict[str, str]:
        """For a command that is to work on this cluster."""
        path = os.pathsep.join([str(install_helm()), *os.get_exec_path(), str(self.bin)])
        return {**os.environ, "KUBECONFIG": str(self.kubeconfig), "PATH": path}

    def _network(self) -> Network:
        return Network()

    def _prepare(self) -> None:
        self.bin = install(self.version)
        self._supervisor = Supervisor()
        self._resources.callback(self._supervisor.close)
        self.directory = self._supervisor.directory
        self._api_socket: socket.socket = self._resources.enter_context(reserve_port())
        self.port = port_of(self._api_socket)
        self._control_plane = ControlPlane(self.bin, self.directory, self.port, self._network(), self._resources)
        self.url = self._control_plane.url
        self.ca = self._control_plane.ca
        self.ca_file = self._control_plane.ca_file
        self.admin_token = self._control_plane.admin_token
        self.kubeconfig = self._control_plane.kubeconfig
        self.api = Api(self.url, self.ca.client_context(), self.admin_token)
        self._resources.callback(self.api.close)
        # Registered last, so that the programs end before their ports are given up.
        self._resources.callback(self._shut_down)

    def _start(self) -> None:
        self._launch("etcd", self._control_plane.etcd())
        self.start_api_server()
        if self._has_simulated_node:
            self._node = SimulatedNode(self.api, self._control_plane.refusing_port)
            self._node.start()
        self._supervisor.wait_for(lambda: self.api.get("v1", "Namespace", "default"), "the default namespace")
        if not self.has_controllers:
            self.api.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}})
        self._supervisor.wait_for(lambda: self.api.get("v1", "ServiceAccount", "default"), "the default ServiceAccount")

    def _shut_down(self) -> None:
        if self._node:
            self._node.stop()
        self._supervisor.close()
        if self._node:
            self._node.join()

    def _launch(self, name: str, argv: list[str]) -> None:
        self._supervisor.start(name, argv, self._control_plane.environment())

    def _api_server_is_ready(self) -> bool:
        try:
            self.api.request("GET", "/readyz")
        except (ApiError, ConnectionFailure):
            return False
        return True


class KubectlError(subprocess.CalledProcessError):
    def __str__(self) -> str:
        return f"{super().__str__()}\n{self.stderr}"
