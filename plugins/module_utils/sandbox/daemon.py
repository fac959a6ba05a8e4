"""Keep a sandbox up until its state file is removed. lifecycle.py starts this as a process of its own."""

from __future__ import annotations

import os
import shutil
import signal
import sys
import threading
import time
from pathlib import Path

from ..common.errors import SlipwayError
from ..common.threads import start_thread
from .lifecycle import SandboxFiles
from .programs import find_programs
from .sandbox import Sandbox

_POLL_SECONDS = 0.1


def keep_up(files: SandboxFiles, version: str | None, nodes: int) -> None:
    version, programs = find_programs(version)
    with Sandbox(programs, nodes=nodes, parent=files.directory) as sandbox:
        # The copy keeps the mode, so only its owner can read it.
        shutil.copy(sandbox.kubeconfig, files.directory / "kubeconfig")
        (files.directory / "kubeconfig").replace(files.kubeconfig)
        files.write_state(kubernetes_version=version, nodes=nodes, server=sandbox.url)
        while True:
            sandbox.check_programs()
            time.sleep(10 * _POLL_SECONDS)


def _interrupt_when_unwanted(files: SandboxFiles, lock: int) -> None:
    """Interrupt the main thread once the state file is gone, or the directory has become another sandbox's."""
    try:
        while files.state.exists() and os.path.samestat(os.fstat(lock), files.lock.stat()):
            time.sleep(_POLL_SECONDS)
    except OSError:
        pass
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def main() -> None:
    kubeconfig, lock, version, nodes = sys.argv[1:]
    files = SandboxFiles(Path(kubeconfig))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        start_thread(lambda: _interrupt_when_unwanted(files, int(lock)))
        keep_up(files, version or None, int(nodes))
    except KeyboardInterrupt:
        pass
    except (SlipwayError, OSError) as error:
        sys.stderr.write(f"{error}\n")


if __name__ == "__main__":
    main()
