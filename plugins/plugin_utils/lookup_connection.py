"""Find the connection for a lookup that names no cluster: that of the task, role or host that it is evaluated for.

Otherwise the lookup would read the controller's current context, and one cluster's values would be written to another.
"""

from __future__ import annotations

import contextlib
import multiprocessing
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple

from ansible.errors import AnsibleUndefinedVariable

from ..module_utils.common.errors import InputError
from ..module_utils.common.objects import Json
from ..module_utils.options.validation import CONNECTION_KEYS
from .environment import LOCAL_CONNECTIONS
from .module_defaults import default_layers, merge_connection, own_layers, templated_options

# Each role's variables for its connection, and for the options of its add-ons, which may add to the connection.
_ROLE_VARIABLES = {
    "slipway.k8s.bootstrap": ("bootstrap_connection", "bootstrap_addon_defaults"),
    "slipway.k8s.addon": ("addon_connection", "addon_options"),
    "slipway.k8s.node_maintenance": ("node_maintenance_connection", ""),
}
_CONNECTING_MODULES = {
    f"slipway.k8s.{name}"
    for name in ("addons", "apply", "bundle_info", "copy", "delete", "drain", "exec", "info", "logs", "patch", "wait")
}


class LookupConnection(NamedTuple):
    options: Json
    # False if its paths are those of a managed host.
    is_local: bool = True
    # The task's `environment`, if it has not been applied to this process yet.
    environment: Json | None = None


class _Scope(NamedTuple):
    connection: LookupConnection
    # The keywords of the lookups that have used it.
    lookups: list[Json]


_scope: ContextVar[_Scope | None] = ContextVar("scope", default=None)


@contextlib.contextmanager
def lookups_using(connection: LookupConnection | None) -> Iterator[list[Json]]:
    """Make lookups within the block use this connection, and collect their keywords. None changes nothing."""
    lookups: list[Json] = []
    token = _scope.set(_Scope(connection, lookups) if connection else _scope.get())
    try:
        yield lookups
    finally:
        _scope.reset(token)


class ConnectionFinder:
    def __init__(self, templar: Any, variables: Json, omit: str) -> None:
        self._templar = templar
        self._variables = variables
        self._omit = omit
        # Ansible does not tell a lookup its task, but each task has a worker process of its own.
        self._task: Any = getattr(multiprocessing.current_process(), "_task", None)

    def find(self, keywords: Json) -> LookupConnection:
        """Return the connection for the lookup with these keywords. docs/connecting.md lists the order."""
        if scope := _scope.get():
            scope.lookups.append(keywords)
            return scope.connection
        roles = [self._variables.get("ansible_role_name"), *self._variables.get("ansible_parent_role_names", ())]
        role = next((each for each in roles if each in _ROLE_VARIABLES), None)
        module = self._task.resolved_action if self._task else ""
        inherited = LookupConnection({})
        # In a task's `loop`, a connection that depends on the item is not defined yet.
        with contextlib.suppress(AnsibleUndefinedVariable):
            inherited = self._from_defaults(module, keywords)
            # The roles for add-ons run no tasks but their own, whose connection is in their variables.
            if module in _CONNECTING_MODULES and not (role and _ROLE_VARIABLES[role][1]):
                return self._from_task(inherited, keywords)
        found = {each: self._from_role(each, inherited, keywords) for each in ([role] if role else _ROLE_VARIABLES)}
        named = {_ROLE_VARIABLES[name][0]: each for name, each in found.items() if each.options != inherited.options}
        first, *others = named.values() or [found[role] if role else inherited]
        if any(each.options != first.options for each in others):
            raise InputError(f"`{'` and `'.join(named)}` differ; give the lookup one of them as `cluster`")
        return first

    def _from_defaults(self, module: str, keywords: Json) -> LookupConnection:
        """Return the connection that the task's `module_defaults` and `environment` give."""
        if not self._task:
            return LookupConnection({})
        with lookups_using(LookupConnection({})) as nested:
            inherited = LookupConnection({}, self._is_local(self._task.delegate_to))
            if inherited.is_local and module in _CONNECTING_MODULES:
                layers = self._template(self._task.environment) or []
                layers = layers if isinstance(layers, list) else [layers]
                variables = {name: value for each in layers if isinstance(each, dict) for name, value in each.items()}
                inherited = inherited._replace(environment=None if keywords in nested else variables)
        for layer in default_layers(self._task, module):
            inherited = self._merge_layers([layer], inherited, keywords) or inherited
        return inherited

    def _from_task(self, inherited: LookupConnection, keywords: Json) -> LookupConnection:
        layers = own_layers(self._task)
        own = self._merge_layers(layers, inherited, keywords)
        if own is None:
            return inherited
        return self._merge_layers([layers[-1].get("defaults")], own) or own

    def _from_role(self, role: str, inherited: LookupConnection, keywords: Json) -> LookupConnection:
        connection_name, defaults_name = _ROLE_VARIABLES[role]
        own = self._merge_layers([{"cluster": self._variables.get(connection_name)}], inherited, keywords)
        if not own:
            return inherited
        is_delegated = role == "slipway.k8s.node_maintenance"
        delegate = self._variables.get("node_maintenance_delegate", "localhost") if is_delegated else None
        with lookups_using(inherited):
            own = own._replace(is_local=self._is_local(delegate))
        return self._merge_layers([self._variables.get(defaults_name)], own) or own

    def _merge_layers(
        self, layers: list[Any], inherited: LookupConnection, keywords: Json | None = None
    ) -> LookupConnection | None:
        """Return the inherited connection, overridden by these layers of options.

        Return None if the lookup with these keywords is itself a part of that connection, as when it reads a
        kubeconfig from a management cluster.
        """
        with lookups_using(inherited) as nested:
            options = templated_options(self._templar, layers, CONNECTION_KEYS, self._omit)
        return None if keywords in nested else inherited._replace(options=merge_connection(options, inherited.options))

    def _is_local(self, delegate_to: Any) -> bool:
        delegate = self._template(delegate_to)
        if delegate in ("localhost", "127.0.0.1"):
            return True
        variables = (self._variables["hostvars"].get(delegate) or {}) if delegate else self._variables
        return self._template(variables.get("ansible_connection")) in LOCAL_CONNECTIONS

    def _template(self, template: Any) -> Any:
        return templated_options(self._templar, [{"value": template}], ["value"], self._omit).get("value")
