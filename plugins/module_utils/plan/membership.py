"""The edits that a run makes to its bundle's record. At no moment does an entry claim more than is known."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from ..bundles.record import Member, Members, Origin
from ..common.objects import Identity
from .outcome import Outcome
from .ownership import Ownership


class Finding(NamedTuple):
    """What is known of an object of the input before it is written."""

    api_version: str
    is_absent: bool = False
    uid: str = ""
    ownership: Ownership | None = None


def with_input(members: Members, findings: Mapping[Identity, Finding], manager: str) -> Members:
    members = dict(members)
    for identity, found in findings.items():
        line = members.get(identity, Member(""))._replace(
            api_version=found.api_version, leaving=False, kept=False, claims=frozenset()
        )
        if found.is_absent:
            line = Member(found.api_version, origin=Origin.CREATING, manager=manager, unknown_keys=line.unknown_keys)
        elif found.ownership and not (found.ownership.predecessors or found.ownership.takes_all):
            # An adoption counts only once it has been written.
            line = _owned(line, found.uid, found.ownership, manager)
        members[identity] = line
    return members


def with_outcome(line: Member, outcome: Outcome, manager: str, *, was_creating: bool) -> Member:
    """With `was_creating`, an earlier run that was cut off may have created the object."""
    if outcome.succeeded and outcome.uid and outcome.ownership:
        return _owned(line._replace(api_version=outcome.api_version), outcome.uid, outcome.ownership, manager)
    if line.origin is Origin.CREATING and not (outcome.succeeded or outcome.changed or was_creating):
        # We did not create it, so one that appears later is not ours.
        return line._replace(origin=None, manager="")
    return line


def with_true_scopes(members: Members, wanted: Iterable[Identity]) -> Members:
    """A cluster-scoped object is recorded with a namespace if its kind was not served yet, or had another scope."""
    members, unscoped = dict(members), {identity for identity in wanted if not identity.namespace}
    for identity in [each for each in members if each.namespace and each._replace(namespace="") in unscoped]:
        members.setdefault(identity._replace(namespace=""), members.pop(identity))
    return members


def as_leaving(members: Members, leaving: Collection[Identity]) -> Members:
    return {
        identity: line._replace(leaving=True) if identity in leaving else line for identity, line in members.items()
    }


def is_same_to_user(left: Members, right: Members) -> bool:
    """What has been learnt of a Job, a claim or the server is no change to the cluster."""

    def plain(line: Member) -> Member:
        return line._replace(unverified=False, expires=0, respellings=frozenset(), kept=False, claims=frozenset())

    return left.keys() == right.keys() and all(plain(line) == plain(right[key]) for key, line in left.items())


def _owned(line: Member, uid: str, ownership: Ownership, manager: str) -> Member:
    if ownership.is_ours:
        origin = line.origin if line.is_known_ours and line.uid == uid else ownership.origin
        return line._replace(uid=uid, part=False, origin=origin, manager="")
    return line._replace(uid=uid, part=True, origin=None, manager=line.manager if line.part else manager)
