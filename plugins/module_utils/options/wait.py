"""The options of `wait`, and the checks that run on the controller before the task starts."""

from __future__ import annotations

from collections.abc import Iterator

from ..common.errors import raise_faults
from ..common.objects import Json
from ..common.text import did_you_mean
from ..manifests.check import API_VERSION
from ..transforms.misspelt_rules import misspelt_readiness
from .connection import COMMON_SPEC, WAIT_TIMEOUT_SPEC, common_faults
from .readiness import CONDITION_SPEC, FIELDS_SPEC, READINESS_SPEC, condition_and_field_faults, readiness_faults
from .selection import SELECTION_SPEC, name_faults, selection_faults
from .validation import validate_arguments

WAIT_SPEC: Json = {
    **COMMON_SPEC,
    **SELECTION_SPEC,
    **READINESS_SPEC,
    "objects": {"type": "list", "elements": "dict"},
    "readyz": {"type": "bool", "default": False},
    "state": {"type": "str", "default": "ready", "choices": ["ready", "present", "absent"]},
    "min_count": {"type": "int", "default": 1},
    "min_ready_seconds": {"type": "float", "default": 0},
    "condition": {"type": "dict", "aliases": ["wait_condition"], "options": CONDITION_SPEC},
    **FIELDS_SPEC,
    "max_restarts": {"type": "int"},
    **WAIT_TIMEOUT_SPEC,
    "watch": {"type": "bool", "default": True},
    "poll_interval": {"type": "float", "default": 1},
    "return_resources": {"type": "bool", "default": False},
}

_SELECTION = ("kind", "api_version", "name", "all_namespaces", "label_selectors", "field_selectors")
_NAMING_KEYS = ("api_version", "kind", "namespace", "name")
_RULE = ("condition", "fields", "fields_present", "max_restarts")


def check_wait(arguments: Json) -> Json:
    options = validate_arguments(WAIT_SPEC, arguments)
    raise_faults(list(_wait_faults(options)))
    return options


def _wait_faults(options: Json) -> Iterator[str]:
    yield from common_faults(options)
    yield from _contradictions(options)
    yield from selection_faults(options)
    yield from condition_and_field_faults(options)
    yield from readiness_faults(options)
    yield from misspelt_readiness(options)
    for index, item in enumerate(options["objects"] or ()):
        if not _names_an_object(item):
            yield f"`objects[{index}]` needs a `kind` and a `name`, and may have an `api_version` and a `namespace`"
        elif item.get("job_run") is not None and not _is_job_run(item["job_run"]):
            yield f"`objects[{index}].job_run` must be passed on as `apply` returned it"
        else:
            faults = [*name_faults({**item, "namespace": item.get("namespace") or None}), *_unknown_key_faults(item)]
            yield from (f"`objects[{index}]`: {fault}" for fault in faults)


def _unknown_key_faults(item: Json) -> Iterator[str]:
    """Refuse unknown keys, unless the item has all the keys that name an object, as one from a task's result does."""
    missing = [key for key in _NAMING_KEYS if key not in item]
    if missing:
        for key in sorted(item.keys() - {*_NAMING_KEYS, "action", "job_run"}):
            yield f"unknown key {key!r}{did_you_mean(key, missing)}"


def _is_job_run(run: object) -> bool:
    return isinstance(run, dict) and all(
        isinstance(value, bool if key == "succeeded" else str) for key, value in run.items()
    )


def _names_an_object(item: Json) -> bool:
    names = [item.get("kind"), item.get("name"), item.get("namespace") or "none"]
    api_version = item.get("api_version") or "v1"
    valid_version = isinstance(api_version, str) and API_VERSION.fullmatch(api_version)
    return bool(valid_version) and all(isinstance(name, str) and name for name in names)


def _contradictions(options: Json) -> Iterator[str]:
    def excludes(option: str, *others: str) -> Iterator[str]:
        for other in others:
            if options[other] != WAIT_SPEC[other].get("default"):
                yield f"{option} cannot be combined with `{other}`"

    if options["readyz"]:
        yield from excludes("`readyz`", *_SELECTION, *_RULE, "objects", "state", "min_count")
    elif options["objects"] is not None:
        yield from excludes("`objects`", *_SELECTION)
        if options["min_count"] > 1:
            yield "`objects` are all awaited, so `min_count` cannot be above 1"
        elif not options["objects"] and options["min_count"] and options["state"] != "absent":
            yield "`objects` is empty, and an empty list is never ready; `min_count: 0` accepts it"
    if options["state"] != "ready":
        yield from excludes(f"`state: {options['state']}`", *_RULE)
    if options["state"] == "absent":
        yield from excludes("`state: absent`", "min_ready_seconds", "min_count")
    if options["name"] and options["min_count"] > 1 and not options["all_namespaces"]:
        yield "`name` matches one object, so `min_count` cannot be above 1"
