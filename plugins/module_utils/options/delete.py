"""The options of `delete`, and the checks that run on the controller before the task starts."""

from __future__ import annotations

from collections.abc import Iterator

from ..common.errors import raise_faults
from ..common.objects import Json
from ..manifests.check import is_path_segment
from .apply import APPLY_SPEC
from .connection import COMMON_SPEC, common_faults
from .selection import TARGET_SPEC, normalise_target, null_faults, target_faults
from .validation import validate_arguments

_AS_IN_APPLY = ("bundle_namespace", "wait", "wait_timeout", "retry_timeout", "concurrency")

DELETE_SPEC: Json = {**COMMON_SPEC, **TARGET_SPEC, **{name: APPLY_SPEC[name] for name in _AS_IN_APPLY}}


def check_delete(arguments: Json) -> Json:
    options = validate_arguments(DELETE_SPEC, arguments)
    normalise_target(options)
    # `all` allows a null name or selector, but a null kind would mean Pods.
    given = {key: value for key, value in arguments.items() if key == "kind" or not options["all"]}
    raise_faults(list(null_faults(given)) or list(_delete_faults(options)))
    return options


def _delete_faults(options: Json) -> Iterator[str]:
    yield from common_faults(options)
    yield from target_faults(options)
    if not is_path_segment(options["bundle_namespace"]):
        yield f"{options['bundle_namespace']!r} is not a valid `bundle_namespace`"


def as_apply_options(options: Json) -> Json:
    """Return the options of the `apply` with `state: absent` that carries out the deletion."""
    defaults = {name: option.get("default") for name, option in APPLY_SPEC.items()}
    return {**defaults, **{name: options[name] for name in _AS_IN_APPLY}, "state": "absent"}
