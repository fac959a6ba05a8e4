"""Process 1 of the real node's namespaces: it shields the host, then runs containerd and the kubelet.

When it ends, Linux ends every container with it, and their mounts and network go too.
"""

from __future__ import annotations

import os
import socket
import subprocess
import sys
from pathlib import Path

from . import cgroups
from .node_files import BRIDGE, CONTAINERD_SOCKET, NODE_ADDRESS, NODE_NAME, POD_RANGE, NodeFiles
from .ports import LOOPBACK
from .server import Server, connect
from .splice import splice
from .syscalls import MS_BIND, MS_REC, MS_SHARED, mount
from .waiting import eventually

# The kubelet, containerd and the CNI plugins write here whatever their settings say.
PRIVATE_DIRECTORIES = (Path("/run"), Path("/var/log"), Path("/var/lib"))
# No namespace covers these, and the kubelet sets them unless they already have these values.
KUBELET_SYSCTLS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1000000,
    "kernel/keys/root_maxbytes": 25000000,
}


def make_directories_private(needed: list[Path]) -> None:
    """Cover the private directories with empty ones, and bring back what is `needed` from under them."""
    covered = {path: os.open(path, os.O_PATH) for path in needed if any(map(path.is_relative_to, PRIVATE_DIRECTORIES))}
    for directory in PRIVATE_DIRECTORIES:
        mount("tmpfs", directory, "tmpfs", options="mode=755")
    for path, handle in covered.items():
        path.mkdir(parents=True, exist_ok=True)
        mount(f"/proc/self/fd/{handle}", path, flags=MS_BIND)
        os.close(handle)


def shield_sysctls() -> None:
    for name, value in KUBELET_SYSCTLS.items():
        stand_in = Path("/run", name.replace("/", "."))
        stand_in.write_text(f"{value}\n")
        mount(stand_in, Path("/proc/sys", name), flags=MS_BIND)


def set_up_network() -> None:
    socket.sethostname(NODE_NAME)
    for arguments in (
        ["link", "set", "lo", "up"],
        # Without an address of its own, a bridge takes a pod's and changes it as pods come and go.
        ["link", "add", BRIDGE, "address", "02:00:00:00:00:01", "type", "bridge"],
        ["address", "add", f"{NODE_ADDRESS}/{POD_RANGE.partition('/')[2]}", "dev", BRIDGE],
        ["link", "set", BRIDGE, "up"],
    ):
        subprocess.run(["ip", *arguments], check=True)


def expose_api_server(path: Path, port: int) -> None:
    """Relay from a unix socket, which unlike a port can be reached from the caller's network namespace."""

    def forward(client: socket.socket) -> None:
        with connect(LOOPBACK, port) as upstream:
            splice(client, upstream)

    bound = socket.socket(socket.AF_UNIX)
    bound.bind(str(path))
    Server(bound, forward).listen()


def start(files: NodeFiles, name: str, argv: list[str]) -> subprocess.Popen[bytes]:
    with (files.directory / f"{name}.log").open("ab") as log:
        return subprocess.Popen(argv, stdout=log, stderr=log)


def start_containerd(files: NodeFiles) -> subprocess.Popen[bytes]:
    containerd = start(files, "containerd", ["containerd", f"--config={files.containerd_config}"])
    eventually(CONTAINERD_SOCKET.exists, message="containerd did not start")
    ctr = ["ctr", f"--address={CONTAINERD_SOCKET}", "--namespace=k8s.io"]
    subprocess.run([*ctr, "images", "import", "--snapshotter=native", str(files.image_archive)], check=True)
    return containerd


def start_kubelet(files: NodeFiles, bin_directory: Path) -> subprocess.Popen[bytes]:
    # The kubeconfig appears when the API server is ready. Any earlier, the kubelet would back off.
    eventually(files.kubelet_kubeconfig.exists, timeout=300, message="The kubelet got no kubeconfig")
    argv = [
        str(bin_directory / "kubelet"),
        f"--config={files.kubelet_config}",
        f"--kubeconfig={files.kubelet_kubeconfig}",
        f"--root-dir={files.directory / 'kubelet'}",
        f"--node-ip={NODE_ADDRESS}",
    ]
    return start(files, "kubelet", argv)


def main(directory: Path, bin_directory: Path, api_port: int) -> None:
    if os.getpid() != 1:
        sys.exit("This rearranges mounts and the network, so it runs only in the namespaces RealNodeCluster makes.")
    files = NodeFiles(directory)
    cgroups.confine(directory.name)
    make_directories_private([directory, bin_directory.parent])
    shield_sysctls()
    # The kubelet wants shared mounts. They were all made private first, so nothing propagates to the host.
    mount("none", "/", flags=MS_REC | MS_SHARED)
    set_up_network()
    expose_api_server(files.api_socket, api_port)
    programs = {"containerd": start_containerd(files), "kubelet": start_kubelet(files, bin_directory)}
    names = {program.pid: name for name, program in programs.items()}
    # Process 1 has to reap every orphan.
    while (ended := os.wait()[0]) not in names:
        pass
    sys.exit(f"{names[ended]} exited:\n{(directory / f'{names[ended]}.log').read_text(errors='replace')[-2500:]}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), int(sys.argv[3]))
