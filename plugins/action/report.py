"""The action plugin of `report`, which runs only on the controller."""

from __future__ import annotations

from pathlib import Path

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import ActionBase

from ..plugin_utils.bytecode import cached_bytecode

with cached_bytecode():
    from ..module_utils.common.errors import InputError, SlipwayError
    from ..module_utils.common.files import absolute
    from ..module_utils.common.objects import Json
    from ..module_utils.results.report import entry_from, report_head
    from ..plugin_utils.arguments import plain
    from ..plugin_utils.report_files import FORMATS, write_report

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
        try:
            paths = _report_paths(options)
            self._write(paths, options["playbook"], entry_from(options["results"] or (), mask_secrets), task_vars)
            if options["results"] is None:
                self._check_reachable(paths, options["playbook"], task_vars)
        except SlipwayError as error:
            return {"changed": False, "failed": True, "msg": str(error)}
        return {"changed": False, "path": str(paths[0])}

    def _check_reachable(self, paths: list[Path], playbook: str, task_vars: Json) -> None:
        """Report an unreachable host now. Ansible runs no later task for it, not even one under `always`."""
        try:
            self._low_level_execute_command("exit 0", sudoable=False)
        except AnsibleConnectionFailure as error:
            self._write(paths, playbook, entry_from([{"unreachable": True, "msg": plain(str(error))}]), task_vars)
            if playbook != "status":
                raise

    def _write(self, paths: list[Path], playbook: str, entry: Json, task_vars: Json) -> None:
        """Write each report with this host's entry, and with those that the other hosts have added so far."""
        head = report_head(playbook, check_mode=bool(self._task.check_mode))
        host, hosts = plain(task_vars["inventory_hostname"]), plain(task_vars["ansible_play_hosts_all"])
        for path in paths:
            write_report(path, head, {"host": host, **entry}, hosts)


def _report_paths(options: Json) -> list[Path]:
    given = options["path"]
    paths = []
    for name in given if isinstance(given, list) and given else [given]:
        path = absolute(str(name))
        if path.suffix not in FORMATS:
            raise InputError(f"bootstrap_report must end in .json or .md: {name}")
        paths.append(path)
    if options["approved"] and absolute(options["approved"]).resolve() in map(Path.resolve, paths):
        raise InputError(f"bootstrap_report would overwrite the approved plan {options['approved']}")
    return paths
