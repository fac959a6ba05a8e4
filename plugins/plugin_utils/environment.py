"""Where a task runs, and its `environment` for what runs in the controller's own process."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
from collections.abc import Iterator
from typing import Any

from ..module_utils.common.lifeline import lifeline

LOCAL_CONNECTIONS = ("local", "ansible.builtin.local")


@contextlib.contextmanager
def task_environment(action: Any) -> Iterator[None]:
    variables: dict[str, Any] = {}
    action._compute_environment_string(variables)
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


def ending_with_playbook() -> contextlib.AbstractContextManager[None]:
    """Ansible's worker outlives a SIGKILL to ansible-playbook, and would go on writing."""
    playbook = multiprocessing.parent_process()
    if playbook is None:
        return lifeline(lambda: False)
    is_direct_child = multiprocessing.get_start_method(allow_none=True) != "forkserver"
    parent = playbook.pid if is_direct_child else os.getppid()
    return lifeline(lambda: os.getppid() != parent)


def has_local_connection(action: Any) -> bool:
    return action._connection.transport in LOCAL_CONNECTIONS
