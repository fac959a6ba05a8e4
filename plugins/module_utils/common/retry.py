"""The two retry loops for a single step: one for transient errors, and one for conflicts with other writers.

Steps that run side by side are retried by engine/scheduler.py, which uses the same back-off.
"""

from __future__ import annotations

import random
import time
from collections.abc import Callable
from typing import TypeVar

from .errors import RetryableError
from .feedback import Feedback
from .time_limit import TimeLimit

Result = TypeVar("Result")

MAX_CONFLICTS = 20
_FIRST_DELAY = 0.05
_MAX_DELAY = 3.0


def backoff(attempts: int, *, cap: float = _MAX_DELAY) -> float:
    """Return a delay that doubles up to a cap. Its jitter keeps many clients from returning at the same moment."""
    return min(cap, _FIRST_DELAY * 2 ** min(attempts, 16)) * random.uniform(0.5, 1)


def retry(
    step: Callable[[], Result], *, timeout: float, feedback: Feedback | None = None, doing: str = "", label: str = ""
) -> Result:
    """Repeat a step after transient errors, with back-off, until it succeeds or the time is up.

    With `feedback`, the progress lines say what it is `doing`, and why it is being repeated.
    """
    start, attempts, progress = time.monotonic(), 0, doing
    with (feedback or Feedback()).activity(label, lambda: progress):
        while True:
            attempts += 1
            limit = TimeLimit(timeout, start=start, for_retries=True)
            try:
                with limit.applied():
                    return step()
            except RetryableError as error:
                remaining = limit.remaining()
                if not error.transient or remaining <= error.retry_after:
                    raise
                progress = f"{doing}; retrying: {error}"
                time.sleep(min(remaining, max(backoff(attempts), error.retry_after)))


def is_conflict(error: Exception) -> bool:
    return isinstance(error, RetryableError) and error.is_conflict


def retry_on_conflict(
    step: Callable[[int], Result], *, retries: float = MAX_CONFLICTS, when: Callable[[Exception], bool] = is_conflict
) -> Result:
    """Repeat a step at once while someone else writes first. Backing off would not make that writer any quieter.

    The step is given the number of conflicts so far. Unless that is 0, it must read again before it writes.
    """
    conflicts = 0
    while True:
        try:
            return step(conflicts)
        except Exception as error:
            if not when(error) or conflicts >= retries:
                raise
        conflicts += 1
