"""The options of `exec`, `copy` and `logs`."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator

from ..common.errors import InputError, raise_faults
from ..common.objects import Json
from .connection import COMMON_SPEC, RETRY_SPEC, WAIT_TIMEOUT_SPEC, common_faults, describe_empty
from .selection import SELECTION_SPEC, empty_criteria, null_faults, selection_faults
from .validation import validate_arguments

_POD_SPEC: Json = {
    **COMMON_SPEC,
    **{name: SELECTION_SPEC[name] for name in ("kind", "api_version", "name", "namespace", "label_selectors")},
    "container": {"type": "str"},
    **RETRY_SPEC,
}
EXEC_SPEC: Json = {
    **_POD_SPEC,
    "command": {"type": "raw"},
    "stdin": {"type": "raw"},
    "timeout": {"type": "float"},
    "all_pods": {"type": "bool", "default": False},
}
COPY_SPEC: Json = {
    **_POD_SPEC,
    "src": {"type": "str"},
    "content": {"type": "raw"},
    "dest": {"type": "str"},
    "direction": {"type": "str", "default": "to_pod", "choices": ["to_pod", "from_pod"]},
    "mode": {"type": "raw"},
    "timeout": {"type": "float"},
}
LOGS_SPEC: Json = {
    **_POD_SPEC,
    "all_containers": {"type": "bool", "default": False},
    "all_pods": {"type": "bool", "default": False},
    "previous": {"type": "bool", "default": False},
    "tail_lines": {"type": "int"},
    "since_seconds": {"type": "int"},
    "wait_for": {"type": "str"},
    **WAIT_TIMEOUT_SPEC,
}


def check_exec(arguments: Json) -> Json:
    options = validate_arguments(EXEC_SPEC, arguments)
    raise_faults(list(null_faults(arguments)) or list(_exec_faults(options)))
    return {**options, "command": _split_command(options["command"])}


def _exec_faults(options: Json) -> Iterator[str]:
    yield from _pod_faults(options)
    yield from _text_faults(options, "stdin")


def _split_command(command: object) -> list[str]:
    try:
        words = shlex.split(command) if isinstance(command, str) else command
    except ValueError as error:
        raise InputError(f"`command` cannot be split into words: {error}") from None
    if not words or not isinstance(words, list):
        raise InputError("give `command`, as a list or a string")
    for index, word in enumerate(words):
        if isinstance(word, bool) or not isinstance(word, (str, int)) or "\0" in str(word):
            raise InputError(f"`command[{index}]` must be text, with no NUL in it; put it in quotes")
    return list(map(str, words))


def check_copy(arguments: Json) -> Json:
    options = validate_arguments(COPY_SPEC, arguments)
    raise_faults(list(null_faults(arguments)) or list(_copy_faults(options)))
    return {**options, "mode": mode_of(options["mode"])}


def _copy_faults(options: Json) -> Iterator[str]:
    yield from _pod_faults(options)
    yield from _text_faults(options, "content")
    if (options["src"] is None) == (options["content"] is None):
        yield "give either `src` or `content`"
    elif options["content"] is not None and options["direction"] == "from_pod":
        yield "`content` cannot be combined with `direction: from_pod`"
    paths = ["dest"] if options["src"] is None else ["dest", "src"]
    for name in paths:
        if not options[name] or re.search("[\0\n]", options[name]):
            yield f"`{name}` must be a path, on one line"


def mode_of(given: object) -> int | None:
    """Parse `mode`. YAML reads 0644 and 420 as the same number, so a number is accepted only if it is unambiguous."""
    if given is None:
        return None
    has_octal_digits = re.fullmatch("0?[0-7]{3,4}", str(given))
    if isinstance(given, str) and has_octal_digits:
        return int(given, 8)
    if isinstance(given, int) and 0o400 <= given <= 0o777:
        is_clear = not has_octal_digits or (_is_usual(given) and not _is_usual(int(str(given), 8)))
        if is_clear:
            return given
    raise InputError(f'`mode` must be octal digits in quotes, such as "0644", not {given!r}')


def _is_usual(mode: int) -> bool:
    """Return whether the owner may do all that the group may, and the group all that others may."""
    return not (mode & 0o77) & ~(mode >> 3)


def check_logs(arguments: Json) -> Json:
    options = validate_arguments(LOGS_SPEC, arguments)
    raise_faults(list(null_faults(arguments)) or list(_logs_faults(options)))
    return options


def _logs_faults(options: Json) -> Iterator[str]:
    yield from _pod_faults(options)
    if options["all_containers"] and options["container"]:
        yield "`all_containers` cannot be combined with `container`"
    try:
        re.compile(options["wait_for"] or "")
    except re.error as error:
        yield f"`wait_for` is not a regular expression: {error}"


def _pod_faults(options: Json) -> Iterator[str]:
    yield from common_faults(options)
    selection = {**options, "field_selectors": None, "all_namespaces": False}
    if empty := empty_criteria(selection):
        yield describe_empty(empty[0])
    elif options["container"] == "":
        yield describe_empty("container")
    elif bool(options["name"]) == bool(options["label_selectors"]):
        yield "give either `name` or `label_selectors`"
    elif options["label_selectors"] and (options["kind"] or "pod").lower() not in ("pod", "pods", "po"):
        yield "`label_selectors` selects pods; with `kind`, give the workload's `name`"
    else:
        yield from selection_faults(selection)


def _text_faults(options: Json, name: str) -> Iterator[str]:
    if not isinstance(options[name], (str, type(None))):
        yield f"`{name}` must be text; use quotes, `| string` or `| to_json`"
