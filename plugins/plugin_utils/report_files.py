"""Write the report on all hosts, from the worker process of one of them.

No task is sure to run after the last host has finished, so each host rewrites the whole report. It formats only its
own part, and saves that for the hosts that come later, which just join the parts.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..module_utils.common.errors import SlipwayError
from ..module_utils.common.files import write_whole
from ..module_utils.common.objects import Json
from ..module_utils.results.markdown import as_markdown, markdown_part
from ..module_utils.results.report import as_json, host_entry, json_part
from .shared_state import SharedState


class ReportFormat(NamedTuple):
    part: Callable[[Json, Json], str]
    join: Callable[[Json, Iterable[str]], str]


FORMATS = {".json": ReportFormat(json_part, as_json), ".md": ReportFormat(markdown_part, as_markdown)}


def write_report(path: Path, head: Json, entry: Json, hosts: Sequence[str]) -> None:
    """Add one host's entry to the report. Those of the `hosts` that have none yet are shown as unfinished."""
    form, host, state = FORMATS[path.suffix], entry["host"], SharedState("report", head["playbook"], path)

    def unfinished(name: str) -> str:
        return form.part(head, {"host": name, **host_entry()})

    part = form.part(head, entry)
    with state.entries() as shared:
        finished: list[str] = shared.setdefault("finished", [])
        is_shown_already = host not in finished and part == unfinished(host) and host in shared.get("shown", ())
        if is_shown_already and path.exists():
            return
        if host in finished:
            finished.remove(host)
        if part != unfinished(host):
            state.save(host, part)
            finished.append(host)
        shown = list(dict.fromkeys([*hosts, *finished]))
        text = form.join(head, (state.load(name) if name in finished else unfinished(name) for name in shown))
        try:
            write_whole(path, text.encode())
        except OSError as error:
            raise SlipwayError(f"the report {path} cannot be written: {error.strerror}") from None
        shared["shown"] = shown
