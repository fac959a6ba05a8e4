"""Keep the record in step with an apply: widened before the first write, and confirmed after the last."""

from __future__ import annotations

import contextlib
import hashlib
from collections.abc import Collection, Sequence

from ..bundles.record import Member, Members
from ..bundles.store import Bundle, other_bundles
from ..common.errors import SlipwayError
from ..common.objects import Identity, canonical_json, has_ttl, is_terminating
from ..fields.fieldsets import own_entry
from .context import Context
from .entry import Entry
from .snapshot import Snapshot


class Membership:
    def __init__(self, bundle: Bundle, entries: Sequence[Entry], *, only_creates: bool) -> None:
        self._bundle = bundle
        self._only_creates = only_creates
        self._entries = [entry for entry in entries if not entry.implicit]
        self._jobs = {entry for entry in self._entries if has_ttl(entry.body)}
        self._digest = _digest(self._entries) if self._jobs else ""
        # A run that began earlier or later may add members. Those are not this run's to prune.
        self._at_start = dict(bundle.members)

    def recall_parts(self, snapshot: Snapshot, context: Context) -> None:
        """A record tells better than the object does whether it is someone else's. It may be another bundle's."""
        known = {identity: member for identity, member in self._at_start.items() if member.uid}
        moved = {
            entry.identity
            for entry in self._entries
            if entry.identity not in known and own_entry(snapshot.peek(entry.identity), context.settings.field_manager)
        }
        # Another bundle's damaged record must not stop this one's apply.
        with contextlib.suppress(SlipwayError):
            for other in (other_bundles(context) or ()) if moved else ():
                known |= {key: member for key, member in other.members.items() if key in moved and member.uid}
        for entry in self._entries:
            if entry.identity in known:
                entry.is_part = known[entry.identity].part

    def finished_jobs(self, snapshot: Snapshot) -> list[Entry]:
        """Jobs that ran for this very input, and that their TTL has since removed or is removing."""
        ran = (job for job in self._jobs if self._at_start.get(job.identity, Member("")).ran_for == self._digest)
        return [job for job in ran if snapshot.is_absent(job.identity) or is_terminating(snapshot.peek(job.identity))]

    def widen(self, snapshot: Snapshot, *, resting: Collection[Entry]) -> None:
        about_to_be_created = {
            entry.identity for entry in self._entries if snapshot.is_absent(entry.identity) and entry not in resting
        }

        def change(members: Members) -> None:
            for entry in self._entries:
                known = members.get(entry.identity)
                # With its old uid, an object made by a run that is then killed would pass for someone else's.
                if known is None or entry.identity in about_to_be_created:
                    known = Member(entry.api_version)
                members[entry.identity] = known._replace(api_version=entry.api_version, leaving=False)

        self._bundle.update(change)

    def confirm(self, *, awaited: Collection[Entry], unready: Collection[Identity]) -> None:
        """The outcome of what is `awaited` is yet to be seen, and what is `unready` was awaited in vain."""
        has_changed = any(entry.changed for entry in self._entries)

        def ran_for(job: Entry, known: Member) -> str:
            """A Job that may not have succeeded must run again once its TTL has removed it."""
            if job.identity in unready:
                return ""
            if job.settled or (job not in awaited and (job.changed or not known.uid)):
                return self._digest
            return "" if job.changed else known.ran_for

        def change(members: Members) -> None:
            for entry in self._entries:
                known = members.get(entry.identity, Member(""))
                if entry.succeeded and entry.uid:
                    # What `state: created` merely found may be someone else's, and a uid would claim it.
                    uid = known.uid if self._only_creates and not entry.changed else entry.uid
                    ran = ran_for(entry, known) if entry in self._jobs else ""
                    members[entry.identity] = Member(entry.api_version, uid, ran, part=bool(entry.is_part))
                elif known.ran_for and has_changed:
                    # The change called for another run of this Job, which did not come about.
                    members[entry.identity] = known._replace(ran_for="")
            for identity in self._misplaced(members):
                members.setdefault(identity._replace(namespace=""), members.pop(identity))

        self._bundle.update(change)

    def dropped(self) -> Members:
        """What the record had and the input no longer has."""
        wanted = {*(entry.identity for entry in self._entries), *self._misplaced(self._at_start)}
        return {identity: member for identity, member in self._at_start.items() if identity not in wanted}

    def _misplaced(self, members: Members) -> list[Identity]:
        """A cluster-scoped object is recorded with a namespace if its kind was not served yet at the time."""
        unscoped = {entry.identity for entry in self._entries if not entry.identity.namespace}
        return [each for each in members if each.namespace and each._replace(namespace="") in unscoped]


def _digest(entries: Sequence[Entry]) -> str:
    """Secrets count by name alone, since a digest of their values would let a reader of the record guess them."""
    digest = hashlib.sha256()
    for entry in sorted(entries, key=lambda entry: entry.identity):
        is_secret = entry.identity.built_in_kind == "Secret"
        content = {key: value for key, value in entry.body.items() if key not in ("status", "metadata")}
        marks = [entry.body["metadata"].get(key) for key in ("labels", "annotations")]
        digest.update(canonical_json([entry.identity, None if is_secret else [content, marks]]).encode())
    return digest.hexdigest()[:16]
