"""Remove values that are Ansible's `omit`, which arrives as a placeholder in text, and before ansible-core 2.19."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from typing import Any

from ..common.trees import walk
from .check import field_path


def drop_omitted(value: Any, placeholder: str) -> None:
    """Remove, in place, each key and list item whose whole value is the placeholder."""
    for _at, parent in walk(value):
        if isinstance(parent, dict):
            for key in [key for key, item in parent.items() if item == placeholder]:
                del parent[key]
        elif isinstance(parent, list):
            parent[:] = [item for item in parent if item != placeholder]


def omit_faults(value: Any, placeholder: str) -> Iterator[str]:
    """Yield a fault for each placeholder that `drop_omitted` left. No value is quoted, as it may be a Secret's."""
    # Whole groups of three bytes are encoded the same whatever follows them.
    encoded = base64.b64encode(placeholder.encode()[: len(placeholder) // 3 * 3]).decode()
    for at, item in walk(value):
        texts = [each for each in (*at[-1:], item) if isinstance(each, str)]
        if any(placeholder in text.lower() or encoded in text for text in texts):
            place = field_path(at).replace(placeholder, "(omit)")
            yield f"{place}: `omit` must be the whole value of a key or list item, with no filter after it"
