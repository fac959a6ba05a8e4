"""Keep secret values out of text that others wrote: server errors, warnings and container logs."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from .objects import Json, built_in_kind_of, dig

MASK = "********"
# A shorter value is masked only as a whole word, or "a" would blank half of the message.
_DISTINCTIVE_LENGTH = 6


def secret_values(body: Json | None) -> set[str]:
    """Return every form in which the values of a Secret could be quoted. Other kinds have none."""
    if body is None or built_in_kind_of(body) != "Secret":
        return set()
    spellings: set[str] = set()
    for encoded in filter(None, (dig(body, "data") or {}).values()):
        plain = base64.b64decode(encoded).decode("utf-8", "replace")
        spellings |= {encoded, *spellings_of(plain)}
    return spellings


def spellings_of(text: str) -> set[str]:
    quoted = (json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1])
    return {text.strip(), *quoted, *distinctive(line.strip() for line in text.split("\n"))} - {""}


def secret_lines(body: Json) -> int:
    values = (dig(body, "data") or {}).values() if built_in_kind_of(body) == "Secret" else ()
    return sum(base64.b64decode(encoded).count(b"\n") for encoded in values)


def distinctive(values: Iterable[str]) -> set[str]:
    return {value for value in values if len(value) >= _DISTINCTIVE_LENGTH}


def redact(text: str, values: Iterable[str]) -> str:
    for value in sorted((value for value in values if value and value in text), key=len, reverse=True):
        if len(value) >= _DISTINCTIVE_LENGTH:
            text = text.replace(value, MASK)
        else:
            text = re.sub(rf"(?<![\w-]){re.escape(value)}(?![\w-])", MASK, text)
    return text


def printable_url(url: str) -> str:
    """Return the URL without its user, password and query, any of which may be a credential."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return "(a malformed URL)"
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()
