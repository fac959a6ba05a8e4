"""The action plugin of `show_addons`, which prints the result of `addons` as plain text."""

from __future__ import annotations

from typing import Any

from ansible import constants
from ansible.plugins.action import ActionBase

from ..plugin_utils.bytecode import cached_bytecode

with cached_bytecode():
    from ..module_utils.common.objects import Json
    from ..module_utils.results.addons import heading, notes_of
    from ..module_utils.results.review import BAD
    from ..module_utils.tasks.task import for_no_log
    from ..plugin_utils.arguments import plain
    from ..plugin_utils.colours import Coloured, colour_of_addon, coloured_plan, coloured_table
    from ..plugin_utils.display import has_text_callback, print_lines


class ActionModule(ActionBase):
    _supports_check_mode = True
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Json | None = None) -> Json:
        super().run(tmp, task_vars)
        result = plain(self._task.args.get("result"))
        if self._task.args.keys() != {"result"} or not isinstance(result, dict) or "table" not in result:
            return {"failed": True, "msg": "the one option, `result`, must be the result of slipway.k8s.addons"}
        rows = result["addons"]
        lines = _lines_of(result, plain((task_vars or {}).get("inventory_hostname", "localhost"))) if rows else []
        if not (result["report"].get("failed") or any(row["status"] in BAD for row in rows)):
            self._print(lines)
            return {"changed": False, "failed": False, "msg": [text for text, _colour in lines]}
        message = for_no_log(result)["msg"] if self._task.no_log else result["msg"]
        if self._task.no_log or not has_text_callback() or _is_rescued(self._task):
            self._print(lines)
            statuses = [{"name": row["name"], "status": row["status"]} for row in rows]
            return {"changed": False, "failed": True, "msg": message, "addons": statuses}
        # Only a person will read the failure, and Ansible would print it as one long line of JSON.
        self._print([*lines, *([("", None)] if lines else ()), (message, constants.COLOR_ERROR)])
        return {"changed": False, "failed": True, "msg": "The cause is printed above."}

    def _print(self, lines: list[Coloured]) -> None:
        if lines and not self._task.no_log:
            print_lines(lines)


def _lines_of(result: Json, host: str) -> list[Coloured]:
    head = (f"[{host}] {heading(result)}", None)
    if "plan" in result:
        return [head, *coloured_plan(result["plan"])]
    rows = result["addons"]
    notes = [(line, None) for row in rows if row["status"] in ("ready", "applied") for line in notes_of(row)]
    return [head, *coloured_table(result["table"], list(map(colour_of_addon, rows))), *notes]


def _is_rescued(task: Any) -> bool:
    """Return whether a block around the task has a `rescue`, which may read the cause in `ansible_failed_result`."""
    return task is not None and (bool(getattr(task, "rescue", None)) or _is_rescued(task._parent))
