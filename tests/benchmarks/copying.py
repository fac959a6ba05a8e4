"""The benchmark of `copy`: random bytes go to a pod on a real node, and back."""

from __future__ import annotations

import filecmp
import os
import statistics
import tempfile
from pathlib import Path

from sandbox import RealNodeCluster

from .contenders import CORE, SLIPWAY, Command, Contenders
from .figures import print_table, print_target
from .measuring import peak_megabytes, timed


def copy(runs: int) -> None:
    if missing := RealNodeCluster.missing_requirements():
        print(f"\ncopy is skipped: a real node needs {', '.join(missing)}.")
        return
    with tempfile.TemporaryDirectory() as name, RealNodeCluster() as cluster:
        there, back = Path(name, "there"), Path(name, "back")
        contenders = Contenders(Path(name), cluster.bin / "kubectl", cluster.kubeconfig)
        cluster.kubectl("run", "box", f"--image={cluster.image}")
        cluster.kubectl("wait", "pod/box", "--for=condition=Ready")

        def round_trip(who: str, megabytes: int) -> Command:
            cluster.kubectl("exec", "box", "--", "rm", "-f", "/tmp/data")
            back.unlink(missing_ok=True)
            with there.open("wb") as stream:
                stream.writelines(os.urandom(10**6) for _each in range(megabytes))
            return contenders.copy(who, there, "/tmp/data", back)

        def verified(who: str, figure: float) -> float:
            if not filecmp.cmp(there, back, shallow=False):
                raise RuntimeError(f"what {who} has brought back differs")
            return figure

        samples = [
            {who: verified(who, timed(round_trip(who, 50)).seconds) for who in (SLIPWAY, CORE)} for _run in range(runs)
        ]
        small, large = (verified(SLIPWAY, peak_megabytes(round_trip(SLIPWAY, size))) for size in (50, 1000))
    seconds = {who: statistics.median(run[who] for run in samples) for who in (SLIPWAY, CORE)}
    print_table("50 MB to a pod and back", ("", "s"), [(who, f"{each:.2f}") for who, each in seconds.items()])
    print_target(f"times as fast as {CORE}", seconds[CORE] / seconds[SLIPWAY], at_least=1.5)
    print_target(f"more MB for 1 GB than the {small:.0f} for 50 MB", max(0, large - small), at_most=20)
