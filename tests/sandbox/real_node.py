"""A cluster with a real kubelet that runs real containers."""

from __future__ import annotations

import os
import shutil
import socket
import struct
import subprocess
import sys
from pathlib import Path

from . import cgroups
from .busybox_image import IMAGE, write_image_archive
from .cluster import Cluster
from .kubeconfigs import write_kubeconfig
from .node_files import CNI_PLUGINS, NODE_NAME, NodeFiles
from .server import Server
from .splice import splice

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
DEBIAN_PACKAGES = {
    "containerd": "containerd",
    "ctr": "containerd",
    "runc": "runc",
    "ip": "iproute2",
    "unshare": "util-linux",
    "nsenter": "util-linux",
    **{str(CNI_PLUGINS / plugin): "containernetworking-plugins" for plugin in ("bridge", "host-local", "loopback")},
}
NAMESPACES = ["--net", "--mount", "--uts", "--ipc", "--pid", "--fork", "--mount-proc", "--kill-child"]


class RealNodeCluster(Cluster):
    """Runs in private namespaces that nothing can leave, with `url` relayed to the caller's own loopback.

    No registry can be reached, so `image` is the only image. The API server cannot reach a `Webhook` either.

    From Kubernetes 1.32, `short_back_off` has a crashing container restarted every 10 to 15 seconds for good. Its
    pod then shows CrashLoopBackOff only for a moment before each restart, and Error in between.
    """

    image = IMAGE
    node_name = NODE_NAME

    def __init__(self, version: str | None = None, short_back_off: bool = True) -> None:
        super().__init__(version, controllers=True, simulated_node=False)
        self._short_back_off = short_back_off

    @staticmethod
    def missing_requirements() -> list[str]:
        """Say what this machine lacks to run a real node; an empty list if nothing."""
        missing = [
            f"{program} (Debian package {package})"
            for program, package in DEBIAN_PACKAGES.items()
            if not shutil.which(program, path=SYSTEM_PATH)
        ]
        if not _static_busybox():
            missing.append("a static busybox (Debian package busybox-static)")
        if os.geteuid() != 0:
            missing.insert(0, "root")
        elif shutil.which("unshare", path=SYSTEM_PATH) and not _may_isolate():
            missing.append("permission to create namespaces and cgroups (in a container: privileged mode)")
        return missing

    def _prepare(self) -> None:
        if missing := self.missing_requirements():
            raise RuntimeError(f"A real node needs {', '.join(missing)}.")
        super()._prepare()
        self._files = NodeFiles(self.directory)
        self._files.write_settings(self.version, self.ca_file, self._short_back_off)
        self.static_pod_directory = self._files.static_pods
        busybox = _static_busybox()
        assert busybox
        write_image_archive(busybox, self._files.image_archive)

    def _start(self) -> None:
        self._create_namespaces()
        super()._start()
        write_kubeconfig(self.directory, self.kubeconfig_for()).rename(self._files.kubelet_kubeconfig)
        self._supervisor.wait_for(self._node_takes_pods, "the node")

    def _create_namespaces(self) -> None:
        self._supervisor.adopt_cgroups([hierarchy.group for hierarchy in cgroups.hierarchies(self.directory.name)])
        init = [sys.executable, "-m", "sandbox.node_init", str(self.directory), str(self.bin), str(self.port)]
        environment = {"PATH": SYSTEM_PATH, "PYTHONPATH": str(Path(__file__).resolve().parent.parent)}
        self._namespace_pid = self._supervisor.start("node", ["unshare", *NAMESPACES, *init], environment)
        self._supervisor.wait_for(self._files.api_socket.exists, "the node's namespaces")
        # The same port number as inside, so that one kubeconfig serves both sides.
        entrance = Server(self._api_socket, self._forward_to_api_server)
        self._resources.callback(entrance.close)
        entrance.listen()

    def _forward_to_api_server(self, client: socket.socket) -> None:
        with socket.socket(socket.AF_UNIX) as inside:
            inside.connect(str(self._files.api_socket))
            splice(client, inside)

    def _launch(self, name: str, argv: list[str]) -> None:
        # No proxy settings here: they would keep the API server from the kubelet, and nothing can get out anyway.
        nsenter = ["nsenter", f"--net=/proc/{self._namespace_pid}/ns/net"]
        self._supervisor.start(name, [*nsenter, *argv], {"PATH": SYSTEM_PATH})

    def _node_takes_pods(self) -> bool:
        node = self.api.get("v1", "Node", self.node_name)
        if node is None or node["spec"].get("taints"):
            return False
        return any(c["type"] == "Ready" and c["status"] == "True" for c in node["status"].get("conditions", []))


def _may_isolate() -> bool:
    attempt = subprocess.run(["unshare", *NAMESPACES, "true"], env={"PATH": SYSTEM_PATH}, capture_output=True)
    writable = all(os.access(hierarchy.group.parent, os.W_OK) for hierarchy in cgroups.hierarchies("probe"))
    return attempt.returncode == 0 and writable


def _static_busybox() -> Path | None:
    """Return busybox, unless it is missing or needs a dynamic loader, which the image would lack."""
    found = shutil.which("busybox", path=SYSTEM_PATH)
    if found is None:
        return None
    elf = Path(found).read_bytes()
    table_offset, entry_size, entries = struct.unpack_from("<32xQ14xHH", elf)
    segment_types = {struct.unpack_from("<I", elf, table_offset + n * entry_size)[0] for n in range(entries)}
    interpreter_segment = 3
    return None if interpreter_segment in segment_types else Path(found)
