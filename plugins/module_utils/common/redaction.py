"""Keep secret values out of text that others wrote: server errors, warnings and container logs."""

from __future__ import annotations

import base64
import functools
import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import urlsplit

from .objects import Json, built_in_kind_of, dig
from .trees import leaves_of

MASK = "********"
# A shorter value is masked only as a whole word, or "a" would blank half of the message.
_DISTINCTIVE_LENGTH = 6
# A longer value is a file, and each of its lines is masked on its own.
_LONGEST_ESCAPED = 1000
_NOT_A_WORD = re.compile(r"\s+|[^A-Za-z0-9]")
_BASE64 = re.compile(r"([A-Za-z0-9+/]{8,})=*")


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


def searchable_text(tree: Any) -> str:
    """Join all values of an object into one text in which to look for secrets, with any base64 decoded too."""
    texts = (each.decode("utf-8", "replace") if isinstance(each, bytes) else str(each) for each in leaves_of(tree))
    return _with_base64_decoded("\0".join(texts))


def _with_base64_decoded(text: str) -> str:
    """Return the text, followed by what each part of it that looks like base64 would decode to."""
    return "\0".join([text, *map(_decoded, set(_BASE64.findall(text)))])


def _decoded(letters: str) -> str:
    """Decode from each of the first four letters, since other text may run into the base64, as in a path.

    The result may have base64 again, as a Docker configuration does.
    """
    # "A" stands for zero bits, so it fills up the last group.
    tails = (letters[start:] + "A" * ((start - len(letters)) % 4) for start in range(4))
    return _with_base64_decoded("\0".join(base64.b64decode(each).decode("utf-8", "replace") for each in tails))


def may_be_in(text: str, value: str) -> bool:
    """Return whether the value could be in the text, however it is escaped. This is quick, and errs towards yes."""
    return all(map(text.__contains__, _words_of(value)))


def redact(text: str, values: Iterable[str]) -> str:
    """Mask each value in the text, however it is escaped or folded. Base64 that has a value is masked as a whole."""
    values = list(values)
    if long_values := distinctive(values):
        text = _BASE64.sub(functools.partial(_masked_base64, long_values), text)
    for value in sorted((value for value in values if value and may_be_in(text, value)), key=len, reverse=True):
        text = _masked(text, value)
    return text


def is_in(text: str, value: str) -> bool:
    """Return whether the value is in the text, however it is escaped. Base64 is not decoded."""
    return may_be_in(text, value) and _masked(text, value) != text


def _masked_base64(values: Iterable[str], match: re.Match[str]) -> str:
    decoded = _decoded(match[1])
    return MASK if any(value in decoded for value in values) else match[0]


def _masked(text: str, value: str) -> str:
    if len(value) < _DISTINCTIVE_LENGTH:
        return re.sub(rf"(?<![\w-]){re.escape(value)}(?![\w-])", MASK, text)
    text = text.replace(value, MASK)
    if len(value) <= _LONGEST_ESCAPED and may_be_in(text, value):
        return re.sub(_NOT_A_WORD.sub(_however_escaped, value), MASK, text)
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
    in_yaml = rf"\\{{1,4}}(?:U{ord(mark):08x}|x{ord(mark):02x})"
    in_url = "".join(f"%{byte:02X}" for byte in mark.encode("utf-8", "replace"))
    # YAML doubles an apostrophe. Quoting adds a backslash, and quoting twice adds three.
    plain = "''?" if mark == "'" else re.escape(mark)
    return rf"(?:(?i:{in_json}|{in_yaml}|{in_url})|\\{{0,3}}{plain})"


def printable_url(url: str) -> str:
    """Return the URL without its user, password and query, any of which may be a credential."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return "(a malformed URL)"
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()
