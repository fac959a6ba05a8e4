"""Time a command, or watch its memory. Watching costs time, so no run does both."""

from __future__ import annotations

import contextlib
import re
import subprocess
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from sandbox import Cluster

from .contenders import Command

_SAMPLE_SECONDS = 0.03
_QUIET_SECONDS = 1


class Outcome(NamedTuple):
    seconds: float
    output: str


def start(program: list[str], command: Command) -> subprocess.Popen[str]:
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(program, env=command.environment, text=True, **pipes)  # type: ignore[call-overload]


def finish(process: subprocess.Popen[str]) -> str:
    output = process.communicate()[0]
    if process.returncode:
        raise RuntimeError(f"{process.args!r} failed:\n{output[-3000:]}")
    return output


def timed(command: Command) -> Outcome:
    seconds, output = 0.0, ""
    for program in _with_pauses(command):
        started = time.perf_counter()
        output += finish(start(program, command))
        seconds += time.perf_counter() - started
    return Outcome(seconds, output)


def peak_megabytes(command: Command) -> float:
    peaks: list[float] = []
    for program in _with_pauses(command):
        process = start(program, command)
        with sampling_memory(process.pid, peaks):
            finish(process)
    return max(peaks)


def largest_process_megabytes(command: Command) -> float:
    peaks: list[float] = []
    [program] = command.programs
    process = start(program, command)
    with sampling_memory(process.pid, peaks, summed=False):
        finish(process)
    return max(peaks)


@contextlib.contextmanager
def sampling_memory(pid: int, megabytes: list[float], *, summed: bool = True) -> Iterator[None]:
    """Of a process and its descendants together, counting once the pages that they share."""
    done = threading.Event()

    def sample() -> None:
        while not done.wait(_SAMPLE_SECONDS):
            family = list(_family(pid))
            together = sum(_kibibytes(member, "smaps_rollup", "Pss") for member in family if summed)
            # A peak between two samples still shows in the high-water mark of the process that had it.
            largest = max(_kibibytes(member, "status", "VmHWM") for member in family)
            megabytes.append(max(together, largest) * 1024 / 1e6)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield
    finally:
        done.set()
        sampler.join()


def wait_until_quiet(cluster: Cluster) -> None:
    """Controllers that are still busy with one run would slow down the next."""
    earlier, version = None, ""
    while version != earlier:
        time.sleep(_QUIET_SECONDS)
        earlier, version = version, cluster.api.request("GET", "/api/v1/nodes?limit=1")["metadata"]["resourceVersion"]


def _with_pauses(command: Command) -> Iterator[list[str]]:
    for index, program in enumerate(command.programs):
        time.sleep(command.pause if index else 0)
        yield program


def _family(pid: int) -> Iterator[int]:
    yield pid
    with contextlib.suppress(OSError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                yield from _family(int(child))


def _kibibytes(pid: int, file: str, field: str) -> int:
    try:
        found = re.search(rf"^{field}:\s+(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.MULTILINE)
    except OSError:
        return 0
    return int(found[1]) if found else 0
