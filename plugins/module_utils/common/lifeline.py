"""End this process on Ctrl-C, SIGTERM or a hang-up, or once whoever started it is gone, after a short clean-up.

Ansible's worker outlives a SIGKILL to ansible-playbook, and nobody else is then left to stop it.
"""

from __future__ import annotations

import contextlib
import contextvars
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from .errors import SlipwayError
from .threads import call_all, start_thread, within

_INTERVAL = 0.02
_RESEND_SECONDS = 0.1
_CLEAN_UP_SECONDS = 4

# What must be done before the process ends early, such as releasing a lease. Whoever adds a step removes it again.
clean_ups: set[Callable[[], None]] = set()

_orphan_tests: list[Callable[[], bool]] = []
_is_cleaning_up = contextvars.ContextVar("is_cleaning_up", default=False)
# The steps as they were each time the end was noticed. The first entry counts, as the task removes steps when it fails.
_ending: list[list[Callable[[], None]]] = []


def stop_if_ending() -> None:
    """Raise once the process is about to end, so that nothing but the clean-up sends another request."""
    if not _is_cleaning_up.get() and _is_ending():
        raise SlipwayError("the task is being stopped")


@contextlib.contextmanager
def lifeline(is_orphaned: Callable[[], bool]) -> Iterator[None]:
    """Watch for the end of the process. Use it in the main thread, around all of a task's work."""
    finished, has_ended = threading.Event(), False
    deferred: list[int] = []
    main_thread = threading.get_ident()

    def watch() -> None:
        nonlocal has_ended
        while not (_is_ending() or finished.wait(_INTERVAL)):
            # A signal that another thread has taken does not wake the main thread, which alone runs handlers.
            with contextlib.suppress(BlockingIOError):
                for number in handlers.keys() & os.read(reader, 64):
                    on_signal(number, None)
        if _is_ending():
            _clean_up(_ending[0])
        if is_orphaned():
            os._exit(1)  # pylint: disable=ansible-bad-function
        has_ended = True
        # Python does not handle a signal that comes just before the main thread blocks, until another wakes it.
        while due := deferred[:1]:
            signal.pthread_kill(main_thread, due[0])
            time.sleep(_RESEND_SECONDS)

    def on_signal(number: int, _frame: Any) -> None:
        # It must not wait for the clean-up: the code that it interrupts may hold a lock, or have a write in flight.
        if not has_ended:
            _ending.append(list(clean_ups))
            deferred.append(number)
            return
        deferred.clear()
        signal.signal(number, handlers[number])
        signal.raise_signal(number)

    found = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    handlers: dict[int, Any] = {number: each for number, each in found.items() if each not in (signal.SIG_IGN, None)}
    reader, writer = os.pipe()
    for descriptor in (reader, writer):
        os.set_blocking(descriptor, False)
    earlier_writer = signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    _orphan_tests.append(is_orphaned)
    watcher = start_thread(watch)
    for number in handlers:
        signal.signal(number, on_signal)
    try:
        yield
    finally:
        finished.set()
        watcher.join()
        _orphan_tests.pop()
        signal.set_wakeup_fd(earlier_writer)
        os.close(reader)
        os.close(writer)
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _is_ending() -> bool:
    if not _ending and any(is_orphaned() for is_orphaned in _orphan_tests):
        _ending.append(list(clean_ups))
    return bool(_ending)


def _clean_up(steps: list[Callable[[], None]]) -> None:
    _is_cleaning_up.set(True)
    with contextlib.suppress(Exception):
        within(_CLEAN_UP_SECONDS, lambda: call_all(steps, workers=len(steps)))
