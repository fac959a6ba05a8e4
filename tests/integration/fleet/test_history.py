"""What a bundle remembers of its last change and its last failure."""

import getpass
import json
import re
import shlex
import subprocess

import pytest

from sandbox import Respond
from support.addons import addon, refused
from support.engine import Engine, assert_unchanged
from support.objects import config_map, container, deployment, secret
from support.paths import ROOT
from support.playbook import Playbook
from support.releases import Chart, one_helm


@pytest.fixture
def info(proxy, namespace):
    def read(name="app", **options):
        engine = Engine(kubeconfig=proxy.kubeconfig)
        [bundle] = engine.bundle_info(name=name, bundle_namespace=namespace, **options)["bundles"]
        return bundle

    return read


def test_an_origin_is_recorded_with_a_change_and_is_none_itself(app, info, proxy, namespace):
    app.apply(config_map("a"), origin="first")
    assert_unchanged(app, proxy, config_map("a"), origin="second")
    bundle = info()
    assert (bundle["origin"], bundle["changed_by"], bundle["last_failure"]) == ("first", getpass.getuser(), None)
    assert bundle["members"] == [{"api_version": "v1", "kind": "ConfigMap", "namespace": namespace, "name": "a"}]

    app.apply(config_map("a", {"key": "other"}))
    assert info()["origin"] == ""


@pytest.mark.parametrize(("rollback", "state"), [(True, "deployed"), (False, "failed")])
def test_a_failure_stays_until_a_run_succeeds(app, info, proxy, record, rollback, state):
    app.apply(config_map("a"), origin="good")
    quoted = {**refused("bad"), "spec": {"type": "hunter2", "ports": [{"port": 80}]}}
    failed = app.apply(config_map("a", {"key": "new"}), quoted, origin="bad", rollback=rollback, fails=True)
    assert "hunter2" in failed["msg"]
    assert "hunter2" not in json.dumps(record())

    bundle = info()
    failure = bundle["last_failure"]
    assert (bundle["state"], bundle["origin"]) == (state, "good")
    assert (failure["origin"], failure["rolled_back"], failure["resolved"]) == ("bad", rollback, False)
    assert re.fullmatch(r"Service \S+/bad \(definition\[1\]\): it is invalid \(spec.type\)", failure["msg"])
    assert re.fullmatch(r"\d{4}-.*Z", failure["at"])

    app.apply(config_map("a"), check=True)
    assert info() == bundle
    assert app.apply(config_map("a"))["changed"] is not rollback
    assert info()["last_failure"] == {**failure, "resolved": True}
    assert_unchanged(app, proxy, config_map("a"))


@one_helm
def test_a_failure_before_the_first_write_is_recorded_but_not_in_check_mode(app, info, helm, tmp_path, proxy):
    chart = Chart(tmp_path / "app").templates(config_map("a", {"key": '{{ required "no key" .Values.key }}'}))
    app.apply(helm=chart({"key": "a"}))
    proxy.clear()
    app.apply(helm=chart(), check=True, fails=True)
    assert (proxy.writes(), info()["last_failure"]) == ([], None)

    assert not app.apply(helm=chart(), fails=True)["changed"]

    assert info()["state"] == "deployed"
    assert "execution error" in info()["last_failure"]["msg"]


def test_a_failure_that_cannot_be_recorded_is_tried_only_once(app, proxy):
    app.apply(deployment("web", "unready"))
    proxy.clear()
    proxy.intercept(lambda request: Respond(503) if request.is_write else None)

    result = app.apply(deployment("web", "unready"), wait=True, wait_timeout=0, fails=True)

    assert "is not ready" in result["msg"]
    assert len(proxy.writes()) == 1


def test_a_failed_gate_is_recorded(engine, info, namespace):
    gate = {"kind": "Secret", "name": "missing", "wait_timeout": 0}
    engine.addons(addon("app", wait_for=[gate], bundle_namespace=namespace), origin="run 7", fails=True)
    failure = info()["last_failure"]
    assert (failure["origin"], "missing" in failure["msg"]) == ("run 7", True)


@one_helm
def test_the_values_are_saved_and_a_plan_names_those_that_change(app, info, helm, tmp_path, record):
    chart = Chart(tmp_path / "app").templates(secret("a", {"key": "{{ toJson .Values | sha256sum }}"}))
    first = {"auth": {"password": "first-secret", "user": "me"}, "gone": [1]}
    second = {"auth": {"password": "second-secret", "user": "me"}, "new/key": True}
    assert app.apply(helm=chart(first))["chart_event"] == "install"

    plan = app.apply(helm=chart(second), check=True)
    assert "  values: /auth/password, /gone, /new~1key" in plan["plan"]
    assert "-secret" not in json.dumps([plan, record(), info()])

    app.apply(refused("bad"), helm=chart(second), rollback=True, fails=True)
    assert info(include_values=True)["values"] == first
    app.apply(helm=chart(second))
    assert info(include_values=True)["values"] == second
    assert app.apply(helm=chart(second))["chart_event"] is None


@one_helm
@pytest.mark.slow
@pytest.mark.parametrize("rollback", [True, False])
def test_the_guide_leads_from_the_status_back_to_a_working_version(
    helm, repository, playbook, namespace, live, tmp_path, rollback
):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=playbook.directory, text=True).strip()

    def release(version, state, *, fails):
        web = deployment("shop", state, container={"image": f"example.invalid/shop:{version}"})
        container(web)["readinessProbe"] = {"tcpSocket": {"port": 80}}
        repository.add(helm.package(Chart(tmp_path / "shop", version=version).templates(web)))
        shop = {"name": "shop", "helm": {"repo": repository.url, "chart": "shop", "version": version}}
        options = {"namespace": namespace, "bundle_namespace": namespace, "rollback": rollback}
        variables = {"bootstrap_addons": [addon("other"), shop], "bootstrap_addon_defaults": options}
        playbook.write("cluster.yml", variables)
        git("add", "cluster.yml")
        git("commit", "--message", version)
        origin = git("rev-parse", "HEAD")
        # The rollback's own wait has the same limit, and needs a moment.
        limit = {"bootstrap_origin": origin, "bootstrap_override": {"wait_timeout": 6} if fails else {}}
        playbook.run_file("slipway.k8s.bootstrap", "-e@cluster.yml", "-e", json.dumps(limit), fails=fails)
        return origin

    def image():
        return container(live(deployment("shop")))["image"].rpartition(":")[2]

    playbook.directory = tmp_path / "repository"
    playbook.directory.mkdir()
    playbook.environment["RESULTS_FILE"] = playbook.directory / "results.jsonl"
    git("init", "--quiet")
    good, bad = release("1.0.0", None, fails=False), release("1.1.0", "imagepull", fails=True)
    page = (ROOT / "docs" / "failures.md").read_text().replace("\\\n", "").replace("41d07aa", good)
    status, override, worktree, commit = (
        shlex.split(each)[1:] for each in re.findall(r"(?m)^(?:ansible-|git ).*", page)
    )

    shown = " ".join(playbook.run_file(*status).stdout.split())
    user, state = getpass.getuser(), "deployed, last run failed" if rollback else "failed"
    assert f"localhost shop shop 1.0.0 -> 1.1.0 {state} 1" in shown
    assert re.search(rf"last failure: \d\S+Z, by {user}, origin {bad}, {'' if rollback else 'not '}rolled back", shown)
    assert (
        f"Deployment {namespace}/shop: is not ready; ImagePullBackOff last success: by {user}, origin {good}" in shown
    )
    assert image() == ("1.0.0" if rollback else "1.1.0")

    if rollback:
        playbook.run_file(*override)
    else:
        git(*worktree)
        Playbook(playbook.directory / worktree[2], KUBECONFIG=playbook.environment["KUBECONFIG"]).run_file(*commit)
    assert image() == "1.0.0"
    # The failures of other tests' bundles are shown too.
    assert f"origin {bad}" not in playbook.run_file(*status).stdout
    details = playbook.run_file(*status, "-e", "bootstrap_only=shop").stdout
    assert "a later run has succeeded" in details
    assert f"objects:\n    Deployment {namespace}/shop\n" in details
    assert " other " not in details
    assert "did you mean shop?" in playbook.run_file(*status, "-e", "bootstrap_only=shpo", fails=True).failure
    assert git("status", "--short", "cluster.yml") == ""
