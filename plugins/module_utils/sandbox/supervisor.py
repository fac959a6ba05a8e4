"""Run programs under a guardian process, so that none outlives the caller."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, TypeVar, cast

from ..common.errors import SlipwayError
from . import guardian

T = TypeVar("T")


class Supervisor:
    """Owns a temporary directory and the programs that work in it."""

    def __init__(self, parent: Path | None = None) -> None:
        self.directory = Path(tempfile.mkdtemp(prefix="slipway-sandbox-", dir=parent))
        self._lock = threading.Lock()
        self._guardian = subprocess.Popen(
            [sys.executable, "-I", "-S", guardian.__file__, str(self.directory), str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Out of reach of Ctrl-C, and of other signals to the owner's process group.
            start_new_session=True,
        )

    def start(self, name: str, argv: Sequence[str], env: Mapping[str, str]) -> int:
        """Start a program with exactly this environment and its output in `<name>.log`; return its process id."""
        return self._ask("start", name=name, argv=list(argv), env=dict(env), log=str(self._log(name)))

    def kill(self, name: str) -> None:
        self._ask("kill", name=name)

    def adopt_cgroups(self, paths: Sequence[Path]) -> None:
        """Have these cgroups removed once every program has ended."""
        self._ask("adopt_cgroups", paths=[str(path) for path in paths])

    def check(self) -> None:
        """Raise, with the end of its log, if a program has exited."""
        if exited := self._ask("exited"):
            raise SlipwayError(f"{', '.join(exited)} exited.\n{self._log_ends(exited)}")

    def wait_for(self, find: Callable[[], T | None], what: str, timeout: float = 120) -> T:
        """Poll until `find` returns something, and return that. Give up at once when a program has exited."""
        started = time.monotonic()
        while not (found := find()):
            self.check()
            waited = time.monotonic() - started
            if waited > timeout:
                names = sorted(log.stem for log in self.directory.glob("*.log"))
                raise SlipwayError(f"Waited {timeout:g}s for {what}.\n{self._log_ends(names)}")
            time.sleep(min(0.01 + waited / 50, 0.25))
        return found

    def close(self) -> None:
        """Kill every program and remove the directory."""
        if self._guardian.returncode is None:
            with self._lock:
                self._guardian.communicate(b"null\n", timeout=60)

    def _ask(self, action: str, **arguments: Any) -> Any:
        commands, replies = cast(IO[bytes], self._guardian.stdin), cast(IO[bytes], self._guardian.stdout)
        with self._lock:
            with contextlib.suppress(BrokenPipeError):
                commands.write(json.dumps({"action": action, **arguments}).encode() + b"\n")
                commands.flush()
            line = replies.readline()
        reply = json.loads(line) if line else {"error": "The sandbox's guardian process has ended."}
        if "error" in reply:
            raise SlipwayError(reply["error"])
        return reply["result"]

    def _log(self, name: str) -> Path:
        return self.directory / f"{name}.log"

    def _log_ends(self, names: Sequence[str]) -> str:
        return "\n".join(f"--- {name}\n{self._log(name).read_text(errors='replace')[-3000:]}" for name in names)
