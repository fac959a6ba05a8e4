"""Send the few requests that a sandbox makes to its own API server."""

from __future__ import annotations

import contextlib
import json
import ssl
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from ..common.libraries import urllib3
from ..common.objects import Json

_REQUEST_TIMEOUT = 60
_WATCH_SECONDS = 300


class ApiError(Exception):
    """An error from the API server. `body` is its Status object."""

    def __init__(self, status: int, body: Json) -> None:
        super().__init__(status, body)
        self.status = status
        self.body = body

    def __str__(self) -> str:
        return f"{self.status}: {self.body.get('message', self.body)}"


class NoAnswerError(Exception):
    """The API server is down."""


class SandboxApi:
    """Threads may share it."""

    def __init__(self, url: str, tls: ssl.SSLContext, token: str, user_agent: str = "sandbox") -> None:
        self._url = url
        self._headers = {
            "Authorization": f"Bearer {token}",
            "Accept": "application/json, */*",
            "User-Agent": user_agent,
        }
        # It asks for the server by name, because urllib3 1.26 cannot have this context check an IP address.
        self._pool = urllib3.PoolManager(
            ssl_context=tls, server_hostname="localhost", maxsize=32, retries=False, timeout=_REQUEST_TIMEOUT
        )

    def close(self) -> None:
        self._pool.clear()

    def request(self, method: str, path: str, body: Any = None, content_type: str = "application/json") -> Json:
        """Send `body` as JSON, or as it is if it is bytes. A reply that is not JSON comes back as {"message": text}."""
        headers = self._headers
        if body is not None:
            headers = {**headers, "Content-Type": content_type}
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
        deadline = time.monotonic() + _REQUEST_TIMEOUT
        while True:
            with _no_answer():
                response = self._pool.request(method, self._url + path, body=body, headers=headers)
            # The server asks for a retry while it fills the cache of a new kind.
            if response.status != 429 or "Retry-After" not in response.headers or time.monotonic() > deadline:
                break
            time.sleep(0.1)
        if response.status >= 400:
            raise ApiError(response.status, _decode(response.data))
        return _decode(response.data)

    def answers(self, path: str) -> bool:
        """Return whether the server is up, and has something at this path."""
        try:
            self.request("GET", path)
        except (ApiError, NoAnswerError):
            return False
        return True

    def watch(self, path: str, **query: Any) -> Iterator[Json]:
        """Yield a collection's watch events until the server ends the watch."""
        url = self._url + with_query(path, watch=True, timeoutSeconds=_WATCH_SECONDS, **query)
        options: Json = {
            "headers": self._headers,
            "preload_content": False,
            "timeout": _WATCH_SECONDS + _REQUEST_TIMEOUT,
        }
        with _no_answer(), contextlib.closing(self._pool.request("GET", url, **options)) as response:
            if response.status >= 400:
                raise ApiError(response.status, _decode(response.data))
            unfinished = b""
            for chunk in response.stream(None):
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                for event in map(json.loads, lines):
                    if event["type"] == "ERROR":
                        raise ApiError(event["object"]["code"], event["object"])
                    yield event


def with_query(path: str, **query: Any) -> str:
    pairs = {key: str(value).lower() if isinstance(value, bool) else value for key, value in query.items()}
    return f"{path}?{urlencode(pairs)}" if pairs else path


@contextlib.contextmanager
def _no_answer() -> Iterator[None]:
    try:
        yield
    except urllib3.exceptions.HTTPError as error:
        raise NoAnswerError(str(error)) from error


def _decode(data: bytes) -> Json:
    try:
        decoded = json.loads(data)
    except ValueError:
        decoded = None
    return decoded if isinstance(decoded, dict) else {"message": data.decode(errors="replace")}
