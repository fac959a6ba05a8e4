"""The options of `drain`, and the checks that run on the controller before the task starts."""

from __future__ import annotations

from collections.abc import Iterator

from ..common.errors import raise_faults
from ..common.objects import Json
from ..manifests.check import is_path_segment
from .connection import COMMON_SPEC, CONCURRENCY_SPEC, RETRY_SPEC, common_faults, describe_empty
from .selection import null_faults
from .selectors import selector_faults
from .validation import validate_arguments

DRAIN_SPEC: Json = {
    **COMMON_SPEC,
    "name": {"type": "str"},
    "label_selectors": {"type": "list", "elements": "str"},
    "state": {"type": "str", "default": "drained", "choices": ["drained", "cordoned", "uncordoned", "restored"]},
    "pod_selectors": {"type": "list", "elements": "str"},
    "force": {"type": "bool", "default": False},
    "delete_emptydir_data": {"type": "bool", "default": False},
    "grace_period": {"type": "int"},
    "disable_eviction": {"type": "bool", "default": False},
    "restart_blocked": {"type": "bool", "default": False},
    "wait_for_replacements": {"type": "bool", "default": True},
    "wait_for_kubelet": {"type": "bool", "default": False},
    "wait_timeout": {"type": "float", "default": 600},
    **RETRY_SPEC,
    **CONCURRENCY_SPEC,
}


def check_drain(arguments: Json) -> Json:
    options = validate_arguments(DRAIN_SPEC, arguments)
    raise_faults(list(null_faults(arguments)) or list(_drain_faults(options)))
    return options


def _drain_faults(options: Json) -> Iterator[str]:
    yield from common_faults(options)
    if options["name"] is None and options["label_selectors"] is None:
        yield "give the node's `name`, or `label_selectors`"
    if options["name"] is not None and not is_path_segment(options["name"]):
        yield f"{options['name']!r} is not a valid `name`"
    for name in ("label_selectors", "pod_selectors"):
        if options[name] is not None and not (options[name] and all(map(str.strip, options[name]))):
            yield describe_empty(name)
        else:
            yield from (each.replace("label_selectors", name, 1) for each in selector_faults(options[name] or (), ()))
    if options["wait_for_kubelet"] and options["state"] not in ("uncordoned", "restored"):
        yield "`wait_for_kubelet` is for the states uncordoned and restored"
