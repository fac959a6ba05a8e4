"""Decode a file's bytes to text before it is parsed, whichever editor or operating system saved it."""

from __future__ import annotations

import json
import re

from ..common.errors import InputError

BOM = "\ufeff"
_LEADING_MARKS = re.compile(f"^{BOM}+", re.MULTILINE)
_NULLS = re.compile(rb"(?:---\s+)?null(?:\s+(?:null|---))*")


def is_blank(data: bytes) -> bool:
    """Return whether a file has only white space, byte order marks, the zeros of a crash, or a failed query's null."""
    content = data.strip(b" \t\r\n\0\xef\xbb\xbf\xfe\xff")
    return not content or bool(_NULLS.fullmatch(content))


def decode(data: bytes, name: str) -> str:
    """Return UTF-8, UTF-16 or UTF-32 data as text, with Unix line ends and without byte order marks."""
    encoding = json.detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object[: int(error.start)].decode(encoding, "replace").count("\n") + 1
        raise InputError(
            f"{name}:{line}: not valid {encoding.upper().removesuffix('-SIG')}; save the file as UTF-8"
        ) from None
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Files joined with `cat` keep their marks, each at the start of a line.
    return _LEADING_MARKS.sub("", text) if BOM in text else text
