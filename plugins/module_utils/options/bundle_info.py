"""The options of `bundle_info`, and the checks that run on the controller before the task starts."""

from __future__ import annotations

from collections.abc import Iterator

from ..common.errors import raise_faults
from ..common.objects import Json
from ..manifests.check import is_path_segment
from .connection import COMMON_SPEC, RETRY_SPEC, common_faults
from .validation import validate_arguments

BUNDLE_INFO_SPEC: Json = {
    **COMMON_SPEC,
    "name": {"type": "str"},
    "bundle_namespace": {"type": "str", "aliases": ["namespace"]},
    "include_values": {"type": "bool", "default": False},
    **RETRY_SPEC,
}


def check_bundle_info(arguments: Json) -> Json:
    options = validate_arguments(BUNDLE_INFO_SPEC, arguments)
    raise_faults(list(_bundle_info_faults(options)))
    return options


def _bundle_info_faults(options: Json) -> Iterator[str]:
    yield from common_faults(options)
    if options["include_values"] and not options["name"]:
        yield "`include_values` needs `name`"
    for name in ("name", "bundle_namespace"):
        if options[name] is not None and not is_path_segment(options[name]):
            yield f"{options[name]!r} is not a valid `{name}`"
