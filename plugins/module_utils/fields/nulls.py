"""A null in a manifest means "not set". Server-side apply would store an empty value instead, or refuse it."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from ..common.objects import Json, built_in_kind_of


def without_nulls(body: Json) -> Json:
    """A custom kind may give null a meaning, so outside its metadata only the server can say which must go."""
    if built_in_kind_of(body):
        return _stripped(body)
    return {**body, "metadata": _stripped(body["metadata"])}


def without_refused_nulls(value: Any, refused: Collection[str], place: str = "") -> Any:
    """`refused` has fields as the server spells them, such as `spec.pools[0].size`."""
    if isinstance(value, list):
        return [without_refused_nulls(item, refused, f"{place}[{index}]") for index, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    places = {key: f"{place}.{key}" if place else key for key in value}
    return {
        key: without_refused_nulls(child, refused, places[key])
        for key, child in value.items()
        if child is not None or places[key] not in refused
    }


def is_only_nulls(value: Any) -> bool:
    return value is None or (isinstance(value, dict) and bool(value) and all(map(is_only_nulls, value.values())))


def _stripped(value: Any) -> Any:
    return _copy_without_nulls(value) if has_null(value) else value


def has_null(value: Any) -> bool:
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            if None in value.values():
                return True
            pending.extend(value.values())
        elif isinstance(value, list):
            pending.extend(value)
    return False


def _copy_without_nulls(value: Any) -> Any:
    """`{name:web}` reads as a key with no value. That stays, for the server to refuse."""
    if isinstance(value, dict):
        return {key: _copy_without_nulls(child) for key, child in value.items() if child is not None or ":" in key}
    return [_copy_without_nulls(item) for item in value] if isinstance(value, list) else value
