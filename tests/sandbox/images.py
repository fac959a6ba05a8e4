"""Builds container images from files of this machine, since a real node can reach no registry outside."""

from __future__ import annotations

import hashlib
import json
import shutil
import struct
import subprocess
import tarfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.simulated_node import ARCHITECTURE

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# Not `latest`, which would make the kubelet pull it.
BUSYBOX = "localhost/sandbox/busybox:1"
_MEDIA = "application/vnd.oci.image"


def static_busybox() -> Path | None:
    """Return busybox, unless it is missing or needs a dynamic loader, which the image would lack."""
    found = shutil.which("busybox", path=SYSTEM_PATH)
    if found is None:
        return None
    elf = Path(found).read_bytes()
    table_offset, entry_size, entries = struct.unpack_from("<32xQ14xHH", elf)
    segment_types = {struct.unpack_from("<I", elf, table_offset + n * entry_size)[0] for n in range(entries)}
    interpreter_segment = 3
    return None if interpreter_segment in segment_types else Path(found)


def write_image(
    layout: Path, name: str, files: Mapping[str, Path] | None = None, entrypoint: Sequence[str] = ()
) -> None:
    """Write an OCI layout of busybox and `files`, which are by their path in the image."""
    blobs = layout / "blobs/sha256"
    blobs.mkdir(parents=True)

    def store(kind: str, content: dict[str, Any] | None = None) -> dict[str, Any]:
        if content:
            draft.write_text(json.dumps(content))
        digest, size = hashlib.sha256(draft.read_bytes()).hexdigest(), draft.stat().st_size
        draft.rename(blobs / digest)
        return {"mediaType": f"{_MEDIA}.{kind}", "digest": f"sha256:{digest}", "size": size}

    draft = layout / "draft"
    # Not compressed: on one machine, that would only cost time.
    with tarfile.open(draft, "w", dereference=True) as tar:
        _add_busybox(tar)
        for inside, outside in (files or {}).items():
            tar.add(outside, inside.lstrip("/"))
    layer = store("layer.v1.tar")
    # Busybox also serves as each pod's pause container, so by default it waits.
    start = {"Entrypoint": list(entrypoint)} if entrypoint else {"Cmd": ["sleep", "2147483647"]}
    settings = {
        "architecture": ARCHITECTURE,
        "os": "linux",
        # There is no /etc/passwd in which to look the user up.
        "config": {"Env": ["PATH=/usr/local/bin:/usr/bin:/bin", "USER=sandbox"], **start},
        "rootfs": {"type": "layers", "diff_ids": [layer["digest"]]},
    }
    config = store("config.v1+json", settings)
    manifest = store("manifest.v1+json", {"schemaVersion": 2, "config": config, "layers": [layer]})
    entry = {**manifest, "annotations": {"io.containerd.image.name": name}}
    (layout / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [entry]}))
    (layout / "oci-layout").write_text(json.dumps({"imageLayoutVersion": "1.0.0"}))


def shared_libraries(programs: Iterable[Path]) -> dict[str, Path]:
    """What these need in order to start, the dynamic loader included."""
    words = subprocess.run(["ldd", *programs], capture_output=True, text=True, check=True).stdout.split()
    return {word: Path(word) for word in sorted(words) if word.startswith("/") and not word.endswith(":")}


def _add_busybox(tar: tarfile.TarFile) -> None:
    def add(name: str, kind: bytes, mode: int = 0o755, link: str = "") -> None:
        entry = tarfile.TarInfo(name)
        entry.type, entry.mode, entry.linkname = kind, mode, link
        tar.addfile(entry)

    busybox = static_busybox()
    assert busybox
    add("bin", tarfile.DIRTYPE)
    add("etc", tarfile.DIRTYPE)
    add("tmp", tarfile.DIRTYPE, 0o1777)
    tar.add(busybox, "bin/busybox")
    for applet in subprocess.run([busybox, "--list"], capture_output=True, text=True, check=True).stdout.split():
        if applet != "busybox":
            add(f"bin/{applet}", tarfile.SYMTYPE, link="busybox")
