"""The action plugin of `exec`, which prepares the task on the controller."""

from __future__ import annotations

from ansible.errors import AnsibleActionSkip

from ..plugin_utils.bytecode import cached_bytecode

with cached_bytecode():
    from ..module_utils.common.objects import Json
    from ..module_utils.tasks.exec import EXEC
    from ..plugin_utils.controller_files import ControllerFiles
    from ..plugin_utils.engine_action import EngineAction


class ActionModule(EngineAction):
    TASK = EXEC

    def prepare(self, arguments: Json, files: ControllerFiles) -> Json:
        options = self.TASK.check(arguments)
        if self._task.check_mode:
            raise AnsibleActionSkip("A command is not run in check mode.")
        files.prepare_connection(options, is_local=self.is_local)
        return options
