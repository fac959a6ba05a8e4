"""Since when the server has failed every request of one sort."""

from __future__ import annotations

import math
import threading
import time

# After a pause this long, a failure is the start of a new outage.
_FORGET_SECONDS = 10


class Outage:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._began = math.inf
        self._last_seen = -math.inf
        self._has_timed_out = False

    def state(self) -> tuple[float, bool]:
        """When it began, which is infinity if there is none, and whether a request has timed out in it."""
        with self._lock:
            is_recent = time.monotonic() - self._last_seen <= _FORGET_SECONDS
            return (self._began, self._has_timed_out) if is_recent else (math.inf, False)

    def note(self, sent_at: float, *, timed_out: bool) -> None:
        with self._lock:
            if sent_at - self._last_seen > _FORGET_SECONDS:
                self._began, self._has_timed_out = sent_at, False
            self._last_seen = time.monotonic()
            self._has_timed_out |= timed_out

    def end(self) -> None:
        with self._lock:
            self._last_seen = -math.inf
