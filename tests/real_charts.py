"""Take each chart in a directory through its whole life, on fresh clusters, and print a table.

NAME.values.yaml beside a chart has its values. The node is simulated, so hooks succeed without running anything, and
readiness is not awaited: nothing binds a volume or gives a Service an address.
"""

import argparse
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import yaml

from ansible_collections.slipway.k8s.plugins.module_utils.fields.compare import content
from ansible_collections.slipway.k8s.plugins.module_utils.transforms.references import parse_reference
from sandbox import Cluster
from support.approval import approve
from support.engine import Engine
from support.readers import compare_reader_with_administrator
from support.releases import hooks_of, is_helms_mark, leaves, names, path_with_helm, pods_and_secrets, saved_render

COLUMNS = (
    "Images",
    "Install",
    "Second run",
    "A reader's drift",
    "Deleted workload",
    "Upgrade",
    "Going back",
    "Teardown",
    "Beside Helm",
    "Takeover",
    "Approved install",
    "Approved upgrade",
)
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

    def __init__(self, chart, cluster, notes):
        """`notes` are shared with the trials of this chart on other clusters."""
        self.notes = notes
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
        self.notes["installed"] = self.state(result["objects"])
        return f"{result['summary']['created']} objects, {len(hooks_of(result))} hooks"

    def images(self):
        """Beside those of `helm template`, as a search of its text finds them."""
        texts = re.findall(
            r"""(?m)^[ -]*image: *["']?([^\s"'{]+)["']? *$""", self.helm("template", self.values, "--skip-tests")
        )
        theirs = {reference.full_name for reference in map(parse_reference, texts) if reference}
        helm = {"chart": str(self.chart), "values": self.values}
        result = Engine().render(helm=helm, bundle=self.name, namespace=self.name)
        ours = {parse_reference(each).full_name for each in result["images"]}
        print(self.name, *result["images"], *result["possible_images"].items(), sep="\n  ", file=sys.stderr)
        assert ours == theirs, ours ^ theirs
        return f"{len(result['images'])} sure, {len(result['possible_images'])} possible"

    def second_run(self):
        result = self.apply()
        assert not result["changed"], [each for each in result["objects"] if each["action"] != "unchanged"]
        return "unchanged"

    def readers_drift(self):
        helm = {"chart": str(self.chart), "values": self.values}
        compare_reader_with_administrator(
            self.cluster, {"name": self.name, "namespace": self.name, "helm": helm, "wait": False}
        )
        return "agrees"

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

    def changed_values(self):
        defaults = yaml.safe_load((self.chart / "values.yaml").read_text())
        changed = (with_mark(self.values, defaults, key) for key in KEYS)
        values = next((each for each in changed if each != self.values), None)
        assert values, "values.yaml offers no annotations or labels to change"
        return values

    def upgrade(self):
        values = self.changed_values()
        result = self.apply(values)
        assert MARK in str([each["spec"]["template"] for each in self.workloads()]), "no pod template has the new value"
        assert not self.apply(values)["changed"], "the run after it changed something"
        self.notes.update(values=values, objects=result["objects"], upgraded=self.state(result["objects"]))
        return f"{result['summary']['updated']} updated, {len(hooks_of(result))} hooks"

    def going_back(self):
        result = self.apply()
        self.assert_alike(self.notes["installed"], self.state(result["objects"]), self.values)
        assert not self.apply()["changed"], "the run after it changed something"
        return f"{result['summary']['updated']} updated, {len(hooks_of(result))} hooks"

    def beside_helm(self):
        assert "upgraded" in self.notes, "there is no upgrade to compare with"
        self.helm("install", self.values, "--create-namespace")
        self.helm("upgrade", self.notes["values"])
        theirs = [
            each for each in yaml.safe_load_all(self.helm("template", self.notes["values"], "--no-hooks")) if each
        ]
        named = {(each["kind"], each["name"]) for each in self.notes["objects"]}
        assert {(each["kind"], each["metadata"]["name"]) for each in theirs if "items" not in each} <= named
        self.assert_alike(self.state(self.notes["objects"]), self.notes["upgraded"], self.notes["values"])
        return f"{len(self.notes['upgraded'])} values agree"

    def state(self, objects):
        found = (self.api.get(each["api_version"], each["kind"], each["name"], each["namespace"]) for each in objects)
        return flattened(content(each) for each in found if each and each["kind"] != "Namespace")

    def assert_alike(self, expected, found, values):
        """What two renders disagree on is generated."""
        first, second = (flattened(filter(None, yaml.safe_load_all(self.helm("template", values)))) for _render in "12")
        generated = {path for path in first if first[path] != second.get(path)}
        generated |= {(path[0], "data", *path[2:]) for path in generated if path[1] == "stringData"}
        differing = (path for path in {**expected, **found} if expected.get(path) != found.get(path))
        unexplained = [path for path in differing if path not in generated and not is_helms_mark(path)]
        assert not unexplained, [(path, expected.get(path), found.get(path)) for path in unexplained[:10]]

    def helm(self, verb, values, *flags):
        command = ["helm", verb, self.name, self.chart, "--namespace", self.name, "-f", "-", *flags]
        command += [f"--kube-version={self.cluster.version}"] if verb == "template" else []
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": self.cluster.directory,
            "KUBECONFIG": self.cluster.kubeconfig,
        }
        done = subprocess.run(command, input=yaml.safe_dump(values), env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def teardown(self):
        result = self.engine.apply(state="absent", wait=True)
        assert not self.workloads(), "a workload is left"
        keeps_passwords = any("password" in each.get("reason", "") for each in result["objects"])
        assert bool(saved_render(self.api, None, self.name)) == keeps_passwords, "the render goes with the passwords"
        return (
            f"{result['summary']['deleted']} deleted, {result['summary']['kept']} kept, {len(hooks_of(result))} hooks"
        )

    def takeover(self):
        self.helm("install", self.values, "--create-namespace")
        before = pods_and_secrets(self.api)
        result = self.apply(adopt="always")
        after = pods_and_secrets(self.api)
        assert after == before, [name for name in {*before, *after} if before.get(name) != after.get(name)]
        assert hooks_of(result) == [], hooks_of(result)
        assert not names(self.api, "Secret", self.name, labelSelector="owner=helm"), "Helm still has the release"
        self.second_run()
        self.teardown()
        return "no pod template or Secret changed"

    def approved_install(self, values=None):
        helm = {"chart": str(self.chart), "values": values or self.values}
        addon = {"name": self.name, "namespace": self.name, "helm": helm, "wait": False}
        engine, report = Engine(kubeconfig=self.cluster.kubeconfig), self.cluster.directory / "plan.json"
        approve(engine, report, addon)
        assert engine.addons(addon, approved=str(report))["changed"], "it changed nothing"
        assert not engine.addons(addon, approved=str(report))["changed"], "the run after it changed something"
        return "holds"

    def approved_upgrade(self):
        return self.approved_install(self.changed_values())


def flattened(objects):
    named = ((f"{each['kind']} {each.get('metadata', {}).get('name')}", each) for each in objects)
    return {path: value for name, each in named for path, value in leaves(each, (name,))}


def cells(chart, steps, notes):
    """The steps share a cluster, so those after a failure are not tried."""
    row = []
    with Cluster() as cluster:
        trial = Trial(chart, cluster, notes)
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
    life = (
        Trial.images,
        Trial.install,
        Trial.second_run,
        Trial.readers_drift,
        Trial.deleted_workload,
        Trial.upgrade,
        Trial.going_back,
        Trial.teardown,
    )
    trials = (life, [Trial.beside_helm], [Trial.takeover], [Trial.approved_install, Trial.approved_upgrade])
    print(f"| Chart | {' | '.join(COLUMNS)} | Seconds |\n{'|---' * (len(COLUMNS) + 2)}|", flush=True)
    failed = False
    for chart in charts:
        started, notes = time.monotonic(), {}
        row = [cell for steps in trials for cell in cells(chart, steps, notes)]
        print(f"| {chart.name} | {' | '.join(row)} | {time.monotonic() - started:.0f} |", flush=True)
        failed = failed or "FAILED" in row
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
