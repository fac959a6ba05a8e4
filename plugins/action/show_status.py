"""The action plugin of `show_status`, which prints one table of the add-ons' status on all hosts."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from ..plugin_utils.bytecode import cached_bytecode

with cached_bytecode():
    from ..module_utils.common.errors import InputError
    from ..module_utils.common.feedback import Feedback
    from ..module_utils.common.objects import Json, dig
    from ..module_utils.common.text import aligned, one_line
    from ..module_utils.results.report import entry_from, host_entry
    from ..module_utils.results.status import status_cells, status_details
    from ..plugin_utils.colours import colour_of_state, coloured_table
    from ..plugin_utils.controller_files import ControllerFiles
    from ..plugin_utils.fleet_action import FleetAction


class ActionModule(FleetAction):
    def for_host(self, arguments: Json, files: ControllerFiles, feedback: Feedback) -> Json:
        if arguments.keys() != {"result"} or not isinstance(arguments["result"], dict):
            raise InputError("the one option, `result`, must be the result of slipway.k8s.addons")
        result = arguments["result"]
        entry = entry_from([result])
        return {"failed": entry["status"] != "ok", "msg": result.get("msg", ""), "entry": entry}

    def for_all(self, results: Mapping[str, Json]) -> Json:
        entries = {host: dig(results, host, "entry") or host_entry() for host in self.all_hosts}
        cells = status_cells(entries)
        table = coloured_table(aligned(cells), [colour_of_state(row[cells[0].index("state")]) for row in cells[1:]])
        details = ["  " * depth + text for depth, text in status_details(entries, partial(one_line, limit=2000))]
        return {"table": [*table, "", *details] if details else table}
