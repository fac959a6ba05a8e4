"""Bytes, as editors and Windows save them, to text."""

from __future__ import annotations

import codecs
import re

from ..common.errors import InputError

# UTF-32 comes first because its little-endian mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
BOM = "\ufeff"
_LEADING_MARKS = re.compile(f"^{BOM}+", re.MULTILINE)


def decode(data: bytes, name: str) -> str:
    encoding = _encoding_of(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(f"{name}:{line}: not valid {encoding.upper()}; save the file as UTF-8") from None
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Files joined with `cat` keep their marks, each at the start of a line.
    return _LEADING_MARKS.sub("", text) if BOM in text else text


def _encoding_of(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Manifests begin with ASCII, so the zero bytes give away UTF-16 that has no mark.
    zeros = [byte == 0 for byte in data[:4]]
    if zeros == [False, True, False, True]:
        return "utf-16-le"
    if zeros == [True, False, True, False]:
        return "utf-16-be"
    return "utf-8"
