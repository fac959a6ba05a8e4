"""The options that every module shares: how to reach the cluster."""

from __future__ import annotations

from collections.abc import Iterator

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
