"""The action plugin of `patch`, which prepares the task on the controller."""

from __future__ import annotations

from ..plugin_utils.bytecode import LAZY_FOR_WRITES, cached_bytecode, preload

with cached_bytecode():
    from ..module_utils.tasks.patch import PATCH
    from ..plugin_utils.engine_action import EngineAction

preload(LAZY_FOR_WRITES)


class ActionModule(EngineAction):
    TASK = PATCH
