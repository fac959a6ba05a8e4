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

from ..module_utils.common.objects import Json


class SharedState:
    def __init__(self, *key: object) -> None:
        # Ansible makes this directory for each run, and removes it.
        name = hashlib.sha256(os.fsencode(" ".join(map(str, key)))).hexdigest()
        self._path = Path(constants.DEFAULT_LOCAL_TMP, f"slipway-{name}")

    @contextlib.contextmanager
    def entries(self) -> Iterator[Json]:
        """Lock the state and yield it. Changes to it are saved for the next worker."""
        with self._path.open("a+", encoding="utf-8") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            entries = json.loads(file.read() or "{}")
            try:
                yield entries
            finally:
                file.truncate(0)
                json.dump(entries, file)

    def collect(self, host: str, entry: Any, all_hosts: Sequence[str]) -> Json | None:
        """Add this host's entry. If it is the last of the hosts, remove and return the entries of all of them."""
        with self.entries() as entries:
            entries[host] = entry
            if not entries.keys() >= set(all_hosts):
                return None
            return {name: entries.pop(name) for name in sorted(entries)}
