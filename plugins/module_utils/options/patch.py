"""The options of `patch`, and the checks that run on the controller before the task starts."""

from __future__ import annotations

from collections.abc import Iterator

from ..common.errors import raise_faults
from ..common.objects import Json, dig
from ..transforms.misspelt_rules import misspelt_readiness
from .apply import field_manager_faults
from .connection import COMMON_SPEC, CONCURRENCY_SPEC, RETRY_SPEC, WAIT_TIMEOUT_SPEC, common_faults
from .json_patch import READ_ONLY_METADATA, operation_faults
from .readiness import READINESS_SPEC, readiness_faults
from .selection import TARGET_SPEC, normalise_target, target_faults
from .validation import validate_arguments

PATCH_SPEC: Json = {
    **COMMON_SPEC,
    **READINESS_SPEC,
    **TARGET_SPEC,
    "merge": {"type": "dict"},
    "json_patch": {"type": "list", "elements": "dict"},
    "labels": {"type": "dict"},
    "annotations": {"type": "dict"},
    "taints": {
        "type": "list",
        "elements": "dict",
        "options": {
            "key": {"type": "str", "required": True, "no_log": False},
            # As `str`, an unquoted yes would become "True".
            "value": {"type": "raw"},
            "effect": {"type": "str", "choices": ["NoSchedule", "PreferNoSchedule", "NoExecute"]},
            "state": {"type": "str", "default": "present", "choices": ["present", "absent"]},
        },
    },
    "restart": {"type": "bool"},
    "subresource": {"type": "str", "choices": ["status", "scale", "resize"]},
    # It differs from that of `apply`, so that a patch is never mistaken for the creation of the object.
    "field_manager": {"type": "str", "default": "slipway-patch"},
    "wait": {"type": "bool", "default": False},
    **WAIT_TIMEOUT_SPEC,
    **RETRY_SPEC,
    **CONCURRENCY_SPEC,
}

_SHORTHANDS = ("labels", "annotations", "taints")
_REQUIRES_ONE_OF = [("merge", "json_patch", *_SHORTHANDS, "restart")]


def check_patch(arguments: Json) -> Json:
    options = validate_arguments(PATCH_SPEC, arguments, required_one_of=_REQUIRES_ONE_OF)
    normalise_target(options)
    raise_faults(list(_patch_faults(options)))
    return options


def _patch_faults(options: Json) -> Iterator[str]:
    yield from common_faults(options)
    yield from readiness_faults(options)
    yield from misspelt_readiness(options)
    yield from field_manager_faults(options)
    yield from target_faults(options)
    if options["merge"] and options["json_patch"]:
        yield "`merge` cannot be combined with `json_patch`; use one patch for each"
    for name in ("merge", "json_patch", "subresource"):
        if options["restart"] and options[name]:
            yield f"`restart` cannot be combined with `{name}`; use one patch for each"
    yield from _merge_faults(options)
    yield from _shorthand_faults(options)
    for index, operation in enumerate(options["json_patch"] or ()):
        yield from (f"`json_patch[{index}]` {fault}" for fault in operation_faults(operation))


def _merge_faults(options: Json) -> Iterator[str]:
    merge = options["merge"] or {}
    if not isinstance(merge.get("metadata", {}), dict):
        yield "`merge.metadata` must be a mapping"
    if options["taints"] and not isinstance(merge.get("spec", {}), dict):
        yield "`merge.spec` must be a mapping"
    for name in READ_ONLY_METADATA:
        if dig(merge, "metadata", name) is not None:
            yield f"`merge` cannot change metadata.{name}, which only the server sets"
    if options["taints"] and isinstance(merge.get("spec"), dict) and "taints" in merge["spec"]:
        yield "`taints` cannot be combined with spec.taints in `merge`"
    for name in ("labels", "annotations"):
        if options[name] and not isinstance(dig(merge, "metadata", name) or {}, dict):
            yield f"`merge.metadata.{name}` must be a mapping"


def _shorthand_faults(options: Json) -> Iterator[str]:
    for name in _SHORTHANDS:
        if options[name] and options["subresource"]:
            yield f"`{name}` cannot be combined with `subresource`"
    for name in ("labels", "annotations"):
        for key, value in (options[name] or {}).items():
            if value is not None and not isinstance(value, str):
                yield f"the value of {key!r} in `{name}` must be text, or null to remove it; put it in quotes"
    for index, taint in enumerate(options["taints"] or ()):
        if not taint["key"]:
            yield f"`taints[{index}]` has an empty `key`"
        if taint["state"] == "present" and not taint["effect"]:
            yield f"`taints[{index}]` needs an `effect`"
        if taint["value"] is not None and not isinstance(taint["value"], str):
            yield f"the `value` of `taints[{index}]` must be text; put it in quotes"
