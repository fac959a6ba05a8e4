"""Objects that were read for several add-ons at once. They count only while nothing can have made them old."""

from __future__ import annotations

import threading
import time
from collections.abc import Mapping

from ..common.objects import Json

# An add-on whose turn comes later than this has been waiting for something, and reads for itself.
_LIFETIME_SECONDS = 10


class Prefetched:
    def __init__(self) -> None:
        self._by_path: dict[str, Json | None] = {}
        self._expires = 0.0
        self._lock = threading.Lock()

    def add(self, objects: Mapping[str, Json | None]) -> None:
        """None stands for an object that is known not to exist."""
        with self._lock:
            self._expires = self._expires or time.monotonic() + _LIFETIME_SECONDS
            self._by_path.update(objects)

    def lookup(self, path: str) -> tuple[bool, Json | None]:
        """Whether the object is known, and the object."""
        with self._lock:
            if time.monotonic() > self._expires:
                self._by_path.clear()
            return path in self._by_path, self._by_path.get(path)

    def discard(self) -> None:
        """Before any write or wait."""
        with self._lock:
            self._by_path.clear()
            self._expires = 0.0
