"""The playbook `drift`, and the report of all three playbooks."""

import json

import pytest

from sandbox import Respond, eventually
from support.addons import addon, column, refused, statuses
from support.engine import Engine
from support.objects import config_map, deployment, encoded, job, namespace_object, role_with_binding, secret, unique
from support.releases import Chart, hook, one_helm

HOSTILE = "{{ 6 * 7 }} | <b>`x`</b> @team"
PASSWORDS = ("the-right-password", "the-edited-password")


@pytest.fixture
def new_reader(proxy, namespace):
    engine = Engine(kubeconfig=proxy.kubeconfig, namespace=namespace)

    def create(resources=("*",)):
        user = unique()
        engine.apply(*role_with_binding(user, [("*", list(resources), ["get", "list"])]))
        eventually(lambda: not engine.info(kind="ConfigMap", impersonate_user=user, fails=None)["failed"])
        return user

    return create


@pytest.fixture
def drift(engine, new_reader):
    return engine.but(drift=True, impersonate_user=new_reader()).addons


def read_report(playbook):
    return {host["host"]: host for host in json.loads((playbook.directory / "out/report.json").read_text())["hosts"]}


@pytest.mark.versions
def test_a_reader_tells_clean_drifted_and_unreachable_clusters_apart(
    playbook, cluster, api, engine, proxy, namespace, other_namespace, new_reader, edit
):
    addons = [
        addon("app", config_map("app"), secret("login", {"password": PASSWORDS[0]})),
        addon("more", needs=["app"]),
    ]
    api.create(namespace_object(other_namespace))
    places = {name: {"namespace": name, "bundle_namespace": name} for name in (namespace, other_namespace)}
    for place in places.values():
        engine.addons(*addons, addon("forgotten"), defaults=place)
    edit(config_map("app"), {"data": {"key": HOSTILE}})
    edit(secret("login", {}), {"data": {"password": encoded(PASSWORDS[1])}})
    user = new_reader()
    proxy.clear()

    with cluster.proxy(listening=False) as closed:
        ways = {"down": (closed, namespace), "clean": (proxy, other_namespace), "drifted": (proxy, namespace)}
        hosts = {
            name: {
                "bootstrap_connection": {"kubeconfig": str(way.kubeconfig), "impersonate_user": user},
                "bootstrap_addon_defaults": places[place],
            }
            for name, (way, place) in ways.items()
        }
        shared = {"ansible_connection": "local", "bootstrap_addons": addons}
        playbook.write("hosts.yml", {"all": {"hosts": {**hosts, "spared": {}}, "vars": shared}})
        arguments = ["-i", "hosts.yml", "--limit", "!spared", "-e", "bootstrap_report=out/report.json"]
        outcome = playbook.run_file("slipway.k8s.drift", *arguments, fails=True)

    assert proxy.writes() == []
    assert outcome.returncode == 2
    assert not any(result.get("changed") for result in outcome.results)
    failures = {result["host"]: result["msg"] for result in outcome.results if result["failed"]}
    assert failures.keys() == {"down", "drifted"}
    assert f"\napp drifted: ConfigMap {namespace}/app would be updated (/data/key)\n" in outcome.stdout
    assert "add-on  would create  would update" in outcome.stdout
    report = read_report(playbook)
    assert {name: host["status"] for name, host in report.items()} == {
        "down": "unreachable",
        "clean": "ok",
        "drifted": "drifted",
    }
    assert column(report["drifted"]["addons"], "status") == {"app": "drifted", "more": "in sync"}
    assert report["drifted"]["addons"][0]["objects"][0]["changes"] == [
        {"path": "/data/key", "before": "(hidden)", "after": "(hidden)"}
    ]
    assert f"{other_namespace}/forgotten" in report["clean"]["unlisted_bundles"]
    assert f"{other_namespace}/app" not in report["clean"]["unlisted_bundles"]
    assert not any(text in json.dumps(report) + outcome.output for text in (*PASSWORDS, *map(encoded, PASSWORDS)))


@pytest.mark.versions
def test_a_bootstrap_in_which_every_host_fails_still_reports(playbook, cluster, variables):
    with cluster.proxy(listening=False) as closed:
        port = int(closed.url.rpartition(":")[2])
        hosts = {
            "no_ssh": {"ansible_host": "127.0.0.1", "ansible_port": port},
            "refused": {"ansible_connection": "local", "bootstrap_addons": [addon("app", refused("app"))], **variables},
            "no_api": {"ansible_connection": "local", "bootstrap_connection": {"kubeconfig": str(closed.kubeconfig)}},
        }
        shared = {"bootstrap_addons": [addon("app")], "cluster_ready_timeout": 0, "bootstrap_report": "out/report.json"}
        playbook.write("hosts.yml", {"all": {"hosts": hosts, "vars": shared}})
        outcome = playbook.run_file("slipway.k8s.bootstrap", "-i", "hosts.yml", fails=True)

    assert outcome.returncode == 4
    report = read_report(playbook)
    assert [host["status"] for host in report.values()] == ["unreachable", "failed", "unreachable"]
    assert report["refused"]["msg"].endswith(": it is invalid (spec.ports[0].port)")
    assert "99999" in outcome.output
    assert "ssh" in report["no_ssh"]["msg"]
    assert str(port) in report["no_api"]["msg"]


def test_a_plan_and_a_teardown_are_reported_and_a_bad_suffix_stops_the_run(playbook, variables, proxy):
    def play(name, report):
        given = {**variables, "bootstrap_addons": [addon("app")], "bootstrap_report": report}
        return {"ansible.builtin.import_playbook": f"slipway.k8s.{name}", "vars": given}

    checked = playbook.write("checked.yml", [play("bootstrap", "plan.md"), play("teardown", "teardown.md")])
    playbook.run_file(checked, "--check")
    outcome = playbook.run_file(playbook.write("bad.yml", [play("bootstrap", "plan.txt")]), fails=True)

    assert "| `localhost` | would change | would create 1 |" in (playbook.directory / "plan.md").read_text()
    assert (playbook.directory / "teardown.md").read_text().startswith("## Teardown plan\n\n1 cluster: 1 ok.")
    assert outcome.last["msg"] == "bootstrap_report must end in .json or .md: plan.txt"
    assert proxy.writes() == []


def test_what_is_missing_dropped_or_not_ready_is_found(engine, drift, proxy, namespace, live):
    once = job("once", ttlSecondsAfterFinished=0)
    gate = {"kind": "ConfigMap", "name": "never", "state": "present"}
    stuck = addon("stuck", deployment("stuck", "crashloop"))
    fine = addon(
        "fine",
        once,
        deployment("web"),
        wait_for=[{"kind": "Job", "name": "once"}, {"kind": "Deployment", "name": "web", "min_ready_seconds": 0.1}],
    )
    engine.addons({**stuck, "wait": False}, fine, addon("gated"), addon("less", config_map("a"), config_map("b")))
    eventually(lambda: not live(once))
    proxy.clear()

    changed = [addon("gated", wait_for=[gate]), addon("less", config_map("a")), addon("new", needs=["stuck"])]
    result = drift(stuck, fine, *changed, fails=True)

    assert statuses(result) == {
        "stuck": "not ready",
        "fine": "in sync",
        "gated": "not ready",
        "less": "drifted",
        "new": "drifted",
    }
    assert column(result["addons"], "msg")["stuck"].startswith(f"Deployment {namespace}/stuck is not ready: ")
    assert "after 0s" not in result["msg"]
    assert "/b would be pruned" in result["msg"].split("\n")[0]
    assert drift({**stuck, "wait": False}, fine)["msg"] == "2 add-ons: 2 in sync."
    assert statuses(drift(addon("fine", job("once", ttlSecondsAfterFinished=1)), fails=True)) == {"fine": "drifted"}
    assert "is empty" in drift(fails=True)["msg"]
    assert proxy.writes() == []


def test_a_reader_foresees_patches_as_the_server_does(engine, drift):
    env = [{"name": name, "value": "1"} for name in "AB"]
    engine.addons(addon("base", deployment("web", replicas=0, container={"env": env}), secret("login", {"a": "b"})))
    container = {"name": "app", "env": [{"name": "B", "value": "2"}], "resources": {"limits": {"cpu": "1000m"}}}
    web = {"kind": "Deployment", "name": "web"}
    patches = [
        {**web, "merge": {"spec": {"template": {"spec": {"containers": [container]}}}}},
        {**web, "json_patch": [{"op": "add", "path": "/spec/minReadySeconds", "value": 1}]},
        {**web, "labels": {"team": "a"}},
        {**web, "labels": {"marker": ""}},
        {**web, "merge": {"spec": {"template": {"spec": {"automountServiceAccountToken": False, "hostPID": False}}}}},
        {"kind": "Secret", "name": "login", "merge": {"stringData": {"a": PASSWORDS[0]}}},
    ]
    addons = [{"name": f"patch-{index}", "patch_existing": [patch]} for index, patch in enumerate(patches)]

    before = drift(*addons, fails=True)
    engine.addons(*addons)

    assert set(statuses(before).values()) == {"drifted"}
    assert not any(text in json.dumps(before) for text in (PASSWORDS[0], encoded(PASSWORDS[0])))
    assert set(statuses(drift(*addons)).values()) == {"in sync"}


@one_helm
def test_a_chart_needs_the_right_to_read_secrets_and_drifts_by_its_version(
    engine, drift, new_reader, helm, tmp_path, proxy
):
    chart = Chart(tmp_path / "app").templates(config_map("member"))
    addons = [{"name": "app", "helm": chart()}, addon("plain", needs=["app"])]
    engine.addons(*addons)
    user = new_reader(["configmaps", "namespaces"])
    proxy.clear()

    assert statuses(drift(*addons)) == {"app": "in sync", "plain": "in sync"}
    denied = drift(*addons, impersonate_user=user, fails=True)
    assert statuses(denied) == {"app": "failed", "plain": "in sync"}
    assert "secrets" in denied["msg"].split("\n")[0]
    shrunk = [addons[0], addon("plain", config_map("other"))]
    assert "has objects that its input lacks" in drift(*shrunk, impersonate_user=user, fails=True)["msg"]
    chart.describe(version="1.1.0")
    assert "the chart app 1.0.0 -> 1.1.0 would be installed or upgraded" in drift(*addons, fails=True)["msg"]
    assert proxy.writes() == []


@one_helm
def test_a_chart_of_hooks_alone_is_not_hidden_by_its_patches(engine, drift, helm, tmp_path):
    engine.addons(addon("base", config_map("theirs")))
    chart = Chart(tmp_path / "app").templates(hook(job("migrate"), "post-install"))
    no_change = {"kind": "ConfigMap", "name": "theirs", "labels": {"absent": None}}
    result = drift({"name": "app", "helm": chart(), "patch_existing": [no_change]}, fails=True)
    assert statuses(result) == {"app": "drifted"}


@pytest.mark.slow
def test_what_is_unchanged_and_has_been_ready_for_a_while_is_read_once(engine, drift, proxy):
    def reads():
        proxy.clear()
        assert statuses(drift(addon("app", deployment("web")))) == {"app": "in sync"}
        return [each for each in proxy.requests if each.path.endswith(("/deployments/web", "/deployments", "/pods"))]

    engine.addons(addon("app", deployment("web")))
    eventually(lambda: len(reads()) == 1)


@pytest.mark.parametrize("how", ["gate", "patch"])
def test_a_failed_read_is_not_taken_for_unreadiness(engine, drift, proxy, namespace, how):
    engine.addons(addon("base", deployment("web")), addon("app"))
    web = {"kind": "Deployment", "name": "web", "namespace": namespace}
    options = {"gate": {"wait_for": [web]}, "patch": {"patch_existing": [{**web, "labels": {"a": None}, "wait": True}]}}
    refusals = []

    def refuse_the_first_look(request):
        if request.path.endswith("/deployments") and not refusals:
            refusals.append(request)
            return Respond(503)
        return None

    proxy.intercept(refuse_the_first_look)

    assert statuses(drift(addon("app", **options[how]))) == {"app": "in sync"}
    assert refusals
