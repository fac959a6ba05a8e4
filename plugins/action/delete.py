"""The action plugin of `delete`, which prepares the task on the controller."""

from __future__ import annotations

from ..plugin_utils.bytecode import LAZY_FOR_INPUT, cached_bytecode, preload

with cached_bytecode():
    from ..module_utils.tasks.delete import DELETE
    from ..plugin_utils.engine_action import EngineAction

preload(LAZY_FOR_INPUT)


class ActionModule(EngineAction):
    TASK = DELETE
