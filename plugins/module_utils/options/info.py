"""The options of `info`, as a module and as a lookup."""

from __future__ import annotations

from collections.abc import Iterator

from ..common.errors import raise_faults
from ..common.objects import Json
from .connection import COMMON_SPEC, RETRY_SPEC, common_faults, describe_empty
from .selection import SELECTION_SPEC, empty_criteria, null_faults, selection_faults
from .validation import validate_arguments

INFO_SPEC: Json = {
    **COMMON_SPEC,
    **SELECTION_SPEC,
    "decode_secrets": {"type": "bool", "default": False},
    **RETRY_SPEC,
}


def check_info(arguments: Json) -> Json:
    options = validate_arguments(INFO_SPEC, arguments)
    raise_faults([*null_faults(arguments), *_info_faults(options)])
    return options


def _info_faults(options: Json) -> Iterator[str]:
    yield from common_faults(options)
    empty = empty_criteria(options)
    if empty:
        yield describe_empty(empty[0])
    else:
        yield from selection_faults(options)
