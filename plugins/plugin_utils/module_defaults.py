"""Merge a task's connection with that of `module_defaults`, before the options are checked.

Ansible merges the defaults into a task's arguments key by key, which can lead to a cluster that neither names. A
default `context` would count as the task's own, and win over the task's `cluster`. And a task's `cluster` would replace
a default `cluster`, even if it is empty. So the two are separated again here, by reading the task as it is written in
the playbook.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from ansible.parsing.mod_args import ModuleArgsParser

from ..module_utils.common.objects import Json
from ..module_utils.options.connection import LOCATION_OPTIONS, over_defaults
from ..module_utils.options.validation import CONNECTION_KEYS, connection_in, without_connection
from .arguments import plain_arguments

# Where the parser puts arguments that are given as one template.
_TEMPLATED_ARGUMENTS = ("_variable_params", "_raw_params")


def with_own_connection_first(action: Any, arguments: Json, omit: str) -> Json:
    """Return the arguments with one connection, in which the task's own options win over the defaults."""
    task, templar = action._task, action._templar
    layers = [_as_mapping(templar, each) for each in default_layers(task, f"slipway.k8s.{action.TASK.name}")]
    candidates = {key for each in layers for key in each} & CONNECTION_KEYS & arguments.keys()
    has_null = any(arguments[key] is None for key in candidates)
    # Without `cluster`, `host` or a null, merging key by key is right.
    if not candidates or not (has_null or "cluster" in arguments or "host" in arguments):
        return arguments
    inherited = candidates - templated_options(templar, own_layers(task), candidates, omit).keys()
    own = {key: value for key, value in arguments.items() if key not in inherited}
    overridden = {key for key in own if key != "cluster" and own[key] is not None}
    connection: Json = {}
    for layer in layers:
        connection = merge_connection(
            templated_options(templar, [layer], CONNECTION_KEYS - overridden, omit), connection
        )
    # The task's own `cluster` is kept, since the defaults of add-ons are checked against it.
    return {**without_connection(arguments), **merge_connection(own, connection), "cluster": own.get("cluster")}


def merge_connection(arguments: Json, defaults: Json) -> Json:
    """Return the connection in the arguments, filled in from the defaults.

    An empty `kubeconfig`, `context` or `host` is kept, so that validation refuses it.
    """
    kept = {*LOCATION_OPTIONS, *arguments}
    own = {key: value for key, value in connection_in(arguments).items() if value != "" or key in kept}
    return over_defaults(own, defaults)


def default_layers(task: Any, module: str) -> list[Any]:
    """Return the group's `module_defaults` and then the module's, as they are written. The innermost of each counts."""
    entries = {name: options for each in task.module_defaults or () for name, options in each.items()}
    return [entries[name] for name in ("group/slipway.k8s.k8s", module) if entries.get(name)]


def own_layers(task: Any) -> list[Any]:
    """Return the task's arguments as they are written: those in one template, and then the others."""
    _action, written, _delegate = ModuleArgsParser(task.get_ds(), task.collections).parse(skip_action_validation=True)
    return [*(written[name] for name in _TEMPLATED_ARGUMENTS if name in written), written]


def templated_options(templar: Any, layers: Iterable[Any], keys: Collection[str], omit: str) -> Json:
    """Return those of the keys that the layers set to anything but `omit`. Other options are not templated."""
    options: Json = {}
    for layer in (_as_mapping(templar, each) for each in layers):
        options.update(plain_arguments(templar.template({key: layer[key] for key in layer if key in keys}), omit))
    return options


def _as_mapping(templar: Any, layer: Any) -> Mapping[str, Any]:
    options = templar.template(layer) if isinstance(layer, str) else layer
    return options if isinstance(options, Mapping) else {}
