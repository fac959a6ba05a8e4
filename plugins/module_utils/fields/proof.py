"""Prove without the server that an apply would do nothing, so that an unchanged object needs no dry run.

That is so when the manager's entry in `managedFields` names exactly the manifest's fields, and each has the manifest's
value. A false "unchanged" is the worst fault this collection can have, so any unexpected mismatch goes to the server as
a dry run.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from typing import Any, NamedTuple

from ..common.objects import HEADER_KEYS, Json, built_in_kind_of, canonical_json, same_json
from .fieldsets import Fields, children, fields_of, managers, own_entry, position

_UNTRACKED_METADATA = ("name", "namespace")


class Mismatch(NamedTuple):
    """A place where the live object is not exactly what the manifest says."""

    # The keys that lead to the value, with list indexes left out.
    keys: tuple[str, ...]
    wanted: Any
    live: Any
    # If False, the mismatch is in which fields the manager owns there.
    is_about_value: bool = True

    @property
    def digest(self) -> str:
        """Return the short digest by which bundle records store this mismatch."""
        return hashlib.sha256(canonical_json(self).encode()).hexdigest()[:12]


MismatchCheck = Callable[[Mismatch], bool]


class _Position(NamedTuple):
    """Where the comparison stands in the object."""

    keys: tuple[str, ...]
    # What each other manager owns here.
    others: list[Fields]
    is_expected: MismatchCheck | None

    def below(self, element: str) -> _Position:
        keys = (*self.keys, element[2:]) if element.startswith("f:") else self.keys
        return _Position(keys, [each[element] for each in self.others if element in each], self.is_expected)

    def accepts(self, wanted: Any, live: Any, *, is_about_value: bool = False) -> bool:
        return self.is_expected is not None and self.is_expected(Mismatch(self.keys, wanted, live, is_about_value))


def proves_unchanged(body: Json, live: Json, manager: str, is_expected: MismatchCheck | None = None) -> bool:
    """Return whether an apply would certainly do nothing. `is_expected` may accept single mismatches."""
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
    return _is_mapping_unchanged(wanted, live, children(fields_of(entry)), _Position((), others, is_expected))


def server_defaults_of(body: Json, stored: Json, manager: str) -> frozenset[str]:
    """Return the digests of the mismatches between a manifest and what the server has just stored for it."""
    found = set()

    def note(mismatch: Mismatch) -> bool:
        found.add(mismatch.digest)
        return True

    # A digest would let a Secret's value be guessed.
    if built_in_kind_of(body) != "Secret":
        proves_unchanged(body, stored, manager, note)
    return frozenset(found)


def _is_unchanged(wanted: Any, live: Any, owned: Fields, parent: _Position, element: str) -> bool:
    owned = children(owned)
    if not owned and isinstance(wanted, str) and wanted == live:
        return True
    here = parent.below(element)
    if not owned:
        # What we once applied empty looks atomic in our entry, but not in that of whoever has filled it.
        if wanted and any(map(children, here.others)):
            return here.accepts(wanted, live)
        return same_json(wanted, live) or here.accepts(wanted, live, is_about_value=True)
    if isinstance(wanted, dict) and isinstance(live, dict):
        return _is_mapping_unchanged(wanted, live, owned, here)
    pairs = _pair_items(wanted, live, owned) if isinstance(wanted, list) and isinstance(live, list) else None
    if pairs is None:
        return here.accepts(wanted, live)
    return all(_is_unchanged(item, other, owned[element], here, element) for element, item, other in pairs)


def _is_mapping_unchanged(wanted: Json, live: Json, owned: Fields, here: _Position) -> bool:
    for key, value in wanted.items():
        element = f"f:{key}"
        if element not in owned:
            if not here.below(element).accepts(value, live.get(key)):
                return False
        elif not _is_unchanged(value, live.get(key), owned[element], here, element):
            return False
    dropped = (element for element in owned if not (element.startswith("f:") and element[2:] in wanted))
    return all(here.below(element).accepts(None, live.get(element[2:], element)) for element in dropped)


def _pair_items(wanted: list[Any], live: list[Any], owned: Fields) -> list[tuple[str, Any, Any]] | None:
    """Pair the manifest's list items with the live ones.

    Return None unless they are exactly the owned items, and the live list has each of them once, in the same order.
    """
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
