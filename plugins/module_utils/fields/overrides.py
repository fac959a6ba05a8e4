"""Values of a manifest that someone else has set otherwise, and how to make them the manifest's own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ..common.objects import Json, copy_json, dig, same_json
from ..common.trees import MISSING, Location, value_at
from .fieldsets import Fields, child_of, children, fields_of, own_entry, position

# From a place in the manifest to the live value, or MISSING.
Overrides = Mapping[Location, Any]


def overrides_of(wanted: Json, live: Json, manager: str) -> Overrides:
    """A write takes a field from its owner, so what is still ours differs only by the server's defaults."""
    return dict(_overrides(wanted, live, fields_of(own_entry(live, manager)), ()))


def with_values(body: Json, values: Overrides) -> Json:
    body = copy_json(body) if values else body
    # From the end, so that removing a list item does not move the places still to come.
    for location, value in reversed(list(values.items())):
        holder = value_at(body, location[:-1])
        if value is MISSING:
            del holder[location[-1]]
        else:
            holder[location[-1]] = value
    return body


def agrees_at(body: Json | None, location: Location, value: Any) -> bool:
    return same_json(value_at(body, location), value)


def following(saved: Any, before: Any, after: Any) -> Any:
    """`saved`, changed where a render changed from `before` to `after`. What is random never matches `before`."""
    if same_json(saved, before):
        return after
    if all(isinstance(each, dict) for each in (saved, before, after)):
        sides = {key: [each.get(key, MISSING) for each in (saved, before, after)] for key in {**saved, **after}}
        return {key: value for key, each in sides.items() if (value := following(*each)) is not MISSING}
    if all(isinstance(each, list) for each in (saved, before, after)) and len(saved) == len(before) == len(after):
        return list(map(following, saved, before, after))
    return saved


def _overrides(wanted: Any, live: Any, owned: Fields, at: Location) -> Iterator[tuple[Location, Any]]:
    if same_json(wanted, live) or (live is MISSING and not wanted):
        return
    if isinstance(wanted, dict) and (isinstance(live, dict) or (live is MISSING and children(owned))):
        for key, value in wanted.items():
            if children(owned.get(f"f:{key}", {"f:": {}})):
                yield from _overrides(value, child_of(live, f"f:{key}"), owned.get(f"f:{key}", {}), (*at, key))
    elif isinstance(wanted, list) and isinstance(live, list) and (children(owned) or all(map(_name_of, wanted))):
        for index, item in enumerate(wanted):
            element = next((each for each in children(owned) if position(each, [item]) == 0), None)
            if element is None:
                namesakes = (
                    each
                    for each in live
                    if same_json(each, item) or (_name_of(item) and _name_of(each) == _name_of(item))
                )
                yield from _overrides(item, next(namesakes, MISSING), {}, (*at, index))
            elif children(owned[element]):
                yield from _overrides(item, child_of(live, element), owned[element], (*at, index))
    else:
        yield at, live


def _name_of(item: Any) -> Any:
    return dig(item, "name")
