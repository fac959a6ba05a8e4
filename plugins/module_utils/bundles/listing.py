"""List what is installed in a cluster: the records of bundles, and the releases that Helm itself keeps."""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ..cluster.errors import Cause, ClusterError, ignoring
from ..common.objects import Json
from ..common.resources import CONFIG_MAPS, SECRETS, Resource
from ..common.selectors import Selector
from ..formats.record import LABEL, NAME_PREFIX, DamagedRecordError, Record
from ..formats.upgrade import record_of
from ..plan.release import HelmRelease, helm_release

# `Reader.list`, or a method like it, such as the one that shows the writes of check mode.
Lister = Callable[[Resource, str, Selector], Iterable[Json]]


class Records(NamedTuple):
    """The result of listing the records of bundles."""

    readable: list[Record]
    # By the name and namespace of the bundle.
    damaged: dict[tuple[str, str], DamagedRecordError]
    # Why only one namespace was listed, where all were asked for.
    refusal: str = ""
    # The user may not list ConfigMaps anywhere.
    is_forbidden: bool = False

    def all(self) -> list[Record]:
        """Return the records for a deletion. Raise if one is damaged, since that may be what protects an object."""
        if self.damaged:
            raise next(iter(self.damaged.values()))
        return self.readable


def list_records(lister: Lister, namespace: str = "", *, fallback: str = "", names: Sequence[str] = ()) -> Records:
    """List the records of all bundles, or of those with these `names`.

    `fallback` is the namespace to look in if the user may not look in all.
    """
    try:
        stored = list(lister(CONFIG_MAPS, namespace, Selector(f"{LABEL} in ({','.join(names)})" if names else LABEL)))
    except ClusterError as error:
        if error.cause is not Cause.FORBIDDEN or namespace or not fallback:
            raise
        return list_records(lister, fallback, names=names)._replace(refusal=str(error))
    records = Records([], {})
    for config_map in stored:
        metadata = config_map["metadata"]
        try:
            if metadata["name"].startswith(NAME_PREFIX):
                records.readable.append(record_of(config_map))
        except DamagedRecordError as error:
            records.damaged[metadata["name"].removeprefix(NAME_PREFIX), metadata["namespace"]] = error
    return records


class _Listing(NamedTuple):
    started_at: float
    ended_at: float
    records: Records


class RecordCache:
    """Lets the add-ons on one cluster share one list of all records, and adds their own writes to it.

    Without it, a teardown of many add-ons would list and decode every record once for each. A list is reused for
    `max_age` seconds, which is short beside the time that passes anyway between a decision and its last deletion.
    """

    def __init__(self, max_age: float = 0) -> None:
        self._max_age = max_age
        self._lock = threading.Lock()
        self._listings: dict[object, _Listing] = {}
        self._written: dict[tuple[str, str], tuple[float, Record]] = {}

    def other_bundles(self, lister: Lister, login: object, name: str | None, home: str, *, fresh: bool) -> Records:
        """Return the records that have objects, except that of the bundle `name` in the namespace `home`.

        If all namespaces may not be listed, only `home` is. Each `login` has its own list, since its rights may differ.
        With `fresh`, the list has begun after this call.
        """
        asked_at = time.monotonic()
        with self._lock:
            listing = self._listings.get((login, home))
            is_recent = listing and not fresh and self._max_age and listing.ended_at >= asked_at - self._max_age
            if listing is None or not (is_recent or listing.started_at >= asked_at):
                started_at, records = time.monotonic(), _list_if_allowed(lister, home)
                listing = self._listings[login, home] = _Listing(started_at, time.monotonic(), records)
        readable = {(each.name, each.namespace): each for each in listing.records.readable}
        readable |= {key: record for key, (at, record) in self._written.copy().items() if at >= listing.started_at}
        return listing.records._replace(
            readable=[record for key, record in readable.items() if record.inventory and key != (name, home)],
            damaged={key: error for key, error in listing.records.damaged.items() if key != (name, home)},
        )

    def note_write(self, record: Record) -> None:
        self._written[record.name, record.namespace] = (time.monotonic(), record)

    def clear(self) -> None:
        self._listings = {}


def _list_if_allowed(lister: Lister, home: str) -> Records:
    with ignoring(Cause.FORBIDDEN):
        return list_records(lister, fallback=home)
    return Records([], {}, is_forbidden=True)


def list_helm_releases(lister: Lister, namespace: str = "", name: str = "") -> list[HelmRelease] | None:
    """List the release of this `name` with all its revisions, or else every release without its superseded ones.

    Return None if the user may not list Secrets.
    """
    selector = Selector(f"owner=helm,name={name}" if name else "owner=helm,status!=superseded")
    revisions = defaultdict(list)
    with ignoring(Cause.FORBIDDEN):
        for secret in lister(SECRETS, namespace, selector):
            revisions[secret["metadata"]["labels"].get("name", ""), secret["metadata"]["namespace"]].append(secret)
        return [helm_release(*place, secrets) for place, secrets in sorted(revisions.items())]
    return None
