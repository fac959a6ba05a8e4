"""The controller's part of `logs`."""

from __future__ import annotations

from ..module_utils.common.objects import Json
from ..plugin_utils.arguments import check_logs
from ..plugin_utils.controller_files import ControllerFiles
from ..plugin_utils.engine_action import EngineAction


class ActionModule(EngineAction):
    TASK = "logs"

    def prepare(self, arguments: Json, files: ControllerFiles) -> Json:
        options = check_logs(arguments)
        files.prepare_connection(options, is_local=self.is_local)
        return options
