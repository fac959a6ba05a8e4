"""Read one JSON value, or several in a row. parse.py tries this before the YAML reader on text that looks like JSON."""

from __future__ import annotations

import json
import re
from collections import Counter
from typing import Any

from ..common.errors import InputError
from ..common.limits import MAX_DEPTH, MAX_OBJECTS, Budget, too_deep, too_many_objects
from ..common.objects import Json
from .decode import BOM
from .document import Document
from .scalars import ScalarError, as_json_number

_GAP = re.compile(rf"[\s{BOM}]*")
_STRING = re.compile(r'"[^"]*"')


class NotJsonError(InputError):
    """The text is not JSON, but may still be YAML in flow style."""


def read_json(text: str, *, name: str, first_line: int, budget: Budget) -> list[Document]:
    documents: list[Document] = []
    repeated: list[tuple[Json, str]] = []

    def to_mapping(pairs: list[tuple[str, Any]]) -> Json:
        mapping = dict(pairs)
        if len(mapping) < len(pairs):
            counts = Counter(key for key, _value in pairs)
            repeated.extend((mapping, key) for key, count in counts.items() if count > 1)
        return mapping

    decoder = json.JSONDecoder(object_pairs_hook=to_mapping, parse_float=_number, parse_constant=_number)
    cost = _count_values(text, limit=budget.values)
    budget.values -= cost
    budget.check(f"{name}:{first_line}")
    line, counted, start = first_line, 0, _skip_gap(text, 0)
    while start < len(text):
        line += text.count("\n", counted, start)
        counted, place = start, f"{name}:{line}"
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            budget.values += cost
            fault = f"{name}:{first_line + error.lineno - 1}: invalid JSON at column {error.colno}: {error.msg}"
            raise NotJsonError(fault) from None
        except RecursionError:
            raise too_deep(place) from None
        except ScalarError as error:
            raise InputError(f"{place}: {error}") from None
        except ValueError:
            raise InputError(f"{place}: a number has too many digits") from None
        _check_depth(value, place)
        if any(mapping is value and key == "kind" for mapping, key in repeated):
            raise InputError(f"{place}: a second `kind` in one object")
        documents.append(Document(value, line))
        for _mapping, key in repeated:
            documents[-1].warn(f"{place}: the key {key!r} is repeated; the last one wins")
        repeated.clear()
        if len(documents) > MAX_OBJECTS:
            raise too_many_objects(place)
        start = _skip_gap(text, end)
    return documents


def _number(text: str) -> float:
    return as_json_number(float(text))


def _skip_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _count_values(text: str, *, limit: int) -> int:
    """Estimate the number of values before parsing, because the parser cannot be stopped while it fills memory."""
    # With the escapes gone, a string is found without backtracking, which would need memory for each escape.
    text = text.replace("\\\\", "").replace('\\"', "")

    def punctuation(start: int, end: int) -> int:
        return sum(text.count(mark, start, end) for mark in ",:[{")

    total, position = 0, 0
    for index, string in enumerate(_STRING.finditer(text)):
        total += punctuation(position, string.start())
        position = string.end()
        if total > limit or index > limit:
            return limit + 1
    return total + punctuation(position, len(text))


def _check_depth(value: Any, place: str) -> None:
    level = [value] if isinstance(value, (dict, list)) else []
    for _depth in range(MAX_DEPTH):
        children = (child for parent in level for child in (parent.values() if isinstance(parent, dict) else parent))
        level = [child for child in children if isinstance(child, (dict, list))]
        if not level:
            return
    raise too_deep(place)
