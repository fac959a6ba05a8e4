"""How soon `wait` notices the last pod, and what many pods cost it."""

from __future__ import annotations

import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.pod_status import status_for
from sandbox import Cluster, eventually
from sandbox.api import Object

from .contenders import Contenders
from .figures import print_table, print_target
from .inputs import pod
from .measuring import finish, sampling_memory, start, wait_until_quiet

_NAMESPACE = "default"


class _Sample(NamedTuple):
    delay: float
    requests: int
    megabytes: float


def wait(runs: int) -> None:
    results = {count: _measure(count, runs) for count in (50, 5000)}
    rows = [(count, f"{each.delay:.2f}", each.requests, f"{each.megabytes:.0f}") for count, each in results.items()]
    print_table("Waiting for pods", ("pods", "last pod ready to task done, s", "requests", "peak MB"), rows)
    print_target("seconds after the last pod", max(each.delay for each in results.values()), at_most=0.5)
    print_target("peak MB", results[5000].megabytes, at_most=300)


def _measure(count: int, runs: int) -> _Sample:
    with Cluster(controllers=False, simulated_node=False) as cluster, ThreadPoolExecutor(8) as pool:
        pods = list(pool.map(cluster.api.create, (pod(_NAMESPACE, f"pod-{number}") for number in range(count))))
        samples = [_one_wait(cluster, pool, pods) for _run in range(runs)]
    delays, requests, megabytes = zip(*samples)
    return _Sample(statistics.median(delays), max(requests), max(megabytes))


def _one_wait(cluster: Cluster, pool: ThreadPoolExecutor, pods: list[Object]) -> _Sample:
    """All pods turn ready during the wait, as fast as the server takes their status."""

    def report(state: str, body: Object) -> None:
        change = {"status": status_for(body, state, "127.128.0.1", node_ready=True)}
        cluster.api.patch("v1", "Pod", body["metadata"]["name"], _NAMESPACE, change, subresource="status")

    list(pool.map(partial(report, "unready"), pods))
    wait_until_quiet(cluster)
    megabytes: list[float] = []
    with cluster.proxy() as proxy, tempfile.TemporaryDirectory() as directory:
        contenders = Contenders(Path(directory), cluster.bin / "kubectl", proxy.kubeconfig)
        command = contenders.wait(namespace=_NAMESPACE, min_count=len(pods), progress=False)
        with start(command.programs[0], command) as process, sampling_memory(process.pid, megabytes):
            eventually(lambda: any(request.is_watch for request in proxy.requests))
            list(pool.map(partial(report, "ready"), pods[1:]))
            turned = time.perf_counter()
            report("ready", pods[0])
            any(line.startswith("ok:") for line in process.stdout or ())
            delay = time.perf_counter() - turned
            finish(process)
        return _Sample(delay, len(proxy.requests), max(megabytes))
