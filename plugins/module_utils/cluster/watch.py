"""One watch on a list."""

from __future__ import annotations

import contextlib
import json
import socket
from collections.abc import Iterator
from typing import Any

from ..common.objects import Json
from .client import Client, Query

# A connection can die without a sign. Ending each watch this soon bounds how long that can go unnoticed.
_LIFETIME = 60


class Watch:
    def __init__(self, client: Client, path: str, query: Query, resource_version: str) -> None:
        self._client = client
        parameters = {**query, "watch": "true", "resourceVersion": resource_version, "timeoutSeconds": _LIFETIME}
        self._response: Any = client.stream(path, parameters, timeout=_LIFETIME + 5)

    def events(self) -> Iterator[tuple[str, Json]]:
        """Ends when the watch does, also on an error event such as a 410. The caller then lists again."""
        pending = b""
        try:
            with self._client.transport_errors():
                for chunk in self._response.stream(2**16):
                    *lines, pending = (pending + chunk).split(b"\n")
                    for event in map(_decode, filter(None, lines)):
                        if event.get("type") not in ("ADDED", "MODIFIED", "DELETED"):
                            return
                        yield event["type"], event["object"]
        finally:
            self._response.close()

    def interrupt(self) -> None:
        """From any thread. Closing the response instead would block until the reader's next event."""
        with contextlib.suppress(AttributeError, OSError):
            # The plain socket's method leaves the TLS state alone, which the reader is still using.
            socket.socket.shutdown(self._response.connection.sock, socket.SHUT_RDWR)


def _decode(line: bytes) -> Json:
    try:
        event = json.loads(line)
    except ValueError:
        return {}
    return event if isinstance(event, dict) else {}
