"""The `patch` task: turn its options into edits, and have the engine apply them to the selected objects."""

from __future__ import annotations

import contextlib
import time

from ..cluster.session import Session
from ..common.feedback import Feedback
from ..common.objects import Json
from ..engine.patch import PatchTask, patch_selection
from ..options.patch import PATCH_SPEC, check_patch
from ..plan.patch import Edits, restart_patch
from ..plan.policy import Policy
from ..results.objects import build_result
from .contexts import new_context
from .selections import selection_of
from .task import NO_OBJECTS, Modes, Task


def run_patch(options: Json, feedback: Feedback, modes: Modes) -> Json:
    with contextlib.closing(Session(options, feedback, concurrency=options["concurrency"])) as session:
        report = patch_selection(new_context(session, options, modes), patch_task(options, session.default_namespace))
    return build_result(report, feedback.secrets.every, with_diff=modes.diff, check=modes.check)


def patch_task(options: Json, default_namespace: str) -> PatchTask:
    metadata = {name: options[name] or {} for name in ("labels", "annotations")}
    edits = Edits(
        restart_patch(time.time()) if options["restart"] else options["merge"] or {},
        options["json_patch"] or (),
        metadata,
        options["taints"] or (),
        options["subresource"] or "",
        is_restart=bool(options["restart"]),
    )
    return PatchTask(selection_of(options, default_namespace), edits, Policy.from_options(options))


PATCH = Task("patch", PATCH_SPEC, check_patch, run_patch, empty_result=NO_OBJECTS, shows_changes=True)
