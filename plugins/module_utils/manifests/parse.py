"""Split text into documents and read each as JSON or YAML. Each is read alone, so one run finds the faults of all."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..common.errors import InputError, raise_faults
from ..common.limits import Budget, LimitError
from .document import Document
from .json_reader import NotJsonError, read_json
from .yaml_reader import read_yaml

# At the start of a line this ends a document even inside a block scalar, whose own lines are indented.
_SEPARATOR = re.compile(r"^(?:%.*\n){0,8}---(?=[ \t\n]|\Z)", re.MULTILINE)
_JSON_START = re.compile(r'(?:---)?(\s*)(?=(?:\[\s*)?\{\s*["}])')
_HTML_START = re.compile(r"\s*<(!doctype|html|head|body|\?xml)", re.IGNORECASE)
# Past this the text is plainly no manifest, and reading on would only delay the answer.
_MAX_FAULTS = 1000


def parse(text: str, *, name: str, budget: Budget, faults: list[str]) -> Iterator[Document]:
    """Yield the documents that are not empty, and add a fault for each that cannot be read."""
    if _HTML_START.match(text):
        faults.append(f"{name}:1: this is an HTML or XML page, not YAML or JSON (an error or login page, perhaps)")
        return
    for first_line, chunk in split_documents(text):
        budget.documents -= 1
        budget.check(f"{name}:{first_line}")
        try:
            documents = _read(chunk, name, first_line, budget)
        except LimitError:
            raise
        except InputError as error:
            faults.append(str(error))
            if len(faults) > _MAX_FAULTS:
                raise_faults(faults)
        else:
            yield from (document for document in documents if document.value is not None)


def split_documents(text: str) -> Iterator[tuple[int, str]]:
    """Yield the first line number and the text of each document."""
    line, start = 1, 0
    for separator in _SEPARATOR.finditer(text):
        yield line, text[start : separator.start()]
        line += text.count("\n", start, separator.start())
        start = separator.start()
    yield line, text[start:]


def _read(chunk: str, name: str, first_line: int, budget: Budget) -> list[Document]:
    """Read one document as JSON if it looks like JSON, and otherwise, or if that fails, as YAML."""
    if chunk.strip() in ("", "---"):
        return []
    json_fault = None
    json_start = _JSON_START.match(chunk)
    if json_start:
        try:
            return read_json(chunk[json_start.start(1) :], name=name, first_line=first_line, budget=budget)
        except NotJsonError as error:
            json_fault = error
    try:
        return list(read_yaml(chunk, name=name, first_line=first_line, budget=budget))
    except LimitError:
        raise
    except InputError as error:
        raise json_fault or error from None
