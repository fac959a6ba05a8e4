"""Make work in the controller's own process behave like a module: with the task's `environment`, and no orphans."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
from collections.abc import Iterator
from typing import Any

from ..module_utils.common.lifeline import lifeline
from ..module_utils.common.objects import Json

LOCAL_CONNECTIONS = ("local", "ansible.builtin.local")


def has_local_connection(action: Any) -> bool:
    return action._connection.transport in LOCAL_CONNECTIONS


def task_environment(action: Any) -> Json:
    """Return the variables that the task's `environment` keyword sets."""
    variables: Json = {}
    action._compute_environment_string(variables)
    return variables


@contextlib.contextmanager
def using_environment(variables: Json) -> Iterator[None]:
    earlier = {str(name): os.environ.get(name) for name in variables}
    os.environ.update({str(name): str(value) for name, value in variables.items()})
    try:
        yield
    finally:
        for name, value in earlier.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def stop_with_playbook() -> contextlib.AbstractContextManager[None]:
    """End this worker when ansible-playbook ends. It would otherwise survive a SIGKILL and keep writing."""
    playbook = multiprocessing.parent_process()
    if playbook is None:
        return lifeline(lambda: False)
    is_direct_child = multiprocessing.get_start_method(allow_none=True) != "forkserver"
    parent = playbook.pid if is_direct_child else os.getppid()
    return lifeline(lambda: os.getppid() != parent)
