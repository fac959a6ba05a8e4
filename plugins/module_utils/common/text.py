"""Format text for messages: counts, lists, tables, and suggestions for typing mistakes."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Iterable, Sequence

MAX_MESSAGE_LINES = 30
_SERIES = re.compile(r"[-_.]?\d+|[-_.][a-z]$")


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


def is_near_miss(word: str, name: str) -> bool:
    """Return whether `word` looks like `name` with a typing mistake.

    This is much stricter than `closest`, because callers refuse the input on its word. It allows another letter case,
    one wrong, missing, extra or swapped letter, and in a long word two missing or extra ones. Names that differ only
    in a number or a one-letter suffix, such as key1 and key2 or zone-a and zone-b, belong to a series.
    """
    short, long = sorted((word.lower(), name.lower()), key=len)
    if short == long:
        return word != name
    if len(long) < 3 or _SERIES.sub("", short) == _SERIES.sub("", long):
        return False
    if len(short) < len(long):
        letters = iter(long)
        return len(long) - len(short) <= (2 if len(short) >= 6 else 1) and all(each in letters for each in short)
    first, *others = [index for index in range(len(long)) if short[index] != long[index]]
    return not others or (others == [first + 1] and sorted(short) == sorted(long))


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
    """Return the lines of a table. `right` are the columns that are flush right."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    pads = [str.rjust if index in right else str.ljust for index in range(len(widths))]
    return ["  ".join(pad(cell, width) for pad, cell, width in zip(pads, row, widths)).rstrip() for row in rows]
