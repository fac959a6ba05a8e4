"""The action plugin of `wait`, which prepares the task on the controller."""

from __future__ import annotations

import os

from ..plugin_utils.bytecode import cached_bytecode

with cached_bytecode():
    from ..module_utils.common.objects import Json
    from ..module_utils.tasks.wait import WAIT
    from ..plugin_utils.arguments import plain
    from ..plugin_utils.controller_files import ControllerFiles
    from ..plugin_utils.engine_action import EngineAction


class ActionModule(EngineAction):
    TASK = WAIT

    def prepare(self, arguments: Json, files: ControllerFiles) -> Json:
        options = super().prepare(arguments, files)
        if options["readyz"] and options["kubeconfig"] and self.is_local:
            options["kubeconfig"] = [path for item in options["kubeconfig"] for path in self._possible_paths(item)]
        return options

    def _possible_paths(self, kubeconfig: object) -> list[object]:
        """Return where a kubeconfig may appear. A path that is still relative has not been found yet."""
        if not isinstance(kubeconfig, str) or kubeconfig.startswith(("/", "~")):
            return [kubeconfig]
        directories = dict.fromkeys((os.path.abspath(plain(self._loader.get_basedir())), os.getcwd()))
        return [os.path.join(directory, kubeconfig) for directory in directories]
