"""A cluster with a real kubelet that runs real containers."""

from __future__ import annotations

import os
import shutil
import socket
import subprocess
import sys
import tarfile
from collections.abc import Mapping
from functools import partial
from typing import ClassVar

from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.control_plane import Network
from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.kubeconfigs import write_kubeconfig
from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.ports import LOOPBACK, port_of, reserve_port

from . import cgroups
from .cluster import Cluster
from .images import BUSYBOX, SYSTEM_PATH, static_busybox, write_image
from .node_files import API_SERVICE_ADDRESS, CNI_PLUGINS, SERVICE_RANGE, NodeFiles
from .server import Server, connect
from .splice import splice
from .syscalls import join_network

NAMESPACES = ["--net", "--mount", "--uts", "--ipc", "--pid", "--fork", "--mount-proc", "--kill-child"]


class RealNodeCluster(Cluster):
    """Runs in private namespaces that nothing can leave, with `url` relayed to the caller's own loopback.

    It has no registry and no Services, so `image` is the only image. The API server cannot reach a `Webhook` either.

    From Kubernetes 1.32, `short_back_off` has a crashing container restarted every 10 to 15 seconds for good. Its
    pod then shows CrashLoopBackOff only for a moment before each restart, and Error in between.
    """

    image = BUSYBOX
    node_count = 1
    debian_packages: ClassVar[Mapping[str, str]] = {
        "containerd": "containerd",
        "ctr": "containerd",
        "runc": "runc",
        "ip": "iproute2",
        "unshare": "util-linux",
        "nsenter": "util-linux",
        **{str(CNI_PLUGINS / name): "containernetworking-plugins" for name in ("bridge", "host-local", "loopback")},
    }

    def __init__(self, version: str | None = None, short_back_off: bool = True) -> None:
        super().__init__(version, controllers=True, simulated_node=False)
        self._short_back_off = short_back_off
        self._features = ["cni"]
        self._node_pids: list[int] = []

    @classmethod
    def missing_requirements(cls) -> list[str]:
        """Say what this machine lacks to run it; an empty list if nothing."""
        missing = [
            f"{program} (Debian package {package})"
            for program, package in cls.debian_packages.items()
            if not shutil.which(program, path=SYSTEM_PATH)
        ]
        if not static_busybox():
            missing.append("a static busybox (Debian package busybox-static)")
        if os.geteuid() != 0:
            missing.insert(0, "root")
        elif shutil.which("unshare", path=SYSTEM_PATH) and not _may_isolate():
            missing.append("permission to create namespaces and cgroups (in a container: privileged mode)")
        return missing

    def enter(self, node: int = 0) -> list[str]:
        """What to put before a command to run it in a node's network. The first also has the control plane."""
        return ["nsenter", f"--net=/proc/{self._node_pids[node]}/ns/net"]

    def forward(self, address: str, port: int, entrance: socket.socket | None = None) -> int:
        """Return a port on the caller's loopback that leads to an address in the cluster's network."""

        def relay(client: socket.socket) -> None:
            # Each connection has a thread of its own, and only that thread moves.
            join_network(self._node_pids[0])
            with connect(address, port) as inside:
                splice(client, inside)

        entrance = entrance or reserve_port()
        server = Server(entrance, relay)
        self._resources.callback(server.close)
        server.listen()
        return port_of(entrance)

    def _network(self) -> Network:
        return Network(NodeFiles(self.directory, 1).address, SERVICE_RANGE, API_SERVICE_ADDRESS)

    def _prepare(self) -> None:
        if missing := self.missing_requirements():
            raise RuntimeError(f"A real node needs {', '.join(missing)}.")
        super()._prepare()
        self.nodes = [NodeFiles(self.directory, number + 1) for number in range(self.node_count)]
        for node in self.nodes:
            node.write_settings(self.version, self.ca_file, self._short_back_off)
        write_image(self.directory / "busybox", BUSYBOX)
        with tarfile.open(self.nodes[0].image_archive, "w") as archive:
            archive.add(self.directory / "busybox", ".")

    def _start(self) -> None:
        self._create_nodes()
        # The same port number as inside, so that one kubeconfig serves both sides.
        self.forward(LOOPBACK, self.port, self._api_socket)
        super()._start()
        first = self.nodes[0]
        kubeconfig = self.kubeconfig_for(f"https://{first.address}:{self.port}")
        write_kubeconfig(self.directory, kubeconfig).rename(first.kubeconfig)
        for node in self.nodes:
            self._supervisor.wait_for(partial(self._is_up, node), node.name)

    def _create_nodes(self) -> None:
        environment = {"PATH": SYSTEM_PATH, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        for node in self.nodes:
            self._supervisor.adopt_cgroups([hierarchy.group for hierarchy in cgroups.hierarchies(node.cgroup)])
            init = [sys.executable, "-m", "sandbox.node_init", str(self.directory), str(node.number), str(self.bin)]
            command = ["unshare", *NAMESPACES, *init, *self._features]
            self._node_pids.append(self._supervisor.start(node.name, command, environment))
        for node in self.nodes:
            self._supervisor.wait_for(node.has_network.exists, f"the namespaces of {node.name}")

    def _launch(self, name: str, argv: list[str]) -> None:
        # No proxy settings here: they would keep the API server from the kubelet, and nothing can get out anyway.
        self._supervisor.start(name, [*self.enter(), *argv], {"PATH": SYSTEM_PATH})

    def _is_up(self, files: NodeFiles) -> bool:
        node = self.api.get("v1", "Node", files.name)
        if node is None or "cni" not in self._features:
            return node is not None
        is_ready = any(c["type"] == "Ready" and c["status"] == "True" for c in node["status"].get("conditions", []))
        return is_ready and not node["spec"].get("taints")


def _may_isolate() -> bool:
    attempt = subprocess.run(["unshare", *NAMESPACES, "true"], env={"PATH": SYSTEM_PATH}, capture_output=True)
    writable = all(os.access(hierarchy.group.parent, os.W_OK) for hierarchy in cgroups.hierarchies("probe"))
    return attempt.returncode == 0 and writable
