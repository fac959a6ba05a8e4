"""Run the engine as an ordinary module, on the managed host."""

from __future__ import annotations

from typing import Any

from ..common.feedback import Feedback
from .dispatch import Modes, execute, failure
from .envelope import unseal


def run_module(module: Any, task: str) -> None:
    if module.params["controller_input"] is None:
        module.fail_json(**failure(task, f"slipway.k8s.{task} must be called through its action plugin"))
    options = unseal(module.params["controller_input"])
    result = execute(task, options, Feedback(), Modes(module.check_mode, module._diff))
    for warning in result.pop("warnings"):
        module.warn(warning)
    (module.fail_json if result["failed"] else module.exit_json)(**result)
