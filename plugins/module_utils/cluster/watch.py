"""The events of one watch, which `Reader.watch` has opened."""

from __future__ import annotations

import contextlib
import json
import socket
from collections.abc import Iterator
from typing import Any

from ..common.libraries import urllib3
from ..common.objects import Json, dig
from .client import Client


class Watch:
    def __init__(self, client: Client, response: Any) -> None:
        # The server no longer has the events since the resourceVersion that was asked for.
        self.has_expired = False
        # The size of the last event.
        self.event_bytes = 0
        self._client = client
        self._is_interrupted = False
        self._response = response

    def events(self) -> Iterator[tuple[str, Json]]:
        """Yield events until the watch ends, which an error event such as a 410 does too. The caller then lists."""
        pending = b""
        try:
            with self._client.transport_errors():
                for chunk in self._chunks():
                    *lines, pending = (pending + chunk).split(b"\n")
                    for line in filter(None, lines):
                        event, self.event_bytes = _decode(line), len(line)
                        if event.get("type") not in ("ADDED", "MODIFIED", "DELETED"):
                            self.has_expired = dig(event, "object", "code") == 410
                            return
                        yield event["type"], event["object"]
        finally:
            self._response.close()

    def _chunks(self) -> Iterator[bytes]:
        try:
            yield from self._response.stream(2**16)
        except (urllib3.exceptions.HTTPError, OSError):
            # The client would take our own hang-up for an outage, and the next denial for a server that is starting.
            if not self._is_interrupted:
                raise

    def interrupt(self) -> None:
        """End the watch from any thread. Closing the response instead would block until the reader's next event."""
        self._is_interrupted = True
        with contextlib.suppress(AttributeError, OSError):
            # The plain socket's method leaves the TLS state alone, which the reader is still using.
            socket.socket.shutdown(self._response.connection.sock, socket.SHUT_RDWR)


def _decode(line: bytes) -> Json:
    try:
        event = json.loads(line)
    except ValueError:
        return {}
    return event if isinstance(event, dict) else {}
