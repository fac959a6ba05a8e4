"""Benchmarks of a whole platform: five real charts, and `drift` over a fleet."""

from __future__ import annotations

import contextlib
import os
import resource
import statistics
import tempfile
from pathlib import Path

from sandbox import Cluster

from .applying import ROUND_TRIP, Job, compare
from .contenders import CORE, HELM, PING, SLIPWAY, Command, Contenders
from .figures import Figures, print_comparison, print_table, print_target
from .inputs import write_addon
from .measuring import largest_process_megabytes, timed, wait_until_quiet

CHARTS = ("harbor", "traefik", "postgresql", "cilium", "cert-manager")
FLEET = 10


def charts(runs: int) -> dict[str, Figures]:
    folder = Path(os.environ.get("SLIPWAY_CHARTS", "charts"))
    missing = [name for name in CHARTS if not (folder / name).is_dir()]
    if missing:
        print(f"\ncharts is skipped: {folder} lacks {', '.join(missing)}; set SLIPWAY_CHARTS.")
        return {}

    def job(who: str) -> Job:
        return lambda contenders, _directory: contenders.charts(who, [folder.absolute() / name for name in CHARTS])

    results = compare({who: job(who) for who in (SLIPWAY, CORE, HELM, PING)}, runs, ROUND_TRIP, costs_of=[SLIPWAY])
    print_comparison("Five charts, 30 ms round trip", results)
    ours, theirs = results[SLIPWAY], results[CORE]
    print_target(f"times as fast as {CORE}, first", theirs.first / ours.first, at_least=2)
    print_target(f"times as fast as {CORE}, unchanged", theirs.unchanged / ours.unchanged, at_least=2.5)
    return results


def drift(runs: int) -> None:
    with contextlib.ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        files = [write_addon(directory / f"addon-{number}.yaml", f"addon-{number}") for number in range(20)]
        kubeconfigs = []
        for _number in range(FLEET):
            cluster = stack.enter_context(Cluster())
            contenders = Contenders(directory, cluster.bin / "kubectl", cluster.kubeconfig)
            timed(contenders.bootstrap(SLIPWAY, files))
            kubeconfigs.append(stack.enter_context(cluster.relay(ROUND_TRIP)).kubeconfig)
        wait_until_quiet(cluster)
        commands = {
            (who, size): contenders.fleet(who, files, kubeconfigs[:size])
            for who in (SLIPWAY, PING)
            for size in (1, FLEET)
        }
        samples = [{key: _times(command) for key, command in commands.items()} for _run in range(runs)]
        megabytes = {key: largest_process_megabytes(command) for key, command in commands.items()}
    wall, processor = (
        {key: statistics.median(run[key][index] for run in samples) for key in commands} for index in (0, 1)
    )
    rows = [
        (
            "drift" if key[0] == SLIPWAY else key[0],
            key[1],
            f"{wall[key]:.2f}",
            f"{processor[key]:.2f}",
            f"{megabytes[key]:.0f}",
        )
        for key in commands
    ]
    print_table(
        "20 add-ons on each cluster, 30 ms round trip",
        ("", "clusters", "s", "processor, s", "largest process, MB"),
        rows,
    )
    print_target("times the processor time", processor[SLIPWAY, FLEET] / processor[SLIPWAY, 1], at_most=10)
    print_target("MB for each fork", megabytes[SLIPWAY, FLEET], at_most=150)


def _times(command: Command) -> tuple[float, float]:
    """By the clock, and on the processor. Only children that have ended count, so the clusters do not."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = timed(command).seconds
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
