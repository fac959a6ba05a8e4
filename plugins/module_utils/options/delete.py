"""The options of `delete`."""

from __future__ import annotations

from collections.abc import Iterator

from ..common.objects import Json
from ..manifests.check import is_path_segment
from .apply import APPLY_SPEC, concurrency_faults
from .connection import COMMON_SPEC, below_minimum, common_faults
from .selection import TARGET_SPEC, target_faults

_AS_IN_APPLY = ("bundle_namespace", "wait", "wait_timeout", "retry_timeout", "concurrency")

DELETE_SPEC: Json = {**COMMON_SPEC, **TARGET_SPEC, **{name: APPLY_SPEC[name] for name in _AS_IN_APPLY}}


def delete_faults(options: Json) -> Iterator[str]:
    yield from common_faults(options)
    yield from below_minimum(options, 0, "wait_timeout", "retry_timeout")
    yield from concurrency_faults(options)
    yield from target_faults(options)
    if not is_path_segment(options["bundle_namespace"]):
        yield f"{options['bundle_namespace']!r} is not a valid `bundle_namespace`"


def as_apply_options(options: Json) -> Json:
    """Those of the `apply` with `state: absent` that does the work."""
    defaults = {name: option.get("default") for name, option in APPLY_SPEC.items()}
    return {**defaults, **{name: options[name] for name in _AS_IN_APPLY}, "state": "absent"}
