"""Build JSON values straight from the YAML parser's events.

Skipping PyYAML's nodes and constructors is several times faster, needs no recursion, and lets the limits
stop a runaway document while it is still being read.
"""

from __future__ import annotations

import io
import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from ..common.errors import InputError
from ..common.libraries import yaml
from ..common.limits import MAX_DEPTH, MAX_OBJECTS, Budget, too_deep
from ..common.objects import Json
from .document import ODD_SPACE, Document
from .scalars import ScalarError, as_json_number, as_key, resolve_plain, resolve_tagged

_NO_KEY = object()
_MERGE_KEY = object()
_LIST_ITEM_DEPTH = 3
_MAX_LINES_KEPT = 4 * MAX_OBJECTS
# A key that has its indentation, or the dash of its list item, in its name.
_KEY_WITH_ODD_SPACE = re.compile(rf"-?{ODD_SPACE}")
# Text that would be a list or a mapping, if it had plain spaces.
_STRUCTURE_WITH_ODD_SPACE = re.compile(rf"(-|[\w./-]+:){ODD_SPACE}\s*\S|{ODD_SPACE}+-\s")
_HINTS = [
    (re.compile(symptom, re.MULTILINE), hint)
    for symptom, hint in (
        (r"^ *\t", "YAML is indented with spaces, not tabs"),
        (r"^```", "remove the Markdown fence"),
        (r"^(<{7}|={7}|>{7})", "a merge conflict is not resolved"),
        (r"^ *//", "neither YAML nor JSON has // comments"),
        (rf"(^ *|[-:]){ODD_SPACE}", "there is a no-break space here or on the line above"),
        (r"\".*\\'", "between double quotes, write ' without a backslash"),
        (r"\{[{%]", "if this is a Jinja template, give it as `template`"),
    )
]


def read_yaml(text: str, *, name: str, first_line: int, budget: Budget) -> Iterator[Document]:
    # The C parser takes bytes or exact strings, and not Ansible's subclasses of them.
    data = text.encode("utf-8")
    try:
        parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)(data)
        while parser.check_event():
            if isinstance(parser.get_event(), yaml.DocumentStartEvent):
                yield _Builder(name, first_line, budget).build(parser)
    except yaml.MarkedYAMLError as error:
        # Newer parsers have a limit of their own, which their look-ahead can reach before we see an event.
        if "nesting depth" in (error.problem or ""):
            raise too_deep(f"{name}:{first_line}") from None
        raise InputError(_describe_syntax_error(error, data, name, first_line)) from None
    except yaml.reader.ReaderError as error:
        line = first_line + data.count(b"\n", 0, error.position)
        raise InputError(f"{name}:{line}: a control character is not allowed in YAML") from None


def _describe_syntax_error(error: Any, data: bytes, name: str, first_line: int) -> str:
    """Word the error without PyYAML's snippet of the source, which may show a secret."""
    mark = error.problem_mark
    message = f"{name}:{first_line + mark.line}: invalid YAML at column {mark.column + 1}: {error.problem}"
    if error.context and error.context_mark and error.context_mark.line != mark.line:
        message += f", {error.context} that begins on line {first_line + error.context_mark.line}"
    # The parser often stumbles one line after the mistake.
    nearby = b"".join(itertools.islice(io.BytesIO(data), max(mark.line - 1, 0), mark.line + 1)).decode()
    hint = next((hint for symptom, hint in _HINTS if symptom.search(nearby)), None)
    return f"{message} ({hint})" if hint else message


class _OpenCollection:
    """A mapping or list whose end has not been read yet."""

    __slots__ = ("anchor", "key", "key_event", "merged", "value", "values_before")

    def __init__(self, value: Any, anchor: str | None, values_before: int) -> None:
        self.value = value
        self.anchor = anchor
        self.values_before = values_before
        self.key: Any = _NO_KEY
        self.key_event: Any = None
        self.merged: frozenset[str] = frozenset()


class _Builder:
    """Builds one document from the parser's events."""

    def __init__(self, name: str, first_line: int, budget: Budget) -> None:
        self._name = name
        self._first_line = first_line
        self._budget = budget
        self._document = Document()
        self._open = [_OpenCollection([], None, 0)]
        self._anchors: dict[str, tuple[Any, int]] = {}

    def build(self, parser: Any) -> Document:
        handlers = {
            yaml.ScalarEvent: self._scalar,
            yaml.MappingStartEvent: self._start,
            yaml.SequenceStartEvent: self._start,
            yaml.MappingEndEvent: self._end,
            yaml.SequenceEndEvent: self._end,
            yaml.AliasEvent: self._alias,
        }
        self._document.line = self._line(parser.peek_event())
        roots = self._open[0].value
        while not roots:
            event = parser.get_event()
            try:
                handlers[type(event)](event)
            except ScalarError as error:
                raise InputError(f"{self._place(event)}: {error}") from None
        self._document.value = roots[0]
        return self._document

    def _line(self, event: Any) -> int:
        return self._first_line + event.start_mark.line

    def _place(self, event: Any) -> str:
        return f"{self._name}:{self._line(event)}"

    def _scalar(self, event: Any) -> None:
        value = event.value
        if event.tag is not None:
            value = resolve_tagged(value, event.tag)
        elif not event.style:
            parent = self._open[-1]
            if value == "<<" and parent.key is _NO_KEY and isinstance(parent.value, dict):
                parent.key = _MERGE_KEY
                return
            if not value.isascii():
                self._note_odd_space(parent, event)
            value = resolve_plain(value)
        if event.anchor:
            self._anchors[event.anchor] = (value, 0)
        self._add(value, event)

    def _note_odd_space(self, parent: _OpenCollection, event: Any) -> None:
        """Record a special space that changes the structure. In a value on its key's line, any space may be meant."""
        is_text = isinstance(parent.key, str) and parent.key_event.start_mark.line == event.start_mark.line
        pattern = (
            _KEY_WITH_ODD_SPACE
            if parent.key is _NO_KEY and isinstance(parent.value, dict)
            else _STRUCTURE_WITH_ODD_SPACE
        )
        if not (is_text or self._document.odd_space_line) and pattern.match(event.value):
            self._document.odd_space_line = self._line(event)

    def _start(self, event: Any) -> None:
        if len(self._open) > MAX_DEPTH:
            raise too_deep(self._place(event))
        value: Any = {} if isinstance(event, yaml.MappingStartEvent) else []
        if len(self._open) <= _LIST_ITEM_DEPTH and len(self._document.lines) < _MAX_LINES_KEPT:
            self._document.lines[id(value)] = self._line(event)
        self._open.append(_OpenCollection(value, event.anchor, self._budget.values))

    def _end(self, event: Any) -> None:
        closed = self._open.pop()
        if closed.anchor:
            self._anchors[closed.anchor] = (closed.value, closed.values_before - self._budget.values)
        self._add(closed.value, event)

    def _alias(self, event: Any) -> None:
        if event.anchor not in self._anchors:
            raise ScalarError("an alias has no complete anchor before it (quote a value that begins with *)")
        original, size = self._anchors[event.anchor]
        self._budget.values -= size
        self._budget.check(self._place(event))
        if len(self._open) + _depth(original) > MAX_DEPTH:
            raise too_deep(self._place(event))
        # A copy, so that changing one object never changes another.
        text = json.dumps(original)
        self._budget.alias_bytes -= len(text)
        self._budget.check(self._place(event))
        self._add(json.loads(text), event)

    def _add(self, value: Any, event: Any) -> None:
        self._budget.values -= 1
        if self._budget.values < 0:
            self._budget.check(self._place(event))
        parent = self._open[-1]
        is_mapping = isinstance(parent.value, dict)
        if is_mapping and parent.key is _NO_KEY:
            parent.key = key = as_key(value)
            parent.key_event = event
            if key in parent.value and key not in parent.merged:
                self._report_repeated_key(key, event)
            return
        if isinstance(value, (int, float)):
            value = as_json_number(value)
        if not is_mapping:
            parent.value.append(value)
        elif parent.key is _MERGE_KEY:
            self._merge(parent, value, event)
        else:
            parent.value[parent.key] = value
        parent.key = _NO_KEY

    def _report_repeated_key(self, key: str, event: Any) -> None:
        if key == "kind" and len(self._open) == 2:
            raise ScalarError("a second `kind` in one document; a `---` is missing between two objects")
        self._document.warn(f"{self._place(event)}: the key {key!r} is repeated; the last one wins")

    def _merge(self, parent: _OpenCollection, value: Any, event: Any) -> None:
        merged: Json = {}
        for mapping in reversed(value if isinstance(value, list) else [value]):
            if not isinstance(mapping, dict):
                raise ScalarError("`<<` takes a mapping or a list of mappings")
            merged.update(mapping)
        for key in sorted(merged.keys() & parent.value.keys() - parent.merged):
            self._document.warn(
                f"{self._place(event)}: `<<` overrides the key {key!r} above it, as in kubectl; put `<<` first"
            )
        parent.value.update(merged)
        parent.merged |= merged.keys()


def _depth(value: Any) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0
