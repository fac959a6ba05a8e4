"""The controller's part of `addons`."""

from __future__ import annotations

from ..module_utils.common.objects import Json
from ..plugin_utils.arguments import check_addons
from ..plugin_utils.controller_files import ControllerFiles
from ..plugin_utils.engine_action import EngineAction


class ActionModule(EngineAction):
    TASK = "addons"

    def prepare(self, arguments: Json, files: ControllerFiles) -> Json:
        options = check_addons(arguments)
        for addon in options["addons"]:
            self.prepare_apply(addon, files)
        return options
