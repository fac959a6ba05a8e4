"""One report that the workers of all hosts keep up to date.

No task is sure to run after the last host has finished, so each host writes the whole report as it then stands.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..module_utils.common.errors import InputError, SlipwayError
from ..module_utils.common.files import absolute, write_whole
from ..module_utils.common.objects import Json
from ..module_utils.results.markdown import as_markdown
from ..module_utils.results.report import as_json, build_report, host_entry
from .shared_log import SharedLog

_FORMS: dict[str, Callable[[Json], str]] = {
    ".json": as_json,
    ".md": as_markdown,
}


class ReportFiles:
    def __init__(self, given: object, playbook: str, *, check_mode: bool) -> None:
        """`given` is a path, or a list of them."""
        names = list(map(str, given if isinstance(given, list) and given else [given]))
        self.paths = list(map(absolute, names))
        for name, path in zip(names, self.paths):
            if path.suffix not in _FORMS:
                raise InputError(f"bootstrap_report must end in .json or .md: {name}")
        self._playbook = playbook
        self._check_mode = check_mode

    def record(self, host: str, entry: Json, all_hosts: Sequence[str]) -> None:
        for path in self.paths:
            try:
                with SharedLog("report", self._playbook, path).entries() as entries:
                    entries[host] = entry
                    every = {**{name: host_entry() for name in all_hosts}, **entries}
                    report = build_report(self._playbook, every, check_mode=self._check_mode)
                    write_whole(path, _FORMS[path.suffix](report).encode())
            except OSError as error:
                raise SlipwayError(f"the report {path} cannot be written: {error.strerror}") from None
