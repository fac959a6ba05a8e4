"""Take each chart in a directory through its whole life, on fresh clusters, and print a table.

NAME.values.yaml beside a chart has its values. The node is simulated, so hooks succeed without running anything, and
readiness is not awaited: nothing binds a volume or gives a Service an address.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import yaml

from sandbox import Cluster
from support.engine import Engine
from support.releases import hooks_of, names, path_with_helm, pods_and_secrets, saved_render

COLUMNS = ("Install", "Second run", "Deleted workload", "Upgrade", "Teardown", "Takeover")
WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet")
MARK = "example.org/upgraded"
# Where charts let values add to a pod template, the most usual first.
KEYS = ("podAnnotations", "podLabels", "annotations")


def with_mark(values, defaults, key):
    """`values`, with MARK wherever the chart's defaults offer an empty `key`."""
    result = dict(values)
    for name, default in defaults.items():
        if name == key and default == {}:
            result[name] = {**values.get(name, {}), MARK: "set"}
        elif isinstance(default, dict) and (inner := with_mark(values.get(name, {}), default, key)):
            result[name] = inner
    return result


class Trial:
    """Each step returns its cell of the table, or fails an assertion."""

    def __init__(self, chart, cluster):
        self.chart, self.cluster, self.api, self.name = chart, cluster, cluster.api, chart.name
        file = chart.with_name(f"{chart.name}.values.yaml")
        self.values = (yaml.safe_load(file.read_text()) if file.exists() else None) or {}
        self.engine = Engine(kubeconfig=cluster.kubeconfig, bundle=self.name, namespace=self.name)

    def apply(self, values=None, **options):
        helm = {"chart": str(self.chart), "values": values or self.values}
        return self.engine.apply(helm=helm, prune=True, create_namespace=True, **options)

    def workloads(self):
        return [each for kind in WORKLOADS for each in self.api.list("apps/v1", kind)]

    def install(self):
        result = self.apply()
        return f"{result['summary']['created']} objects, {len(hooks_of(result))} hooks"

    def second_run(self):
        result = self.apply()
        assert not result["changed"], [each for each in result["objects"] if each["action"] != "unchanged"]
        return "unchanged"

    def deleted_workload(self):
        workload = self.workloads()[0]
        place = ("apps/v1", workload["kind"], workload["metadata"]["name"], workload["metadata"]["namespace"])
        self.api.delete(*place)
        result = self.apply()
        assert (result["summary"]["created"], result["summary"]["updated"], hooks_of(result)) == (1, 0, []), result[
            "msg"
        ]
        assert self.api.get(*place)["spec"]["template"] == workload["spec"]["template"], "it came back different"
        return "back"

    def upgrade(self):
        defaults = yaml.safe_load((self.chart / "values.yaml").read_text())
        changed = (with_mark(self.values, defaults, key) for key in KEYS)
        values = next((each for each in changed if each != self.values), None)
        assert values, "values.yaml offers no annotations or labels to change"
        result = self.apply(values)
        assert MARK in str([each["spec"]["template"] for each in self.workloads()]), "no pod template has the new value"
        assert not self.apply(values)["changed"], "the run after it changed something"
        return f"{result['summary']['updated']} updated, {len(hooks_of(result))} hooks"

    def teardown(self):
        result = self.engine.apply(state="absent", wait=True)
        assert not self.workloads(), "a workload is left"
        assert not saved_render(self.api, None, self.name), "the saved render is left"
        return (
            f"{result['summary']['deleted']} deleted, {result['summary']['kept']} kept, {len(hooks_of(result))} hooks"
        )

    def takeover(self):
        command = ["helm", "install", self.name, self.chart, "--namespace", self.name, "--create-namespace", "-f", "-"]
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": self.cluster.directory,
            "KUBECONFIG": self.cluster.kubeconfig,
        }
        done = subprocess.run(
            command, input=yaml.safe_dump(self.values), env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        before = pods_and_secrets(self.api)
        result = self.apply(adopt="always")
        after = pods_and_secrets(self.api)
        assert after == before, [name for name in {*before, *after} if before.get(name) != after.get(name)]
        assert hooks_of(result) == [], hooks_of(result)
        assert not names(self.api, "Secret", self.name, labelSelector="owner=helm"), "Helm still has the release"
        self.second_run()
        self.teardown()
        return "no pod template or Secret changed"


def cells(chart, steps):
    """The steps share a cluster, so those after a failure are not tried."""
    row = []
    with Cluster() as cluster:
        trial = Trial(chart, cluster)
        for step in steps:
            try:
                row.append(step(trial))
            except AssertionError as error:
                print(f"{chart.name}, {step.__name__}: {error}", file=sys.stderr, flush=True)
                row.append("FAILED")
                break
    return row + ["not tried"] * (len(steps) - len(row))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--helm", type=int, choices=(3, 4), default=4)
    arguments = parser.parse_args()
    charts = sorted(each.parent.resolve() for each in arguments.directory.glob("*/Chart.yaml"))
    if not charts:
        parser.error(f"no folder in {arguments.directory} has a Chart.yaml")
    os.environ["PATH"] = path_with_helm(arguments.helm)
    life = (Trial.install, Trial.second_run, Trial.deleted_workload, Trial.upgrade, Trial.teardown)
    print(f"| Chart | {' | '.join(COLUMNS)} | Seconds |\n{'|---' * (len(COLUMNS) + 2)}|", flush=True)
    failed = False
    for chart in charts:
        started = time.monotonic()
        row = cells(chart, life) + cells(chart, [Trial.takeover])
        print(f"| {chart.name} | {' | '.join(row)} | {time.monotonic() - started:.0f} |", flush=True)
        failed = failed or "FAILED" in row
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
