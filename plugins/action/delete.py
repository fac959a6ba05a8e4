"""The action plugin of `delete`, which prepares the task on the controller."""

from __future__ import annotations

from ..plugin_utils.bytecode import cached_bytecode

with cached_bytecode():
    from ..module_utils.tasks.delete import DELETE
    from ..plugin_utils.engine_action import EngineAction


class ActionModule(EngineAction):
    TASK = DELETE
