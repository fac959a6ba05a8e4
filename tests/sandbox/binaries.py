"""Installs the Kubernetes programs from conda-forge into a per-user cache."""

from __future__ import annotations

import fcntl
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

KUBERNETES_RELEASES = {"1.30": "1.30.3", "1.34": "1.34.3"}
ETCD_RELEASE = "3.4.16"
HELM_RELEASES = {3: "3.19.0", 4: "4.2.0"}
DEFAULT_VERSION = "1.34"


def resolve_version(version: str | None = None) -> str:
    """Return the given minor version, else the one the environment names, else the default."""
    version = version or os.environ.get("SLIPWAY_KUBERNETES_VERSION") or DEFAULT_VERSION
    if version not in KUBERNETES_RELEASES:
        raise ValueError(f"The sandbox has no Kubernetes {version}; choose from {', '.join(KUBERNETES_RELEASES)}.")
    return version


def cache_directory() -> Path:
    if chosen := os.environ.get("SLIPWAY_SANDBOX_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "slipway-sandbox"


def install(version: str | None = None) -> Path:
    """Return the directory holding etcd, kubectl and the Kubernetes servers, downloading them on first use."""
    release = KUBERNETES_RELEASES[resolve_version(version)]
    specs = [f"kubernetes-server =={release}", f"kubernetes-client =={release}", f"etcd =={ETCD_RELEASE}"]
    return install_packages(f"kubernetes-{release}-etcd-{ETCD_RELEASE}", specs)


def install_helm(major: int = max(HELM_RELEASES)) -> Path:
    """Return the directory holding helm, downloading it on first use."""
    release = HELM_RELEASES[major]
    return install_packages(f"helm-{release}", [f"kubernetes-helm =={release}"])


def install_packages(name: str, specs: list[str]) -> Path:
    """Return the directory holding these packages' programs, which the cache keeps under `name`."""
    return cached(name, partial(_download, specs)) / "bin"


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """Return a directory of the cache, which is filled on first use."""
    prefix = cache_directory() / name
    complete = prefix / ".complete"
    # Looking before locking lets a read-only cache work.
    if not complete.exists():
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with (prefix.parent / f"{prefix.name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                shutil.rmtree(prefix, ignore_errors=True)  # whatever an interrupted install left
                prefix.mkdir()
                fill(prefix)
                complete.touch()
    return prefix


def _download(specs: list[str], prefix: Path) -> None:
    # Slow to import, and not needed once the cache is filled.
    import asyncio

    import rattler

    async def solve_and_install(scratch: Path) -> None:
        records = await rattler.solve(
            ["conda-forge"],
            specs,
            gateway=rattler.Gateway(cache_dir=scratch / "repodata"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=scratch / "packages", show_progress=False)

    # On the prefix's file system, so that files are linked instead of copied.
    with tempfile.TemporaryDirectory(dir=prefix) as scratch:
        asyncio.run(solve_and_install(Path(scratch)))
