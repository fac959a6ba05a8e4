"""The records of all other bundles, which say who else has a use for an object."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from ..cluster.errors import Cause, ClusterError
from ..common.resources import CONFIG_MAPS
from .access import Access
from .record import LABEL, NAME_PREFIX, DamagedRecordError, Record, record_of


class OtherBundles(NamedTuple):
    readable: list[Record]
    damage: list[DamagedRecordError]
    # The user may not list ConfigMaps anywhere.
    is_forbidden: bool = False

    def all(self) -> list[Record]:
        """For a deletion, since a record that cannot be read may be what protects an object."""
        if self.damage:
            raise self.damage[0]
        return self.readable


def other_bundles(access: Access, name: str | None, home: str) -> OtherBundles:
    """As far as the user may look: everywhere, or else in the namespace of the task's own record."""
    for namespace in ("", home):
        try:
            read = partial(access.cluster.items, CONFIG_MAPS, namespace, {LABEL: None})
            stored = access.retry("reading the records of other bundles", read)
        except ClusterError as error:
            if error.cause is not Cause.FORBIDDEN:
                raise
            continue
        found = OtherBundles([], [])
        for each in (each for each in stored if each["metadata"]["name"].startswith(NAME_PREFIX)):
            place = (each["metadata"]["name"].removeprefix(NAME_PREFIX), each["metadata"]["namespace"])
            try:
                found.readable.extend([] if place == (name, home) else [record_of(each)])
            except DamagedRecordError as error:
                found.damage.append(error)
        return found
    return OtherBundles([], [], is_forbidden=True)
