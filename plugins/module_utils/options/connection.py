"""The options that every module shares: how to reach the cluster."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from ..common.errors import InputError
from ..common.objects import Json

CONNECTION_SPEC: Json = {
    "kubeconfig": {"type": "raw"},
    "context": {"type": "str"},
    "host": {"type": "str"},
    "api_key": {"type": "str", "no_log": True},
    "username": {"type": "str"},
    "password": {"type": "str", "no_log": True},
    "validate_certs": {"type": "bool", "aliases": ["verify_ssl"]},
    "ca_cert": {"type": "str", "aliases": ["ssl_ca_cert"]},
    "client_cert": {"type": "str", "aliases": ["cert_file"]},
    "client_key": {"type": "str", "aliases": ["key_file"], "no_log": False},
    "proxy": {"type": "str"},
    "no_proxy": {"type": "str"},
    "proxy_headers": {
        "type": "dict",
        "options": {
            "proxy_basic_auth": {"type": "str", "no_log": True},
            "basic_auth": {"type": "str", "no_log": True},
            "user_agent": {"type": "str"},
        },
    },
    "persist_config": {"type": "bool"},
    "impersonate_user": {"type": "str"},
    "impersonate_groups": {"type": "list", "elements": "str"},
}

COMMON_SPEC: Json = {
    **CONNECTION_SPEC,
    "cluster": {"type": "dict"},
    "request_timeout": {"type": "float", "default": 30},
    "progress": {"type": "bool", "default": True},
    "controller_input": {"type": "str", "no_log": True},
}

DEFAULT_CONCURRENCY = 16


def with_environment(given: Json) -> Json:
    """Fill in what is not given from the K8S_AUTH_* variables, which go by option name or alias."""
    options = dict(given)
    for name, spec in CONNECTION_SPEC.items():
        if options[name] not in (None, ""):
            continue
        variables = (f"K8S_AUTH_{spelling.upper()}" for spelling in (name, *spec.get("aliases", ())))
        variable = next(filter(os.environ.get, variables), None)
        if "options" in spec:
            options[name] = {key: os.environ.get(f"K8S_AUTH_{name}_{key}".upper()) for key in spec["options"]}
        else:
            options[name] = _from_variable(variable, spec["type"]) if variable else None
    return options


def _from_variable(variable: str, kind: str) -> Any:
    text = os.environ[variable]
    if kind == "list":
        return [item.strip() for item in text.split(",")]
    if kind != "bool":
        return text
    if text.lower() not in ("1", "true", "yes", "on", "0", "false", "no", "off"):
        raise InputError(f"{variable} must be true or false")
    return text.lower() in ("1", "true", "yes", "on")


def common_faults(options: Json) -> Iterator[str]:
    kubeconfig = options["kubeconfig"]
    for item in kubeconfig if isinstance(kubeconfig, list) else [kubeconfig or ""]:
        if not isinstance(item, (str, dict)) or "\0" in item:
            yield "`kubeconfig` must be a path, a list of paths or a mapping"
        elif isinstance(item, str) and ("\n" in item.strip() or item.lstrip().startswith("{")):
            yield "`kubeconfig` looks like the text of a kubeconfig, not a path; pass it through `from_yaml`"
    yield from below_minimum(options, 0.01, "request_timeout")


def below_minimum(options: Json, minimum: float, *names: str) -> Iterator[str]:
    for name in names:
        if options[name] is not None and not minimum <= options[name] <= 10**8:
            yield f"`{name}` must be between {minimum:g} and 100,000,000, not {options[name]:g}"
