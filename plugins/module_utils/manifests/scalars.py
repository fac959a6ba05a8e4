"""Resolve YAML scalars for the YAML reader as kubectl does, which differs from both YAML 1.1 and 1.2."""

from __future__ import annotations

import array
import base64
import math
import re
from decimal import Decimal
from typing import Any

_WORDS: dict[str, Any] = {
    **dict.fromkeys(("y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"), True),
    **dict.fromkeys(("n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"), False),
    **dict.fromkeys(("", "~", "null", "Null", "NULL"), None),
}
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_INTEGER = re.compile(r"([-+]?)(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|0[0-7]*|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_SIGN_AFTER_PREFIX = re.compile(r"^0b([-+])")
_STRAY_UNDERSCORE = re.compile(r"(?<![0-9])_|_(?![0-9])")
_NUMBER_STARTS = frozenset("+-.0123456789")
_CORE = "tag:yaml.org,2002:"
_TAGGED_TYPES: dict[str, tuple[type, ...]] = {
    f"{_CORE}bool": (bool,),
    f"{_CORE}int": (int,),
    f"{_CORE}float": (int, float),
    f"{_CORE}null": (type(None),),
}


class ScalarError(Exception):
    """A scalar cannot be read. The message never quotes it, since it may be a secret."""


def resolve_plain(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    return _number_or_text(text) if text[0] in _NUMBER_STARTS else text


def resolve_tagged(text: str, tag: str) -> Any:
    if tag == "!vault":
        raise ScalarError("!vault values are not decrypted in a manifest; encrypt the whole file, or use a template")
    if tag == f"{_CORE}binary":
        try:
            return base64.b64decode("".join(text.split()), validate=True).decode("utf-8", "replace")
        except ValueError:
            raise ScalarError("the !!binary value is not base64") from None
    if tag not in _TAGGED_TYPES:
        return text
    value = resolve_plain(text)
    if type(value) not in _TAGGED_TYPES[tag]:
        raise ScalarError(f"the value is not of its tag's type, !!{tag[len(_CORE) :]}")
    return value


def as_json_number(number: float) -> float:
    """Return a whole number that fits 64 bits as an integer and any other as a float, as JSON has only one type."""
    if isinstance(number, float):
        if not math.isfinite(number):
            raise ScalarError("infinity and NaN cannot be sent as JSON; quote the value")
        return int(Decimal(repr(number))) if number.is_integer() and abs(number) < 2**63 else number
    return number if -(2**63) <= number < 2**63 else float(number)


def as_key(value: Any) -> str:
    """Return the text that kubectl makes of a mapping's key."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float):
        return _single_precision_text(value)
    raise ScalarError("a key must be text, a number or a boolean (is this a template, with {{ ... }} left in it?)")


def _number_or_text(text: str) -> Any:
    if _NOT_FINITE.fullmatch(text):
        return as_json_number(math.inf)
    if text[0] == "." and _STRAY_UNDERSCORE.search(text):
        return text
    digits = _SIGN_AFTER_PREFIX.sub(r"\g<1>0b", text.replace("_", ""))
    integer = _INTEGER.fullmatch(digits)
    if integer:
        sign, magnitude = integer.groups()
        is_bare_octal = magnitude[0] == "0" and magnitude.isdigit()
        number = int(sign + magnitude, 8 if is_bare_octal else 0)
        if -(2**63) <= number < (2**63 if sign else 2**64):
            return number
    if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)):
        return float(digits)
    return text


def _single_precision_text(number: float) -> str:
    """Return the shortest text that gives the same 32-bit float, which is how kubectl writes such a key."""
    single = _to_single(number)
    if math.isinf(single):
        return ".inf" if number > 0 else "-.inf"
    spellings = (f"{single:.{digits}e}" for digits in range(9))
    shortest = next(text for text in spellings if _to_single(float(text)) == single)
    return f"{Decimal(shortest):f}" if -4 <= int(shortest.partition("e")[2]) < 6 else shortest


def _to_single(number: float) -> float:
    return array.array("f", [number])[0]
