"""Confines the real node to cgroups of its own, so that whatever it creates can be found and removed."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from .syscalls import CLONE_NEWCGROUP, mount, unmount, unshare

ROOT = Path("/sys/fs/cgroup")


@dataclass(frozen=True)
class Hierarchy:
    mount_point: Path
    kind: str  # "cgroup" or "cgroup2"
    controllers: str
    group: Path  # the node's


def hierarchies(name: str) -> list[Hierarchy]:
    """Return every mounted hierarchy, with the place for a group called `name`."""
    memberships = [line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines()]
    found = {}
    for line in Path("/proc/self/mounts").read_text().splitlines():
        _, where, kind, options, *_ = line.split()
        mount_point = Path(where)
        if not mount_point.is_relative_to(ROOT):
            continue
        if kind == "cgroup2":
            # At the top, because in version 2 a group that has processes cannot hand controllers down.
            found[where] = Hierarchy(mount_point, kind, "", mount_point / name)
        for controllers, path in memberships:
            if kind == "cgroup" and set(controllers.split(",")) <= set(options.split(",")):
                # Below the caller's group, so that its limits still hold. A container may see only that group.
                own = mount_point / path.lstrip("/")
                found[where] = Hierarchy(mount_point, kind, controllers, (own if own.is_dir() else mount_point) / name)
    return list(found.values())


def confine(name: str) -> None:
    """Move this process into new groups, and make them look like the roots. Needs a private mount namespace."""
    mounted = hierarchies(name)
    for hierarchy in mounted:
        hierarchy.group.mkdir()
        if "cpuset" in hierarchy.controllers.split(","):
            for setting in ("cpuset.cpus", "cpuset.mems"):  # empty in a new group, which then accepts no process
                (hierarchy.group / setting).write_text((hierarchy.group.parent / setting).read_text())
        _join(hierarchy.group)
    unshare(CLONE_NEWCGROUP)
    for hierarchy in mounted:
        unmount(hierarchy.mount_point)
        mount(hierarchy.kind, hierarchy.mount_point, hierarchy.kind, options=hierarchy.controllers)
        if hierarchy.kind == "cgroup2":
            _hand_controllers_down(hierarchy.mount_point)


def _hand_controllers_down(group: Path) -> None:
    leaf = group / "node"
    leaf.mkdir()
    _join(leaf)
    for controller in (group / "cgroup.controllers").read_text().split():
        (group / "cgroup.subtree_control").write_text(f"+{controller}")


def _join(group: Path) -> None:
    (group / "cgroup.procs").write_text("0")
