"""The live objects as one read has found them, each kept for the first attempt at it.

Unlike the reader's cache, a snapshot belongs to one run and outlasts that run's writes to other objects. It decides
nothing about how to read, and shows each object through check mode's view of its own writes.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial

from ..common.objects import Identity, Json
from ..common.threads import for_each
from ..plan.target import Target
from .context import Context


class Snapshot:
    """An object that could not be read is simply unknown. Its own attempts then meet the error."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._live: dict[Identity, Json | None] = {}
        self._has_timed_out = False

    def read(self, targets: Iterable[Target]) -> None:
        self._read(targets, asks_for_each=False)

    def complete(self, targets: Iterable[Target]) -> None:
        """Read now, one by one, those that no list has shown."""
        self._read(targets, asks_for_each=True)

    def knows(self, target: Target) -> bool:
        return target.identity in self._live

    def peek(self, target: Target) -> Json | None:
        """Return the object, or None if it is absent or was not read."""
        return self._context.cluster.with_planned_writes(target, self._live.get(target.identity))

    def take(self, target: Target) -> Json | None:
        """Return the object from the snapshot the first time, and from the server ever after."""
        try:
            live = self._live.pop(target.identity)
        except KeyError:
            return self._context.cluster.find(target)
        return self._context.cluster.with_planned_writes(target, live)

    def forget(self, *targets: Target) -> None:
        for each in targets:
            self._live.pop(each.identity, None)

    def _read(self, targets: Iterable[Target], *, asks_for_each: bool) -> None:
        if self._has_timed_out:
            return
        wanted = {each.identity: each.resource for each in targets if each.resource and not self.knows(each)}
        read = partial(self._context.session.reader.get_many, wanted, asks_for_each=asks_for_each)
        objects, self._has_timed_out = self._context.retry("reading the live objects", read)
        self._live.update(objects)


def read_all(context: Context, targets: Sequence[Target]) -> dict[Identity, Json | None]:
    """Return each target's live object. Reads that fail are retried, and raised in the end."""
    snapshot, found = Snapshot(context), {}
    snapshot.read(targets)

    def take(target: Target) -> None:
        found[target.identity] = context.retry(f"reading {target.identity}", partial(snapshot.take, target))

    for_each(targets, take, workers=context.policy.concurrency)
    return found
