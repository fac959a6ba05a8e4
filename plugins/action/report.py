"""The action plugin of `report`, which runs only on the controller.

No task is sure to run after the last host has finished, so each host adds its entry and rewrites the whole report.
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import ActionBase

from ..plugin_utils.bytecode import cached_bytecode

with cached_bytecode():
    from ..module_utils.common.errors import InputError, SlipwayError
    from ..module_utils.common.files import absolute, write_whole
    from ..module_utils.common.objects import Json
    from ..module_utils.results.markdown import as_markdown
    from ..module_utils.results.report import as_json, build_report, entry_from, host_entry
    from ..plugin_utils.arguments import plain
    from ..plugin_utils.shared_state import SharedState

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
_FORMATS: dict[str, Callable[[Json], str]] = {".json": as_json, ".md": as_markdown}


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
        blank_entries = {name: host_entry() for name in plain(task_vars["ansible_play_hosts_all"])}
        for path in paths:
            try:
                with SharedState("report", playbook, path).entries() as entries:
                    entries[plain(task_vars["inventory_hostname"])] = entry
                    report = build_report(playbook, blank_entries | entries, check_mode=bool(self._task.check_mode))
                    write_whole(path, _FORMATS[path.suffix](report).encode())
            except OSError as error:
                raise SlipwayError(f"the report {path} cannot be written: {error.strerror}") from None


def _report_paths(options: Json) -> list[Path]:
    given = options["path"]
    paths = []
    for name in given if isinstance(given, list) and given else [given]:
        path = absolute(str(name))
        if path.suffix not in _FORMATS:
            raise InputError(f"bootstrap_report must end in .json or .md: {name}")
        paths.append(path)
    if options["approved"] and absolute(options["approved"]).resolve() in map(Path.resolve, paths):
        raise InputError(f"bootstrap_report would overwrite the approved plan {options['approved']}")
    return paths
