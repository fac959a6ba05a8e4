"""Run a task as an ordinary module on the managed host, with the options that its action plugin has prepared."""

from __future__ import annotations

import gc
import select
import shutil
import sys
from typing import Any

from ..common.feedback import Feedback
from ..common.lifeline import clean_ups, lifeline
from .envelope import decode_envelope
from .task import Modes, Task, for_no_log


def run_module(module: Any, task: Task) -> None:
    # See compile_once.py.
    gc.freeze()
    gc.enable()
    if module.params["controller_input"] is None:
        module.fail_json(**task.failure(f"slipway.k8s.{task.name} must be called through its action plugin"))
    options = decode_envelope(_take_envelope(module))
    is_async = options.pop("is_async")
    if module._tmpdir and not is_async:
        # Without pipelining, the module's file holds the task's input, and a stopped controller cannot remove it.
        clean_ups.add(lambda: shutil.rmtree(module._tmpdir, ignore_errors=True))
    with lifeline(lambda: not is_async and _is_controller_gone()):
        result = task.execute(options, Feedback(), Modes(module.check_mode, module._diff))
    if module.no_log:
        result = for_no_log(result)
    for warning in result.pop("warnings", ()):
        module.warn(warning)
    if result["failed"]:
        module.fail_json(**result)
    module.exit_json(**result)


def _take_envelope(module: Any) -> str:
    """Remove the envelope from the parameters and return it. An `async` task would leave it in its result file."""
    # From 2.22 a module returns its `no_log` values, for the controller to mask.
    if hasattr(module, "_new_secrets"):
        module._new_secrets.flush()
    return module.params.pop("controller_input")


def _is_controller_gone() -> bool:
    """Return whether the pipe to Ansible's worker has closed.

    Unlike the parent's process id, this works through the shells, `sudo` and SSH in between.
    """
    poller = select.poll()
    poller.register(sys.stdout, select.POLLERR | select.POLLHUP)
    return any(events & (select.POLLERR | select.POLLHUP) for _descriptor, events in poller.poll(0))
