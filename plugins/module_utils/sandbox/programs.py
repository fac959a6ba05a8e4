"""Find etcd and the Kubernetes servers in PATH, or else install them from conda-forge into the user's cache."""

from __future__ import annotations

import fcntl
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ..common.errors import InputError, SlipwayError
from ..common.text import one_line

KUBERNETES_RELEASES = {"1.30": "1.30.3", "1.34": "1.34.3"}
ETCD_RELEASE = "3.4.16"
DEFAULT_VERSION = "1.34"
PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")


def check_version(given: object) -> str | None:
    """Return the minor version that the user has asked for, if any, or raise if it is not a tested one."""
    if given in (None, ""):
        return None
    # YAML reads 1.30 as the number 1.3.
    version = str(given).removeprefix("v").ljust(len("1.30"), "0")
    if version not in KUBERNETES_RELEASES:
        raise InputError(f"The sandbox has no Kubernetes {given}; choose from {', '.join(KUBERNETES_RELEASES)}.")
    return version


def find_programs(version: str | None) -> tuple[str, dict[str, Path]]:
    """Return the minor version and the programs. Those in PATH count if all are there, in the version asked for."""
    in_path = {name: Path(found).absolute() for name in PROGRAMS if (found := shutil.which(name))}
    if len(in_path) == len(PROGRAMS):
        printed = subprocess.run([in_path["kube-apiserver"], "--version"], capture_output=True, text=True, check=False)
        if (own := re.search(r"v(\d+\.\d+)", printed.stdout)) and version in (None, own[1]):
            return own[1], in_path
    version = version or DEFAULT_VERSION
    return version, programs_in(install(version))


def programs_in(directory: Path) -> dict[str, Path]:
    return {name: directory / name for name in PROGRAMS}


def cache_directory() -> Path:
    if chosen := os.environ.get("SLIPWAY_SANDBOX_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "slipway-sandbox"


def install(version: str) -> Path:
    """Return the directory holding etcd, kubectl and the Kubernetes servers, downloading them on first use."""
    release = KUBERNETES_RELEASES[version]
    specs = [f"kubernetes-server =={release}", f"kubernetes-client =={release}", f"etcd =={ETCD_RELEASE}"]
    return install_packages(f"kubernetes-{release}-etcd-{ETCD_RELEASE}", specs)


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

    try:
        import rattler
    except ImportError:
        raise SlipwayError(
            f"It downloads its programs with the Python library py-rattler, which is missing. Run "
            f"`{sys.executable} -m pip install py-rattler`, or put these into PATH: {', '.join(PROGRAMS)}."
        ) from None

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
        try:
            asyncio.run(solve_and_install(Path(scratch)))
        # The library's errors have no common base.
        except Exception as error:
            wanted = f"{', '.join(specs)} for {rattler.Platform.current()}"
            raise SlipwayError(f"{wanted} cannot be installed from conda-forge: {one_line(str(error))}") from None
