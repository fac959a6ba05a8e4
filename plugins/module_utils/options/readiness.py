"""The `readiness` option, and the `condition` and `fields` that it shares with `wait`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..common.objects import Json
from ..manifests.check import API_VERSION

CONDITION_SPEC: Json = {
    "type": {"type": "str", "required": True},
    "status": {"type": "raw", "default": "True"},
    "reason": {"type": "str"},
}
# With null, such a path would always pass: it goes on below a label's text, or has an index in brackets.
_CANNOT_MATCH = re.compile(r"/metadata/(labels|annotations)/[^/]*/|\[(\d+|\*)\](/|$)")
FIELDS_SPEC: Json = {"fields": {"type": "dict"}, "fields_present": {"type": "list", "elements": "str"}}
_TEST = {"type": "dict", "options": {"condition": {"type": "dict", "options": CONDITION_SPEC}, **FIELDS_SPEC}}
READINESS_SPEC: Json = {
    "readiness": {
        "type": "list",
        "elements": "dict",
        "options": {
            "kind": {"type": "str", "required": True},
            "api_version": {"type": "str"},
            "ready": _TEST,
            "failed": _TEST,
        },
    },
}
_KIND = re.compile(r"[A-Za-z][-A-Za-z0-9.]*")


def readiness_faults(options: Json) -> Iterator[str]:
    for index, rule in enumerate(options["readiness"] or ()):
        place = f"readiness[{index}]"
        if not _KIND.fullmatch(rule["kind"] or ""):
            yield f"`{place}.kind` must be one kind, such as Certificate, not {rule['kind']!r}"
        version = rule["api_version"]
        if version is not None and (not API_VERSION.fullmatch(version) or "." in version.rpartition("/")[2]):
            yield f"`{place}.api_version` must be like cert-manager.io/v1, not {version!r}"
        if rule["ready"] is None and rule["failed"] is None:
            yield f"`{place}` needs `ready`, `failed` or both"
        elif rule["ready"] == rule["failed"]:
            yield f"`{place}` has the same test for `ready` and `failed`"
        for key in ("ready", "failed"):
            if rule[key] is None:
                continue
            if not any(map(rule[key].get, ("condition", *FIELDS_SPEC))):
                yield f"`{place}.{key}` needs a `condition`, `fields` or `fields_present`"
            yield from condition_and_field_faults(rule[key], f"{place}.{key}.")


def condition_and_field_faults(test: Json, place: str = "") -> Iterator[str]:
    condition = test.get("condition")
    if condition and not condition["type"]:
        yield f"`{place}condition.type` is empty"
    if condition and not isinstance(condition["status"], (str, bool)):
        yield f"`{place}condition.status` must be True, False or Unknown"
    for pointer in test.get("fields") or ():
        if not pointer.startswith("/"):
            yield f"`{place}fields` key {pointer!r} is not a JSON pointer such as /status/phase"
    for pointer in test.get("fields_present") or ():
        if not str(pointer).startswith("/"):
            yield f"`{place}fields_present` item {pointer!r} is not a JSON pointer such as /status/podIP"
    for pointer in (*(test.get("fields") or ()), *(test.get("fields_present") or ())):
        if _CANNOT_MATCH.search(str(pointer)):
            yield f"{pointer!r} can match no field; write ~1 for a / in a key, and /0 for the first item of a list"
    if test.get("fields_present") == []:
        yield f"`{place}fields_present` is empty, perhaps from an empty variable; give it a pointer or leave it out"
