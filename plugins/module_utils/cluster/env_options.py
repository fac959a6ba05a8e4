"""Read connection options from environment variables, for those that a task does not set."""

from __future__ import annotations

import os
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from ..common.errors import InputError
from ..common.objects import Json
from ..options.connection import CONNECTION_SPEC, over_defaults


def with_environment(given: Json) -> Json:
    """Fill in what is not given from the K8S_AUTH_* variables, which go by option name or alias."""
    own = {name: given[name] for name in CONNECTION_SPEC if given[name] not in (None, "")}
    defaults = {name: _from_environment(name, spec) for name, spec in CONNECTION_SPEC.items() if name not in own}
    return {**given, **dict.fromkeys(CONNECTION_SPEC), **over_defaults(own, defaults)}


def _from_environment(name: str, spec: Json) -> Any:
    if "options" in spec:
        return {key: os.environ.get(f"K8S_AUTH_{name}_{key}".upper()) for key in spec["options"]}
    variables = (f"K8S_AUTH_{spelling.upper()}" for spelling in (name, *spec.get("aliases", ())))
    variable = next(filter(os.environ.get, variables), None)
    return _from_variable(variable, spec["type"]) if variable else None


def _from_variable(variable: str, kind: str) -> Any:
    text = os.environ[variable]
    if kind == "list":
        return [item.strip() for item in text.split(",")]
    if kind != "bool":
        return text
    try:
        return boolean(text)
    except TypeError:
        raise InputError(f"{variable} must be true or false") from None
