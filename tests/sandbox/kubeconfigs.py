"""Kubeconfig files."""

from __future__ import annotations

import base64
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

NAME = "sandbox"


def build_kubeconfig(server: str, ca_pem: bytes, user: Mapping[str, Any]) -> dict[str, Any]:
    cluster = {"server": server, "certificate-authority-data": base64.b64encode(ca_pem).decode()}
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": NAME, "cluster": cluster}],
        "users": [{"name": NAME, "user": dict(user)}],
        "contexts": [{"name": NAME, "context": {"cluster": NAME, "user": NAME}}],
        "current-context": NAME,
    }


def write_kubeconfig(directory: Path, kubeconfig: Mapping[str, Any]) -> Path:
    """Write to a new file that only its owner can read."""
    with tempfile.NamedTemporaryFile("w", dir=directory, prefix="kubeconfig-", suffix=".yml", delete=False) as file:
        yaml.safe_dump(kubeconfig, file, sort_keys=False)
    return Path(file.name)
