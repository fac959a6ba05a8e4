"""Print what does not go through Ansible's callback: tables, and the progress of long tasks."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Iterator, Sequence

from ansible import constants
from ansible.utils.color import stringc
from ansible.utils.display import Display

from ..module_utils.common.feedback import Feedback
from ..module_utils.common.threads import start_thread

_INTERVAL = 4
# Unchanged progress is repeated only this often.
_REPEAT_INTERVAL = 12
_MAX_LINES = 4
# Any other callback may be writing JSON to standard output.
_TEXT_CALLBACKS = ("default", "ansible.builtin.default")


def has_text_callback() -> bool:
    return constants.DEFAULT_STDOUT_CALLBACK in _TEXT_CALLBACKS


def print_lines(lines: Sequence[str | tuple[str, str | None]]) -> None:
    """Print the lines as text, in one piece, each with its colour if it has one. `debug` would wrap them in JSON."""
    pairs = [(each, None) if isinstance(each, str) else each for each in ("", *lines)]
    # `stringc` adds no colour where Ansible's own output has none.
    for_screen = "\n".join(stringc(text, colour) if colour else text for text, colour in pairs)
    Display().display(for_screen, stderr=not has_text_callback(), screen_only=True)
    Display().display("\n".join(text for text, _colour in pairs), log_only=True)


@contextlib.contextmanager
def live_progress(feedback: Feedback, host: str) -> Iterator[None]:
    """Print the feedback's progress every few seconds, for as long as the block runs."""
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
