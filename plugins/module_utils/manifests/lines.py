"""Find the line of a field in a manifest's text. This runs only after a refusal, so loading need not keep lines."""

from __future__ import annotations

import re
from typing import Any

from ..common.libraries import yaml
from .decode import decode
from .parse import split_documents

# The server writes `spec.ports[0].name`, `.spec.containers[name="app"].image` and `data[key]`.
_STEP = re.compile(r'\[((?:[^\]"]|"(?:[^"\\]|\\.)*")*)\]|\.')
_KEY = re.compile(r'(\w+)="?((?<=")(?:[^"\\]|\\.)*|[^,"]*)')


def line_of_field(data: bytes, object_line: int, field: str) -> int:
    """Return the line of a field, or else of the nearest field around it, or else of the object."""
    first_line, text = [each for each in split_documents(decode(data, "")) if each[0] <= object_line][-1]
    try:
        root = yaml.compose(text.encode(), Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.YAMLError:
        return object_line
    items = (item for holder in (root, _entry(root, "items")[1]) for item in _items(holder))
    node = next((item for item in items if first_line + item.start_mark.line == object_line), root)
    line = object_line
    while field := field.removeprefix("."):
        mark, node, field = _step(node, field)
        if mark is None:
            break
        line = first_line + mark.start_mark.line
    return line


def _step(node: Any, field: str) -> tuple[Any, Any, str]:
    """Follow the first part of a field. Return the node that has its line, its value, and the rest of the field."""
    bracket = _STEP.match(field)
    if bracket:
        inside, rest = bracket[1] or "", field[bracket.end() :]
        if not _items(node):
            return (*_entry(node, inside), rest)
        found = (item for index, item in enumerate(_items(node)) if inside == str(index) or _has_keys(item, inside))
        item = next(found, None)
        return item, item, rest
    # A key may have dots of its own, so the longest one that fits is taken.
    for end in reversed([*(step.start() for step in _STEP.finditer(field)), len(field)]):
        key, value = _entry(node, field[:end])
        if key is not None:
            return key, value, field[end:]
    return None, None, ""


def _items(node: Any) -> list[Any]:
    return node.value if isinstance(node, yaml.SequenceNode) else []


def _entry(node: Any, name: str) -> tuple[Any, Any]:
    """Return the key node and the value node of a mapping's entry. Of repeated keys, the last one counts."""
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return next(((key, value) for key, value in reversed(pairs) if key.value == name), (None, None))


def _has_keys(item: Any, keys: str) -> bool:
    """Return whether a list item has merge keys such as `name="app"`. It may leave out one that has a default."""
    found = [(_entry(item, name)[1], text) for name, text in _KEY.findall(keys)]
    return any(node for node, _text in found) and all(node is None or node.value == text for node, text in found)
