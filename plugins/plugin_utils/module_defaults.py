"""Keep `module_defaults` from sending a task to another cluster than the one that it names.

Ansible merges the defaults into a task's arguments key by key. A default `context` would then count as the task's own,
and win over the task's `cluster`. So the two are told apart again here, by what the task has in the playbook.
"""

from __future__ import annotations

from typing import Any

from ansible.parsing.mod_args import ModuleArgsParser

from ..module_utils.common.objects import Json
from ..module_utils.manifests.omit import drop_omitted
from ..module_utils.options.connection import over_defaults
from .arguments import CONNECTION_KEYS, connection_in, plain, without_connection

# Where the parser puts arguments that are given as one template.
_TEMPLATED_ARGUMENTS = ("_variable_params", "_raw_params")


def with_own_connection_first(action: Any, arguments: Json, omit: str) -> Json:
    """Return the arguments with one connection, in which the task's own options win over the defaults."""
    names = ("group/slipway.k8s.k8s", f"slipway.k8s.{action.TASK}")
    named = {key for each in action._task.module_defaults or () for name in names for key in each.get(name) or ()}
    candidates = named & CONNECTION_KEYS & arguments.keys()
    # Without `cluster` or `host`, merging key by key is right.
    if not candidates or not (arguments.get("cluster") or arguments.get("host")):
        return arguments
    inherited = candidates - _set_by_task(action, candidates, omit)
    defaults = connection_in({key: arguments[key] for key in inherited})
    own = connection_in({key: value for key, value in arguments.items() if key not in inherited})
    own = {key: value for key, value in own.items() if value != "" or key in arguments.keys() - inherited}
    # The task's own `cluster` stays, since the defaults of add-ons are checked against it.
    cluster = None if "cluster" in inherited else arguments.get("cluster")
    return {**without_connection(arguments), **over_defaults(own, defaults), "cluster": cluster}


def _set_by_task(action: Any, keys: set[str], omit: str) -> set[str]:
    """Return those of the keys that the task sets itself. Templating shows which of them are `omit`."""
    task = action._task
    _action, written, _delegate = ModuleArgsParser(task.get_ds(), task.collections).parse(skip_action_validation=True)
    own = plain(
        action._templar.template({key: written[key] for key in written.keys() & {*keys, *_TEMPLATED_ARGUMENTS}})
    )
    drop_omitted(own, omit)
    return keys & {*own, *(key for name in _TEMPLATED_ARGUMENTS for key in own.get(name) or ())}
