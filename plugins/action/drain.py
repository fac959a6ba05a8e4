"""The action plugin of `drain`, which prepares the task on the controller."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import socket
from pathlib import Path

from ansible.module_utils.parsing.convert_bool import boolean

from ..plugin_utils.bytecode import LAZY_FOR_WRITES, cached_bytecode, preload

with cached_bytecode():
    from ..module_utils.common.objects import Json
    from ..module_utils.plan.cordon import cordon_state_of
    from ..module_utils.tasks.drain import DRAIN
    from ..plugin_utils.controller_files import ControllerFiles
    from ..plugin_utils.engine_action import EngineAction

preload(LAZY_FOR_WRITES)

_STARTED = ", started at tick "


class ActionModule(EngineAction):
    TASK = DRAIN

    def prepare(self, arguments: Json, files: ControllerFiles) -> Json:
        # Only the role node_maintenance passes this. It is not part of the module's interface.
        role = arguments.pop("_maintenance", None)
        options = super().prepare(arguments, files)
        return {**options, "maintenance": _maintenance_options(role)} if role else options


def _maintenance_options(role: Json) -> Json:
    """Identify this run by its ansible-playbook process, and find out if the run that marked the node has ended."""
    prefix = f"{_pid_namespace()}, process "
    playbook = (multiprocessing.parent_process() or multiprocessing.current_process()).pid or 0
    earlier = cordon_state_of(role["node"]).holder
    process, _word, start = earlier.removeprefix(prefix).partition(_STARTED)
    has_ended = boolean(role["take_over"]) or (process.isdecimal() and not _is_running(int(process), start))
    return {
        "holder": f"{prefix}{playbook}{_STARTED}{_start_time(playbook)}".removesuffix(_STARTED),
        "replaces": earlier if has_ended else "",
        "ignore_nodes": role["ignore_nodes"],
        "wait_for_pods": boolean(role["wait_for_pods"]),
        "awaited": role["awaited"],
    }


def _pid_namespace() -> str:
    """Describe where this process's id is valid. Containers and machines may share a host name."""
    parts = [socket.gethostname()]
    with contextlib.suppress(OSError):
        parts.append(f"boot {Path('/proc/sys/kernel/random/boot_id').read_text().strip()}")
    with contextlib.suppress(OSError):
        parts.append(f"namespace {Path('/proc/self/ns/pid').stat().st_ino}")
    return ", ".join(parts)


def _start_time(process: int) -> str:
    """Return the clock tick at which the process started, or nothing if the system does not say."""
    try:
        return Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2].split()[19].decode()
    except (OSError, IndexError):
        return ""


def _is_running(process: int, start: str) -> bool:
    try:
        os.getpgid(process)
    except (OSError, OverflowError) as error:
        return isinstance(error, PermissionError)
    return not start or _start_time(process) in ("", start)
