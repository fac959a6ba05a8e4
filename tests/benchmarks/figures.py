"""What was measured, and how it is printed."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field


@dataclass
class Figures:
    """Of one contender on one input. Each pair is for the first run and the unchanged one."""

    samples: list[tuple[float, float]] = field(default_factory=list)
    requests: tuple[int, int] | None = None
    megabytes: float | None = None
    tasks: int = 0

    @property
    def first(self) -> float:
        return statistics.median(first for first, _unchanged in self.samples)

    @property
    def unchanged(self) -> float:
        return statistics.median(unchanged for _first, unchanged in self.samples)


def print_table(title: str, head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [" | ".join(map(str, row)) for row in (head, ["---"] * len(head), *rows)]
    print(f"\n## {title}\n", *(f"| {line} |" for line in lines), "", sep="\n", flush=True)


def print_comparison(title: str, figures: dict[str, Figures]) -> None:
    rows = [
        (
            who,
            _with_range([first for first, _unchanged in each.samples]),
            _with_range([unchanged for _first, unchanged in each.samples]),
            "{} / {}".format(*each.requests) if each.requests else "",
            each.tasks or "",
            f"{each.megabytes:.0f}" if each.megabytes else "",
        )
        for who, each in figures.items()
    ]
    print_table(title, ("", "first, s", "unchanged, s", "requests", "tasks", "peak MB"), rows)


def _with_range(seconds: Sequence[float]) -> str:
    return f"{statistics.median(seconds):.2f} ({min(seconds):.2f} to {max(seconds):.2f})"


def print_target(what: str, value: float, *, at_least: float = 0, at_most: float = float("inf")) -> None:
    bound = f"at least {at_least:g}" if at_least else f"at most {at_most:.3g}"
    print(f"{'met   ' if at_least <= value <= at_most else 'MISSED'} {what}: {value:.2f}, {bound}", flush=True)
