"""Apply a strategic merge patch locally. As with kustomize, the items that a patch names come first in their list."""

from __future__ import annotations

from typing import Any

from ..common.errors import InputError
from ..common.objects import Json, built_in_kind_of
from ..common.trees import pointer
from .images import CONTAINER_LISTS

_Path = tuple[str, ...]
_DIRECTIVE = "$patch"
_UNSUPPORTED = ("$retainKeys", "$setElementOrder/", "$deleteFromPrimitiveList/")
# The merge keys of each list, by the end of its path from the kind down. A list with none is a set of plain values.
_MERGE_KEYS: dict[_Path, _Path] = {
    ("Service", "spec", "ports"): ("port", "protocol"),
    ("Node", "spec", "podCIDRs"): (),
    ("ServiceAccount", "secrets"): ("name",),
    ("metadata", "finalizers"): (),
    ("metadata", "ownerReferences"): ("uid",),
    ("spec", "hostAliases"): ("ip",),
    ("spec", "topologySpreadConstraints"): ("topologyKey", "whenUnsatisfiable"),
    **{
        ("spec", name): ("name",)
        for name in (*CONTAINER_LISTS, "volumes", "imagePullSecrets", "schedulingGates", "resourceClaims", "variables")
    },
    **{(name, "ports"): ("containerPort", "protocol") for name in CONTAINER_LISTS},
    ("env",): ("name",),
    ("volumeMounts",): ("mountPath",),
    ("volumeDevices",): ("devicePath",),
    ("webhooks",): ("name",),
    ("matchConditions",): ("name",),
}


def merge(body: Json, patch: Json, *, in_place: bool = False) -> Json | None:
    """Return the patched object, or None if the patch deletes it.

    A custom kind has no known merge keys, so its lists are replaced. With `in_place`, existing items keep their order.
    """
    return _merged(body, patch, (built_in_kind_of(body),), in_place)


def _merged(old: Any, patch: Any, path: _Path, in_place: bool) -> Any:
    if isinstance(patch, list):
        return _merged_list(old if isinstance(old, list) else [], patch, path, in_place)
    if not isinstance(patch, dict):
        return patch
    directive = patch.get(_DIRECTIVE, "merge")
    if directive not in ("merge", "replace", "delete") or any(key.startswith(_UNSUPPORTED) for key in patch):
        raise InputError(f"at {pointer(*path[1:]) or '/'}, the only directive is `$patch`: merge, replace or delete")
    if directive == "delete":
        return None
    result = dict(old) if isinstance(old, dict) and directive == "merge" else {}
    for key in (key for key in patch if key != _DIRECTIVE):
        result[key] = _merged(result.get(key), patch[key], (*path, key), in_place)
        if result[key] is None:
            del result[key]
    return result


def _merged_list(old: list[Any], patch: list[Any], path: _Path, in_place: bool) -> list[Any] | None:
    if {_DIRECTIVE: "delete"} in patch:
        return None
    items = [item for item in patch if item not in ({_DIRECTIVE: "replace"}, {_DIRECTIVE: "merge"})]
    keys = next((keys for end, keys in _MERGE_KEYS.items() if path[0] and path[-len(end) :] == end), None)
    if keys is None or {_DIRECTIVE: "replace"} in patch:
        if any(isinstance(item, dict) and _DIRECTIVE in item for item in items):
            raise InputError(f"the list {pointer(*path[1:])} is replaced whole, so its items take no `$patch`")
        return items
    if not keys and in_place:
        return [*(item for item in items if item not in old), *old]
    if not keys:
        return [*items, *(item for item in old if item not in items)]
    return _merged_by_keys(old, items, keys, path, in_place)


def _merged_by_keys(old: list[Any], items: list[Any], keys: _Path, path: _Path, in_place: bool) -> list[Any]:
    named: list[Json] = []
    for item in items:
        if not isinstance(item, dict) or item.get(keys[0]) is None:
            raise InputError(f"each item of {pointer(*path[1:])} needs a `{keys[0]}`, by which that list is merged")
        # Of an item that is there twice, as a variable may be, the last one counts.
        same = [each for each in (*old, *named) if _is_same_item(each, item, keys)]
        merged = _merged(same[-1] if same else None, item, path, in_place)
        if merged and (in_place or len(keys) > 1) and same and same[-1] in old:
            # In a list with two keys, such as ports, kustomize moves nothing.
            old = [merged if each is same[-1] else each for each in old]
            continue
        old, named = [each for each in old if each not in same], [each for each in named if each not in same]
        if merged is not None:
            named.append(merged)
    return [*named, *old]


def _is_same_item(existing: Any, item: Json, keys: _Path) -> bool:
    def value(of: Json, key: str) -> Any:
        return of.get(key) or ("TCP" if key == "protocol" else existing.get(key))

    return (
        isinstance(existing, dict)
        and existing.get(keys[0]) == item[keys[0]]
        and all(value(existing, key) == value(item, key) for key in keys[1:])
    )
