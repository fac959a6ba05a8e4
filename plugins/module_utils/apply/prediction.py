"""Foresee an object that must lose fields before its apply, since no single dry run can show both steps."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..cluster.errors import ClusterError
from ..common.objects import HEADER_KEYS, Json, copy_json, same_json
from ..fields.fieldsets import Path, locate, remove, value_at


def without(body: Json, dropped: Sequence[Path], wanted: Json) -> Json:
    body = copy_json(body)
    for path in dropped:
        location = locate(path, body)
        if location and locate(path[:-1], wanted) is not None:
            # The parent stays even if this empties it: `podSelector: {}` has a meaning.
            del value_at(body, location[:-1])[location[-1]]
        else:
            remove(body, location)
    return body


def content_patch(live: Json, outcome: Json) -> list[Json]:
    """A JSON patch from one to the other, apart from metadata and status."""
    keys = sorted((live.keys() | outcome.keys()) - {*HEADER_KEYS, "status"})
    paths = {key: "/" + key.replace("~", "~0").replace("/", "~1") for key in keys}
    return [
        {"op": "add", "path": path, "value": outcome[key]} if key in outcome else {"op": "remove", "path": path}
        for key, path in paths.items()
        if not same_json(live.get(key), outcome.get(key))
    ]


def concerns(error: ClusterError, dropped: Sequence[Path]) -> bool:
    """Whether each complaint is about the surroundings of a field that is about to go. A schema error has none."""
    parents = [[element[2:] for element in path[:-1] if element.startswith("f:")] for path in dropped]

    def is_near_dropped(complaint: Json) -> bool:
        names = re.sub(r"\[.*?\]|^<nil>$", "", complaint.get("field", "")).split(".")
        return any(all(name in ("", other) for name, other in zip(names, parent)) for parent in parents)

    return bool(error.fields) and all(map(is_near_dropped, error.fields))


def overlay(base: Json, top: Json) -> Json:
    """A rough stand-in for the server's merge, good enough for a diff."""
    merged = dict(base)
    for key, value in top.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = overlay(base[key], value) if nested else value
    return merged
