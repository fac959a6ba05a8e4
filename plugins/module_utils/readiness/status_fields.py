"""What a custom resource says outside its conditions: phases, flags, errors and counts."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from ..common.objects import Json, dig
from ..common.trees import pointer
from .vocabulary import is_good, is_trouble, is_under_way, words

_PHASES = ("phase", "state", "status", "health")
# Fields that tell of the past, of a wish or of a side job, and not of the object as it is.
_IRRELEVANT_WORDS = frozenset(("backup", "backups", "desired", "history", "previous", "snapshot", "spec", "target"))
_FLAGS = ("ready", "healthy", "available", "readyToUse", "valid", "synced", "pass", "passed")
_ERROR = re.compile(r"(err|errors?)(Msg|Message|Description|Reason|Details)?|failure(Message|Reason)")
_COUNTS = (
    ("numberReady", "desiredNumberScheduled"),
    ("numberAvailable", "desiredNumberScheduled"),
    ("ready", "size"),
    ("ready", "desired"),
    ("succeeded", "desired"),
)
_MAX_DEPTH = 2
# Anything longer is a message, in which a word such as "error" proves nothing.
_MAX_PHASE_WORDS = 8
_SHARE = re.compile(r"(\d{1,9})/(\d{1,9})")


def quote(path: str, value: Any) -> str:
    return f"{path} is {json.dumps(value, ensure_ascii=False)}"


def ready_field(status: Json) -> str:
    """Describe the field that says that all is well, or return an empty string."""
    good = [key for key in _PHASES if is_good(words(status.get(key)))]
    good += [key for key in _FLAGS if status.get(key) is True]
    return quote(f"/status/{good[0]}", status[good[0]]) if good else ""


def main_objections(status: Json) -> Iterator[str]:
    """Yield the bad phases, which count even against a Ready condition."""
    for key in _PHASES:
        found_words = words(status.get(key))
        # An autoscaled object is often Scaling, and serves meanwhile.
        if _is_bad_phase(found_words) and found_words != ["scaling"]:
            yield quote(f"/status/{key}", status[key])


def other_objections(body: Json, status: Json) -> Iterator[str]:
    """Yield the flags, nested phases, counts and errors that say that the object is not ready."""
    for key, value in status.items():
        if (key in _FLAGS and str(value).lower() == "false") or (key in _PHASES and words(value) == ["unknown"]):
            yield quote(f"/status/{key}", value)
    yield from _bad_phases(status, "/status", 0)
    if not dig(body, "spec", "paused") and not dig(body, "spec", "suspend"):
        yield from _shortfalls(body, status)
    if not ready_field(status):
        # An error may be left over from before a recovery, so it counts only where nothing says otherwise.
        yield from (
            quote(f"/status/{key}", status[key])
            for key, value in status.items()
            if value and _is_error_field(key, value)
        )


def _is_error_field(key: str, value: Any) -> bool:
    found_words = words(key)
    return bool(_ERROR.fullmatch(key)) or (
        value is True and (found_words[:2] == ["no", "matching"] or is_trouble(found_words))
    )


def _is_bad_phase(found_words: list[str]) -> bool:
    return len(found_words) <= _MAX_PHASE_WORDS and (is_trouble(found_words) or is_under_way(found_words))


def _bad_phases(fields: Json, path: str, depth: int) -> Iterator[str]:
    for key, value in fields.items():
        name = words(key)
        if not name or key == "conditions" or not _IRRELEVANT_WORDS.isdisjoint(name):
            continue
        if isinstance(value, dict) and depth < _MAX_DEPTH and name[0] != "last":
            yield from _bad_phases(value, path + pointer(key), depth + 1)
        elif (name[-1] in _PHASES or key in ("compliant", "result")) and _is_bad_phase(words(value)):
            yield quote(f"{path}/{key}", value)


def _shortfalls(body: Json, status: Json) -> Iterator[str]:
    candidates = (status.get("desiredReplicas"), dig(body, "spec", "replicas"), status.get("replicas"))
    replicas = next(filter(_is_count, candidates), None)
    wanted = dict.fromkeys(("readyReplicas", "availableReplicas"), replicas)
    if not _has_partial_updates(body):
        wanted.update(dict.fromkeys(("updatedReplicas", "updatedReadyReplicas"), replicas))
    for key in status:
        noun = re.fullmatch(r"(?:ready|available)([A-Z]\w+)", key)
        if noun and key not in wanted:
            wanted[key] = status.get(f"desired{noun[1]}", status.get(noun[1].lower()))
    wanted.update({key: status[whole] for key, whole in _COUNTS if whole in status})
    for key, whole in wanted.items():
        if _is_count(status.get(key)) and _is_count(whole) and status[key] < whole:
            yield f"{quote(f'/status/{key}', status[key])}, of {whole}"
    for key in ("unavailableReplicas", "numberUnavailable"):
        if _is_count(status.get(key)) and status[key] > 0:
            yield quote(f"/status/{key}", status[key])
    for key in (key for key in status if key == "statusReplicas" or not {"ready", "available"}.isdisjoint(words(key))):
        share = _SHARE.fullmatch(str(status.get(key)))
        if share and int(share[1]) < int(share[2]):
            yield quote(f"/status/{key}", status[key])


def _has_partial_updates(body: Json) -> bool:
    strategy = dig(body, "spec", "updateStrategy")
    partition = dig(strategy, "partition") or dig(strategy, "rollingUpdate", "partition")
    return bool(partition) or dig(strategy, "type") == "OnDelete"


def _is_count(value: Any) -> bool:
    return isinstance(value, int) and not isinstance(value, bool)
