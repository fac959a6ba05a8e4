"""The causes in a Status from the API server, each about one field. cluster/errors.py parses them for the planners."""

from __future__ import annotations

import enum
from typing import NamedTuple


class Fault(enum.Enum):
    CONFLICT = enum.auto()
    REQUIRED = enum.auto()
    # It cannot stand beside another field.
    EXCLUDED = enum.auto()
    NULL = enum.auto()
    # Two list items have the same value in a field that must be unique, such as a port's name.
    DUPLICATE_VALUE = enum.auto()
    # Two list items have the same merge key, which is valid but beyond server-side apply.
    DUPLICATE_KEY = enum.auto()
    # Another Service has the port or address.
    ALLOCATED = enum.auto()
    OTHER = enum.auto()


class StatusCause(NamedTuple):
    fault: Fault
    # As the server spells it, such as `spec.ports[0].name`.
    field: str
    # For a conflict: who owns the field, and whether through a subresource.
    manager: str = ""
    is_subresource: bool = False
    # For a duplicate key: the fields that make up the key.
    keys: tuple[str, ...] = ()
