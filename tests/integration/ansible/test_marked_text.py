"""A marked text goes into random text fields by every route, and must come out in no plan and no report."""

import json
import random

import pytest
import yaml

from sandbox import Respond
from support.addons import addon
from support.objects import config_map, deployment, encoded, manifest
from support.releases import Chart, one_helm

MARK = "marked7qx9"
SEEDS = [pytest.param(seed, marks=pytest.mark.exhaustive if seed else ()) for seed in range(8)]
# Each gives a text with the mark in it, and none is a value that the collection could recognise as secret.
EXPRESSIONS = ("{{ plain }}", "{{ vaulted }}", "{{ lookup('file', token) }}", "{{ plain | upper | lower }}")


def random_objects(generator, prefix, text):
    """`text` gives the value for a field. The same generator state picks the same fields."""

    def some(**fields):
        return dict(generator.sample(sorted(fields.items()), generator.randint(1, len(fields))))

    def keys():
        return some(**{key: text() for key in ("key", "image", "version", "name", "port", "secretName")})

    container = some(
        env=[{"name": "A", "value": text()}, {"name": "B", "value": f"db.example.org/user:{text()}"}],
        args=[f"--token={text()}"],
        command=[text()],
        workingDir=f"/{text()}",
        livenessProbe={"httpGet": {"port": 80, "path": f"/{text()}", "httpHeaders": [{"name": "a", "value": text()}]}},
    )
    paths = [{"path": f"/{text()}", "pathType": "Exact", "backend": {"service": {"name": "a", "port": {"number": 1}}}}]
    rule = {"operations": ["CREATE"], "apiGroups": ["none.example.org"], "apiVersions": ["*"], "resources": ["none"]}
    webhook = {"name": "a.example.org", "sideEffects": "None", "admissionReviewVersions": ["v1"], "rules": [rule]}
    webhook["clientConfig"] = {"url": f"https://127.0.0.1/{text()}"}
    objects = [
        config_map(f"{prefix}-a", keys()),
        manifest("v1", "Secret", f"{prefix}-b", stringData=keys()),
        deployment(f"{prefix}-c", replicas=0, container=container),
        manifest(
            "v1", "Service", f"{prefix}-d", spec={"type": "ExternalName", "externalName": f"{text()}.example.org"}
        ),
        manifest("networking.k8s.io/v1", "Ingress", f"{prefix}-e", spec={"rules": [{"http": {"paths": paths}}]}),
        manifest("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", prefix, webhooks=[webhook]),
    ]
    for each in objects:
        each["metadata"]["annotations"] = keys()
    return generator.sample(objects, 4)


@pytest.fixture
def run(playbook, namespace):
    """Return the plan on the terminal and both reports, as one text, and the JSON report's entry."""

    def run(name, addons, *arguments, fails=False):
        defaults = {"namespace": namespace, "bundle_namespace": namespace, "wait": False, "retry_timeout": 0}
        given = {"bootstrap_addons": addons, "bootstrap_addon_defaults": defaults}
        playbook.write("given.yml", {**given, "bootstrap_report": ["report.md", "report.json"]})
        outcome = playbook.run_file(f"slipway.k8s.{name}", "-e", "@given.yml", *arguments, fails=fails)
        plan = [line for result in outcome.results for line in result.get("plan", ())]
        markdown, data = ((playbook.directory / name).read_text() for name in ("report.md", "report.json"))
        text = "\n".join([*plan, markdown, data, "" if fails else outcome.output])
        assert [line for line in text.splitlines() if MARK in line or encoded(MARK)[:12] in line] == []
        return outcome, json.loads(data)["hosts"][0]

    return run


@one_helm
@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_no_plan_or_report_shows_a_text_field(run, playbook, encrypt, helm, tmp_path, namespace, live, seed):
    def addons(age):
        generator = random.Random(seed)
        playbook.write("vault.yml", encrypt(f"vaulted: {MARK}-{age}-{{{{ 1 + 1 }}}}"))
        playbook.write("plain.yml", {"plain": f"{MARK}-{age}-plain"})
        playbook.write("token", encrypt(f"{MARK}-{age}-file"))
        playbook.write("values.yaml", {"text": f"{MARK}-{age}-value"})
        inline, templated = (
            random_objects(generator, f"{namespace}-{route}", lambda: generator.choice(EXPRESSIONS)) for route in "it"
        )
        playbook.write("objects.j2", yaml.safe_dump_all(templated, default_style='"', width=1000))
        rendered = random_objects(generator, f"{namespace}-h", lambda: "{{ .Values.text }}")
        chart = {**Chart(tmp_path / age).templates(*rendered)(), "values_files": ["values.yaml"]}
        probe = config_map("probe", {"key": "{{ vaulted }}"})
        return [addon("a", probe, *inline), {"name": "b", "template": "objects.j2"}, {"name": "c", "helm": chart}]

    variables = ("-e", "@vault.yml", "-e", "@plain.yml", "-e", f"token={tmp_path}/token")
    run("bootstrap", addons("old"), *variables)
    assert live(config_map("probe"))["data"] == {"key": f"{MARK}-old-2"}

    outcome, entry = run("bootstrap", addons("new"), *variables, "--check")
    assert [row["updated"] for row in entry["addons"]] == [5, 4, 4]
    assert "/data/key: changed" in outcome.output
    assert run("drift", addons("new"), *variables, "--diff", fails=True)[1]["status"] == "drifted"
    run("teardown", addons("new"), *variables)


@one_helm
@pytest.mark.parametrize("mode", [(), ("--check",)], ids=["run", "plan"])
def test_an_error_is_reported_by_its_cause_and_field(run, helm, tmp_path, proxy, namespace, mode):
    denial = f'admission webhook "a" denied the request: {MARK}'
    proxy.fail(Respond(400, denial), method="PATCH", path_contains="/denied", times=100)
    repeated = {"finalizers": [f"{MARK}!"]}
    chart = Chart(tmp_path / "chart").templates(config_map("a", {"key": f"{{{{ fail `{MARK}` }}}}"}))
    invalid = manifest("v1", "Service", "invalid", spec={"type": MARK, "ports": [{"port": 1}]})
    finalized = config_map("finalized")
    finalized["metadata"] |= repeated
    addons = [
        addon("a", invalid),
        addon("b", config_map("denied")),
        {"name": "c", "helm": chart()},
        addon("d", finalized),
    ]

    outcome, entry = run("bootstrap", addons, *mode, fails=True)

    causes = [row["msg"] for row in entry["addons"]]
    assert causes[0].startswith(f"Service {namespace}/invalid ")
    assert causes[0].endswith(": it is invalid (spec.type)")
    assert causes[1].endswith("denied the request")
    assert causes[2].endswith(": execution error")
    assert denial in outcome.output


def test_a_failed_wait_is_reported_without_what_the_status_says(run, namespace):
    gate = {"kind": "ConfigMap", "name": "a", "fields": {"/data/key": "other"}, "wait_timeout": 0}

    outcome, entry = run("bootstrap", [addon("a", config_map("a", {"key": MARK}), wait_for=[gate])], fails=True)

    assert entry["msg"] == f"a: ConfigMap {namespace}/a: is not ready"
    assert MARK in outcome.output


def test_bad_input_is_reported_by_its_place(run, playbook):
    playbook.write("bad.yaml", f"a: '{MARK}")

    _outcome, entry = run("bootstrap", [{"name": "a", "src": "bad.yaml"}], fails=True)

    assert "bad.yaml:1: invalid YAML" in entry["msg"]
