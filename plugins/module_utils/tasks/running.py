"""What every task's run has in common, in the controller's process and in a module alike."""

from __future__ import annotations

from collections.abc import Callable

from ..common.errors import SlipwayError
from ..common.feedback import Feedback
from ..common.libraries import require_libraries
from ..common.objects import Json
from ..common.redaction import distinctive, redact
from ..plan.outcome import Action
from ..results.causes import summary_of_error, summary_of_message
from .modes import Modes

Runner = Callable[[Json, Feedback, Modes], Json]


def run_task(task: str, run: Runner, options: Json, feedback: Feedback, modes: Modes) -> Json:
    feedback.secrets |= options.get("vault_values", ())
    try:
        require_libraries()
        result = run(options, feedback, modes)
    except SlipwayError as error:
        result = failure(task, error)
    clusters = feedback.clusters
    result["cluster"] = clusters[0] if clusters and all(each == clusters[0] for each in clusters) else None
    if result["failed"] and feedback.is_unreachable:
        # To Ansible, `unreachable` would mean the managed host.
        result["reachable"] = False
    credentials = distinctive(filter(None, (options["api_key"], options["password"])))
    result["msg"] = redact(result["msg"], credentials)
    return {**result, "warnings": [redact(warning, credentials) for warning in feedback.warnings]}


def for_no_log(result: Json) -> Json:
    """Leave out what Ansible prints even for a task with `no_log`: warnings, diffs, and the text of a failure."""
    quiet = {key: value for key, value in result.items() if key not in ("warnings", "diff")}
    if "report" in result:
        quiet["msg"] = result["report"]["msg"]
    elif result.get("failed"):
        quiet["msg"] = summary_of_message(result["msg"])
    return quiet


def failure(task: str, error: SlipwayError | str) -> Json:
    """A task that could not even start still has all of its result's keys."""
    no_objects = {"objects": [], "summary": {action.value: 0 for action in Action}}
    summary = summary_of_message(error) if isinstance(error, str) else summary_of_error(error)
    empty: dict[str, Json] = {
        **dict.fromkeys(("apply", "delete", "drain", "patch"), no_objects),
        "exec": {"rc": None, "stdout": "", "stdout_lines": [], "stderr": "", "stderr_lines": [], "pod": None},
        "copy": {"pod": None},
        "logs": {"log": "", "log_lines": [], "pod": None},
        "info": {"resources": []},
        "wait": {"objects": [], "ready": False, "elapsed": 0},
        "addons": {"addons": [], "table": [], "report": {"msg": summary, "addons": []}},
        "bundle_info": {"bundles": []},
        "render": {"resources": [], "hooks": [], "images": []},
    }
    return {"changed": False, "failed": True, "msg": str(error), "cluster": None, **empty[task]}
