"""Hand open connections and discovered kinds from one item of a loop to the next. Objects are never handed on.

Ansible runs all items of a task in one worker process, which ends with the task. Only such a worker turns this on: a
process that forks afterwards would share its sockets with its children.
"""

from __future__ import annotations

import time
from typing import Any, NamedTuple

from .connection import Connection
from .discovery import ServedKinds
from .tls import KeyPair

# A connection that has been idle for longer may have been dropped on the way without a sign.
_MAX_AGE_SECONDS = 10


class Reusable(NamedTuple):
    # The pools by client certificate. Any other credential is sent with each request, and is not part of a connection.
    pools: dict[KeyPair | None, Any]
    kinds: ServedKinds


class _Shelf:
    def __init__(self) -> None:
        self.is_enabled = False
        self._kept: dict[object, tuple[float, Reusable]] = {}

    def take(self, connection: Connection) -> Reusable:
        """Return what an earlier item has left for this very route to the server, as far as it is still fresh."""
        oldest = time.monotonic() - _MAX_AGE_SECONDS
        for key, (kept_at, _kept) in list(self._kept.items()):
            if kept_at < oldest:
                self._kept.pop(key, None)
        _kept_at, (pools, kinds) = self._kept.pop(_key(connection), (0, Reusable({}, {})))
        return Reusable(pools, {version: served for version, served in kinds.items() if served.read_at >= oldest})

    def keep(self, connection: Connection, reusable: Reusable) -> None:
        self._kept[_key(connection)] = (time.monotonic(), reusable)


def _key(connection: Connection) -> object:
    return (*connection.route, connection.verify, *sorted(connection.proxy_headers.items()))


between_items = _Shelf()
