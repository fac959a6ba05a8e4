"""Real Kubernetes clusters for tests, without Docker, and ways to make the network to them misbehave."""

from __future__ import annotations

from .api import Api, ApiError
from .binaries import install
from .certificates import CertificateAuthority, KeyPair
from .chart_servers import ChartRepository, Registry
from .cluster import Cluster
from .connect_proxy import ConnectProxy
from .faults import After, Fault, Gateway, Hang, LoseReply, Request, Reset, Respond, Trickle, WatchGone
from .pod_status import STATE_ANNOTATION
from .proxy import FaultProxy
from .real_node import RealNodeCluster
from .real_platform import RealPlatform
from .relay import Relay
from .simulated_node import SimulatedNode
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
    "KeyPair",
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
