"""The requests a FaultProxy records, and the faults it can answer them with."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from http.client import HTTPMessage


@dataclass(eq=False)
class Request:
    method: str
    path: str  # as sent, without the query
    query: dict[str, str]
    headers: HTTPMessage = field(repr=False)  # case-insensitive; `get_all` returns a repeated header
    body: bytes = field(repr=False)
    status: int | None = None  # the API server's, so None if the request never got there
    fault: Fault | None = None
    reply_bytes: int = 0  # of the API server's reply, as far as it has been passed on

    @property
    def is_write(self) -> bool:
        return self.method in ("POST", "PUT", "PATCH", "DELETE") and not self._is_dry_run()

    @property
    def is_watch(self) -> bool:
        return self.method == "GET" and self.query.get("watch", "false").lower() not in ("false", "0")

    def _is_dry_run(self) -> bool:
        # The server takes the options of a DELETE from its body if it has one, and then ignores the query.
        if self.method == "DELETE" and self.body:
            try:
                return bool(json.loads(self.body).get("dryRun"))
            except (ValueError, AttributeError):
                return False
        return "dryRun" in self.query


class Fault:
    """Something a FaultProxy does instead of just passing a request on."""


@dataclass(frozen=True)
class Reset(Fault):
    """Reset the connection without forwarding the request."""


@dataclass(frozen=True)
class LoseReply(Fault):
    """Forward the request, then close the connection without a reply."""


@dataclass(frozen=True)
class Hang(Fault):
    """Neither forward nor answer, until the client or the proxy closes."""


@dataclass(frozen=True)
class Trickle(Fault):
    """Send a reply a byte at a time and without end, in its body or already in its headers."""

    in_headers: bool = False


@dataclass(frozen=True)
class Respond(Fault):
    """Answer with a Kubernetes Status, without forwarding."""

    status: int
    message: str = ""
    reason: str = ""
    headers: Mapping[str, object] | None = None


@dataclass(frozen=True)
class Gateway(Fault):
    """Answer as something in front of the API server does, with a body of its own and without forwarding."""

    status: int = 404
    body: str = "404 page not found\n"


@dataclass(frozen=True)
class WatchGone(Fault):
    """Answer as the API server does when a watch's resource version has expired."""


@dataclass(frozen=True)
class After(Fault):
    """Forward, call `callback(request)` once the API server has answered, and then deliver the reply."""

    callback: Callable[[Request], object]
