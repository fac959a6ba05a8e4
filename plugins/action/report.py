"""`report`, all of which runs on the controller."""

from __future__ import annotations

from pathlib import Path

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import ActionBase

from ..plugin_utils.bytecode import cached_bytecode

with cached_bytecode():
    from ..module_utils.common.errors import InputError, SlipwayError
    from ..module_utils.common.files import absolute
    from ..module_utils.common.objects import Json
    from ..module_utils.results.report import entry_from
    from ..plugin_utils.arguments import plain
    from ..plugin_utils.report_file import ReportFiles

try:
    from ansible.module_utils.secrets import mask_secrets
except ImportError:
    # Before 2.22.
    mask_secrets = str

_SPEC = {
    "path": {"type": "raw", "required": True},
    "approved": {"type": "str"},
    "playbook": {"type": "str", "required": True, "choices": ["bootstrap", "teardown", "drift", "status"]},
    "results": {"type": "list", "elements": "dict"},
}


class ActionModule(ActionBase):
    _supports_check_mode = True

    def run(self, tmp: None = None, task_vars: Json | None = None) -> Json:
        task_vars = task_vars or {}
        super().run(tmp, task_vars)
        options = plain(self.validate_argument_spec(_SPEC)[1])
        host, all_hosts = plain(task_vars["inventory_hostname"]), plain(task_vars["ansible_play_hosts_all"])
        try:
            report = ReportFiles(options["path"], options["playbook"], check_mode=bool(self._task.check_mode))
            if options["approved"] and absolute(options["approved"]).resolve() in map(Path.resolve, report.paths):
                raise InputError(f"bootstrap_report would overwrite the approved plan {options['approved']}")
            report.record(host, entry_from(options["results"] or (), mask_secrets), all_hosts)
            if options["results"] is None:
                try:
                    self._low_level_execute_command("exit 0", sudoable=False)
                except AnsibleConnectionFailure as error:
                    # Ansible runs no later task for this host, not even one under `always`.
                    report.record(host, entry_from([{"unreachable": True, "msg": plain(str(error))}]), all_hosts)
                    if options["playbook"] != "status":
                        raise
        except SlipwayError as error:
            return {"changed": False, "failed": True, "msg": str(error)}
        return {"changed": False, "path": str(report.paths[0])}
