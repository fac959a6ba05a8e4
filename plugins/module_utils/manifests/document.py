"""One parsed YAML or JSON document."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

# More than are ever shown. A runaway document could otherwise fill memory with them.
_MAX_WARNINGS = 100


@dataclass
class Document:
    value: Any = None
    line: int = 1
    # First lines of the mappings near the top, by `id`, so that each item of a List has its own place.
    lines: dict[int, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def warn(self, message: str) -> None:
        if len(self.warnings) < _MAX_WARNINGS:
            self.warnings.append(message)
