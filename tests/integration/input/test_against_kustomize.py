"""Seeded random `patches` and `images` give the objects that kustomize gives. No cluster is needed."""

import difflib
import json
import random
import subprocess

import pytest
import yaml

from ansible_collections.slipway.k8s.plugins.module_utils.manifests.load import Source, load
from ansible_collections.slipway.k8s.plugins.module_utils.options.apply import check_apply
from ansible_collections.slipway.k8s.plugins.module_utils.transforms.pipeline import transform
from sandbox.binaries import install
from support.objects import config_map, deployment, job, manifest, service
from support.paths import UPSTREAM_ADDONS, upstream_addon

REGISTRIES = ("docker.io", "quay.io", "ghcr.io", "gcr.io", "registry.k8s.io", "public.ecr.aws")


def loaded(*texts):
    return load([Source("input", text) for text in texts], lambda _warning: None)


def upstream(name):
    return loaded(*(path.read_bytes() for path in sorted(upstream_addon(name).rglob("*.y*ml"))))


def own_input():
    app = {
        "env": [{"name": name, "value": "1"} for name in "ABC"],
        "args": ["a", "b"],
        "ports": [{"containerPort": port, "protocol": "TCP"} for port in (80, 81)],
        "volumeMounts": [{"name": "v", "mountPath": path} for path in ("/a", "/b")],
    }
    spec = {"volumes": [{"name": "v", "emptyDir": {}}], "initContainers": [{"name": "i", "image": "busybox"}]}
    bodies = [deployment(f"web-{number}", container=app, pod_spec=spec) for number in range(8)]
    custom = manifest("x.test/v1", "Fleet", "f", spec={"template": bodies[0]["spec"]["template"]})
    return loaded(json.dumps([*bodies, custom, job("j"), service("s"), config_map("c")]).encode())


def list_edit(rng, items, key, new, change):
    """Some of: a new item, changes to those there, and a deletion, in any order. Or a replacement."""
    # Where there is no list yet, kustomize would take the directive for the only item.
    if rng.random() < 0.1 and items:
        return [new, {"$patch": "replace"}]
    chosen = rng.sample(items, rng.randint(0, min(3, len(items))))
    ids = [{name: each[name] for name in (key, "protocol") if name in each} for each in chosen]
    edits = [new, *({**each, **rng.choice([change, change, {"$patch": "delete"}])} for each in ids)]
    return rng.sample(edits, len(edits))


def pod_edit(rng, spec):
    old = rng.choice(spec["containers"])
    ports = old.get("ports") or []
    edits = {
        "env": list_edit(
            rng, old.get("env") or [], "name", {"name": "N", "value": "n"}, {"value": "x", "valueFrom": None}
        ),
        "volumeMounts": list_edit(
            rng, old.get("volumeMounts") or [], "mountPath", {"name": "n", "mountPath": "/n"}, {"readOnly": True}
        ),
        "args": ["--new"],
        "resources": rng.choice([None, {"limits": {"cpu": "1"}}, {"$patch": "replace", "requests": {"cpu": "2"}}]),
    }
    # kustomize loses its way in a list of ports of which only some name their protocol.
    if all("protocol" in port for port in ports):
        edits["ports"] = list_edit(rng, ports, "containerPort", {"containerPort": 7, "protocol": "UDP"}, {"name": "p"})
    containers = [{"name": old["name"], **dict(rng.sample(sorted(edits.items()), 3))}]
    containers += [{"name": "sidecar", "image": "busybox:1"}] * rng.randint(0, 1)
    volumes = list_edit(rng, spec.get("volumes") or [], "name", {"name": "n", "emptyDir": {}}, {"emptyDir": None})
    return {"containers": rng.sample(containers, len(containers)), "volumes": volumes, "tolerations": [{"key": "a"}]}


def random_patch(rng, body):
    pod = pod_spec(body)
    if rng.random() < 0.05:
        return {"drop": True}
    if rng.random() < 0.25:
        operations = [
            {"op": "add", "path": "/extra", "value": {"a/b": [1, 2, 3]}},
            {"op": "add", "path": f"/extra/a~1b/{rng.choice('03-')}", "value": 1},
            {"op": rng.choice(["move", "copy"]), "from": f"/extra/a~1b/{rng.randrange(4)}", "path": "/extra/a~1b/1"},
            {"op": "replace", "path": f"/extra/a~1b/{rng.randrange(4)}", "value": {"b": "c"}},
            {"op": "remove", "path": f"/extra/a~1b/{rng.randrange(4)}"},
            {"op": "test", "path": "/kind", "value": body["kind"]},
        ]
        return {"json_patch": operations}
    if pod and body["kind"] != "Fleet":
        return {"merge": {"spec": {"template": {"spec": pod_edit(rng, pod)}}}}
    if pod:
        return {"merge": {"spec": {"template": {"spec": {"containers": [{"name": "only", "image": "busybox"}]}}}}}
    ports = body["spec"].get("ports", []) if body["kind"] == "Service" else [{}]
    if all("protocol" in port for port in ports):
        return {
            "merge": {"spec": {"ports": list_edit(rng, ports, "port", {"port": 7, "protocol": "TCP"}, {"name": "p"})}}
        }
    # No null here: kustomize would set the label to the text "null".
    return {"merge": {"metadata": {"labels": {"n": "1"}}}}


def pod_spec(body):
    return body.get("spec", {}).get("template", {}).get("spec", {})


def images_of(body):
    return [each["image"] for key in ("containers", "initContainers") for each in pod_spec(body).get(key, ())]


def by_identity(manifests):
    return {
        (each.body["kind"], each.body["metadata"].get("namespace"), each.body["metadata"]["name"]): each
        for each in manifests
    }


def compare(manifests, seed, directory):
    rng = random.Random(seed)
    # CRDs are most of the bytes, and kustomize is slow.
    manifests = [each for each in by_identity(manifests).values() if len(json.dumps(each.body)) < 30_000]
    bodies = [each.body for each in manifests]
    patches, theirs = [], []
    for body in (body for body in bodies if pod_spec(body) or body["kind"] == "Service" or rng.random() < 0.15):
        target = {key: body["metadata"][key] for key in ("name", "namespace") if key in body["metadata"]}
        target["kind"], patch = body["kind"], random_patch(rng, body)
        patches.append({**target, **patch})
        merge = patch.get("merge", {"$patch": "delete"})
        header = {"apiVersion": body["apiVersion"], "kind": body["kind"]}
        text = patch.get("json_patch") or {**header, **merge, "metadata": {"name": "x", **merge.get("metadata", {})}}
        theirs.append({"target": target, "patch": json.dumps(text)})
    names = sorted({image.partition("@")[0].partition(":")[0] for body in bodies for image in images_of(body)})
    changes = [("new_name", "m.test:5000/other"), ("new_tag", "v9"), ("digest", f"sha256:{'a' * 64}")]
    images = [{"name": name, **dict(rng.sample(changes, rng.randint(1, 3)))} for name in names if rng.random() < 0.7]
    spelling = {"new_name": "newName", "new_tag": "newTag"}
    kustomization = {
        "resources": ["input.yaml"],
        "patches": theirs,
        "images": [{spelling.get(key, key): value for key, value in image.items()} for image in images],
    }
    (directory / "input.yaml").write_text("\n---\n".join(map(json.dumps, bodies)))
    (directory / "kustomization.yaml").write_text(json.dumps(kustomization))
    done = subprocess.run([install() / "kubectl", "kustomize", directory], capture_output=True)
    assert done.returncode == 0, done.stderr

    options = check_apply({"definition": [], "patches": patches, "images": images})
    ours, expected = by_identity(transform(manifests, options, "default", print)), by_identity(loaded(done.stdout))
    assert ours.keys() == expected.keys()
    for key in (key for key in ours if ours[key].body != expected[key].body):
        lines = [yaml.safe_dump(each[key].body).splitlines() for each in (expected, ours)]
        pytest.fail("\n".join([str(key), *difflib.unified_diff(*lines, "kustomize", "ours")]))


@pytest.mark.parametrize("seed", range(5))
def test_our_own_input(seed, tmp_path):
    compare(own_input(), seed, tmp_path)


@pytest.mark.upstream
@pytest.mark.parametrize("name", sorted(set(UPSTREAM_ADDONS) - {"cluster-api"}))
def test_upstream_addons(name, tmp_path):
    compare(upstream(name), name, tmp_path)


@pytest.mark.upstream
def test_upstream_addons_pull_from_the_mirror_and_other_mentions_are_named():
    options = check_apply({"definition": [], "registries": {each: f"m.test/{each}" for each in REGISTRIES}})
    warnings = []
    manifests = [each for name in UPSTREAM_ADDONS for each in transform(upstream(name), options, "", warnings.append)]
    images = [image for each in manifests for image in images_of(each.body)]
    images += [each.body["spec"]["image"] for each in manifests if each.body["kind"] in ("Prometheus", "Alertmanager")]
    assert len(images) > 40
    assert [image for image in images if not image.startswith("m.test/")] == []
    assert {warning.partition(" may ")[0]: warning.rpartition("/")[2] for warning in warnings} == {
        "Deployment prometheus-operator": "1",
        "Deployment cert-manager": "3",
        "ConfigMap config-deployment": "queue-sidecar-image",
        "ConfigMap local-path-config": "helperPod.yaml",
    }
