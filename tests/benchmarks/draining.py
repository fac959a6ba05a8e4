"""The benchmark of `drain`: no grace period, and successors are not awaited."""

from __future__ import annotations

import statistics
import tempfile
from pathlib import Path

from sandbox import Cluster, eventually

from .applying import ROUND_TRIP
from .contenders import CORE, KUBECTL, SLIPWAY, Contenders
from .figures import print_table, print_target
from .inputs import deployment
from .measuring import timed, wait_until_quiet

PODS = 100


def drain(runs: int) -> None:
    samples = [{who: _seconds(who) for who in (SLIPWAY, CORE, KUBECTL)} for _run in range(runs)]
    seconds = {who: statistics.median(run[who] for run in samples) for who in samples[0]}
    rows = [(who, f"{each:.2f}") for who, each in seconds.items()]
    print_table(f"Draining {PODS} pods, 30 ms round trip", ("", "s"), rows)
    print_target(f"times as fast as {CORE}", seconds[CORE] / seconds[SLIPWAY], at_least=3)


def _seconds(who: str) -> float:
    with tempfile.TemporaryDirectory() as directory, Cluster() as cluster, cluster.relay(ROUND_TRIP) as relay:
        node, api = cluster.node.name, cluster.api

        def running() -> int:
            return len(api.list("v1", "Pod", fieldSelector=f"spec.nodeName={node},status.phase=Running"))

        for number in range(10):
            api.create(deployment("default", f"app-{number}", replicas=PODS // 10))
        eventually(lambda: running() == PODS)
        wait_until_quiet(cluster)
        contenders = Contenders(Path(directory), cluster.bin / "kubectl", relay.kubeconfig)
        at_once = {"terminate_grace_period": 0, "wait_timeout": 600}
        commands = {
            SLIPWAY: contenders.task(SLIPWAY, "drain", name=node, grace_period=0, wait_for_replacements=False),
            CORE: contenders.task(CORE, "k8s_drain", name=node, delete_options=at_once),
            KUBECTL: contenders.kubectl("drain", node, "--grace-period=0"),
        }
        seconds = timed(commands[who]).seconds
        if running():
            raise RuntimeError(f"{who} has left pods on the node")
        return seconds
