"""End this process once whoever started it is gone. After a SIGKILL, nobody else is left to do that."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable, Iterator

from .threads import start_thread

_INTERVAL = 0.02
_lifelines: list[tuple[Callable[[], bool], Callable[[], None]]] = []


def exit_if_orphaned() -> None:
    """As abruptly as the kill itself, from any thread. The next run picks up from any point."""
    for is_orphaned, clean_up in list(_lifelines):
        if is_orphaned():
            clean_up()
            os._exit(1)  # pylint: disable=ansible-bad-function


@contextlib.contextmanager
def lifeline(is_orphaned: Callable[[], bool], clean_up: Callable[[], None] = lambda: None) -> Iterator[None]:
    finished = threading.Event()

    def watch() -> None:
        while not finished.wait(_INTERVAL):
            exit_if_orphaned()

    _lifelines.append((is_orphaned, clean_up))
    watcher = start_thread(watch)
    try:
        exit_if_orphaned()
        yield
    finally:
        finished.set()
        watcher.join()
        _lifelines.pop()
