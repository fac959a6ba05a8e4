"""The action plugin of `render`, which prepares the task on the controller."""

from __future__ import annotations

from ..plugin_utils.bytecode import cached_bytecode

with cached_bytecode():
    from ..module_utils.common.objects import Json
    from ..module_utils.tasks.render import RENDER
    from ..plugin_utils.controller_files import ControllerFiles
    from ..plugin_utils.engine_action import EngineAction


class ActionModule(EngineAction):
    TASK = RENDER

    def prepare(self, arguments: Json, files: ControllerFiles) -> Json:
        options = self.TASK.check(arguments)
        self.prepare_apply(options, files)
        return options
