"""Prove without the server that an apply would do nothing.

That holds when the manager's entry in `managedFields` names exactly the manifest's fields and each has the
manifest's value. A false "unchanged" is the worst fault this collection can have, so whatever is in doubt is
unproven and goes to the server as a dry run.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from ..common.objects import HEADER_KEYS, Json, same_json
from .fieldsets import Fields, children, fields_of, managers, own_entry, position

# Whether a manifest's value and the live one agree. It is also given the keys that lead to them.
Comparison = Callable[[Any, Any, tuple[str, ...]], bool]

_UNTRACKED_METADATA = ("name", "namespace")


class _Place(NamedTuple):
    keys: tuple[str, ...]
    # What each other manager owns here.
    others: list[Fields]
    agrees: Comparison | None

    def below(self, element: str) -> _Place:
        keys = (*self.keys, element[2:]) if element.startswith("f:") else self.keys
        return _Place(keys, [each[element] for each in self.others if element in each], self.agrees)


def proves_unchanged(body: Json, live: Json, manager: str, agrees: Comparison | None = None) -> bool:
    wanted = {key: value for key, value in body.items() if key not in HEADER_KEYS}
    metadata = {key: value for key, value in body["metadata"].items() if key not in _UNTRACKED_METADATA}
    if metadata:
        wanted["metadata"] = metadata
    entry = own_entry(live, manager)
    if not entry:
        return not wanted
    if entry.get("apiVersion") != body["apiVersion"] or live["apiVersion"] != body["apiVersion"]:
        return False
    others = [fields_of(each) for each in managers(live) if each is not entry]
    return _mapping_holds(wanted, live, children(fields_of(entry)), _Place((), others, agrees))


def _holds(wanted: Any, live: Any, owned: Fields, parent: _Place, element: str) -> bool:
    owned = children(owned)
    if not owned and isinstance(wanted, str) and wanted == live:
        return True
    place = parent.below(element)
    if not owned:
        # What we once applied empty looks atomic in our entry, but not in that of whoever has filled it.
        if wanted and any(map(children, place.others)):
            return False
        return place.agrees(wanted, live, place.keys) if place.agrees else same_json(wanted, live)
    if isinstance(wanted, dict):
        return _mapping_holds(wanted, live, owned, place)
    return isinstance(wanted, list) and _list_holds(wanted, live, owned, place)


def _mapping_holds(wanted: Json, live: Any, owned: Fields, place: _Place) -> bool:
    if not isinstance(live, dict) or len(wanted) != len(owned):
        return False
    return all(
        f"f:{key}" in owned and _holds(value, live.get(key), owned[f"f:{key}"], place, f"f:{key}")
        for key, value in wanted.items()
    )


def _list_holds(wanted: list[Any], live: Any, owned: Fields, place: _Place) -> bool:
    if not isinstance(live, list) or len(wanted) != len(owned):
        return False
    live_indexes: dict[int, int] = {}
    for element, child in owned.items():
        index, live_index = position(element, wanted), position(element, live)
        if not isinstance(index, int) or not isinstance(live_index, int):
            return False
        # With two live items under one key, an apply would merge them.
        if position(element, live[live_index + 1 :]) is not None:
            return False
        if not _holds(wanted[index], live[live_index], child, place, element):
            return False
        live_indexes[index] = live_index
    # An apply also puts the items in the manifest's order.
    order = [live_indexes[index] for index in sorted(live_indexes)]
    return len(order) == len(wanted) and order == sorted(set(order))
