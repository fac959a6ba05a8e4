"""Write the kubeconfig of a sandbox, and tell it from any other."""

from __future__ import annotations

import base64
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..common.libraries import yaml
from ..common.objects import dig, mappings
from .ports import LOOPBACK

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


def is_sandbox_kubeconfig(path: Path) -> bool:
    """Return whether the file has a sandbox and nothing else, so that no other cluster's login is lost with it."""
    try:
        kubeconfig = yaml.safe_load(path.read_bytes()) if path.is_file() and not path.is_symlink() else None
    except yaml.YAMLError:
        return False
    clusters, users = mappings(kubeconfig, "clusters"), mappings(kubeconfig, "users")
    is_alone = [each.get("name") for each in (*clusters, *users)] == [NAME, NAME] and len(clusters) == 1
    return is_alone and str(dig(clusters[0], "cluster", "server")).startswith(f"https://{LOOPBACK}:")
