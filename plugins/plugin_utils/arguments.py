"""Turn what Ansible hands to a plugin into plain Python values."""

from __future__ import annotations

import datetime
import math
from collections.abc import Mapping
from typing import Any

from ..module_utils.common.limits import MAX_DEPTH, too_deep


def plain(value: Any, depth: int = 0) -> Any:
    """Ansible's tagged, lazy and encrypted values as built-in types, which no templating can touch again."""
    if depth > MAX_DEPTH:
        raise too_deep("the task's arguments")
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        return int(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, Mapping):
        return {_key(plain(key)): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, (list, tuple, set)):
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, datetime.date):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, bytes):
        return bytes.decode(value, "utf-8", "surrogateescape")
    # Before 2.19, the methods of unsafe text return unsafe text.
    return str.encode(str(value), "utf-8", "surrogatepass").decode("utf-8", "surrogatepass")


def _key(key: Any) -> str:
    return str(key).lower() if isinstance(key, bool) else str(key)
