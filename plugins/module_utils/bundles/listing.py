"""List what is installed in a cluster: the records of bundles, and the releases that Helm itself keeps."""

from __future__ import annotations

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


def other_bundles(lister: Lister, name: str | None, home: str) -> Records:
    """List the records that say who else has a use for an object, as far as the user may look."""
    with ignoring(Cause.FORBIDDEN):
        records = list_records(lister, fallback=home)
        records.damaged.pop((name or "", home), None)
        return records._replace(
            readable=[each for each in records.readable if (each.name, each.namespace) != (name, home)]
        )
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
