"""Combine an add-on's own options with those that a list of add-ons shares: defaults, logins and the override.

The defaults lie under an add-on's options, and the override lies over them.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from ..common.errors import InputError
from ..common.objects import Json
from ..common.redaction import printable_url
from ..common.text import did_you_mean
from .helm import ChartOrigin, is_address, origin_of, take_layers
from .validation import CONNECTION_KEYS

LOGINS_SPEC: Json = {
    "type": "list",
    "elements": "dict",
    "default": [],
    "options": {
        "url": {"type": "str", "required": True},
        "username": {"type": "str"},
        "password": {"type": "str", "no_log": True},
        "ca_cert": {"type": "str"},
    },
}

# These say which add-ons there are, and which of them a run selects.
_NOT_OVERRIDDEN = ("name", "needs", "enabled", "state", "bundle", "bundle_namespace")
_JOINED = ("registries", "labels")
_DEFAULT_PORTS = {"http": 80, "https": 443, "oci": 443}


def check_shared_helm(shared: Json) -> None:
    """Check the `helm` of the defaults or the override."""
    helm = shared.get("helm") or {}
    take_layers(dict(helm))
    if any(helm.get(key) is not None for key in ("username", "password")):
        raise InputError(
            "a login under `helm` is refused, since it would go to every repository; use `bootstrap_logins`"
        )


def override_faults(override: Json) -> Iterator[str]:
    for name in override:
        if name in _NOT_OVERRIDDEN:
            yield f"`{name}` is refused, since it says which add-on this is; change it in the list"
        elif name in CONNECTION_KEYS:
            yield f"`{name}` is refused; set it in `bootstrap_connection`"


def combined(defaults: Json, own: Json, override: Json) -> tuple[Json, list[Json]]:
    """Return an add-on's arguments with the override and the default `helm`, and the layers of its chart's values.

    An add-on without `helm` gets none. A null under its `helm` takes a default away. Values are layered and not merged
    here, so that an add-on's `values_files` win over the default `values`.
    """
    arguments = {**own, **override, "helm": own.get("helm")}
    for name in _JOINED:
        if isinstance(own.get(name), dict) and isinstance(override.get(name), dict):
            arguments[name] = {**own[name], **override[name]}
    if not isinstance(arguments["helm"], dict):
        return arguments, []
    helms = [dict(each.get("helm") or {}) for each in (defaults, own, override)]
    layers = [layer for each in helms for layer in take_layers(each)]
    return {**arguments, "helm": {key: value for each in helms for key, value in each.items()}}, layers


def login_form_faults(logins: object) -> Iterator[str]:
    """Check what Ansible's own validation would describe poorly, or by quoting a password."""
    keys = LOGINS_SPEC["options"].keys()
    for index, login in enumerate(logins if isinstance(logins, list) else [None] if logins is not None else ()):
        if not isinstance(login, dict):
            yield "`logins` must be a list of mappings"
        else:
            yield from (
                f"`logins[{index}]`: unknown option {key!r}{did_you_mean(key, keys)}"
                for key in login
                if key not in keys
            )


def login_faults(logins: Sequence[Json]) -> Iterator[str]:
    seen: set[tuple[str, ...]] = set()
    for index, login in enumerate(logins):
        url, place = login["url"], f"`logins[{index}]`"
        if not is_address(url) or urlsplit(url).scheme not in _DEFAULT_PORTS:
            yield f"{place}: `url` must be an http, https or oci URL, such as oci://registry.example.org/charts"
        elif urlsplit(url).username is not None or urlsplit(url).query:
            yield f"{place}: `url` must be without a login and a query"
        elif _segments(url) in seen:
            yield f"{place}: an earlier login has the same `url`, {printable_url(url)}"
        elif (login["username"] is None) != (login["password"] is None):
            yield f"{place}: `username` and `password` must be given together"
        else:
            seen.add(_segments(url))


def add_login(helm: Json, logins: Sequence[Json]) -> None:
    """Give a remote chart that has no login the one whose `url` is the longest prefix of its source, in place."""
    if helm["chart"] is None or origin_of(helm) is ChartOrigin.PATH:
        return
    url = helm["repo"] or helm["chart"]
    if helm["username"] is not None or urlsplit(url).username:
        return
    source = _segments(url) + (tuple(helm["chart"].split("/")) if helm["repo"] else ())
    if origin_of(helm) is ChartOrigin.REGISTRY:
        # A tag or a digest is no part of the chart's name.
        source = (*source[:-1], re.split("[:@]", source[-1])[0])
    matching = [each for each in logins if _segments(each["url"]) == source[: len(_segments(each["url"]))]]
    if login := max(matching, key=lambda each: len(_segments(each["url"])), default=None):
        helm.update(username=login["username"], password=login["password"], ca_cert=helm["ca_cert"] or login["ca_cert"])


def _segments(url: str) -> tuple[str, ...]:
    """Return the scheme, host and port of a URL, followed by the segments of its path."""
    parts = urlsplit(url)
    port = parts.port or _DEFAULT_PORTS[parts.scheme]
    return parts.scheme, parts.hostname or "", str(port), *filter(None, parts.path.split("/"))
