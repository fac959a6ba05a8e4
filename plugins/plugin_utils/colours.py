"""Choose the colour of each line of a plan or a table, from Ansible's own settings."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ansible import constants

from ..module_utils.common.objects import Json
from ..module_utils.results.review import BAD

# A line, and the name of its colour if it has one.
Coloured = tuple[str, "str | None"]


def coloured_plan(lines: Iterable[str]) -> list[Coloured]:
    by_start = {
        ("Trouble:", "Would be DELETED"): constants.COLOR_ERROR,
        ("New or wider rights:", "keeps "): constants.COLOR_WARN,
        ("- ", "! "): constants.COLOR_DIFF_REMOVE,
        ("+ ",): constants.COLOR_DIFF_ADD,
        ("~ ",): constants.COLOR_CHANGED,
        ("Nothing would change.",): constants.COLOR_OK,
    }
    return [
        (line, next((colour for starts, colour in by_start.items() if line.lstrip().startswith(starts)), None))
        for line in lines
    ]


def coloured_table(lines: Sequence[str], row_colours: Sequence[str | None]) -> list[Coloured]:
    """Colour a table's rows. Its head, and any lines after the rows, stay plain."""
    return list(zip(lines, [None, *row_colours, *[None] * len(lines)]))


def colour_of_addon(row: Json) -> str:
    if row["status"] in ("skipped", "disabled", "not selected"):
        return constants.COLOR_SKIP
    if row["status"] in BAD:
        return constants.COLOR_ERROR
    return colour_of_change(row["changed"])


def colour_of_change(is_changed: bool) -> str:
    return constants.COLOR_CHANGED if is_changed else constants.COLOR_OK


def colour_of_state(state: str) -> str:
    """Return the colour of a row of the status table."""
    if state == "unreachable":
        return constants.COLOR_UNREACHABLE
    if state.endswith(("failed", "damaged")):
        return constants.COLOR_ERROR
    return constants.COLOR_OK if state.endswith("deployed") else constants.COLOR_CHANGED
