"""Plain RFC 6902, in one pass. Messages name paths and never values, which may be a Secret's.

A managed host is promised no library for it, and `jsonpatch` quotes values in its errors. plan/repeatable_patch.py
bends the rules for a live object that may be patched already; input never is.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..common.errors import InputError
from ..common.objects import Json, copy_json, same_json
from ..common.trees import LIST_INDEX, parse_pointer


def json_patch(body: Json, operations: Sequence[Json]) -> Json:
    document = copy_json(body)
    for index, operation in enumerate(operations):
        try:
            _perform(document, operation)
        except InputError as error:
            raise InputError(f"json_patch[{index}] ({operation['op']} {operation['path']}): {error}") from None
    return document


def _perform(document: Json, operation: Json) -> None:
    op, path = operation["op"], operation["path"]
    if op == "test":
        if not same_json(_get(document, path), operation["value"]):
            raise InputError(f"{path} has another value")
        return
    value = copy_json(_get(document, operation["from"]) if op in ("move", "copy") else operation.get("value"))
    if op in ("remove", "replace", "move"):
        holder, key = _locate(document, operation["from"] if op == "move" else path)
        del holder[key]
    if op != "remove":
        _replace_null(document, *path.rpartition("/")[::2])
        holder, key = _locate(document, path, is_new=True)
        if isinstance(holder, list):
            holder.insert(key, value)
        else:
            holder[key] = value


def _replace_null(document: Json, path: str, new_key: str) -> None:
    """A template leaves `annotations:` with nothing below it."""
    if path and _get(document, path) is None:
        holder, key = _locate(document, path)
        holder[key] = [] if new_key in ("-", "0") else {}


def _get(document: Json, path: str) -> Any:
    if not path:
        return document
    holder, key = _locate(document, path)
    return holder[key]


def _locate(document: Json, path: str, *, is_new: bool = False) -> tuple[Any, Any]:
    holder, key = _get(document, path.rpartition("/")[0]), parse_pointer(path)[-1]
    if isinstance(holder, dict) and (is_new or key in holder):
        return holder, key
    if isinstance(holder, list) and is_new and key == "-":
        return holder, len(holder)
    if isinstance(holder, list) and LIST_INDEX.fullmatch(key) and int(key) < len(holder) + is_new:
        return holder, int(key)
    raise InputError(f"{path} does not exist")
