"""Run the engine as an ordinary module, on the managed host."""

from __future__ import annotations

import select
import shutil
import sys
from typing import Any

from ..common.feedback import Feedback
from ..common.lifeline import clean_ups, lifeline
from .envelope import unseal
from .task import Modes, Task, for_no_log


def run_module(module: Any, task: Task) -> None:
    if module.params["controller_input"] is None:
        module.fail_json(**task.failure(f"slipway.k8s.{task.name} must be called through its action plugin"))
    options = unseal(_take_envelope(module))
    is_async = options.pop("is_async")
    if module._tmpdir and not is_async:
        # Without pipelining, the module's file holds the task's input, and a stopped controller cannot remove it.
        clean_ups.add(lambda: shutil.rmtree(module._tmpdir, ignore_errors=True))
    with lifeline(lambda: not is_async and _nobody_reads_the_result()):
        result = task.execute(options, Feedback(), Modes(module.check_mode, module._diff))
    if module.no_log:
        result = for_no_log(result)
    for warning in result.pop("warnings", ()):
        module.warn(warning)
    (module.fail_json if result["failed"] else module.exit_json)(**result)


def _take_envelope(module: Any) -> str:
    """Keep the envelope out of the module's result, which an `async` task leaves in a file."""
    # From 2.22 a module returns its `no_log` values, for the controller to mask.
    if hasattr(module, "_new_secrets"):
        module._new_secrets.flush()
    return module.params.pop("controller_input")


def _nobody_reads_the_result() -> bool:
    """Unlike a parent's id, the pipe to Ansible's worker reaches through the shells, `sudo` and SSH in between."""
    poller = select.poll()
    poller.register(sys.stdout, select.POLLERR | select.POLLHUP)
    return any(events & (select.POLLERR | select.POLLHUP) for _descriptor, events in poller.poll(0))
