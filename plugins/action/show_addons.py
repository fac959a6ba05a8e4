"""The action plugin of `show_addons`, which prints the result of `addons` as plain text."""

from __future__ import annotations

from ansible.plugins.action import ActionBase

from ..plugin_utils.bytecode import cached_bytecode

with cached_bytecode():
    from ..module_utils.common.objects import Json
    from ..module_utils.results.addons import heading
    from ..module_utils.tasks.task import for_no_log
    from ..plugin_utils.arguments import BEFORE_2_19, plain
    from ..plugin_utils.display import print_lines


class ActionModule(ActionBase):
    _supports_check_mode = True
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Json | None = None) -> Json:
        super().run(tmp, task_vars)
        result = plain(self._task.args.get("result"))
        if self._task.args.keys() != {"result"} or not isinstance(result, dict) or "table" not in result:
            return {"failed": True, "msg": "the one option, `result`, must be the result of slipway.k8s.addons"}
        rows = result["addons"]
        has_failed = any(row["status"] in ("failed", "skipped", "drifted", "not ready") for row in rows)
        host = plain((task_vars or {}).get("inventory_hostname", "localhost"))
        lines = [f"[{host}] {heading(result)}", *(result.get("plan") or result["table"])] if rows else []
        if lines and not self._task.no_log:
            # Before 2.19, Ansible prints a failure's lines only inside JSON.
            failure = ["", result["msg"]] if has_failed and BEFORE_2_19 else []
            print_lines([*lines, *failure])
        if not has_failed:
            return {"changed": False, "failed": False, "msg": lines}
        return {
            "changed": False,
            "failed": True,
            "msg": for_no_log(result)["msg"] if self._task.no_log else result["msg"],
            # Ansible prints all of a failure, and whole rows would bury the cause.
            "addons": [{"name": row["name"], "status": row["status"]} for row in rows],
        }
