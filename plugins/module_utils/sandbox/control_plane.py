"""Make the credentials and the command lines of etcd and the Kubernetes control plane."""

from __future__ import annotations

import contextlib
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from .certificates import SERVER_NAMES, CertificateAuthority, new_key_pem
from .kubeconfigs import build_kubeconfig, write_kubeconfig
from .ports import LOOPBACK, port_of, reserve_port

CLIENT_RATE = ["--kube-api-qps=2000", "--kube-api-burst=4000"]
SINGLE_INSTANCE = ["--leader-elect=false", "--secure-port=0"]
# etcd asks for no login, so it listens on sockets in the sandbox's private directory, in which the programs run. It
# wants their names to look like addresses.
_ETCD_URL, _ETCD_PEER_URL = "unix://etcd-clients:0", "unix://etcd-peers:0"


class Network(NamedTuple):
    address: str = LOOPBACK
    # The API server dials Services for webhooks and aggregated APIs. This range keeps those calls on the machine.
    service_range: str = "127.96.0.0/16"
    api_service_address: str = "127.96.0.1"


class ControlPlane:
    def __init__(
        self,
        programs: Mapping[str, Path],
        directory: Path,
        port: int,
        network: Network,
        resources: contextlib.ExitStack,
    ) -> None:
        self._network = network
        self._programs = programs
        self._directory = directory
        self._port = port
        self.refusing_port = port_of(resources.enter_context(reserve_port()))
        self.url = f"https://{LOOPBACK}:{port}"
        self.ca = CertificateAuthority()
        self.admin_token = secrets.token_hex(16)

        self.ca_file = self._write("ca.crt", self.ca.pem)
        hosts = dict.fromkeys([*SERVER_NAMES, "kubernetes.default.svc", network.address, network.api_service_address])
        serving = self.ca.issue("kube-apiserver", groups=["system:masters"], hosts=hosts)
        self._certificate = self._write("kube-apiserver.crt", serving.cert_pem)
        self._key = self._write("kube-apiserver.key", serving.key_pem)
        self._signing_key = self._write("service-accounts.key", new_key_pem())
        self._tokens = self._write("tokens.csv", f"{self.admin_token},admin,admin,system:masters\n".encode())
        self.kubeconfig = write_kubeconfig(
            directory, build_kubeconfig(self.url, self.ca.pem, {"token": self.admin_token})
        )

    def environment(self) -> dict[str, str]:
        # Go sends every request that is not for loopback or a Service to this proxy, which refuses it.
        # A webhook that names an outside URL therefore fails without a packet leaving the machine.
        nowhere = f"http://{LOOPBACK}:{self.refusing_port}"
        return {
            "HTTPS_PROXY": nowhere,
            "HTTP_PROXY": nowhere,
            "NO_PROXY": ".svc",
            # Collecting garbage less often trades some memory for a quicker start.
            "GOGC": "300",
        }

    def etcd(self) -> list[str]:
        return [
            str(self._programs["etcd"]),
            f"--data-dir={self._directory / 'etcd'}",
            f"--listen-client-urls={_ETCD_URL}",
            f"--advertise-client-urls={_ETCD_URL}",
            f"--listen-peer-urls={_ETCD_PEER_URL}",
            f"--initial-advertise-peer-urls={_ETCD_PEER_URL}",
            f"--initial-cluster=default={_ETCD_PEER_URL}",
            "--unsafe-no-fsync",
            # A lone member still waits out an election before it serves.
            "--heartbeat-interval=20",
            "--election-timeout=100",
            "--logger=zap",
            "--log-level=error",
        ]

    def api_server(self) -> list[str]:
        address = self._network.address
        # Endpoints may not hold a loopback address. Any other is in a network namespace of the sandbox's own.
        bound, reconciler = (LOOPBACK, "none") if address == LOOPBACK else ("0.0.0.0", "lease")
        return [
            str(self._programs["kube-apiserver"]),
            f"--etcd-servers={_ETCD_URL}",
            f"--bind-address={bound}",
            f"--advertise-address={address}",
            f"--secure-port={self._port}",
            f"--endpoint-reconciler-type={reconciler}",
            f"--service-cluster-ip-range={self._network.service_range}",
            f"--tls-cert-file={self._certificate}",
            f"--tls-private-key-file={self._key}",
            f"--client-ca-file={self.ca_file}",
            f"--token-auth-file={self._tokens}",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={self._signing_key}",
            f"--service-account-signing-key-file={self._signing_key}",
            f"--kubelet-client-certificate={self._certificate}",
            f"--kubelet-client-key={self._key}",
            "--kubelet-preferred-address-types=InternalIP",
            "--allow-privileged",
            "--delete-collection-workers=8",
        ]

    def controller_manager(self) -> list[str]:
        return [
            str(self._programs["kube-controller-manager"]),
            f"--kubeconfig={self.kubeconfig}",
            f"--service-account-private-key-file={self._signing_key}",
            f"--root-ca-file={self.ca_file}",
            # It would create any real directory, and do so again while someone deletes the sandbox's files.
            "--flex-volume-plugin-dir=/dev/null/none",
            *SINGLE_INSTANCE,
            *CLIENT_RATE,
        ]

    def scheduler(self) -> list[str]:
        return [
            str(self._programs["kube-scheduler"]),
            f"--kubeconfig={self.kubeconfig}",
            *SINGLE_INSTANCE,
            *CLIENT_RATE,
        ]

    def _write(self, name: str, content: bytes) -> Path:
        path = self._directory / name
        path.write_bytes(content)
        return path
