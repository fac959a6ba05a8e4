"""All tasks by name, for the controller, whose forks share what it has loaded. A module imports only its own."""

from __future__ import annotations

from ..common.feedback import Feedback
from ..common.objects import Json
from .addons import run_addons
from .apply import run_apply
from .bundle_info import run_bundle_info
from .delete import run_delete
from .drain import run_drain
from .info import run_info
from .modes import Modes
from .patch import run_patch
from .render import run_render
from .running import Runner, run_task
from .wait import run_wait

_TASKS: dict[str, Runner] = {
    "addons": run_addons,
    "apply": run_apply,
    "bundle_info": run_bundle_info,
    "render": run_render,
    "delete": run_delete,
    "drain": run_drain,
    "info": run_info,
    "patch": run_patch,
    "wait": run_wait,
}


def execute(task: str, options: Json, feedback: Feedback, modes: Modes) -> Json:
    return run_task(task, _TASKS[task], options, feedback, modes)
