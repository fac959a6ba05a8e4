"""A real Kubernetes control plane on loopback."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping
from typing import Any

from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.kubeconfigs import build_kubeconfig
from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.programs import programs_in
from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.sandbox import Sandbox
from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.simulated_node import SimulatedNode

from .api import Api
from .binaries import install, install_helm, resolve_version
from .proxy import FaultProxy
from .relay import Relay

KUBECTL_TIMEOUT = 240


class Cluster(Sandbox):
    """The collection's sandbox, with what tests need beside it: a client, kubectl, proxies and outages."""

    def __init__(self, version: str | None = None, controllers: bool = True, simulated_node: bool = True) -> None:
        self.version = resolve_version(version)
        self.bin = install(self.version)
        super().__init__(programs_in(self.bin), nodes=int(simulated_node), controllers=controllers)

    @property
    def node(self) -> SimulatedNode:
        if not self._node_count:
            raise AttributeError("This cluster has no simulated node.")
        return self._simulated_nodes[0]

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
        """Start the API server on its old port, unless it is up."""
        if not self.api.answers("/readyz"):
            self.stop_api_server()
            super().start_api_server()

    def enter(self) -> list[str]:
        """What to put before a command to run it in the cluster's network."""
        return []

    def environment(self) -> dict[str, str]:
        """For a command that is to work on this cluster."""
        path = os.pathsep.join([str(install_helm()), *os.get_exec_path(), str(self.bin)])
        return {**os.environ, "KUBECONFIG": str(self.kubeconfig), "PATH": path}

    def _prepare(self) -> None:
        super()._prepare()
        self.ca_file = self._control_plane.ca_file
        self.api = Api(self.url, self.ca.client_context(), self.admin_token)
        self._resources.callback(self.api.close)


class KubectlError(subprocess.CalledProcessError):
    def __str__(self) -> str:
        return f"{super().__str__()}\n{self.stderr}"
