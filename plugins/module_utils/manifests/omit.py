"""Take out what Ansible's `omit` stands in for. In text, and before ansible-core 2.19, it is a placeholder."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from typing import Any

from ..common.trees import walk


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
    for at, item in walk(value):
        texts = [each for each in (*at[-1:], item) if isinstance(each, str)]
        if any(placeholder in text.lower() or encoded in text for text in texts):
            path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in at)
            place = path.lstrip(".").replace(placeholder, "(omit)")
            yield f"{place}: `omit` must be the whole value of a key or list item, with no filter after it"
