"""Wording shared by all messages."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterable, Sequence

MAX_MESSAGE_LINES = 30


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def one_line(text: str, limit: int = 600) -> str:
    """Flatten text from the cluster. Control characters go, since they could rewrite the user's terminal."""
    words = " ".join(text[: limit * 4].split())
    printable = "".join(character for character in words if character.isprintable())
    return printable if len(printable) <= limit else printable[: limit - 3] + "..."


def some(names: Sequence[object], limit: int = 3) -> str:
    shown = ", ".join(str(name) for name in names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit} more"


def closest(word: str, candidates: Iterable[str]) -> str | None:
    by_folded = {candidate.lower(): candidate for candidate in candidates}
    matches = difflib.get_close_matches(word.lower(), by_folded, n=1, cutoff=0.7)
    return by_folded[matches[0]] if matches else None


def did_you_mean(word: str, candidates: Iterable[str]) -> str:
    match = closest(word, candidates)
    return f" (did you mean {match}?)" if match else ""


def bounded(paragraphs: Sequence[Sequence[str]], limit: int = MAX_MESSAGE_LINES - 3) -> list[str]:
    """Join the paragraphs that fit, and say how many did not."""
    lines: list[str] = []
    for index, paragraph in enumerate(paragraphs):
        if lines and len(lines) + len(paragraph) > limit:
            return [*lines, f"... and {count(len(paragraphs) - index, 'more cause')}"]
        lines.extend(paragraph[:limit])
    return lines


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def aligned(rows: Sequence[Sequence[str]], right: Collection[int] = ()) -> list[str]:
    """The lines of a table. `right` are the columns that are flush right."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    pads = [str.rjust if index in right else str.ljust for index in range(len(widths))]
    return ["  ".join(pad(cell, width) for pad, cell, width in zip(pads, row, widths)).rstrip() for row in rows]
