"""`bootstrap_approved`, and the reports that it refuses."""

import json

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import InputError
from ansible_collections.slipway.k8s.plugins.plugin_utils import approved_plan
from support.addons import addon, refused
from support.objects import config_map


@pytest.fixture
def run(playbook, namespace):
    def run(name, addons, *arguments, fails=False, **variables):
        defaults = {"namespace": namespace, "bundle_namespace": namespace}
        given = playbook.write(
            "vars.yml", {"bootstrap_addons": addons, "bootstrap_addon_defaults": defaults, **variables}
        )
        return playbook.run_file(f"slipway.k8s.{name}", "-e", f"@{given}", *arguments, fails=fails)

    return run


@pytest.mark.versions
def test_one_plan_is_read_as_markdown_and_approved_as_json(run, tmp_path, live, proxy):
    addons = [addon("app", config_map("a", {"text": "{{ '{{ not a template }}' }} é"}))]
    run("bootstrap", addons, "--check", bootstrap_report=["plan.md", "plan.json"])
    assert "would create 1" in (tmp_path / "plan.md").read_text()

    outcome = run("bootstrap", [addon("app")], bootstrap_approved="plan.json", bootstrap_report="run.json", fails=True)
    assert "ConfigMap app was not in the plan's input" in outcome.output
    assert "The approved plan is out of date" in json.loads((tmp_path / "run.json").read_text())["hosts"][0]["msg"]
    assert "approved plan is empty" in run("bootstrap", addons, "-e", "bootstrap_approved=", fails=True).output
    assert proxy.writes() == []

    run("bootstrap", addons, bootstrap_approved="plan.json")
    assert live(config_map("a"))


def test_a_teardown_is_approved_as_a_module_too(run, fleet, live, plan_file):
    fleet.addons(addon("app"))
    as_module = {"ansible_become": True, "ansible_become_method": "su", "ansible_become_user": "root"}
    run("teardown", [addon("app")], "--check", bootstrap_report="plan.json", **as_module)
    plan = plan_file.read_text()

    outcome = run(
        "teardown", [addon("app")], bootstrap_approved="plan.json", bootstrap_report="./plan.json", fails=True
    )
    assert "would overwrite the approved plan" in outcome.output
    assert plan_file.read_text() == plan

    run("teardown", [addon("app")], bootstrap_approved="plan.json", **as_module)
    assert live(config_map("app")) is None


def changed(**keys):
    return lambda text: json.dumps({**json.loads(text), **keys})


def with_host(change):
    return lambda text: changed(hosts=change(json.loads(text)["hosts"][0]))(text)


def without_approval(host):
    return [{key: value for key, value in host.items() if key not in ("approval", "checksum")}]


DAMAGE = {
    "cut short": (lambda text: text[:-40], "it is damaged"),
    "empty": (lambda _text: "", "it is damaged"),
    "Markdown": (lambda _text: "## Plan", "not the JSON report"),
    "other JSON": (lambda _text: "[1]", "is not a report"),
    "edited": (lambda text: text.replace('"created": 1', '"created": 0'), "does not match its checksum"),
    "newer": (changed(format=2), "it has format 2"),
    "of a run": (changed(check_mode=False), "it is not a plan, but the report of a run of bootstrap without --check"),
    "of drift": (changed(playbook="drift"), "it is not a plan, but the report of a run of drift"),
    "another host": (with_host(lambda host: [{**host, "host": "prod"}]), "it lacks the host localhost, and has prod"),
    "a host is down": (with_host(lambda host: [host, {"host": "edge", "status": "unreachable"}]), "failures, on edge"),
    "no approval": (with_host(without_approval), "it has no approval; make a new plan"),
}


@pytest.mark.parametrize(("damage", "cause"), DAMAGE.values(), ids=DAMAGE)
def test_a_report_is_refused_with_the_reason(plan, plan_file, refusal, damage, cause):
    plan(addon("app"))
    plan_file.write_text(damage(plan_file.read_text()))
    message = refusal(addon("app"))
    assert message.startswith(f"The approved plan {plan_file} is refused: ")
    assert cause in message


def test_a_plan_that_failed_or_is_missing_is_refused(plan, refusal):
    assert "cannot be read: No such file" in refusal(addon("app"))
    plan(addon("app"), addon("bad", refused("bad")), fails=True)
    assert "it has failures, on localhost" in refusal(addon("app"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_report_may_be_saved_again(plan, plan_file, approved, encoding):
    plan(addon("app"))
    text = json.dumps(json.loads(plan_file.read_text()), indent=8, sort_keys=True)
    plan_file.write_text(text, encoding=encoding, newline="\r\n")
    assert approved.addons(addon("app"))["changed"]


def test_the_limit_on_a_plans_size_is_for_each_host(plan, plan_file, monkeypatch):
    plan(addon("app"))
    monkeypatch.setattr(approved_plan, "_MAX_BYTES_PER_HOST", 2**20)
    report = json.loads(plan_file.read_text())
    other = {**report["hosts"][0], "host": "other", "addons": ["x" * 2**20]}
    plan_file.write_text(json.dumps({**report, "hosts": [other, *report["hosts"]]}))
    assert approved_plan.read_approval(str(plan_file), "localhost", 2) == report["hosts"][0]["approval"]
    with pytest.raises(InputError, match="larger than the limit of 1 MiB for each host"):
        approved_plan.read_approval(str(plan_file), "localhost", 1)
