"""`Task` declares a module, for both its action plugin and its `main`. Each module's file here ends with one."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ..cluster.causes import summary_of_error, summary_of_message
from ..common.errors import SlipwayError
from ..common.feedback import Feedback
from ..common.libraries import require_libraries
from ..common.objects import Json, copy_json
from ..common.redaction import distinctive, redact
from ..plan.outcome import Action

NO_OBJECTS: Json = {"objects": [], "summary": {action.value: 0 for action in Action}}


class Modes(NamedTuple):
    """Ansible's check and diff modes."""

    check: bool = False
    diff: bool = False


class Task(NamedTuple):
    name: str
    spec: Json
    # Turns the task's arguments into options, on the controller, or raises InputError.
    check: Callable[[Json], Json]
    run: Callable[[Json, Feedback, Modes], Json]
    # The keys that its result has even if it could not start.
    empty_result: Json
    # Whether its result shows changed values. If so, those from Ansible Vault and SOPS must be masked.
    shows_changes: bool = False

    def execute(self, options: Json, feedback: Feedback, modes: Modes) -> Json:
        """Run the task, in the controller's process or in a module, and add what every result has."""
        feedback.decrypted = frozenset(options.get("secret_values", ()))
        feedback.secrets |= feedback.decrypted
        try:
            require_libraries()
            result = self.run(options, feedback, modes)
        except SlipwayError as error:
            result = self.failure(error)
        clusters = feedback.clusters
        result["cluster"] = clusters[0] if clusters and all(each == clusters[0] for each in clusters) else None
        if result["failed"] and feedback.is_unreachable:
            # To Ansible, `unreachable` would mean the managed host.
            result["reachable"] = False
        credentials = distinctive(filter(None, (options["api_key"], options["password"])))
        result["msg"] = redact(result["msg"], credentials)
        return {**result, "warnings": [redact(warning, credentials) for warning in feedback.warnings]}

    def failure(self, error: SlipwayError | str) -> Json:
        """Return the result of a task that failed with this error."""
        result = {"changed": False, "failed": True, "msg": str(error), "cluster": None, **copy_json(self.empty_result)}
        if "report" in result:
            summary = summary_of_message(error) if isinstance(error, str) else summary_of_error(error)
            # The roles let the task pass, and fail in the one that prints the cause.
            result["report"].update(msg=summary, failed=True)
        return result


def for_no_log(result: Json) -> Json:
    """Leave out what Ansible prints even for a task with `no_log`: warnings, diffs, and the text of a failure."""
    quiet = {key: value for key, value in result.items() if key not in ("warnings", "diff")}
    if "report" in result:
        quiet["msg"] = result["report"]["msg"]
    elif result.get("failed"):
        quiet["msg"] = summary_of_message(result["msg"])
    return quiet
