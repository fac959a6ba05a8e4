"""Back-off, and the retry loop for single steps."""

from __future__ import annotations

import random
import time
from collections.abc import Callable
from typing import TypeVar

from .errors import RetryableError
from .feedback import Feedback
from .time_limit import TimeLimit

Result = TypeVar("Result")

_FIRST_DELAY = 0.05
_MAX_DELAY = 3.0


def backoff(attempts: int, *, cap: float = _MAX_DELAY) -> float:
    """Doubles up to a cap. The jitter keeps many clients from returning at the same moment."""
    return min(cap, _FIRST_DELAY * 2 ** min(attempts, 16)) * random.uniform(0.5, 1)


def retrying(
    step: Callable[[], Result], *, timeout: float, on_retry: Callable[[RetryableError], None] | None = None
) -> Result:
    start = time.monotonic()
    attempts = 0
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
            if on_retry:
                on_retry(error)
            time.sleep(min(remaining, max(backoff(attempts), error.retry_after)))


def retrying_with_progress(
    feedback: Feedback, doing: str, step: Callable[[], Result], *, timeout: float, label: str = ""
) -> Result:
    """The progress lines say what is being done, and why it is tried again."""
    trouble = ""

    def note(error: RetryableError) -> None:
        nonlocal trouble
        trouble = f"; retrying: {error}"

    with feedback.activity(label, lambda: doing + trouble):
        return retrying(step, timeout=timeout, on_retry=note)
