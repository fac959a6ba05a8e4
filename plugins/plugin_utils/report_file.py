"""One report that the workers of all hosts keep up to date.

No task is sure to run after the last host has finished, so each host writes the whole report as it then stands.
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from ..module_utils.common.errors import InputError, SlipwayError
from ..module_utils.common.objects import Json
from ..module_utils.results.markdown import as_markdown
from ..module_utils.results.report import build_report, host_entry

_FORMS: dict[str, Callable[[Json], str]] = {
    ".json": lambda report: json.dumps(report, indent=2) + "\n",
    ".md": as_markdown,
}


class ReportFile:
    def __init__(self, path: str, playbook: str, *, check_mode: bool, run_directory: str) -> None:
        """`run_directory` is shared by the workers of this run, and by no other run."""
        self.path = Path(os.path.abspath(os.path.expanduser(path)))
        if self.path.suffix not in _FORMS:
            raise InputError(f"bootstrap_report must end in .json or .md: {path}")
        self._playbook = playbook
        self._check_mode = check_mode
        key = hashlib.sha256(os.fsencode(f"{playbook} {self.path}")).hexdigest()
        self._entries = Path(run_directory, f"slipway-report-{key}")

    def record(self, host: str, entry: Json, all_hosts: Sequence[str]) -> None:
        try:
            with self._entries.open("a+", encoding="utf-8") as log:
                fcntl.flock(log, fcntl.LOCK_EX)
                print(json.dumps({host: entry}), file=log, flush=True)
                log.seek(0)
                entries = {name: host_entry() for name in all_hosts}
                for line in log:
                    entries.update(json.loads(line))
                self._write(build_report(self._playbook, entries, check_mode=self._check_mode))
        except OSError as error:
            raise SlipwayError(f"the report {self.path} cannot be written: {error.strerror}") from None

    def _write(self, report: Json) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path.with_name(f".{self.path.name}.{os.getpid()}")
        try:
            draft.write_text(_FORMS[self.path.suffix](report), encoding="utf-8")
            draft.replace(self.path)
        finally:
            draft.unlink(missing_ok=True)
