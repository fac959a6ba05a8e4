"""The controller's part of `apply`."""

from __future__ import annotations

from ..module_utils.common.objects import Json
from ..plugin_utils.arguments import check_apply
from ..plugin_utils.controller_files import ControllerFiles
from ..plugin_utils.engine_action import EngineAction
from ..plugin_utils.loops import refuse_shared_bundle


class ActionModule(EngineAction):
    TASK = "apply"
    SHOWS_CHANGES = True

    def prepare(self, arguments: Json, files: ControllerFiles) -> Json:
        options = check_apply(arguments)
        self.prepare_apply(options, files)
        refuse_shared_bundle(self, self._host, [options])
        return options
