"""Benchmarks of `apply` and of the bootstrap role. Contenders take turns, so that a slow spell hits all of them."""

from __future__ import annotations

import contextlib
import math
import os
import re
import statistics
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from sandbox import Cluster

from .contenders import CORE, DEBUG, KUBECTL, PING, ROOT, SLIPWAY, Command, Contenders
from .figures import Figures, print_comparison, print_table, print_target
from .inputs import write_addon, write_objects
from .measuring import peak_megabytes, timed, wait_until_quiet

ROUND_TRIP = 0.030

# Given the contenders and a scratch directory, writes the input and returns the command that applies it.
Job = Callable[[Contenders, Path], Command]


def five_hundred(runs: int) -> dict[str, Figures]:
    results = {}
    for round_trip, (first, unchanged) in ((0, (2, 4)), (ROUND_TRIP, (11, 28))):
        jobs = {who: _objects(who, 500) for who in (SLIPWAY, CORE, KUBECTL, PING, DEBUG)}
        results = compare(jobs, runs, round_trip, costs_of=jobs if round_trip else ())
        print_comparison(f"500 objects, {round_trip * 1000:.0f} ms round trip", results)
        ours, theirs = results[SLIPWAY], results[CORE]
        print_target(f"times as fast as {CORE}, first", theirs.first / ours.first, at_least=first)
        print_target(f"times as fast as {CORE}, unchanged", theirs.unchanged / ours.unchanged, at_least=unchanged)
    return results


def overhead(runs: int) -> None:
    """The runs are short and the differences small, so there are five times as many."""
    for round_trip in (0, ROUND_TRIP):
        with _new_cluster() as (cluster, directory), cluster.relay(round_trip) as relay:
            kubeconfig = relay.kubeconfig if round_trip else cluster.kubeconfig
            contenders = Contenders(directory, cluster.bin / "kubectl", kubeconfig)
            commands = {
                DEBUG: contenders.apply(DEBUG, []),
                "info": contenders.task(SLIPWAY, "info", kind="ConfigMap", namespace="bench", name="app-0"),
                "apply": _objects(SLIPWAY, 500)(contenders, directory),
            }
            timed(commands["apply"])
            wait_until_quiet(cluster)
            samples = [{name: timed(each).seconds for name, each in commands.items()} for _run in range(5 * runs)]
        seconds = {name: statistics.median(run[name] for run in samples) for name in commands}
        rows = [(name, f"{each:.2f}") for name, each in seconds.items()]
        print_table(f"One object read, and 500 unchanged, {round_trip * 1000:.0f} ms round trip", ("", "s"), rows)
        for name, most in (("apply", 1.6), ("info", 1.3)):
            print_target(f"{name}, times as long as {DEBUG}", seconds[name] / seconds[DEBUG], at_most=most)


def scale(runs: int) -> None:
    results = compare({f"{count} objects": _objects(SLIPWAY, count) for count in (500, 5000)}, runs, ROUND_TRIP)
    print_comparison("Ten times the input, 30 ms round trip", results)
    small, large = results.values()
    print_target("times as long, first", large.first / small.first, at_most=11)
    print_target("times as long, unchanged", large.unchanged / small.unchanged, at_most=11)
    print_target("peak MB", large.megabytes or 0, at_most=400)


def kube_prometheus(runs: int) -> None:
    upstream = Path(os.environ.get("SLIPWAY_UPSTREAM_MANIFESTS", ROOT.parent / "shared" / "manifests"))
    manifests = upstream / "kube-prometheus" / "manifests"
    if not manifests.is_dir():
        print(f"\nkube-prometheus is skipped: there is no {manifests}; set SLIPWAY_UPSTREAM_MANIFESTS.")
        return
    jobs: dict[str, Job] = {
        SLIPWAY: lambda contenders, _directory: contenders.apply(SLIPWAY, [manifests]),
        # It needs the CRDs first, in a command of their own.
        KUBECTL: lambda contenders, _directory: contenders.apply(KUBECTL, [manifests / "setup", manifests]),
    }
    results = compare(jobs, runs, ROUND_TRIP)
    print_comparison("kube-prometheus, 30 ms round trip", results)
    ours, theirs = results.values()
    print_target("times as fast as kubectl, first", theirs.first / ours.first, at_least=1)
    print_target("times as fast as kubectl, unchanged", theirs.unchanged / ours.unchanged, at_least=1)
    print_target("peak MB", ours.megabytes or 0, at_most=300)


def bootstrap(runs: int) -> None:
    def job(who: str) -> Job:
        names = [f"addon-{number}" for number in range(20)]
        return lambda contenders, directory: contenders.bootstrap(
            who, [write_addon(directory / f"{name}.yaml", name) for name in names]
        )

    results = compare({who: job(who) for who in (SLIPWAY, CORE)}, runs, ROUND_TRIP)
    print_comparison("A bootstrap of 20 small add-ons, 30 ms round trip", results)
    print_target("requests, unchanged", (results[SLIPWAY].requests or (0, math.inf))[1], at_most=40)
    print_target(
        f"share of {CORE}'s time, unchanged", results[SLIPWAY].unchanged / results[CORE].unchanged, at_most=1 / 3
    )


def _objects(who: str, count: int) -> Job:
    return lambda contenders, directory: contenders.apply(who, [write_objects(directory / "all.yaml", "bench", count)])


def compare(
    jobs: dict[str, Job], runs: int, round_trip: float, *, costs_of: Iterable[str] | None = None
) -> dict[str, Figures]:
    results = {name: Figures() for name in jobs}
    for _run in range(runs):
        for name, job in jobs.items():
            with _new_cluster() as (cluster, directory), cluster.relay(round_trip) as relay:
                kubeconfig = relay.kubeconfig if round_trip else cluster.kubeconfig
                command = job(Contenders(directory, cluster.bin / "kubectl", kubeconfig), directory)
                first = timed(command)
                wait_until_quiet(cluster)
                unchanged = timed(command)
                results[name].samples.append((first.seconds, unchanged.seconds))
                results[name].tasks = _tasks_of_unchanged_run(unchanged.output)
    for name in jobs if costs_of is None else costs_of:
        _count_costs(jobs[name], results[name])
    return results


def _count_costs(job: Job, figures: Figures) -> None:
    with _new_cluster() as (cluster, directory), cluster.proxy() as proxy:
        command = job(Contenders(directory, cluster.bin / "kubectl", proxy.kubeconfig), directory)
        peak = peak_megabytes(command)
        first = len(proxy.requests)
        wait_until_quiet(cluster)
        figures.megabytes = max(peak, peak_megabytes(command))
        figures.requests = (first, len(proxy.requests) - first)


def _tasks_of_unchanged_run(output: str) -> int:
    recap = re.search(r"ok=(\d+) +changed=(\d+) .* skipped=(\d+)", output)
    if recap and int(recap[2]):
        raise RuntimeError(f"The second run changed something:\n{output[-3000:]}")
    return int(recap[1]) + int(recap[3]) if recap else 0


@contextlib.contextmanager
def _new_cluster() -> Iterator[tuple[Cluster, Path]]:
    with Cluster() as cluster, tempfile.TemporaryDirectory() as directory:
        wait_until_quiet(cluster)
        yield cluster, Path(directory)
