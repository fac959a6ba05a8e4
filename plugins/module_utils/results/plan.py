"""Format what check mode found as the lines of a plan, for the terminal."""

from __future__ import annotations

from collections.abc import Sequence

from ..common.objects import Json
from ..common.text import one_line
from .review import Review, Style

_STYLE = Style(lambda text: one_line(text, 2000), "->", max_created=5, max_updated=8, max_deleted=50)


def plan_lines(rows: Sequence[Json]) -> list[str]:
    review, lines = Review(rows, _STYLE, is_plan=True), []
    for title, own in review.risks().items():
        lines += [f"{title}:", *(f"  {'    ' * depth}{text}" for depth, text in own), ""]
    if rest := review.rest():
        lines += [*(("", "  ", "      ")[depth] + text for depth, text in rest), ""]
    return [*lines, _totals(rows)]


def _totals(rows: Sequence[Json]) -> str:
    if not any(row["changed"] for row in rows):
        is_complete = not any(row["status"] in ("failed", "skipped") for row in rows)
        return "Nothing would change." if is_complete else "The plan is incomplete."
    created, updated, pruned, deleted, unchanged = (
        sum(row[key] for row in rows) for key in ("created", "updated", "pruned", "deleted", "unchanged")
    )
    return f"{created} to create, {updated} to update, {pruned + deleted} to delete, {unchanged} unchanged."
