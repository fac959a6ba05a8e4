"""Run work in daemon threads. The standard executors are joined at exit, so a hung request would hold up Ctrl-C."""

from __future__ import annotations

import contextlib
import contextvars
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_SIGNAL_CHECK_SECONDS = 0.2
_M_ARENA_MAX = -8


def start_thread(target: Callable[[], None]) -> threading.Thread:
    # The context carries the time limit.
    thread = threading.Thread(target=contextvars.copy_context().run, args=(target,), daemon=True)
    thread.start()
    return thread


def share_one_heap() -> None:
    """Have all threads use one heap. glibc makes up to eight for each core, and none reuses what another has freed."""
    with contextlib.suppress(ImportError, OSError, AttributeError):
        import ctypes

        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def within(seconds: float, work: Callable[[], Result]) -> Result:
    """Return the result of the work, or raise TimeoutError and leave the work to end by itself."""
    results: list[Result] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)

    deadline = time.monotonic() + seconds
    thread = start_thread(run)
    while thread.is_alive() and time.monotonic() < deadline:
        thread.join(min(_SIGNAL_CHECK_SECONDS, deadline - time.monotonic()))
    if results:
        return results.pop()
    raise errors.pop() if errors else TimeoutError("timed out")


def run_in_threads(target: Callable[[], None], count: int) -> None:
    for thread in [start_thread(target) for _index in range(count)]:
        # Only the main thread acts on Ctrl-C, and a signal that lands on another one does not wake it.
        while thread.is_alive():
            thread.join(_SIGNAL_CHECK_SECONDS)


def call_all(calls: Iterable[Callable[[], object]], *, workers: int) -> None:
    for_each(calls, lambda call: call(), workers=workers)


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
        run_in_threads(drain, min(workers, len(queue)))
    finally:
        queue.clear()
    if errors:
        raise errors[0]
