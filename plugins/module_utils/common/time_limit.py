"""Carry `wait_timeout` or `retry_timeout` to every request that is made under it, in any thread."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Iterator
from contextvars import ContextVar

from .errors import RetryableError

# Even a request at the deadline gets this long for its answer.
GRACE_SECONDS = 5.0

_current: ContextVar[TimeLimit | None] = ContextVar("time_limit", default=None)


class TimeLimit:
    def __init__(self, seconds: float, *, start: float | None = None, for_retries: bool = False) -> None:
        self._seconds = seconds
        self._start = time.monotonic() if start is None else start
        self._for_retries = for_retries
        # When the outage began that the last request met. The steps of a task do not each get the whole time for it.
        self.outage_began = math.inf
        # A request that ran out of time past the deadline. No other is sent after it.
        self.silence: RetryableError | None = None

    @staticmethod
    def current() -> TimeLimit:
        return _current.get() or TimeLimit(math.inf)

    @contextlib.contextmanager
    def applied(self) -> Iterator[TimeLimit]:
        token = _current.set(self)
        try:
            yield self
        finally:
            _current.reset(token)

    def remaining(self) -> float:
        start = min(self._start, self.outage_began) if self._for_retries else self._start
        return start + self._seconds - time.monotonic()

    def is_spent(self) -> bool:
        return self.remaining() <= 0 and self.for_request() < math.inf

    def for_request(self) -> float:
        # `retry_timeout: 0` is one full attempt.
        return math.inf if self._for_retries and not self._seconds else max(self.remaining(), GRACE_SECONDS)
