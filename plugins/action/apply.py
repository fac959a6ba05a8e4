"""The action plugin of `apply`, which prepares the task on the controller."""

from __future__ import annotations

from ..plugin_utils.bytecode import LAZY_FOR_INPUT, cached_bytecode, preload

with cached_bytecode():
    from ..module_utils.common.objects import Json
    from ..module_utils.results.addons import heading, notes_of
    from ..module_utils.tasks.apply import APPLY
    from ..plugin_utils.colours import coloured_plan
    from ..plugin_utils.controller_files import ControllerFiles
    from ..plugin_utils.display import print_lines
    from ..plugin_utils.engine_action import EngineAction
    from ..plugin_utils.loops import refuse_shared_bundle

preload(LAZY_FOR_INPUT)


class ActionModule(EngineAction):
    TASK = APPLY

    def run(self, tmp: None = None, task_vars: Json | None = None) -> Json:
        result = super().run(tmp, task_vars)
        if self._task.no_log:
            return result
        if "plan" in result:
            print_lines([f"[{self.host}] {heading(result)}", *coloured_plan(result["plan"])])
        elif not (result.get("failed") or self._task.check_mode) and (notes := notes_of(result)):
            print_lines([f"[{self.host}] {heading(result)}", *notes[1:]])
        return result

    def prepare(self, arguments: Json, files: ControllerFiles) -> Json:
        options = self.TASK.check(arguments)
        self.prepare_apply(options, files)
        refuse_shared_bundle(self, self.host, [options])
        return options
