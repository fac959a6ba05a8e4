"""The settings of the real node's containerd, network and kubelet, and where they are kept."""

from __future__ import annotations

import json
from pathlib import Path

from .busybox_image import IMAGE

NODE_NAME = "sandbox-real-node"
BRIDGE = "sandbox0"
# These addresses exist only inside the node's network namespace, which has no way out.
NODE_ADDRESS = "10.200.0.1"
POD_RANGE = "10.200.0.0/16"
CNI_PLUGINS = Path("/usr/lib/cni")
CONTAINERD_SOCKET = Path("/run/containerd/containerd.sock")  # in the node's private /run


class NodeFiles:
    """Shared by the cluster and the process inside the namespaces."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.api_socket = directory / "api.sock"
        self.image_archive = directory / "busybox.tar"
        self.containerd_config = directory / "containerd.toml"
        self.kubelet_config = directory / "kubelet.json"
        self.kubelet_kubeconfig = directory / "kubelet.kubeconfig"
        self.static_pods = directory / "static-pods"
        self._networks = directory / "cni"

    def write_settings(self, version: str, ca_file: Path, short_back_off: bool) -> None:
        self.static_pods.mkdir()
        self._networks.mkdir()
        (self._networks / "sandbox.conflist").write_text(json.dumps(_network()))
        self.containerd_config.write_text(self._containerd())
        self.kubelet_config.write_text(json.dumps(self._kubelet(version, ca_file, short_back_off)))

    def _containerd(self) -> str:
        return f"""\
version = 2
root = {json.dumps(str(self.directory / "containerd"))}
# It would create /opt/containerd on the host.
disabled_plugins = ["io.containerd.internal.v1.opt"]

[grpc]
address = "{CONTAINERD_SOCKET}"

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{IMAGE}"
restrict_oom_score_adj = true
disable_apparmor = true

[plugins."io.containerd.grpc.v1.cri".containerd]
# Plain copies work on any file system.
snapshotter = "native"

[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "{CNI_PLUGINS}"
conf_dir = {json.dumps(str(self._networks))}
"""

    def _kubelet(self, version: str, ca_file: Path, short_back_off: bool) -> dict[str, object]:
        settings: dict[str, object] = {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "containerRuntimeEndpoint": f"unix://{CONTAINERD_SOCKET}",
            "authentication": {"x509": {"clientCAFile": str(ca_file)}},
            "staticPodPath": str(self.static_pods),
            "volumePluginDir": str(self.directory / "volume-plugins"),
            "fileCheckFrequency": "1s",
            "nodeStatusUpdateFrequency": "1s",
            "syncFrequency": "2s",
            "cgroupsPerQOS": False,
            "enforceNodeAllocatable": [],
            "failSwapOn": False,
            "makeIPTablesUtilChains": False,
            "resolvConf": "",
            # Nothing answers there, but without an address every pod gets a warning event.
            "clusterDNS": [NODE_ADDRESS],
            # A nearly full disk on the host must not evict pods, or remove the only image.
            "evictionHard": {"memory.available": "1Mi", "nodefs.available": "1Mi", "imagefs.available": "1Mi"},
            "imageGCHighThresholdPercent": 100,
        }
        if short_back_off and tuple(map(int, version.split("."))) >= (1, 32):
            settings["featureGates"] = {"KubeletCrashLoopBackOffMax": True}
            settings["crashLoopBackOff"] = {"maxContainerRestartPeriod": "5s"}
        return settings


def _network() -> dict[str, object]:
    addresses = {"type": "host-local", "ranges": [[{"subnet": POD_RANGE, "gateway": NODE_ADDRESS}]]}
    bridge = {"type": "bridge", "bridge": BRIDGE, "ipam": addresses}
    return {"cniVersion": "0.4.0", "name": "sandbox", "plugins": [bridge]}
