"""Installs the programs that the tests need from conda-forge, into the sandbox's cache."""

from __future__ import annotations

import os
from pathlib import Path

from ansible_collections.slipway.k8s.plugins.module_utils.sandbox import programs
from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.programs import (
    DEFAULT_VERSION,
    check_version,
    install_packages,
)

HELM_RELEASES = {3: "3.19.0", 4: "4.2.0"}


def resolve_version(version: str | None = None) -> str:
    """Return the given minor version, else the one the environment names, else the default."""
    return check_version(version or os.environ.get("SLIPWAY_KUBERNETES_VERSION")) or DEFAULT_VERSION


def install(version: str | None = None) -> Path:
    """Return the directory holding etcd, kubectl and the Kubernetes servers, downloading them on first use."""
    return programs.install(resolve_version(version))


def install_helm(major: int = max(HELM_RELEASES)) -> Path:
    """Return the directory holding helm, downloading it on first use."""
    release = HELM_RELEASES[major]
    return install_packages(f"helm-{release}", [f"kubernetes-helm =={release}"])


def install_sops() -> Path:
    """Return the directory holding sops and age-keygen, downloading them on first use."""
    return install_packages("sops", ["go-sops >=3.10", "age"])
