"""Bound the requests in flight, and send fewer while the server says that it has too many."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Iterator
from contextvars import ContextVar

from .errors import ClusterError

_URGENT_SECONDS = 2
# One object's webhook or API may answer with 429 too, and must not hold up the others.
_REFUSALS_BEFORE_PAUSE = 8
# How long a request waits for a slot before it goes without one.
_max_wait: ContextVar[float | None] = ContextVar("max_wait", default=None)


@contextlib.contextmanager
def ahead_of_the_queue() -> Iterator[None]:
    """Let this thread's requests wait only briefly, so that a lease is renewed while slow writes take every slot."""
    token = _max_wait.set(_URGENT_SECONDS)
    try:
        yield
    finally:
        _max_wait.reset(token)


class Throttle:
    """Halves its limit on a 429, and wins back one slot for each round of answers.

    If the server refuses everything, the whole task pauses for as long as its `Retry-After` asks.
    """

    def __init__(self, ceiling: int) -> None:
        self.ceiling = ceiling
        self._limit = float(ceiling)
        self._in_flight = 0
        self._changed = threading.Condition()
        # The paths that have got a 429 since the last other answer.
        self._refused: set[str] = set()
        self._pause: tuple[float, ClusterError] | None = None

    @property
    def limit(self) -> int:
        return int(self._limit)

    @contextlib.contextmanager
    def slot(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: self._in_flight < self.limit, _max_wait.get())
            self._in_flight += 1
        try:
            yield
        finally:
            with self._changed:
                self._in_flight -= 1
                self._changed.notify(max(0, self.limit - self._in_flight))

    def observe(self, status: int) -> None:
        with self._changed:
            if status != 429:
                self._refused.clear()
                self._limit = min(self.ceiling, self._limit + 1 / self._limit)
            elif self._in_flight <= self.limit:
                # With more in flight than the limit, this is still the burst that was already answered.
                self._limit = max(1.0, self._limit / 2)

    def note_refusal(self, path: str, refusal: ClusterError) -> None:
        with self._changed:
            self._refused.add(path)
            if len(self._refused) >= _REFUSALS_BEFORE_PAUSE:
                self._pause = (time.monotonic() + refusal.retry_after, refusal)

    def refusal_during_pause(self) -> ClusterError | None:
        """Return the server's last refusal in place of a request, so that the caller's retry loop waits."""
        if self._pause is None or _max_wait.get() is not None:
            return None
        until, refusal = self._pause
        remaining = until - time.monotonic()
        return ClusterError(refusal.cause, str(refusal), retry_after=remaining) if remaining > 0 else None
