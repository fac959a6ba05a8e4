"""What every task's run has in common, in the controller's process and in a module alike."""

from __future__ import annotations

from collections.abc import Callable

from ..common.errors import SlipwayError
from ..common.feedback import Feedback
from ..common.libraries import require_libraries
from ..common.objects import Json
from ..common.redaction import distinctive, redact
from ..plan.outcome import Action
from .modes import Modes

Runner = Callable[[Json, Feedback, Modes], Json]


def run_task(task: str, run: Runner, options: Json, feedback: Feedback, modes: Modes) -> Json:
    feedback.secrets |= options.get("vault_values", ())
    try:
        require_libraries()
        result = run(options, feedback, modes)
    except SlipwayError as error:
        result = failure(task, str(error))
    clusters = feedback.clusters
    result["cluster"] = clusters[0] if clusters and all(each == clusters[0] for each in clusters) else None
    if result["failed"] and feedback.is_unreachable:
        # To Ansible, `unreachable` would mean the managed host.
        result["reachable"] = False
    credentials = distinctive(filter(None, (options["api_key"], options["password"])))
    result["msg"] = redact(result["msg"], credentials)
    return {**result, "warnings": [redact(warning, credentials) for warning in feedback.warnings]}


def failure(task: str, message: str) -> Json:
    """A task that could not even start still has all of its result's keys."""
    no_objects = {"objects": [], "summary": {action.value: 0 for action in Action}}
    empty: dict[str, Json] = {
        **dict.fromkeys(("apply", "delete", "drain", "patch"), no_objects),
        "exec": {"rc": None, "stdout": "", "stdout_lines": [], "stderr": "", "stderr_lines": [], "pod": None},
        "copy": {"pod": None},
        "logs": {"log": "", "log_lines": [], "pod": None},
        "info": {"resources": []},
        "wait": {"objects": [], "ready": False, "elapsed": 0},
        "addons": {"addons": [], "table": []},
        "bundle_info": {"bundles": []},
        "render": {"resources": [], "hooks": [], "images": []},
    }
    return {"changed": False, "failed": True, "msg": message, "cluster": None, **empty[task]}
