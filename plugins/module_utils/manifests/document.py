"""The parsed document that the YAML and JSON readers both return."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

# More than are ever shown. A runaway document could otherwise fill memory with them.
_MAX_WARNINGS = 100
# Text that is copied from a web page or a chat may have these in place of spaces.
ODD_SPACE = "[\xa0\u1680\u2000-\u200b\u202f\u205f\u2060\u3000]"
ODD_SPACE_FAULT = "YAML reads a no-break space or another special space as text; replace it with a plain space"


@dataclass
class Document:
    value: Any = None
    line: int = 1
    # First lines of the mappings near the top, by `id`, so that each item of a List has its own line number.
    lines: dict[int, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    # The first line on which a no-break space or the like stands where YAML needs a plain one, or 0.
    odd_space_line: int = 0

    def spacing_faults(self, name: str) -> list[str]:
        """Return a fault if a special space gives the document another structure than the one its author sees."""
        return [f"{name}:{self.odd_space_line}: {ODD_SPACE_FAULT}"] if self.odd_space_line else []

    def warn(self, message: str) -> None:
        if len(self.warnings) < _MAX_WARNINGS:
            self.warnings.append(message)
