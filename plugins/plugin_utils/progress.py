"""Print what the engine is doing, for tasks that take more than a moment."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Iterator

from ansible.utils.display import Display

from ..module_utils.common.feedback import Feedback
from ..module_utils.common.threads import start_thread

_INTERVAL = 4
# A line that would say the same as the last one comes only this often.
_REPEAT_INTERVAL = 12
_MAX_LINES = 4


@contextlib.contextmanager
def live_progress(feedback: Feedback, host: str) -> Iterator[None]:
    finished = threading.Event()
    started = time.monotonic()

    def report() -> None:
        shown: list[str] = []
        shown_at = started
        while not finished.wait(_INTERVAL):
            lines, now = list(dict.fromkeys(feedback.progress())), time.monotonic()
            if len(lines) > _MAX_LINES:
                lines[_MAX_LINES:] = [f"and {len(lines) - _MAX_LINES} more"]
            if lines != shown or now - shown_at >= _REPEAT_INTERVAL:
                shown, shown_at = lines, now
                for line in lines:
                    # Standard output belongs to the callback, which may be writing JSON there.
                    Display().display(f"[{host}] {now - started:.0f}s: {line}", stderr=True)

    reporter = start_thread(report)
    try:
        yield
    finally:
        finished.set()
        reporter.join()
