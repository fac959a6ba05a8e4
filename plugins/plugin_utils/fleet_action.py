"""An action that works for each host on the controller alone, and ends with something about all of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ansible import constants
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils.common.errors import SlipwayError
from ..module_utils.common.feedback import Feedback
from ..module_utils.common.libraries import require_libraries
from ..module_utils.common.objects import Json
from ..module_utils.manifests.omit import drop_omitted
from ..module_utils.tasks.task import for_no_log
from .arguments import plain
from .controller_files import ControllerFiles
from .environment import ending_with_playbook, task_environment
from .shared_log import SharedLog

# Any other callback may be writing JSON to standard output.
_TEXT_CALLBACKS = ("default", "ansible.builtin.default")


def show(lines: Sequence[str]) -> None:
    """As plain text, which `debug` would wrap in JSON."""
    Display().display("\n".join(["", *lines]), stderr=constants.DEFAULT_STDOUT_CALLBACK not in _TEXT_CALLBACKS)


class FleetAction(ActionBase):
    _supports_check_mode = True
    _requires_connection = False

    def for_host(self, arguments: Json, files: ControllerFiles, feedback: Feedback) -> Json:
        raise NotImplementedError

    def for_all(self, results: Mapping[str, Json]) -> Json:
        """Keys to add to the result of the last host. `table` is printed."""
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: Json | None = None) -> Json:
        task_vars = task_vars or {}
        super().run(tmp, task_vars)
        self.host, feedback = plain(task_vars["inventory_hostname"]), Feedback()
        try:
            require_libraries()
            files = ControllerFiles(self, task_vars)
            arguments = plain(self._task.args)
            drop_omitted(arguments, files.omit)
            with ending_with_playbook(), task_environment(self):
                result = {"changed": False, "failed": False, **self.for_host(arguments, files, feedback)}
        except SlipwayError as error:
            result = {"changed": False, "failed": True, "msg": str(error)}
        self.all_hosts = plain(task_vars["ansible_play_hosts_all"])
        batch = plain(task_vars["ansible_play_batch"])
        try:
            if results := SharedLog(type(self).__module__).once_all_have(self.host, result, batch):
                result = {**result, **self.for_all(results)}
        except SlipwayError as error:
            result = {**result, "failed": True, "msg": str(error)}
        if self._task.no_log:
            return for_no_log(result)
        if table := result.pop("table", None):
            show(table)
        return {**result, "warnings": feedback.warnings} if feedback.warnings else result
