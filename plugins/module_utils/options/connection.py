"""The options that every module shares, above all those of the connection, and the checks for them."""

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
    "reuse_credentials": {"type": "bool"},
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
# The options that mean the same, with the same default, in each module that takes them.
RETRY_SPEC: Json = {"retry_timeout": {"type": "float", "default": 120}}
CONCURRENCY_SPEC: Json = {"concurrency": {"type": "int", "default": DEFAULT_CONCURRENCY}}
WAIT_TIMEOUT_SPEC: Json = {"wait_timeout": {"type": "float", "default": 300}}

_LARGE = 10**8
# The least and the greatest value of each numeric option, in whichever module has it.
_RANGES = {
    "request_timeout": (0.01, _LARGE),
    "retry_timeout": (0, _LARGE),
    "wait_timeout": (0, _LARGE),
    "timeout": (0, _LARGE),
    "poll_interval": (0.01, _LARGE),
    "min_ready_seconds": (0, _LARGE),
    "grace_period": (0, _LARGE),
    "since_seconds": (1, _LARGE),
    "tail_lines": (0, _LARGE),
    "min_count": (0, _LARGE),
    "max_restarts": (0, _LARGE),
    "concurrency": (1, 256),
}

# What the option `cluster` may hold.
CLUSTER_SPEC: Json = {name: COMMON_SPEC[name] for name in (*CONNECTION_SPEC, "request_timeout")}
# The options that say which cluster is meant.
LOCATION_OPTIONS = ("kubeconfig", "context", "host")
# A `host`, and the options that are meant for that one server when they come with it.
_HOST_OPTIONS = ("host", "api_key", "username", "password", "client_cert", "client_key", "ca_cert", "validate_certs")


def names_a_cluster(options: Json) -> bool:
    return any(options.get(name) for name in LOCATION_OPTIONS)


def over_defaults(given: Json, defaults: Json) -> Json:
    """Return the given options together with the defaults that apply to them.

    A default `host` would override the server of a given `kubeconfig` or `context`. So it does not apply to those,
    and neither do the credentials that come with it.
    """
    if defaults.get("host") and names_a_cluster(given) and not given.get("host"):
        defaults = {name: value for name, value in defaults.items() if name not in _HOST_OPTIONS}
    return {**defaults, **given}


def empty_location_faults(given: Json) -> Iterator[str]:
    """Refuse an empty `kubeconfig`, `context` or `host`, which would silently select the current context."""
    for name in LOCATION_OPTIONS:
        value = given.get(name)
        items = value if isinstance(value, list) else [value]
        if value is not None and not any(each.strip(" \t\n:") if isinstance(each, str) else each for each in items):
            yield describe_empty(name, "give it a value, or leave it out with `omit`")


def common_faults(options: Json) -> Iterator[str]:
    """Check the form of `kubeconfig`, and the range of every numeric option."""
    kubeconfig = options["kubeconfig"]
    for item in kubeconfig if isinstance(kubeconfig, list) else [kubeconfig or ""]:
        if not isinstance(item, (str, dict)) or "\0" in item:
            yield "`kubeconfig` must be a path, a list of paths or a mapping"
        elif isinstance(item, str) and ("\n" in item.strip() or item.lstrip().startswith("{")):
            yield "`kubeconfig` looks like the text of a kubeconfig, not a path; pass it through `from_yaml`"
    for name, (least, greatest) in _RANGES.items():
        value = options.get(name)
        if value is not None and not least <= value <= greatest:
            shown = f"{value:g}" if isinstance(value, float) else value
            yield f"`{name}` must be between {least} and {greatest:,}, not {shown}"


def describe_empty(name: str, advice: str = "give it a value or leave it out") -> str:
    return f"`{name}` is empty, perhaps from an empty variable; {advice}"
