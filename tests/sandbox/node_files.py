"""The addresses of a real node, and the settings of its containerd, network and kubelet."""

from __future__ import annotations

import json
from pathlib import Path

from .images import BUSYBOX

BRIDGE = "sandbox0"
# These addresses exist only inside the nodes' network namespaces, which have no way out.
NODE_RANGE = "10.200.0.0/16"
SERVICE_RANGE = "10.96.0.0/16"
API_SERVICE_ADDRESS = "10.96.0.1"
DNS_ADDRESS = "10.96.0.10"
CNI_PLUGINS = Path("/usr/lib/cni")
# Both are in directories that each node has for itself.
CNI_SETTINGS = Path("/var/lib/cni/net.d")
CONTAINERD_SOCKET = Path("/run/containerd/containerd.sock")


class NodeFiles:
    """Shared by the cluster and the process inside the node's namespaces."""

    def __init__(self, cluster_directory: Path, number: int) -> None:
        self.number = number
        self.name = f"sandbox-node-{number}"
        self.address = f"10.200.{number}.1"
        self.pod_range = f"10.200.{number}.0/24"
        self.cgroup = f"{cluster_directory.name}-{number}"
        self.cluster_directory = cluster_directory
        self.kubeconfig = cluster_directory / "node.kubeconfig"
        self.image_archive = cluster_directory / "busybox.tar"
        self.registry_hosts = cluster_directory / "registry-hosts"
        self.directory = directory = cluster_directory / self.name
        self.has_network = directory / "has-network"
        self.containerd_config = directory / "containerd.toml"
        self.kubelet_config = directory / "kubelet.json"
        self.static_pods = directory / "static-pods"
        # Create the first to stop the kubelet, and delete it to start it again. The second says whether it runs.
        self.kubelet_switch = directory / "kubelet-off"
        self.kubelet_runs = directory / "kubelet-runs"

    def write_settings(self, version: str, ca_file: Path, short_back_off: bool) -> None:
        self.static_pods.mkdir(parents=True)
        self.containerd_config.write_text(self._containerd())
        self.kubelet_config.write_text(json.dumps(self._kubelet(version, ca_file, short_back_off)))

    def network(self) -> dict[str, object]:
        addresses = {
            "type": "host-local",
            "ranges": [[{"subnet": self.pod_range, "gateway": self.address}]],
            "routes": [{"dst": NODE_RANGE}, {"dst": SERVICE_RANGE}],
        }
        bridge = {"type": "bridge", "bridge": BRIDGE, "hairpinMode": True, "ipam": addresses}
        return {"cniVersion": "0.4.0", "name": "sandbox", "plugins": [bridge]}

    def _containerd(self) -> str:
        # Its root is in the node's own /var/lib, a tmpfs, on which overlays work whatever the host's file system.
        return f"""\
version = 2
# It would create /opt/containerd on the host.
disabled_plugins = ["io.containerd.internal.v1.opt"]

[grpc]
address = "{CONTAINERD_SOCKET}"

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{BUSYBOX}"
restrict_oom_score_adj = true
disable_apparmor = true

[plugins."io.containerd.grpc.v1.cri".registry]
config_path = {json.dumps(str(self.registry_hosts))}

[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "{CNI_PLUGINS}"
conf_dir = "{CNI_SETTINGS}"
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
            "nodeLeaseDurationSeconds": 4,
            "syncFrequency": "2s",
            "serializeImagePulls": False,
            "cgroupsPerQOS": False,
            "enforceNodeAllocatable": [],
            "failSwapOn": False,
            "makeIPTablesUtilChains": False,
            "resolvConf": "",
            "clusterDNS": [DNS_ADDRESS],
            "clusterDomain": "cluster.local",
            # A nearly full disk on the host must not evict pods, or remove the only image.
            "evictionHard": {"memory.available": "1Mi", "nodefs.available": "1Mi", "imagefs.available": "1Mi"},
            "imageGCHighThresholdPercent": 100,
        }
        if short_back_off and tuple(map(int, version.split("."))) >= (1, 32):
            settings["featureGates"] = {"KubeletCrashLoopBackOffMax": True}
            settings["crashLoopBackOff"] = {"maxContainerRestartPeriod": "5s"}
        return settings
