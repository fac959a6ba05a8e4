"""The controller's part of `patch`."""

from __future__ import annotations

from ..module_utils.common.objects import Json
from ..plugin_utils.arguments import check_patch
from ..plugin_utils.controller_files import ControllerFiles
from ..plugin_utils.engine_action import EngineAction


class ActionModule(EngineAction):
    TASK = "patch"
    SHOWS_CHANGES = True

    def prepare(self, arguments: Json, files: ControllerFiles) -> Json:
        options = check_patch(arguments)
        files.prepare_connection(options, is_local=self.is_local)
        return options
