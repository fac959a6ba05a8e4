"""The real platform's images: CoreDNS, Traefik and OPA from conda-forge, and Dask's operator from PyPI."""

from __future__ import annotations

import hashlib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.programs import cached, install_packages

from .images import shared_libraries, write_image
from .node_files import API_SERVICE_ADDRESS

SYSTEM_PYTHON = Path("/usr/bin/python3")
PROGRAMS = {
    "coredns ==1.8.4": "registry.k8s.io/coredns/coredns:v1.8.4",
    "traefik ==3.7.1": "docker.io/library/traefik:v3.7.1",
    "opa ==1.17.0": "docker.io/openpolicyagent/opa:1.17.0",
}
DASK = "ghcr.io/dask/dask-kubernetes-operator:2026.3.0"
PUBLIC_BUSYBOX = "docker.io/library/busybox:1"
IMAGES = (*PROGRAMS.values(), DASK, PUBLIC_BUSYBOX)

_REQUIREMENTS = Path(__file__).resolve().parent.parent / "requirements/dask.txt"
_CHART = "dask_kubernetes/operator/deployment/helm/dask-kubernetes-operator"


def install_images() -> Path:
    """Return the directory that has an OCI layout for each image, and `dask-chart`. They are built on first use."""
    sources = (_REQUIREMENTS, Path(__file__), Path(__file__).with_name("images.py"))
    recipe = hashlib.sha256(b"".join(each.read_bytes() for each in sources)).hexdigest()[:12]
    return cached(f"images-{recipe}", _build)


def layout_of(directory: Path, image: str) -> Path:
    return directory / image.rpartition("/")[2].partition(":")[0]


def _build(directory: Path) -> None:
    # Some of them ask for the dynamic loader, though they use no library.
    loader = shared_libraries([Path("/bin/true")])
    for spec, image in PROGRAMS.items():
        name = spec.split()[0]
        program = install_packages(spec.replace(" ==", "-"), [spec]) / name
        inside = f"/usr/local/bin/{name}"
        write_image(layout_of(directory, image), image, {**loader, inside: program}, [inside])
    write_image(layout_of(directory, PUBLIC_BUSYBOX), PUBLIC_BUSYBOX)
    with tempfile.TemporaryDirectory(dir=directory) as scratch:
        # The scratch directory's own mode would keep the operator's user out.
        _build_dask(directory, Path(scratch, "packages"))


def _build_dask(directory: Path, packages: Path) -> None:
    install = ["install", "--quiet", "--no-deps", "--no-compile", f"--target={packages}", "-r", str(_REQUIREMENTS)]
    subprocess.run([sys.executable, "-m", "pip", "--python", SYSTEM_PYTHON, *install], check=True)
    shutil.copytree(packages / _CHART, directory / "dask-chart")
    # Dask finds its own address by asking for the way to a public one.
    utilities = packages / "distributed/utils.py"
    source = utilities.read_text().replace("8.8.8.8", API_SERVICE_ADDRESS).replace("2001:4860:4860::8888", "::1")
    utilities.write_text(source)
    # The operator's root is read-only, so it could not keep what it compiles.
    compile_all = ["-m", "compileall", "-qq", "-j0", "--invalidation-mode=unchecked-hash", str(packages)]
    subprocess.run([SYSTEM_PYTHON, *compile_all], check=False)
    python = SYSTEM_PYTHON.resolve()
    standard_library = Path("/usr/lib", python.name)
    libraries = shared_libraries([python, *standard_library.glob("lib-dynload/*.so"), *packages.rglob("*.so")])
    files = {
        **{name: path for name, path in libraries.items() if not path.is_relative_to(packages)},
        str(SYSTEM_PYTHON): python,
        str(standard_library): standard_library,
        "/usr/lib/python3/dist-packages": packages,
        "/usr/local/bin": packages / "bin",
    }
    operator = ["kopf", "run", "-m", "dask_kubernetes.operator.controller"]
    write_image(layout_of(directory, DASK), DASK, files, operator)
