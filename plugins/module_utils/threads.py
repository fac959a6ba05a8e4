"""Daemon threads. The standard executors are joined at exit, so a hung request would hold up Ctrl-C."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable
from typing import TypeVar

Item = TypeVar("Item")


def start_thread(target: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=target, daemon=True)
    thread.start()
    return thread


def for_each(items: Iterable[Item], work: Callable[[Item], object], *, workers: int) -> None:
    """Do the work concurrently. The first exception stops what has not begun, and is raised here."""
    queue = deque(items)
    errors: list[Exception] = []

    def drain() -> None:
        while not errors:
            try:
                item = queue.popleft()
            except IndexError:
                return
            try:
                work(item)
            except Exception as error:
                errors.append(error)

    try:
        for thread in [start_thread(drain) for _index in range(min(workers, len(queue)))]:
            thread.join()
    finally:
        queue.clear()
    if errors:
        raise errors[0]
