"""Benchmarks of a whole platform: five real charts, and a fleet."""

from __future__ import annotations

import contextlib
import itertools
import math
import os
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

from sandbox import ChartRepository, Cluster
from sandbox.api import Object
from sandbox.binaries import install_helm

from .applying import ROUND_TRIP, Job, compare
from .contenders import CORE, HELM, PING, SLIPWAY, Command, Contenders
from .figures import Figures, print_comparison, print_table, print_target
from .inputs import write_addon
from .measuring import largest_process_megabytes, peak_megabytes, timed, wait_until_quiet

CHARTS = ("harbor", "traefik", "postgresql", "cilium", "cert-manager")
FLEET = 10


def charts(runs: int) -> dict[str, Figures]:
    folders = _real_charts()
    if not folders:
        return {}

    def job(who: str) -> Job:
        return lambda contenders, _directory: contenders.charts(who, folders)

    results = compare({who: job(who) for who in (SLIPWAY, CORE, HELM, PING)}, runs, ROUND_TRIP, costs_of=[SLIPWAY])
    print_comparison("Five charts, 30 ms round trip", results)
    ours, theirs = results[SLIPWAY], results[CORE]
    print_target(f"times as fast as {CORE}, first", theirs.first / ours.first, at_least=3.2)
    print_target(f"times as fast as {CORE}, unchanged", theirs.unchanged / ours.unchanged, at_least=4.2)
    print_target("requests, unchanged", (ours.requests or (0, math.inf))[1], at_most=60)
    return results


def fifty_charts(_runs: int) -> None:
    """Ten releases of each. Only memory is measured, so one run is enough."""
    folders = _real_charts()
    if not folders:
        return
    addons = []
    for number, folder in itertools.product(range(10), folders):
        name = f"{folder.name}-{number}"
        # Some of them give cluster-wide objects a fixed name, which the first release then has.
        addons.append({**_addon(folder, chart=str(folder)), "name": name, "namespace": name, "on_conflict": "keep"})
    with tempfile.TemporaryDirectory() as directory, Cluster() as cluster:
        command = Contenders(Path(directory), cluster.bin / "kubectl", cluster.kubeconfig).task(
            SLIPWAY, "addons", addons=addons
        )
        peaks = [peak_megabytes(command) for _run in ("first", "unchanged")]
    print_table("Fifty chart add-ons", ("first, peak MB", "unchanged, peak MB"), [[f"{each:.0f}" for each in peaks]])
    print_target("peak MB", max(peaks), at_most=350)


def drift(runs: int) -> None:
    with contextlib.ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        files = [write_addon(directory / f"addon-{number}.yaml", f"addon-{number}") for number in range(20)]
        addons = [{"name": file.stem, "src": str(file)} for file in files]
        kubeconfigs = []
        for _number in range(FLEET):
            cluster = stack.enter_context(Cluster())
            contenders = Contenders(directory, cluster.bin / "kubectl", cluster.kubeconfig)
            timed(contenders.bootstrap(SLIPWAY, files))
            kubeconfigs.append(stack.enter_context(cluster.relay(ROUND_TRIP)).kubeconfig)
        wait_until_quiet(cluster)
        commands = {
            (who, size): contenders.fleet(playbook, addons, kubeconfigs[:size])
            for who, playbook in ((SLIPWAY, "drift"), (PING, PING))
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


def locked(_runs: int) -> None:
    """It counts requests, so one run is enough."""
    folders = _real_charts()
    if not folders:
        return
    with contextlib.ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        repository = stack.enter_context(ChartRepository())
        addons = [_published(folder, repository, directory) for folder in folders]
        clusters = [stack.enter_context(Cluster()) for _number in range(FLEET)]
        proxies = [stack.enter_context(cluster.proxy()) for cluster in clusters]
        contenders = Contenders(directory, clusters[0].bin / "kubectl", clusters[0].kubeconfig)

        def row(title: str, playbook: str, cache: str, *flags: str) -> tuple[str, int, int, int]:
            repository.requests.clear()
            for proxy in proxies:
                proxy.clear()
            paths = {"bootstrap_lock": str(directory / "fleet.lock"), "bootstrap_cache": str(directory / cache)}
            timed(contenders.fleet(playbook, addons, [each.kubeconfig for each in proxies], *flags, **paths))
            archives = sum(path.endswith(".tgz") for path in repository.requests)
            return title, archives, len(repository.requests), max(len(each.requests) for each in proxies)

        rows = [
            row("lock", "lock", "first"),
            row("a plan, with an empty cache", "bootstrap", "second", "--check"),
            row("bootstrap, with a warm cache", "bootstrap", "second"),
            row("status", "status", "second"),
        ]
    head = ("", "archives fetched", "requests to the repository", "most requests to one cluster")
    print_table(f"Five remote charts on {FLEET} clusters", head, rows)
    print_target("fetches of each chart", max(rows[0][1], rows[1][1]) / len(addons), at_most=1)
    print_target("requests to the repository with a warm cache", rows[2][2], at_most=0)
    print_target("requests of status to each cluster", rows[3][3], at_most=5)


def approved(runs: int) -> None:
    folders = _real_charts()
    if not folders:
        return
    samples = [{**_install(folders, is_approved=False), **_install(folders, is_approved=True)} for _run in range(runs)]
    seconds = {name: statistics.median(run[name] for run in samples) for name in samples[0]}
    rows = [(name, f"{each:.2f}") for name, each in seconds.items()]
    print_table("An install of five charts, 30 ms round trip", ("", "s"), rows)
    print_target("seconds that an approval adds", seconds["approved"] - seconds["plain"], at_most=seconds["plan"])


def _install(folders: list[Path], *, is_approved: bool) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as directory, Cluster() as cluster, cluster.relay(ROUND_TRIP) as relay:
        contenders = Contenders(Path(directory), cluster.bin / "kubectl", relay.kubeconfig)
        addons, report = [_addon(each, chart=str(each)) for each in folders], f"{directory}/plan.json"

        def seconds(*flags: str, **variables: str) -> float:
            wait_until_quiet(cluster)
            return timed(contenders.fleet("bootstrap", addons, [relay.kubeconfig], *flags, **variables)).seconds

        if is_approved:
            return {"plan": seconds("--check", bootstrap_report=report), "approved": seconds(bootstrap_approved=report)}
        return {"plain": seconds()}


def _real_charts() -> list[Path]:
    folder = Path(os.environ.get("SLIPWAY_CHARTS", "charts")).absolute()
    if missing := [name for name in CHARTS if not (folder / name).is_dir()]:
        print(f"\nSkipped: {folder} lacks {', '.join(missing)}; set SLIPWAY_CHARTS.")
        return []
    return [folder / name for name in CHARTS]


def _published(chart: Path, repository: ChartRepository, directory: Path) -> Object:
    """As an add-on."""
    package = [install_helm(3) / "helm", "package", chart, "--destination", directory / chart.name]
    subprocess.run([*map(str, package)], check=True, capture_output=True)
    repository.add(next((directory / chart.name).glob("*.tgz")))
    return _addon(chart, repo=repository.url, chart=chart.name, version=">=0.0.0-0")


def _addon(folder: Path, **helm: str) -> Object:
    values = [str(each) for each in folder.parent.glob(f"{folder.name}.values.yaml")]
    return {"name": folder.name, "namespace": folder.name, "helm": {**helm, "values_files": values}, "wait": False}


def _times(command: Command) -> tuple[float, float]:
    """By the clock, and on the processor. Only children that have ended count, so the clusters do not."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = timed(command).seconds
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
