"""Drop the nulls from a manifest before it is applied.

A null means "not set", but server-side apply would store an empty value for it, or refuse it.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

from ..common.objects import Json, built_in_kind_of
from ..common.trees import MISSING, Location, walk
from ..manifests.check import field_path
from .overrides import with_values


def without_nulls(body: Json) -> Json:
    """Return the manifest without its null keys.

    A custom kind may give null a meaning, so outside its metadata only the server can say which to drop.
    """
    scope = body if built_in_kind_of(body) else {"metadata": body["metadata"]}
    return with_values(body, dict.fromkeys(unset_keys(scope), MISSING))


def without_refused_nulls(body: Json, refused: Collection[str]) -> Json:
    """Return the manifest without the nulls that the server has refused, by names such as `spec.pools[0].size`."""
    return with_values(body, {at: MISSING for at in _null_keys(body) if field_path(at) in refused})


def is_only_nulls(value: Any) -> bool:
    return value is None or (isinstance(value, dict) and bool(value) and all(map(is_only_nulls, value.values())))


def unset_keys(body: Json) -> list[Location]:
    """Return the location of each null key. `{name:web}` reads as one too, but is left for the server to refuse."""
    return [at for at in _null_keys(body) if ":" not in str(at[-1])]


def _null_keys(body: Json) -> Iterator[Location]:
    if _has_null(body):
        yield from (at for at, value in walk(body) if value is None and isinstance(at[-1], str))


def _has_null(value: Any) -> bool:
    """Return whether any key is null. Most manifests have none, and this is much faster than `walk`."""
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
