"""Any task by name, for the controller. Only that task is loaded, as in a module."""

from __future__ import annotations

import importlib

from ..common.feedback import Feedback
from ..common.objects import Json
from .modes import Modes
from .running import Runner, run_task


def runner_of(task: str) -> Runner:
    return getattr(importlib.import_module(f"{__name__.rpartition('.')[0]}.{task}"), f"run_{task}")


def execute(task: str, options: Json, feedback: Feedback, modes: Modes) -> Json:
    return run_task(task, runner_of(task), options, feedback, modes)
