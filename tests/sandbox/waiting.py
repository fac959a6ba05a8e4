"""Waiting for a condition."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def eventually(check: Callable[[], T | None], timeout: float = 60, message: str = "") -> T:
    """Poll until `check()` is truthy and return that value; raise AssertionError after `timeout` seconds."""
    started = time.monotonic()
    while not (value := check()):
        waited = time.monotonic() - started
        if waited >= timeout:
            raise AssertionError(f"{message or 'The condition was not met'} (waited {timeout:g} s, last saw {value!r})")
        # Quick conditions are noticed quickly, and slow ones are not hammered.
        time.sleep(min(0.01 + waited / 50, 0.25))
    return value
