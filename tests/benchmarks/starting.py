"""How long the playbook `sandbox_create` takes, once its programs are in the cache."""

from __future__ import annotations

import os
import statistics
import sys
import tempfile
from pathlib import Path

from sandbox import install

from .contenders import Command
from .figures import print_target
from .measuring import timed


def sandbox(runs: int) -> None:
    install()
    with tempfile.TemporaryDirectory() as directory:
        environment = {**os.environ, "MOLECULE_EPHEMERAL_DIRECTORY": directory}
        program = str(Path(sys.executable).with_name("ansible-playbook"))
        commands = [Command([[program, f"slipway.k8s.sandbox_{verb}"]], environment) for verb in ("create", "destroy")]
        samples = [[timed(each).seconds for each in commands] for _run in range(runs)]
    print()
    print_target("seconds for sandbox_create", statistics.median(each[0] for each in samples), at_most=15)
