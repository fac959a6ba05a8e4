"""Take out what Ansible's `omit` stands in for. In text, and before ansible-core 2.19, it is a placeholder."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from typing import Any


def drop_omitted(value: Any, placeholder: str) -> None:
    """Remove, in place, each key and list item whose whole value is the placeholder."""
    if isinstance(value, dict):
        for key in [key for key, item in value.items() if item == placeholder]:
            del value[key]
        for item in value.values():
            drop_omitted(item, placeholder)
    elif isinstance(value, list):
        value[:] = [item for item in value if item != placeholder]
        for item in value:
            drop_omitted(item, placeholder)


def omit_faults(value: Any, placeholder: str) -> Iterator[str]:
    """For what `drop_omitted` had to leave. No value is quoted: it may be a Secret's."""
    # Whole groups of three bytes are encoded the same whatever follows them.
    encoded = base64.b64encode(placeholder.encode()[: len(placeholder) // 3 * 3]).decode()
    for path, text in _texts(value, ""):
        if placeholder in text.lower() or encoded in text:
            place = path.lstrip(".").replace(placeholder, "(omit)")
            yield f"{place}: `omit` must be the whole value of a key or list item, with no filter after it"


def _texts(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}", str(key)
            yield from _texts(item, f"{path}.{key}")
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _texts(item, f"{path}[{index}]")
