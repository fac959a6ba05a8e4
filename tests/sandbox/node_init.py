"""Process 1 of a real node's namespaces: it shields the host, then runs containerd, the kubelet and kube-proxy.

When it ends, Linux ends every container with it, and their mounts and network go too.
"""

from __future__ import annotations

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.ports import LOOPBACK

from . import cgroups
from .node_files import BRIDGE, CNI_SETTINGS, CONTAINERD_SOCKET, NODE_RANGE, SERVICE_RANGE, NodeFiles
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
# Otherwise kube-proxy would change settings that the whole machine shares.
HANDS_OFF = [
    f"--{name}=0"
    for name in (
        "oom-score-adj",
        "conntrack-max-per-core",
        "conntrack-tcp-timeout-established",
        "conntrack-tcp-timeout-close-wait",
    )
]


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


def shield_resolver() -> None:
    stand_in = Path("/run/resolv.conf")
    stand_in.write_text(f"nameserver {LOOPBACK}\n")
    # If it is a link into /run, it leads nowhere by now.
    if Path("/etc/resolv.conf").exists():
        mount(stand_in, "/etc/resolv.conf", flags=MS_BIND)


def set_up_network(files: NodeFiles) -> None:
    socket.sethostname(files.name)
    for arguments in (
        ["link", "set", "lo", "up"],
        # Without an address of its own, a bridge takes a pod's and changes it as pods come and go.
        ["link", "add", BRIDGE, "address", f"02:00:00:00:00:{files.number:02x}", "type", "bridge"],
        ["address", "add", f"{files.address}/24", "dev", BRIDGE],
        ["link", "set", BRIDGE, "up"],
    ):
        subprocess.run(["ip", *arguments], check=True)


def route_services() -> None:
    """There is no default route, and without any route a packet never gets as far as kube-proxy's rules."""
    subprocess.run(["ip", "route", "add", SERVICE_RANGE, "dev", BRIDGE], check=True)
    for setting in ("ipv4/ip_forward", "bridge/bridge-nf-call-iptables"):
        Path("/proc/sys/net", setting).write_text("1")


class Programs:
    def __init__(self, files: NodeFiles, bin_directory: Path) -> None:
        self._files = files
        self._bin = bin_directory
        self._running: dict[str, subprocess.Popen[bytes]] = {}

    def start_containerd(self) -> None:
        self._start("containerd", ["containerd", f"--config={self._files.containerd_config}"])
        eventually(CONTAINERD_SOCKET.exists, message="containerd did not start")
        ctr = ["ctr", f"--address={CONTAINERD_SOCKET}", "--namespace=k8s.io"]
        subprocess.run([*ctr, "images", "import", str(self._files.image_archive)], check=True)

    def start_kubelet(self) -> None:
        files = self._files
        options = [f"--config={files.kubelet_config}", f"--kubeconfig={files.kubeconfig}", f"--node-ip={files.address}"]
        self._start("kubelet", [str(self._bin / "kubelet"), *options, f"--root-dir={files.directory / 'kubelet'}"])
        files.kubelet_runs.touch()

    def start_kube_proxy(self) -> None:
        options = [f"--kubeconfig={self._files.kubeconfig}", f"--cluster-cidr={NODE_RANGE}"]
        self._start("kube-proxy", [str(self._bin / "kube-proxy"), *options, "--iptables-min-sync-period=0", *HANDS_OFF])

    def await_an_end(self) -> str:
        """Process 1 has to reap every orphan."""
        while True:
            self._obey_switch()
            ended = os.waitpid(-1, os.WNOHANG)[0]
            time.sleep(0 if ended else 0.1)
            for name in (name for name, program in self._running.items() if program.pid == ended):
                return f"{name} exited:\n{self._log(name).read_text(errors='replace')[-2500:]}"

    def _obey_switch(self) -> None:
        is_off = self._files.kubelet_switch.exists()
        if is_off and (kubelet := self._running.pop("kubelet", None)):
            kubelet.terminate()
            kubelet.wait()
            self._files.kubelet_runs.unlink()
        elif not is_off and "kubelet" not in self._running:
            self.start_kubelet()

    def _start(self, name: str, argv: list[str]) -> None:
        with self._log(name).open("ab") as log:
            self._running[name] = subprocess.Popen(argv, stdout=log, stderr=log)

    def _log(self, name: str) -> Path:
        return self._files.cluster_directory / f"{self._files.name}-{name}.log"


def main(files: NodeFiles, bin_directory: Path, features: list[str]) -> None:
    if os.getpid() != 1:
        sys.exit("This rearranges mounts and the network, so it runs only in the namespaces RealNodeCluster makes.")
    cgroups.confine(files.cgroup)
    make_directories_private([files.cluster_directory, bin_directory.parent])
    shield_sysctls()
    shield_resolver()
    # The kubelet wants shared mounts. They were all made private first, so nothing propagates to the host.
    mount("none", "/", flags=MS_REC | MS_SHARED)
    set_up_network(files)
    files.has_network.touch()
    CNI_SETTINGS.mkdir(parents=True)
    if "cni" in features:
        (CNI_SETTINGS / "sandbox.conflist").write_text(json.dumps(files.network()))
    programs = Programs(files, bin_directory)
    programs.start_containerd()
    # The kubeconfig appears when the API server is ready. Any earlier, the kubelet would back off.
    eventually(files.kubeconfig.exists, timeout=300, message="The kubelet got no kubeconfig")
    programs.start_kubelet()
    if "services" in features:
        route_services()
        programs.start_kube_proxy()
    sys.exit(programs.await_an_end())


if __name__ == "__main__":
    main(NodeFiles(Path(sys.argv[1]).resolve(), int(sys.argv[2])), Path(sys.argv[3]).resolve(), sys.argv[4:])
