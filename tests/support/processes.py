"""Find the processes that a test has left behind."""

from contextlib import suppress
from pathlib import Path


def processes_mentioning(text):
    found = []
    for command_line in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if text.encode() in command_line.read_bytes():
                found.append(int(command_line.parent.name))
    return found
