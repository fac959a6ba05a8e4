"""Which of two runs on one bundle gives way. They take no lock, so one that is killed blocks nothing.

With its first write to the record, a run puts its id on the lines that it covers. A run that finds such ids when it
starts is the later one, and replaces them. A run updates, deletes and rolls back only while its id is still there.
"""

from __future__ import annotations

from collections.abc import Collection

from ..bundles.record import Members
from ..common.objects import Identity


class Turn:
    def __init__(self, run: str, at_start: Members) -> None:
        self.run = run
        self.covered: set[Identity] = set()
        self.held: set[Identity] = set()
        self.lost: set[Identity] = set()
        # An earlier run may have a write to these on its way.
        self.contested: set[Identity] = set()
        # Runs on a part of a bundle may well be about different parts.
        self.is_for_whole_bundle = False
        self._earlier = {line.run for line in at_start.values() if line.run}

    def must_take_over(self, members: Members) -> bool:
        """An earlier run must lose its lines before this one reads the objects."""
        return any(line.run in self._earlier for key, line in members.items() if key in self.covered)

    def taken(self, members: Members) -> Members:
        """With this run's id on each covered line, unless a later run has been there."""
        free = {key for key in self.covered - self.lost if key in members and members[key].run != self.run}
        self.lost |= {key for key in free if members[key].run not in ("", *self._earlier)}
        self.contested |= {key for key in free - self.lost if members[key].writing}
        return {**members, **{key: members[key]._replace(run=self.run) for key in free - self.lost}}

    def given_back(self, members: Members) -> Members:
        ours = (key for key, line in members.items() if line.run == self.run)
        return {**members, **{key: members[key].unmarked for key in ours}}

    def with_writes_to(self, keys: Collection[Identity], members: Members) -> Members:
        ours = (key for key in keys if key in members and members[key].run == self.run)
        return {**members, **{key: members[key]._replace(writing=True) for key in ours}}

    def note_sending(self, members: Members) -> None:
        """The reply may be lost, and what this write lets go of must not look taken by another run."""
        self.held &= self._ours(members)

    def note_stored(self, members: Members, *, is_news: bool = False) -> None:
        """With `is_news`, the record is not the one that this run last saw."""
        ours = self._ours(members)
        self.lost |= self.held - ours
        if is_news and members and not ours and self.is_for_whole_bundle:
            # What this run has read and decided is older than what the other has written.
            self.lost |= self.covered
        self.held = ours

    def _ours(self, members: Members) -> set[Identity]:
        return {key for key, line in members.items() if line.run == self.run}
