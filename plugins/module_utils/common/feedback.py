"""What the engine tells the user besides its result: warnings, and what it is doing right now."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator

from .redaction import distinctive
from .text import one_line, some

_MAX_WARNINGS = 50


class SecretValues:
    """The values to mask. Any thread may add to them while another reads them."""

    def __init__(self) -> None:
        self.every: frozenset[str] = frozenset()
        self._distinctive: frozenset[str] = frozenset()
        self._lock = threading.Lock()

    def __ior__(self, values: Iterable[str]) -> SecretValues:
        added = set(values)
        with self._lock:
            if not added <= self.every:
                self.every |= added
                self._distinctive |= distinctive(added)
        return self

    def __iter__(self) -> Iterator[str]:
        """Yield the values that are long enough to be recognised in text that others wrote."""
        return iter(self._distinctive)


class Feedback:
    """The warnings, progress lines and secret values of one task. All of its threads share it."""

    def __init__(self) -> None:
        # The server and context of each session, for a result to name even if the task fails.
        self.clusters: list[dict[str, str | None]] = []
        self.is_unreachable = False
        self.secrets = SecretValues()
        # Those of them that came from SOPS or Vault.
        self.decrypted: frozenset[str] = frozenset()
        self._warnings: dict[str, None] = {}
        self._subjects: dict[tuple[str, str], dict[object, None]] = {}
        self._activities: dict[object, Callable[[], str]] = {}

    def warn(self, message: str) -> None:
        self._warnings[one_line(message)] = None

    def warn_grouped(self, subject: object, message: str, label: str) -> None:
        """Warn about an object. Those with the same message share a line, which names a few. `label` is the add-on."""
        self._subjects.setdefault((label, one_line(message)), {})[subject] = None

    @property
    def warnings(self) -> list[str]:
        subjects = self._subjects.copy()
        placed = {message for _label, message in subjects}
        every = [message for message in list(self._warnings) if message not in placed]
        for (label, message), names in subjects.items():
            every.append(": ".join(filter(None, (label, some(sorted(map(str, names))), message))))
        if len(every) <= _MAX_WARNINGS:
            return every
        return [*every[:_MAX_WARNINGS], f"... and {len(every) - _MAX_WARNINGS} more warnings"]

    @contextlib.contextmanager
    def without_warnings(self) -> Iterator[None]:
        """Discard the warnings of a trial run. The real run repeats those that still apply."""
        kept, self._warnings, self._subjects = (self._warnings, self._subjects), {}, {}
        try:
            yield
        finally:
            self._warnings, self._subjects = kept

    @contextlib.contextmanager
    def activity(self, label: str, describe: Callable[[], str]) -> Iterator[None]:
        """Offer a line of progress. It is worded only when someone asks, so quick tasks pay nothing."""
        key = object()
        self._activities[key] = lambda: f"{label}: {describe()}" if label else describe()
        try:
            yield
        finally:
            del self._activities[key]

    def progress(self) -> list[str]:
        return [one_line(describe(), 300) for describe in list(self._activities.values())]
