"""Bounds on input, far above real use, that turn a runaway file into a quick and clear refusal."""

from __future__ import annotations

from .errors import InputError

MAX_INPUT_BYTES = 64 * 2**20
MAX_OBJECTS = 50_000
# Templates leave empty documents, which take time to read although they are no objects.
MAX_DOCUMENTS = 200_000
MAX_DEPTH = 200
# Keys and values, with every alias counted at its full size. This bounds memory where bytes do not.
MAX_VALUES = 5_000_000
# Each is kept in memory by itself, to be masked wherever it shows.
MAX_SECRET_LINES = 1_000_000


class LimitError(InputError):
    """Reading stops here, where other faults let it go on to find more."""


def too_large(place: str, max_bytes: int = MAX_INPUT_BYTES) -> LimitError:
    return LimitError(f"{place}: the input is larger than the limit of {max_bytes // 2**20} MiB for one task")


def too_many_objects(place: str) -> LimitError:
    return LimitError(f"{place}: more than the limit of {MAX_OBJECTS:,} objects for one task")


def too_deep(place: str) -> LimitError:
    return LimitError(f"{place}: nested deeper than the limit of {MAX_DEPTH} levels")


class Budget:
    """What is left of one task's limits."""

    def __init__(self) -> None:
        self.documents = MAX_DOCUMENTS
        self.values = MAX_VALUES
        self.secret_lines = MAX_SECRET_LINES
        self.alias_bytes = MAX_INPUT_BYTES

    def check(self, place: str) -> None:
        if self.documents < 0:
            raise LimitError(f"{place}: more than the limit of {MAX_DOCUMENTS:,} documents, empty ones included")
        if self.values < 0:
            raise LimitError(f"{place}: more than the limit of {MAX_VALUES:,} keys and values, with aliases expanded")
        if self.secret_lines < 0:
            raise LimitError(f"{place}: more than the limit of {MAX_SECRET_LINES:,} lines in the values of Secrets")
        if self.alias_bytes < 0:
            raise LimitError(f"{place}: aliases expand to more than the limit of {MAX_INPUT_BYTES // 2**20} MiB")
