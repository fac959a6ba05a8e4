"""A callback that writes each task's result as a line of JSON, to RESULTS_FILE or else to standard output."""

import json
import os

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate" if "RESULTS_FILE" in os.environ else "stdout"
    CALLBACK_NAME = "json_lines"

    def v2_runner_on_ok(self, result):
        self._record(result, failed=False)

    def v2_runner_on_failed(self, result, ignore_errors=False):
        self._record(result, failed=True)

    def _record(self, result, failed):
        # The public names came with ansible-core 2.19.
        values, task, host = (getattr(result, name, None) or getattr(result, f"_{name}") for name in _PARTS)
        line = json.dumps({**values, "failed": failed, "task": task.name, "host": host.name}, default=str)
        if "RESULTS_FILE" in os.environ:
            with open(os.environ["RESULTS_FILE"], "a") as file:
                print(line, file=file)
        else:
            self._display.display(line)


_PARTS = ("result", "task", "host")
