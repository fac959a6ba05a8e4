"""The base of the action plugins that run only on the controller: once for each host, then once for all hosts."""

from __future__ import annotations

from collections.abc import Mapping

from ansible.plugins.action import ActionBase

from ..module_utils.common.errors import SlipwayError
from ..module_utils.common.feedback import Feedback
from ..module_utils.common.libraries import require_libraries
from ..module_utils.common.objects import Json
from ..module_utils.tasks.task import for_no_log
from .arguments import plain, plain_arguments
from .controller_files import ControllerFiles
from .display import print_lines
from .environment import stop_with_playbook, task_environment, using_environment
from .shared_state import SharedState


class FleetAction(ActionBase):
    _supports_check_mode = True
    _requires_connection = False

    def for_host(self, arguments: Json, files: ControllerFiles, feedback: Feedback) -> Json:
        """Do the work for one host, and return its result."""
        raise NotImplementedError

    def for_all(self, results: Mapping[str, Json]) -> Json:
        """Sum up the results of a batch of hosts. Return keys for the last host's result; `table` is printed."""
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: Json | None = None) -> Json:
        task_vars = task_vars or {}
        super().run(tmp, task_vars)
        self.host, feedback = plain(task_vars["inventory_hostname"]), Feedback()
        try:
            require_libraries()
            files = ControllerFiles(self._loader, self._templar, self._task.get_search_path(), task_vars)
            arguments = plain_arguments(self._task.args, files.omit)
            with stop_with_playbook(), using_environment(task_environment(self)):
                result = {"changed": False, "failed": False, **self.for_host(arguments, files, feedback)}
        except SlipwayError as error:
            result = {"changed": False, "failed": True, "msg": str(error)}
        self.all_hosts = plain(task_vars["ansible_play_hosts_all"])
        batch = plain(task_vars["ansible_play_batch"])
        try:
            if results := SharedState(type(self).__module__).collect(self.host, result, batch):
                result = {**result, **self.for_all(results)}
        except SlipwayError as error:
            result = {**result, "failed": True, "msg": str(error)}
        if self._task.no_log:
            return for_no_log(result)
        if table := result.pop("table", None):
            print_lines(table)
        return {**result, "warnings": feedback.warnings} if feedback.warnings else result
