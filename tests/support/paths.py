"""Where things are."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
COLLECTIONS = ROOT / ".build" / "collections"

UPSTREAM_ADDONS = [
    "kube-prometheus",
    "knative-serving",
    "argo-cd",
    "calico",
    "cert-manager",
    "cluster-api",
    "flannel",
    "gateway-api",
    "ingress-nginx",
    "local-path-provisioner",
    "metallb",
    "metrics-server",
]


def upstream_addon(name):
    """Unmodified upstream manifests, which are not part of this project. Mark their tests `upstream`."""
    directory = Path(os.environ.get("SLIPWAY_UPSTREAM_MANIFESTS", ROOT.parent / "shared" / "manifests")) / name
    if not directory.is_dir():
        pytest.skip(f"no upstream manifests in {directory}; set SLIPWAY_UPSTREAM_MANIFESTS")
    return directory


def readiness_samples():
    """Labelled custom resources, which lie beside the upstream manifests. Mark their tests `upstream`."""
    manifests = Path(os.environ.get("SLIPWAY_UPSTREAM_MANIFESTS", ROOT.parent / "shared" / "manifests"))
    directory = Path(os.environ.get("SLIPWAY_READINESS_SAMPLES", manifests.parent / "readiness"))
    paths = sorted(directory.glob("*.jsonl"))
    if not paths:
        pytest.skip(f"no labelled resources in {directory}; set SLIPWAY_READINESS_SAMPLES to a directory of them")
    return paths
