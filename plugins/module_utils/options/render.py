"""The options of `render`, and the checks that run on the controller before the task starts."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..common.errors import raise_faults
from ..common.objects import Json
from .apply import APPLY_SPEC, INPUT_OPTIONS, apply_faults, normalise_apply
from .validation import resolve_aliases, validate_arguments

_AS_IN_APPLY = (
    *INPUT_OPTIONS,
    *("remote_src", "cache", "kustomize_helm", "namespace", "bundle"),
    *("patches", "images", "registries", "labels", "restart_on_change"),
    *("request_timeout", "retry_timeout", "progress", "controller_input"),
)
CAPABILITY_SPEC: Json = {
    "kube_version": {"type": "raw", "default": "1.34.0"},
    "api_versions": {"type": "list", "elements": "str", "default": []},
}
RENDER_SPEC: Json = {**{name: APPLY_SPEC[name] for name in _AS_IN_APPLY}, **CAPABILITY_SPEC}


def check_render(arguments: Json) -> Json:
    """Return the options, with the defaults of `apply` for those that `render` does not take."""
    given = resolve_aliases(RENDER_SPEC, arguments)
    defaults = {"namespace": "default", "bundle": "release-name"}
    options = validate_arguments({**APPLY_SPEC, **RENDER_SPEC}, given, fallback=defaults)
    normalise_apply(options, {})
    raise_faults([*apply_faults(options), *capability_faults(options)])
    return options


def capability_faults(options: Json) -> Iterator[str]:
    version = options["kube_version"]
    if not (isinstance(version, str) and re.fullmatch(r"v?\d+\.\d+(\.\d+[-+.\w]*)?", version)):
        yield '`kube_version` must be text such as "1.34.0"; quote it, since YAML reads 1.30 as the number 1.3'
    for name in options["api_versions"]:
        if not re.fullmatch(r"[-.\w]+(/[-.\w]+){0,2}", name):
            yield f"`api_versions` has {name!r}, which is not like monitoring.coreos.com/v1 or apps/v1/Deployment"
