"""Decide between one list and a request for each object. Every such decision is made here, without a request.

A list saves round trips, but also downloads objects that nobody wants. So the wanted objects are put into groups. A
group of one is read with a get. A larger group is read with a list, for as long as that keeps to its `ListBudget`.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ..common.objects import Identity
from ..common.resources import Resource

# For fewer objects than this in a namespace, a list is not worth trying.
_FEWEST_TO_LIST = 3
# How many add-ons must want a kind before it is listed for all of them.
_FEWEST_TO_SHARE = 2
# One object of these kinds can take a megabyte, so they are listed only where single reads would take several rounds.
_BULKY_KINDS = ("ConfigMap", "Secret", "CustomResourceDefinition")
# A list may hold this many times the wanted objects, and a few more, before single reads are cheaper.
_WASTE_FACTOR = 5
_WASTE_ALLOWANCE = 20
# A list or a watch may also download this much for each wanted object, and a little more.
_BYTES_PER_OBJECT = 32 * 1024
_BYTES_ALLOWANCE = 256 * 1024
_MAX_NARROW_LISTS = 12


class Group(NamedTuple):
    """Objects of one resource that are read together."""

    resource: Resource
    identities: Sequence[Identity]

    @property
    def namespace(self) -> str:
        """Return the namespace to list. It is empty if the objects are in several."""
        namespaces = {each.namespace for each in self.identities}
        return namespaces.pop() if len(namespaces) == 1 else ""


class ListBudget:
    """How many objects and bytes one list may download, for the sake of a number of wanted objects."""

    def __init__(self, wanted: int, *, is_repeated: bool = False) -> None:
        self.first_page_size = wanted * _WASTE_FACTOR + _WASTE_ALLOWANCE
        self.bytes_left = wanted * _BYTES_PER_OBJECT + _BYTES_ALLOWANCE
        # A wait that gives up on its list pays for the single reads at every look, so it puts up with more.
        self._left = self.first_page_size * (2 if is_repeated else 1)

    def allows_rest(self, received: int, size: int, remaining: int) -> bool:
        """Count a page's objects and bytes, and return whether the objects that remain are worth reading."""
        self._left -= received
        self.bytes_left -= size
        return remaining <= self._left and self.bytes_left > 0


def is_worth_listing(resource: Resource, wanted: int, fewest: int = _FEWEST_TO_LIST) -> bool:
    return wanted > _MAX_NARROW_LISTS if resource.kind in _BULKY_KINDS else wanted >= fewest


def one_by_one(wanted: Mapping[Identity, Resource]) -> list[Group]:
    return [Group(resource, [identity]) for identity, resource in wanted.items()]


def by_namespace(wanted: Mapping[Identity, Resource]) -> list[Group]:
    """Group the objects of one run by resource and namespace, where there are enough of them."""
    alike: defaultdict[tuple[Resource, str], list[Identity]] = defaultdict(list)
    for identity, resource in wanted.items():
        alike[resource, identity.namespace].append(identity)
    groups = []
    for (resource, _namespace), identities in alike.items():
        if is_worth_listing(resource, len(identities)):
            groups.append(Group(resource, identities))
        else:
            groups += one_by_one(dict.fromkeys(identities, resource))
    return groups


def shared_between(addons: Iterable[Mapping[Identity, Resource]]) -> list[Group]:
    """Group what several add-ons want by resource, across namespaces. Leave out what too few of them want."""
    alike: defaultdict[Resource, set[Identity]] = defaultdict(set)
    users: Counter[Resource] = Counter()
    for wanted in addons:
        for identity, resource in wanted.items():
            alike[resource].add(identity)
        users.update(set(wanted.values()))
    return [
        Group(resource, sorted(identities))
        for resource, identities in alike.items()
        if users[resource] >= _FEWEST_TO_SHARE and is_worth_listing(resource, len(identities), fewest=1)
    ]


def prefers_narrow_lists(count: int) -> bool:
    """Return whether this many lists with a selector each are cheaper than one list of the whole namespace."""
    return count <= _MAX_NARROW_LISTS
