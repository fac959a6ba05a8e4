"""The parent process of a cluster's programs. It ends them and removes their state when its owner is gone.

An owner that receives SIGKILL cannot tidy up, so a separate process has to. This file runs as a script, on the
standard library alone. It reads one JSON command a line from standard input, and answers each on standard output.
"""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import select
import shutil
import signal
import subprocess
import sys
from typing import Any

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36


class Guardian:
    def __init__(self, directory: str) -> None:
        self._directory = directory
        self._programs: dict[str, subprocess.Popen[bytes]] = {}
        self._cgroups: list[str] = []
        self._libc = ctypes.CDLL(None)
        # Adopting orphans makes it possible to wait for grandchildren too.
        self._libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def start(self, name: str, argv: list[str], env: dict[str, str], log: str) -> int:
        with open(log, "ab") as output:
            self._programs[name] = subprocess.Popen(
                argv,
                env=env,
                cwd=self._directory,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                # Covers the guardian itself being killed. It has one thread, so the signal cannot come early.
                preexec_fn=lambda: self._libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0),
            )
        return self._programs[name].pid

    def kill(self, name: str) -> None:
        if program := self._programs.pop(name, None):
            program.kill()
            program.wait()

    def exited(self) -> list[str]:
        return [name for name, program in self._programs.items() if program.poll() is not None]

    def adopt_cgroups(self, paths: list[str]) -> None:
        self._cgroups += paths

    def clean_up(self) -> None:
        for program in self._programs.values():
            program.kill()
        with contextlib.suppress(ChildProcessError):
            while True:
                os.wait()
        shutil.rmtree(self._directory, ignore_errors=True)
        for cgroup in self._cgroups:
            for path, _directories, _files in os.walk(cgroup, topdown=False):
                os.rmdir(path)


def serve(guardian: Guardian, owner: int) -> None:
    # A fork of the owner can keep the pipe open, so the end of input is not the only sign to look for.
    while os.getppid() == owner:
        if not select.select([sys.stdin], [], [], 0.5)[0]:
            continue
        command = json.loads(sys.stdin.readline() or "null")
        if command is None:
            return
        reply: dict[str, Any]
        try:
            reply = {"result": getattr(guardian, command.pop("action"))(**command)}
        except OSError as error:
            reply = {"error": str(error)}
        os.write(sys.stdout.fileno(), json.dumps(reply).encode() + b"\n")


def main() -> None:
    guardian = Guardian(sys.argv[1])
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        with contextlib.suppress(BrokenPipeError, KeyboardInterrupt):
            serve(guardian, owner=int(sys.argv[2]))
    finally:
        guardian.clean_up()


if __name__ == "__main__":
    main()
