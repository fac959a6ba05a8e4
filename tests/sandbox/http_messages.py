"""The little of HTTP/1.1 that the sandbox's servers need."""

from __future__ import annotations

import http.client
import io
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

LAST_CHUNK = b"0\r\n\r\n"


@dataclass
class RawRequest:
    method: str
    target: str
    headers: http.client.HTTPMessage
    body: bytes


def read_request(stream: io.BufferedIOBase) -> RawRequest | None:
    """Return the next request, or None if the client has left or does not speak HTTP."""
    try:
        method, target, _version = stream.readline(1 << 20).decode("latin-1").split()
        headers = http.client.parse_headers(stream)
        if headers.get("Transfer-Encoding", "").lower() == "chunked":
            return RawRequest(method, target, headers, _read_chunks(stream))
        length = int(headers.get("Content-Length", 0))
    except (ValueError, http.client.HTTPException):
        return None
    body = stream.read(length)
    return RawRequest(method, target, headers, body) if len(body) == length else None


def _read_chunks(stream: io.BufferedIOBase) -> bytes:
    chunks = []
    while size := int(stream.readline().partition(b";")[0], 16):
        chunks.append(stream.read(size))
        stream.readline()
    http.client.parse_headers(stream)  # the trailers
    return b"".join(chunks)


def response_head(status: int, headers: Iterable[tuple[str, object]] = ()) -> bytes:
    lines = [f"HTTP/1.1 {status} {http.client.responses.get(status, 'Unknown')}"]
    lines += [f"{name}: {value}" for name, value in headers]
    return "\r\n".join([*lines, "", ""]).encode("latin-1")


def json_response(status: int, document: Any, headers: Mapping[str, object] | None = None) -> bytes:
    body = json.dumps(document).encode() + b"\n"
    all_headers = {"Content-Type": "application/json", "Content-Length": len(body), **(headers or {})}
    return response_head(status, all_headers.items()) + body


def chunk(data: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(data), data)
