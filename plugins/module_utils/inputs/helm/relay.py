"""A loopback server through which Helm reads the cluster, using the task's own client.

Helm thus has the task's identity however the task connects, is given no credential, and cannot write.
"""

from __future__ import annotations

import contextlib
import functools
import hmac
import json
import secrets
import socketserver
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import unquote

from ...cluster.absence import ApiPath, is_api_path
from ...cluster.client import JSON, Client
from ...cluster.errors import Cause, ClusterError
from ...cluster.reader import METADATA_ONLY, PAGE_SIZE
from ...common.errors import SlipwayError
from ...common.threads import start_thread
from .view import View


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, client: Client, view: View) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.client = client
        self.view = view
        # Other users of this host can reach the port, but cannot read the kubeconfig that has this.
        self.prefix = f"/{secrets.token_hex(32)}"
        self.url = f"http://127.0.0.1:{self.server_address[1]}{self.prefix}"
        # The failure of the latest request, if any. When Helm fails, this may be the cause.
        self.failure: SlipwayError | None = None
        # Helm asks again for each `lookup`, one request after another, and charts repeat theirs.
        self.read = functools.cache(self._read)
        self._missing = _MissingObjects(client)

    def _read(self, target: str, accept: str) -> tuple[int, str, bytes] | ClusterError:
        """Return the answer, or the error for a missing object. Other errors are raised, so they are not cached."""
        path, absence = target.partition("?")[0], ClusterError(Cause.NOT_FOUND, "not found")
        status, content_type, answer = 200, JSON, b""
        try:
            if not self._missing.include(path):
                status, content_type, answer = self.client.forward(target, accept)
        except ClusterError as error:
            if not is_absence(error):
                raise
            absence = error.with_traceback(None)
            self._missing.note(path)
        seen = self.view.of(path, answer or None)
        return absence if seen is None else (status, content_type, seen)

    def kubeconfig(self) -> bytes:
        config = {
            "clusters": [{"name": "task", "cluster": {"server": self.url}}],
            "contexts": [{"name": "task", "context": {"cluster": "task"}}],
            "current-context": "task",
        }
        return json.dumps({"apiVersion": "v1", "kind": "Config", **config}).encode()


@contextlib.contextmanager
def relay_to(client: Client, view: View) -> Iterator[Relay]:
    with Relay(client, view) as relay:
        thread = start_thread(lambda: relay.serve_forever(poll_interval=0.02))
        try:
            yield relay
        finally:
            relay.shutdown()
            thread.join()
            relay.read.cache_clear()


class _Handler(BaseHTTPRequestHandler):
    server: Relay
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        # Helm may be gone at any time.
        with contextlib.suppress(OSError):
            super().handle()

    def do_GET(self) -> None:
        relay = self.server
        start, target = self.path[: len(relay.prefix) + 1], self.path[len(relay.prefix) :]
        if not hmac.compare_digest(start.encode(), f"{relay.prefix}/".encode()):
            self.send_error(403)
            return
        try:
            answer: tuple[int, str, bytes] | SlipwayError = relay.read(target, self.headers.get("Accept", JSON))
        except SlipwayError as error:
            answer = error
        relay.failure = answer if isinstance(answer, SlipwayError) else None
        status, content_type, body = _as_status(answer) if isinstance(answer, SlipwayError) else answer
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments: Any) -> None:
        """Log nothing. The default prints each request."""


class _MissingObjects:
    """Saves requests in a first install, in which Helm asks for each of a chart's objects and finds none.

    Once one object is missing from a collection, one list answers for the others. If all exist, nothing is listed.
    """

    def __init__(self, client: Client) -> None:
        self._collections: set[str] = set()
        self._names_in = functools.cache(functools.partial(_names_in, client))

    def note(self, path: str) -> None:
        # A chart generates a new password if a Secret is missing, so the server is always asked for a Secret by name.
        if is_api_path(path) and (target := ApiPath.of(path)).name and target.plural != "secrets":
            self._collections.add(path.rpartition("/")[0])

    def include(self, path: str) -> bool:
        collection, _slash, name = path.rpartition("/")
        names = self._names_in(collection) if collection in self._collections else None
        return names is not None and unquote(name) not in names


def _names_in(client: Client, collection: str) -> set[str] | None:
    """Return the names in a collection, or None if it cannot be listed in one page."""
    with contextlib.suppress(ClusterError):
        page = client.get(collection, {"limit": PAGE_SIZE}, accept=METADATA_ONLY)
        if not page["metadata"].get("continue"):
            return {each["metadata"]["name"] for each in page.get("items") or ()}
    return None


def is_absence(error: SlipwayError) -> bool:
    absences = (Cause.NOT_FOUND, Cause.NAMESPACE_MISSING, Cause.KIND_NOT_SERVED)
    return isinstance(error, ClusterError) and error.cause in absences


def _as_status(error: SlipwayError) -> tuple[int, str, bytes]:
    """Turn an error into a reply. Only a missing object is a 404, on which a chart may generate a new password."""
    code, reason = (404, "NotFound") if is_absence(error) else (503, "ServiceUnavailable")
    status = {"status": "Failure", "code": code, "reason": reason, "message": str(error)}
    return code, JSON, json.dumps({"apiVersion": "v1", "kind": "Status", **status}).encode()
