"""Turn what Ansible passes to a plugin into plain Python values, before any option is checked."""

from __future__ import annotations

import datetime
import math
from collections.abc import Mapping
from typing import Any

from ansible.release import __version__ as ansible_version

from ..module_utils.common.limits import MAX_DEPTH, too_deep
from ..module_utils.common.objects import Json
from ..module_utils.manifests.omit import drop_omitted

# That release of ansible-core changed how values are templated, marked and printed.
BEFORE_2_19 = tuple(map(int, ansible_version.split(".")[:2])) < (2, 19)


def plain_arguments(arguments: Mapping[str, Any], omit: str) -> Json:
    """Return the arguments as plain values, without the placeholder `omit`, which Ansible leaves in lists."""
    converted = plain(arguments)
    drop_omitted(converted, omit)
    return converted


def plain(value: Any, depth: int = 0) -> Any:
    """Convert Ansible's tagged, lazy and encrypted values to built-in types, which are never templated again."""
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
