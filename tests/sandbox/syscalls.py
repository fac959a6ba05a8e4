"""Linux system calls that Python 3.10 has no wrapper for."""

from __future__ import annotations

import ctypes
import os
from pathlib import Path

MS_BIND = 0x1000
MS_REC = 0x4000
MS_SHARED = 0x100000
MNT_DETACH = 2
CLONE_NEWCGROUP = 0x02000000
CLONE_NEWNET = 0x40000000


def mount(source: str | Path, target: str | Path, kind: str = "", flags: int = 0, options: str = "") -> None:
    _call("mount", os.fsencode(source), os.fsencode(target), kind.encode(), ctypes.c_ulong(flags), options.encode())


def unmount(target: Path) -> None:
    _call("umount2", os.fsencode(target), MNT_DETACH)


def unshare(flags: int) -> None:
    _call("unshare", flags)


def join_network(pid: int) -> None:
    """Move the calling thread into the network namespace of a process."""
    with open(f"/proc/{pid}/ns/net", "rb") as namespace:
        _call("setns", namespace.fileno(), CLONE_NEWNET)


def _call(name: str, *arguments: object) -> None:
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments):
        error = ctypes.get_errno()
        raise OSError(error, f"{name}{arguments}: {os.strerror(error)}")
