"""The action plugin of `info`, which prepares the task on the controller."""

from __future__ import annotations

from ..plugin_utils.bytecode import cached_bytecode

with cached_bytecode():
    from ..module_utils.tasks.info import INFO
    from ..plugin_utils.engine_action import EngineAction


class ActionModule(EngineAction):
    TASK = INFO
