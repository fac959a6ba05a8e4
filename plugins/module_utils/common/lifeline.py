"""End this process on Ctrl-C or SIGTERM, or once whoever started it is gone, after a short clean-up.

Ansible's worker outlives a SIGKILL to ansible-playbook, and nobody else is then left to stop it.
"""

from __future__ import annotations

import contextlib
import contextvars
import os
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any

from .errors import SlipwayError
from .threads import call_all, start_thread, within

_INTERVAL = 0.02
_CLEAN_UP_SECONDS = 4

# What must be done before the process ends early, such as releasing a lease. Whoever adds a step removes it again.
clean_ups: set[Callable[[], None]] = set()

_orphan_tests: list[Callable[[], bool]] = []
_is_cleaning_up = contextvars.ContextVar("is_cleaning_up", default=False)
_ending: list[threading.Thread] = []
_lock = threading.RLock()


def stop_if_ending() -> None:
    """Raise once the process is about to end, so that nothing but the clean-up sends another request."""
    if not _is_cleaning_up.get() and (_ending or any(is_orphaned() for is_orphaned in _orphan_tests)):
        _start_clean_up()
        raise SlipwayError("the task is being stopped")


@contextlib.contextmanager
def lifeline(is_orphaned: Callable[[], bool]) -> Iterator[None]:
    """Use it in the main thread, around all of a task's work. The next run picks up from any point."""
    finished = threading.Event()

    def exit_if_orphaned() -> None:
        if is_orphaned():
            _start_clean_up().join()
            os._exit(1)  # pylint: disable=ansible-bad-function

    def watch() -> None:
        while not finished.wait(_INTERVAL):
            exit_if_orphaned()

    def on_signal(number: int, _frame: Any) -> None:
        _start_clean_up().join()
        signal.signal(number, handlers[number])
        signal.raise_signal(number)

    found = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    handlers: dict[int, Any] = {number: each for number, each in found.items() if each not in (signal.SIG_IGN, None)}
    for number in handlers:
        signal.signal(number, on_signal)
    _orphan_tests.append(is_orphaned)
    watcher = start_thread(watch)
    try:
        exit_if_orphaned()
        yield
    finally:
        finished.set()
        watcher.join()
        exit_if_orphaned()
        _orphan_tests.pop()
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _start_clean_up() -> threading.Thread:
    def run(steps: list[Callable[[], None]]) -> None:
        _is_cleaning_up.set(True)
        with contextlib.suppress(Exception):
            within(_CLEAN_UP_SECONDS, lambda: call_all(steps, workers=len(steps)))

    with _lock:
        if not _ending:
            steps = list(clean_ups)
            _ending.append(start_thread(lambda: run(steps)))
        return _ending[0]
