"""Run the engine as an ordinary module, on the managed host."""

from __future__ import annotations

import contextlib
import select
import sys
from typing import Any

from ..common.feedback import Feedback
from ..common.lifeline import lifeline
from .envelope import unseal
from .modes import Modes
from .running import Runner, failure, run_task


def run_module(module: Any, task: str, run: Runner) -> None:
    if module.params["controller_input"] is None:
        module.fail_json(**failure(task, f"slipway.k8s.{task} must be called through its action plugin"))
    options = unseal(module.params["controller_input"])
    with lifeline(_nobody_reads_the_result) if options.pop("ends_with_worker") else contextlib.nullcontext():
        result = run_task(task, run, options, Feedback(), Modes(module.check_mode, module._diff))
    for warning in result.pop("warnings"):
        module.warn(warning)
    (module.fail_json if result["failed"] else module.exit_json)(**result)


def _nobody_reads_the_result() -> bool:
    """Unlike a parent's id, the pipe to Ansible's worker reaches through the shells and `sudo` in between."""
    poller = select.poll()
    poller.register(sys.stdout, select.POLLERR | select.POLLHUP)
    return any(events & (select.POLLERR | select.POLLHUP) for _descriptor, events in poller.poll(0))
