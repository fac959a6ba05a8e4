"""The edits that a run makes to its bundle's record. At no moment does a line claim more than is known.

A run that is about to delete first marks those lines as leaving, which fails if its own have been marked. One that
finds a line of its input marked takes it back, and the deletion is then refused.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from ..bundles.record import Member, Members, Origin
from ..common.errors import SlipwayError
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
            fresh = Member(found.api_version, origin=Origin.CREATING, manager=manager, unknown_keys=line.unknown_keys)
            line = fresh._replace(run=line.run, writing=line.writing)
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


def given_up(members: Members, wanted: Iterable[Identity]) -> list[Identity]:
    """Those that another run is deleting, or has deleted."""
    return [identity for identity in wanted if identity not in members or members[identity].leaving]


def as_leaving(members: Members, seen: Members, staying: Collection[Identity]) -> Members:
    """`seen` has the lines to mark, as they were decided on. `staying` is what this run wants."""
    renewed = [identity for identity, line in seen.items() if members.get(identity, line).uid != line.uid]
    contested = [*renewed, *given_up(members, staying)]
    if contested:
        raise another_run(contested[0])
    return {identity: line._replace(leaving=True) if identity in seen else line for identity, line in members.items()}


def without_members(members: Members, gone: Members) -> Members:
    """A line that has changed since is one that a run beside this one has just applied anew."""

    def is_gone(identity: Identity, line: Member) -> bool:
        return identity in gone and line.uid == gone[identity].uid and line.leaving >= gone[identity].leaving

    return {identity: line for identity, line in members.items() if not is_gone(identity, line)}


def is_same_to_user(left: Members, right: Members) -> bool:
    """Whose turn it is, and what has been learnt of a Job, a claim or the server, are no changes to the cluster."""

    def plain(line: Member) -> Member:
        return line.unmarked._replace(
            unverified=False, expires=0, respellings=frozenset(), kept=False, claims=frozenset()
        )

    return left.keys() == right.keys() and all(plain(line) == plain(right[key]) for key, line in left.items())


def another_run(identity: Identity) -> SlipwayError:
    return SlipwayError(
        f"another run is changing this bundle, and disagrees about {identity}; run again when it is done"
    )


def _owned(line: Member, uid: str, ownership: Ownership, manager: str) -> Member:
    if ownership.is_ours:
        origin = line.origin if line.is_known_ours and line.uid == uid else ownership.origin
        return line._replace(uid=uid, part=False, origin=origin, manager="")
    return line._replace(uid=uid, part=True, origin=None, manager=line.manager if line.part else manager)
