"""Helm as the oracle: random charts go through their whole life with the real Helm and with us, and must end alike.

Where they may differ, the reason is a row of "Differences from `helm upgrade`" in the manual.
"""

import base64
import json
import random

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.fields.compare import content
from support.chart_traits import EDITS, GROUP, TRAITS
from support.helm import Helm
from support.objects import config_map, manifest, namespace_object, unique
from support.paths import ROOT
from support.releases import Chart, history, is_helms_mark, leaves

KINDS = [("v1", kind) for kind in ("ConfigMap", "Secret", "Service")]
KINDS += [("apps/v1", "Deployment"), ("networking.k8s.io/v1", "NetworkPolicy")]
NOT_THE_CHARTS = ("sh.helm.release.", "slipway-", "kube-root-ca.crt")


def is_rendered_anew(step, _major, path):
    return step == "again" and path[0] in ("Secret random", "ConfigMap facts", "ConfigMap part")


def is_from_a_list(_step, _major, path):
    return "item" in path[0] and path[-1].startswith("helm.sh/")


def is_a_crds_schema(step, _major, path):
    return step != "install" and path[0] == "CRD"


def is_an_edited_resource(step, major, path):
    return major == 3 and step == "again" and path[0] == "Widget widget"


def is_a_blank_after_an_upgrade(step, major, path):
    return major == 3 and step not in ("install", "takeover") and path[0].endswith(" blank")


DIFFERENCES = {
    "Helm's marks": lambda _step, _major, path: is_helms_mark(path),
    "Same chart and values": is_rendered_anew,
    "A `List`": is_from_a_list,
    "`crds/`": is_a_crds_schema,
    "An edit to a custom resource": is_an_edited_resource,
    "A blank value": is_a_blank_after_an_upgrade,
}


class Side:
    """One namespace, with copies of the chart whose CRDs have a group of their own."""

    def __init__(self, api, directory, traits, seed):
        self.api, self.namespace = api, unique()
        self.group = GROUP.replace("GROUP", self.namespace)
        self.charts = {
            version: self._chart(directory / self.namespace / str(version), traits, seed, version) for version in (1, 2)
        }
        self.revisions_ahead = 0
        self._generated = {}
        api.create(namespace_object(self.namespace))
        api.apply(manifest("v1", "ServiceAccount", "default", namespace=self.namespace))
        api.create(config_map("site", {"zone": "north"}, namespace=self.namespace))

    def _chart(self, directory, traits, seed, version):
        chart, values = Chart(directory / "app", version=f"{version}.0.0"), {}
        for trait in traits:
            files = trait(random.Random(f"{seed} {trait.__name__}"), version)
            files = files if isinstance(files, dict) else {f"templates/{trait.__name__}.yaml": files}
            values |= files.pop("values", {})
            if "dependencies" in files:
                chart.describe(version=f"{version}.0.0", dependencies=files.pop("dependencies"))
            for name, documents in files.items():
                documents = json.loads(json.dumps(documents).replace(GROUP, self.group))
                chart.write(name, *(documents if isinstance(documents, list) else [documents]))
        return chart, values

    def edit_by_hand(self):
        for body, change in EDITS:
            place = (
                body["apiVersion"].replace(GROUP, self.group),
                body["kind"],
                body["metadata"]["name"],
                self.namespace,
            )
            if f"{body['kind']} {place[2]}" in self._objects():
                self.api.patch(*place, change, manager="someone") if change else self.api.delete(*place)

    def state(self):
        """Every value by its path. Of a generated one it says only whether it is that of the last look."""
        flat = {path: value for name, body in self._objects().items() for path, value in leaves(body, (name,))}
        generated = {path: value for path, value in flat.items() if path[-1] == "generated"}
        for path, value in generated.items():
            by_hand = base64.b64decode(value) == b"rotated-by-hand"
            flat[path] = "by hand" if by_hand else "as before" if self._generated.get(path) == value else "new"
        self._generated = generated
        for path in (path for path in flat if path[-1] == "revision"):
            flat[path] = int(flat[path]) - self.revisions_ahead
        return flat

    def _objects(self):
        crd = self.api.get("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"widgets.{self.group}")
        found = {"CRD": {"spec": crd["spec"]["versions"]}} if crd else {}
        for api_version, kind in [*KINDS, *([(f"{self.group}/v1", "Widget")] if crd else ())]:
            for each in self.api.list(api_version, kind, self.namespace):
                if not each["metadata"]["name"].startswith(NOT_THE_CHARTS):
                    found[f"{kind} {each['metadata']['name']}"] = {**content(each), "kind": kind}
        return found


def test_each_intended_difference_is_in_the_manual():
    table = (ROOT / "docs" / "helm-differences.md").read_text().partition("## Differences from `helm upgrade`")[2]
    assert [name for name in DIFFERENCES if f"\n| {name} |" not in table] == []


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(n, marks=pytest.mark.exhaustive) for n in range(2, 16))])
def test_the_clusters_agree_after_every_step(helm, engine, api, proxy, tmp_path, seed):
    traits = TRAITS if seed == 0 else random.Random(seed).sample(TRAITS, 6)
    theirs, ours, moved = (Side(api, tmp_path, traits, seed) for _side in range(3))
    helm = Helm(helm.major, helm.home, proxy.kubeconfig)

    def by_helm(side, version, *flags):
        chart, values = side.charts[version]
        force = ["--force-conflicts"] if helm.major == 4 else []
        command = ["upgrade", "--install", "app", chart, "--namespace", side.namespace, "--values=-", *force, *flags]
        helm.run(*command, stdin=json.dumps(values))

    def by_us(side, version=None, **options):
        chart = (
            {"helm": side.charts[version][0](side.charts[version][1])} if version else {"state": "absent", "wait": True}
        )
        places = {"namespace": side.namespace, "bundle_namespace": side.namespace}
        return engine.apply(**chart, **places, bundle="app", prune=True, **options)

    def observe(side, action, *arguments, **options):
        proxy.clear()
        action(side, *arguments, **options)
        return {**side.state(), ("hooks", "in order"): history(proxy, "hook-")}

    def compare(step, expected, found):
        paths = (path for path in {**expected, **found} if expected.get(path, "(none)") != found.get(path, "(none)"))
        unintended = [path for path in paths if not any(each(step, helm.major, path) for each in DIFFERENCES.values())]
        pairs = {path: (expected.get(path, "(none)"), found.get(path, "(none)")) for path in unintended}
        assert not unintended, f"{step}: as (Helm, we)\n" + "\n".join(f"{path}: {pair}" for path, pair in pairs.items())

    for step, version in (("install", 1), ("again", 1), ("upgrade", 2), ("back", 1)):
        # Helm would run its hooks again, and count a revision.
        flags = ["--no-hooks"] if step == "again" else []
        if step == "install" and helm.major == 4:
            # Or else it does not wait for its CRDs either, and races the server for their kinds.
            flags = ["--wait=legacy"]
        for side in (theirs, ours, moved) if step == "again" else ():
            side.edit_by_hand()
            side.revisions_ahead = int(side is not ours)
        compare(step, observe(theirs, by_helm, version, *flags), observe(ours, by_us, version))
        observe(moved, by_helm, version, *flags)
        assert not by_us(ours, version)["changed"], step

    compare("takeover", observe(moved, lambda _side: None), observe(moved, by_us, 1, adopt="always"))
    assert not by_us(moved, 1)["changed"]

    removed = observe(theirs, lambda side: helm.run("uninstall", "app", "--namespace", side.namespace, "--wait"))
    for side in (ours, moved):
        compare("removal", removed, observe(side, by_us))
