"""The options of `info`, as a module and as a lookup."""

from __future__ import annotations

from collections.abc import Iterator

from ..common.errors import raise_faults
from ..common.objects import Json
from .connection import COMMON_SPEC, below_minimum, common_faults
from .selection import SELECTION_SPEC, empty_criteria, null_faults, selection_faults
from .validation import validated

INFO_SPEC: Json = {
    **COMMON_SPEC,
    **SELECTION_SPEC,
    "decode_secrets": {"type": "bool", "default": False},
    "retry_timeout": {"type": "float", "default": 120},
}


def check_info(arguments: Json) -> Json:
    options = validated(INFO_SPEC, arguments)
    raise_faults([*null_faults(arguments), *_info_faults(options)])
    return options


def _info_faults(options: Json) -> Iterator[str]:
    yield from common_faults(options)
    yield from below_minimum(options, 0, "retry_timeout")
    empty = empty_criteria(options)
    if empty:
        yield f"`{empty[0]}` is empty, perhaps from an empty variable; give it a value or leave it out"
    else:
        yield from selection_faults(options)
