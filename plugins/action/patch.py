"""The action plugin of `patch`, which prepares the task on the controller."""

from __future__ import annotations

from ..plugin_utils.bytecode import cached_bytecode

with cached_bytecode():
    from ..module_utils.tasks.patch import PATCH
    from ..plugin_utils.engine_action import EngineAction


class ActionModule(EngineAction):
    TASK = PATCH
