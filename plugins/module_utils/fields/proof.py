"""Prove without the server that an apply would do nothing.

That holds when the manager's entry in `managedFields` names exactly the manifest's fields and each has the
manifest's value. A false "unchanged" is the worst fault this collection can have, so whatever is in doubt is
unproven and goes to the server as a dry run.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from typing import Any, NamedTuple

from ..common.objects import HEADER_KEYS, Json, built_in_kind_of, canonical_json, same_json
from .fieldsets import Fields, children, fields_of, managers, own_entry, position

_UNTRACKED_METADATA = ("name", "namespace")


class Doubt(NamedTuple):
    """A place where the live object is not to the letter what the manifest says."""

    # They lead to the value, with list indexes left out.
    keys: tuple[str, ...]
    wanted: Any
    live: Any
    # Otherwise it is about which fields the manager owns there.
    is_about_value: bool = True

    @property
    def digest(self) -> str:
        """Bundle records keep these."""
        return hashlib.sha256(canonical_json(self).encode()).hexdigest()[:12]


Excuse = Callable[[Doubt], bool]


class _Place(NamedTuple):
    keys: tuple[str, ...]
    # What each other manager owns here.
    others: list[Fields]
    excuses: Excuse | None

    def below(self, element: str) -> _Place:
        keys = (*self.keys, element[2:]) if element.startswith("f:") else self.keys
        return _Place(keys, [each[element] for each in self.others if element in each], self.excuses)

    def is_excused(self, wanted: Any, live: Any, *, is_about_value: bool = False) -> bool:
        return self.excuses is not None and self.excuses(Doubt(self.keys, wanted, live, is_about_value))


def proves_unchanged(body: Json, live: Json, manager: str, excuses: Excuse | None = None) -> bool:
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
    return _mapping_holds(wanted, live, children(fields_of(entry)), _Place((), others, excuses))


def respellings(body: Json, stored: Json, manager: str) -> frozenset[str]:
    """The digests of the doubts about an object that is known to be what the server makes of this manifest."""
    found = set()

    def note(doubt: Doubt) -> bool:
        found.add(doubt.digest)
        return True

    # A digest would let a Secret's value be guessed.
    if built_in_kind_of(body) != "Secret":
        proves_unchanged(body, stored, manager, note)
    return frozenset(found)


def _holds(wanted: Any, live: Any, owned: Fields, parent: _Place, element: str) -> bool:
    owned = children(owned)
    if not owned and isinstance(wanted, str) and wanted == live:
        return True
    place = parent.below(element)
    if not owned:
        # What we once applied empty looks atomic in our entry, but not in that of whoever has filled it.
        if wanted and any(map(children, place.others)):
            return place.is_excused(wanted, live)
        return same_json(wanted, live) or place.is_excused(wanted, live, is_about_value=True)
    if isinstance(wanted, dict) and isinstance(live, dict):
        return _mapping_holds(wanted, live, owned, place)
    pairs = _paired_items(wanted, live, owned) if isinstance(wanted, list) and isinstance(live, list) else None
    if pairs is None:
        return place.is_excused(wanted, live)
    return all(_holds(item, other, owned[element], place, element) for element, item, other in pairs)


def _mapping_holds(wanted: Json, live: Json, owned: Fields, place: _Place) -> bool:
    for key, value in wanted.items():
        element = f"f:{key}"
        if element not in owned:
            if not place.below(element).is_excused(value, live.get(key)):
                return False
        elif not _holds(value, live.get(key), owned[element], place, element):
            return False
    dropped = (element for element in owned if not (element.startswith("f:") and element[2:] in wanted))
    return all(place.below(element).is_excused(None, live.get(element[2:], element)) for element in dropped)


def _paired_items(wanted: list[Any], live: list[Any], owned: Fields) -> list[tuple[str, Any, Any]] | None:
    """None unless the manifest's items are the owned ones, and are there once each and in its order."""
    if len(wanted) != len(owned):
        return None
    live_indexes: dict[int, int] = {}
    pairs = []
    for element in owned:
        index, live_index = position(element, wanted), position(element, live)
        if not isinstance(index, int) or not isinstance(live_index, int):
            return None
        # With two live items under one key, an apply would merge them.
        if position(element, live[live_index + 1 :]) is not None:
            return None
        pairs.append((element, wanted[index], live[live_index]))
        live_indexes[index] = live_index
    order = [live_indexes[index] for index in sorted(live_indexes)]
    return pairs if len(order) == len(wanted) and order == sorted(set(order)) else None
