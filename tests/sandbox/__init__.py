"""Real Kubernetes clusters for tests, without Docker, and ways to make the network to them misbehave."""

from __future__ import annotations

from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.api import ApiError
from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.certificates import CertificateAuthority
from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.pod_status import STATE_ANNOTATION
from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.simulated_node import SimulatedNode

from .api import Api
from .binaries import install
from .chart_servers import ChartRepository, Registry
from .cluster import Cluster
from .connect_proxy import ConnectProxy
from .faults import After, Fault, Gateway, Hang, LoseReply, Request, Reset, Respond, Trickle, WatchGone
from .proxy import FaultProxy
from .real_node import RealNodeCluster
from .real_platform import RealPlatform
from .relay import Relay
from .waiting import eventually
from .webhook import Webhook

__all__ = [
    "STATE_ANNOTATION",
    "After",
    "Api",
    "ApiError",
    "CertificateAuthority",
    "ChartRepository",
    "Cluster",
    "ConnectProxy",
    "Fault",
    "FaultProxy",
    "Gateway",
    "Hang",
    "LoseReply",
    "RealNodeCluster",
    "RealPlatform",
    "Registry",
    "Relay",
    "Request",
    "Reset",
    "Respond",
    "SimulatedNode",
    "Trickle",
    "WatchGone",
    "Webhook",
    "eventually",
    "install",
]
