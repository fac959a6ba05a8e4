"""Apply a JSON patch (RFC 6902) locally. Messages name paths and never values, which may be a Secret's.

A managed host may have no library for this, and `jsonpatch` quotes values in its errors. plan/repeatable_patch.py
relaxes the rules for a live object that may have been patched already; this module follows them strictly.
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
        parent, key = _locate(document, operation["from"] if op == "move" else path)
        del parent[key]
    if op != "remove":
        _replace_null(document, *path.rpartition("/")[::2])
        parent, key = _locate(document, path, is_new=True)
        if isinstance(parent, list):
            parent.insert(key, value)
        else:
            parent[key] = value


def _replace_null(document: Json, path: str, new_key: str) -> None:
    """Make a null parent an empty mapping or list. A template may leave `annotations:` with nothing below it."""
    if path and _get(document, path) is None:
        parent, key = _locate(document, path)
        parent[key] = [] if new_key in ("-", "0") else {}


def _get(document: Json, path: str) -> Any:
    if not path:
        return document
    parent, key = _locate(document, path)
    return parent[key]


def _locate(document: Json, path: str, *, is_new: bool = False) -> tuple[Any, Any]:
    """Return the parent and the key or index that a pointer names. With `is_new`, only the parent must exist."""
    parent, key = _get(document, path.rpartition("/")[0]), parse_pointer(path)[-1]
    if isinstance(parent, dict) and (is_new or key in parent):
        return parent, key
    if isinstance(parent, list) and is_new and key == "-":
        return parent, len(parent)
    if isinstance(parent, list) and LIST_INDEX.fullmatch(key) and int(key) < len(parent) + is_new:
        return parent, int(key)
    raise InputError(f"{path} does not exist")
