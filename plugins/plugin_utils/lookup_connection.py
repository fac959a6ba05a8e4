"""The connection of a lookup that names no cluster: that of the task, the role or the host for which it is evaluated.

Otherwise it would read the controller's current context, and one cluster's values would be written to another.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from typing import Any, NamedTuple

from ..module_utils.common.errors import InputError
from ..module_utils.common.objects import Json
from ..module_utils.manifests.omit import drop_omitted
from ..module_utils.options.connection import over_defaults
from .arguments import CONNECTION_KEYS, connection_in, plain

# Each role's variables for its connection, and for the options of its add-ons, which may have more of it.
_ROLE_VARIABLES = {
    "slipway.k8s.bootstrap": ("bootstrap_connection", "bootstrap_addon_defaults"),
    "slipway.k8s.addon": ("addon_connection", "addon_options"),
    "slipway.k8s.node_maintenance": ("node_maintenance_connection", ""),
}
_LOCAL_CONNECTIONS = ("local", "ansible.builtin.local")


class Inherited(NamedTuple):
    options: Json
    # False if its paths are those of a managed host.
    is_local: bool = True


class _Scope(NamedTuple):
    connection: Inherited
    # The keywords of the lookups that have used it.
    lookups: list[Json]


_scope: ContextVar[_Scope | None] = ContextVar("scope", default=None)


@contextlib.contextmanager
def lookups_using(connection: Inherited | None) -> Iterator[list[Json]]:
    """Give this connection to the lookups that run meanwhile, and collect their keywords. None changes nothing."""
    lookups: list[Json] = []
    token = _scope.set(_Scope(connection, lookups) if connection else _scope.get())
    try:
        yield lookups
    finally:
        _scope.reset(token)


class HostConnection:
    def __init__(self, templar: Any, variables: Json, omit: str) -> None:
        self._templar = templar
        self._variables = variables
        self._omit = omit

    def for_lookup(self, keywords: Json) -> Inherited:
        if scope := _scope.get():
            scope.lookups.append(keywords)
            return scope.connection
        roles = [self._variables.get("ansible_role_name"), *self._variables.get("ansible_parent_role_names", ())]
        innermost = [role for role in roles if role in _ROLE_VARIABLES][:1]
        found = {role: self._of_role(role, keywords) for role in innermost or _ROLE_VARIABLES}
        named = {_ROLE_VARIABLES[role][0]: each for role, each in found.items() if each.options}
        first, *others = named.values() or [Inherited({})]
        if any(each.options != first.options for each in others):
            raise InputError(f"`{'` and `'.join(named)}` differ; give the lookup one of them as `cluster`")
        return first

    def _of_role(self, role: str, keywords: Json) -> Inherited:
        connection_name, defaults_name = _ROLE_VARIABLES[role]
        with lookups_using(Inherited({})) as nested:
            options = connection_in({"cluster": self._value(self._variables.get(connection_name))})
        if keywords in nested:
            # This very lookup makes the connection, as when a kubeconfig is read from a management cluster.
            return Inherited({})
        is_local = self._is_local(role)
        with lookups_using(Inherited(options, is_local)):
            return Inherited(over_defaults(self._connection_among(defaults_name), options), is_local)

    def _connection_among(self, name: str) -> Json:
        """The other options are not templated, since they may hold the lookup that is asking."""
        options = self._variables.get(name)
        options = self._templar.template(options) if isinstance(options, str) else options
        if not isinstance(options, Mapping):
            return {}
        return connection_in(self._value({key: options[key] for key in CONNECTION_KEYS & options.keys()}))

    def _is_local(self, role: str) -> bool:
        variables = self._variables
        if role == "slipway.k8s.node_maintenance":
            delegate = self._value(variables.get("node_maintenance_delegate", "localhost"))
            if delegate in ("localhost", "127.0.0.1"):
                return True
            variables = variables["hostvars"].get(delegate) or {}
        return self._value(variables.get("ansible_connection")) in _LOCAL_CONNECTIONS

    def _value(self, template: Any) -> Any:
        holder = plain(self._templar.template({"value": template}))
        drop_omitted(holder, self._omit)
        return holder.get("value")
