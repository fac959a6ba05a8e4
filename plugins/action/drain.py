"""The controller's part of `drain`."""

from __future__ import annotations

import multiprocessing
import os
import socket

from ansible.module_utils.parsing.convert_bool import boolean

from ..module_utils.common.objects import Json
from ..module_utils.plan.cordon import standing_of
from ..plugin_utils.arguments import check_drain
from ..plugin_utils.controller_files import ControllerFiles
from ..plugin_utils.engine_action import EngineAction


class ActionModule(EngineAction):
    TASK = "drain"
    SHOWS_CHANGES = True

    def prepare(self, arguments: Json, files: ControllerFiles) -> Json:
        # Only the role node_maintenance passes this. It is no part of the module's interface.
        role = arguments.pop("_maintenance", None)
        options = check_drain(arguments)
        files.prepare_connection(options, is_local=self.is_local)
        return {**options, "maintenance": _maintenance(role)} if role else options


def _maintenance(role: Json) -> Json:
    """Name this run by its ansible-playbook process, and find out whether the run that marked the node has ended."""
    prefix = f"{socket.gethostname()}, process "
    playbook = multiprocessing.parent_process() or multiprocessing.current_process()
    earlier = standing_of(role["node"]).holder
    process = earlier.removeprefix(prefix)
    has_ended = boolean(role["take_over"]) or (process.isdecimal() and not _is_running(int(process)))
    replaces = earlier if has_ended else ""
    return {"holder": f"{prefix}{playbook.pid}", "replaces": replaces, "ignore_nodes": role["ignore_nodes"]}


def _is_running(process: int) -> bool:
    try:
        os.getpgid(process)
    except (OSError, OverflowError) as error:
        return isinstance(error, PermissionError)
    return True
