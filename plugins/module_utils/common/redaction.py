"""Keep secret values out of text that others wrote: server errors, warnings and container logs."""

from __future__ import annotations

import base64
import functools
import json
import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from .objects import Json, built_in_kind_of, dig

MASK = "********"
# A shorter value is masked only as a whole word, or "a" would blank half of the message.
_DISTINCTIVE_LENGTH = 6
# A longer value is a file, and each of its lines is masked on its own.
_LONGEST_ESCAPED = 1000
_NOT_A_WORD = re.compile(r"\s+|[^A-Za-z0-9]")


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


def spellings_of_number(number: int) -> set[str]:
    """Return the ways in which Helm prints a long number: as it is, with its digits grouped, and as a float."""
    digits = str(number).rstrip("0")
    as_float = f"{digits[:1]}.{digits[1:]}".rstrip(".") + f"e+{len(str(number)) - 1:02}"
    return {str(number), f"{number:,}", as_float} if distinctive([str(number)]) else set()


def may_be_in(text: str, value: str) -> bool:
    """Return whether `redact` could find the value in the text. This is quick, and errs towards yes."""
    return all(map(text.__contains__, _words_of(value)))


def redact(text: str, values: Iterable[str]) -> str:
    """Mask each value in the text, however its punctuation is escaped and its white space is folded."""
    for value in sorted((value for value in values if value and may_be_in(text, value)), key=len, reverse=True):
        if len(value) < _DISTINCTIVE_LENGTH:
            text = re.sub(rf"(?<![\w-]){re.escape(value)}(?![\w-])", MASK, text)
            continue
        text = text.replace(value, MASK)
        if len(value) <= _LONGEST_ESCAPED and may_be_in(text, value):
            text = re.sub(_NOT_A_WORD.sub(_however_escaped, value), MASK, text)
    return text


@functools.lru_cache(maxsize=2**16)
def _words_of(value: str) -> list[str]:
    """Return the runs of letters and digits, which no escaping changes, with the longest first."""
    return sorted(set(filter(None, _NOT_A_WORD.split(value))), key=len, reverse=True) or [value]


def _however_escaped(match: re.Match[str]) -> str:
    """Return a pattern for white space or a punctuation mark, as JSON, YAML or a URL may write it."""
    mark = match[0]
    if mark.isspace():
        return r"(?:[\s\\+]|(?<=\\)[nrt]|%20|%0A)+"
    in_json = "".join(rf"\\{{1,4}}u{unit}" for unit in re.findall("....", mark.encode("utf-16-be", "replace").hex()))
    in_url = "".join(f"%{byte:02X}" for byte in mark.encode("utf-8", "replace"))
    # YAML doubles an apostrophe. Quoting adds a backslash, and quoting twice adds three.
    plain = "''?" if mark == "'" else re.escape(mark)
    return rf"(?:(?i:{in_json}|{in_url})|\\{{0,3}}{plain})"


def printable_url(url: str) -> str:
    """Return the URL without its user, password and query, any of which may be a credential."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return "(a malformed URL)"
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()
