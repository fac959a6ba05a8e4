"""The one way into the engine, for the action plugins and for the modules alike."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import NamedTuple

from ..apply.context import Context, Settings
from ..apply.entry import Action
from ..apply.run import Run
from ..cluster.session import Session
from ..common.errors import SlipwayError
from ..common.feedback import Feedback
from ..common.libraries import require_libraries
from ..common.objects import Json
from ..common.redaction import distinctive, redact
from ..inputs.prepared import load_manifests
from ..options.connection import DEFAULT_CONCURRENCY
from .addons import run_addons
from .patch import run_patch
from .wait import run_wait


class Modes(NamedTuple):
    check: bool = False
    diff: bool = False


def execute(task: str, options: Json, feedback: Feedback, modes: Modes) -> Json:
    try:
        require_libraries()
        result = _TASKS[task](options, feedback, modes)
    except SlipwayError as error:
        result = failure(task, str(error))
    credentials = distinctive(filter(None, (options["api_key"], options["password"])))
    result["msg"] = redact(result["msg"], credentials)
    return {**result, "warnings": [redact(warning, credentials) for warning in feedback.warnings]}


def failure(task: str, message: str) -> Json:
    """A task that could not even start still has all of its result's keys."""
    empty: dict[str, Json] = {
        "apply": {"objects": [], "summary": {action.value: 0 for action in Action}},
        "patch": {"objects": [], "summary": {action.value: 0 for action in Action}},
        "wait": {"objects": [], "ready": False, "elapsed": 0},
        "addons": {"addons": [], "table": []},
    }
    return {"changed": False, "failed": True, "msg": message, **empty[task]}


def _apply(options: Json, feedback: Feedback, modes: Modes) -> Json:
    manifests = load_manifests(options, feedback.warn)
    with contextlib.closing(Session(options, feedback, concurrency=options["concurrency"])) as session:
        run = Run(Context(session, Settings.from_options(options), modes.check, modes.diff), manifests)
        run.apply()
        run.remove()
        return run.result()


def _patch(options: Json, feedback: Feedback, modes: Modes) -> Json:
    with contextlib.closing(Session(options, feedback, concurrency=options["concurrency"])) as session:
        return run_patch(session, options, check_mode=modes.check, diff_mode=modes.diff)


def _wait(options: Json, feedback: Feedback, modes: Modes) -> Json:
    try:
        session = Session(options, feedback, concurrency=DEFAULT_CONCURRENCY)
    except SlipwayError as error:
        if not modes.check:
            raise
        # The task that would have written the kubeconfig was only checked too.
        feedback.warn(f"Check mode could not look at the cluster: {error}")
        return {**failure("wait", str(error)), "failed": False}
    with contextlib.closing(session):
        return run_wait(session, options, check_mode=modes.check)


def _addons(options: Json, feedback: Feedback, modes: Modes) -> Json:
    return run_addons(options, feedback, check_mode=modes.check, diff_mode=modes.diff)


_TASKS: dict[str, Callable[[Json, Feedback, Modes], Json]] = {
    "apply": _apply,
    "patch": _patch,
    "wait": _wait,
    "addons": _addons,
}
