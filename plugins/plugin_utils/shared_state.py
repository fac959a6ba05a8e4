"""Share data between the worker processes of one playbook run, through a locked file.

Ansible has no task that is sure to run after the last host has finished, so the hosts have to coordinate themselves.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ansible import constants

from ..module_utils.common.errors import SlipwayError
from ..module_utils.common.files import write_whole
from ..module_utils.common.objects import Json


class SharedState:
    def __init__(self, *key: object) -> None:
        # Ansible makes this directory for each run, and removes it.
        self._directory = Path(constants.DEFAULT_LOCAL_TMP, f"slipway-{_digest(*key)}")

    @contextlib.contextmanager
    def entries(self) -> Iterator[Json]:
        """Lock the state and yield it. Changes to it are saved for the next worker."""
        path = self._directory / "entries"
        with self._naming_errors():
            self._directory.mkdir(exist_ok=True)
            lock = (self._directory / "lock").open("w", encoding="utf-8")
        with lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            entries = json.loads(path.read_bytes()) if path.exists() else {}
            try:
                yield entries
            finally:
                with self._naming_errors():
                    write_whole(path, json.dumps(entries).encode())

    def save(self, name: str, text: str) -> None:
        """Save a long text beside the entries, which every worker has to parse."""
        with self._naming_errors():
            write_whole(self._directory / _digest(name), text.encode())

    def load(self, name: str) -> str:
        return (self._directory / _digest(name)).read_bytes().decode()

    def collect(self, host: str, entry: Any, all_hosts: Sequence[str]) -> Json | None:
        """Add this host's entry. If it is the last of the hosts, remove and return the entries of all of them."""
        with self.entries() as entries:
            entries[host] = entry
            if not entries.keys() >= set(all_hosts):
                return None
            return {name: entries.pop(name) for name in sorted(entries)}

    @contextlib.contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            place = f"Ansible's temporary directory {self._directory.parent}"
            raise SlipwayError(f"{place} cannot be written: {error.strerror}") from None


def _digest(*values: object) -> str:
    return hashlib.sha256(os.fsencode(" ".join(map(str, values)))).hexdigest()
