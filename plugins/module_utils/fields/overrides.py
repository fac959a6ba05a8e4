"""Find the values of a manifest that someone else has overridden, and write values into a manifest or saved render."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ..common.objects import Json, copy_json, dig, same_json
from ..common.trees import MISSING, Location, value_at
from .fieldsets import Fields, applied_fields, child_of, children, position

# From a location in the manifest to the live value, or MISSING.
Overrides = Mapping[Location, Any]


def overrides_of(wanted: Json, live: Json, manager: str) -> Overrides:
    """Return the live values that others have set in place of the manifest's.

    A write takes a field from its owner, so a field that is still ours differs only by the server's defaults.
    """
    return dict(_overrides(wanted, live, applied_fields(live, manager), ()))


def with_values(body: Json, values: Overrides) -> Json:
    """Return the manifest with these values set. MISSING removes a value, and `body` is not changed."""
    body = copy_json(body) if values else body
    # From the end, so that removing a list item does not move the locations still to come.
    for location, value in reversed(list(values.items())):
        parent = value_at(body, location[:-1])
        if value is MISSING:
            del parent[location[-1]]
        else:
            parent[location[-1]] = value
    return body


def agrees_at(body: Json | None, location: Location, value: Any) -> bool:
    return same_json(value_at(body, location), value)


def following(saved: Any, before: Any, after: Any) -> Any:
    """Return `saved` with the changes that a render made from `before` to `after`.

    A random value never matches `before`, so it is kept.
    """
    if same_json(saved, before):
        return after
    if all(isinstance(each, dict) for each in (saved, before, after)):
        merged = {
            key: following(saved.get(key, MISSING), before.get(key, MISSING), after.get(key, MISSING))
            for key in {**saved, **after}
        }
        return {key: value for key, value in merged.items() if value is not MISSING}
    if all(isinstance(each, list) for each in (saved, before, after)) and len(saved) == len(before) == len(after):
        return list(map(following, saved, before, after))
    return saved


def _overrides(wanted: Any, live: Any, owned: Fields, at: Location) -> Iterator[tuple[Location, Any]]:
    if same_json(wanted, live) or (live is MISSING and not wanted):
        return
    if isinstance(wanted, dict) and (isinstance(live, dict) or (live is MISSING and children(owned))):
        for key, value in wanted.items():
            field = f"f:{key}"
            is_wholly_ours = field in owned and not children(owned[field])
            if not is_wholly_ours:
                yield from _overrides(value, child_of(live, field), owned.get(field, {}), (*at, key))
    elif (
        isinstance(wanted, list)
        and isinstance(live, list)
        and (children(owned) or all(dig(each, "name") for each in wanted))
    ):
        for index, item in enumerate(wanted):
            element = next((each for each in children(owned) if position(each, [item]) == 0), None)
            if element is None:
                yield from _overrides(item, _live_item(item, live), {}, (*at, index))
            elif children(owned[element]):
                yield from _overrides(item, child_of(live, element), owned[element], (*at, index))
    else:
        yield at, live


def _live_item(item: Any, live: list[Any]) -> Any:
    """Return the first live item that is equal to this one or has its name, or MISSING."""
    name = dig(item, "name")
    return next((each for each in live if same_json(each, item) or (name and dig(each, "name") == name)), MISSING)
