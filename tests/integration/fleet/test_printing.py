"""How the playbooks print: a failure once, in Ansible's colours, and with a chart's notes."""

import pytest

from support.addons import addon, refused
from support.objects import config_map
from support.releases import Chart, one_helm

pytestmark = pytest.mark.versions


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [(addon("a", refused("bad")), "must be between 1 and 65535"), ({"name": "a", "src": "none.yaml"}, "no such file")],
    ids=["refused", "input"],
)
def test_a_failure_is_printed_once_and_reported_as_one(run, tmp_path, wrong, cause):
    outcome = run("bootstrap", [wrong], fails=True, bootstrap_report="report.md")

    [line] = [each for each in outcome.output.splitlines() if cause in each]
    assert '"msg"' not in line
    assert "1 cluster: 1 failed." in (tmp_path / "report.md").read_text()


def test_colours_follow_ansibles_settings_and_stay_out_of_the_log(run, tmp_path):
    settings = {"ANSIBLE_FORCE_COLOR": "1", "ANSIBLE_COLOR_DIFF_ADD": "blue", "ANSIBLE_LOG_PATH": tmp_path / "log"}

    assert "\033[0;34m  + ConfigMap" in run("bootstrap", [addon("a")], "--check", environment=settings).stdout
    assert "\033[0;33ma  " in run("bootstrap", [addon("a")], environment=settings).stdout
    assert "\033" not in run("bootstrap", [addon("a")]).stdout
    log = (tmp_path / "log").read_text()
    assert (log.count("+ ConfigMap"), "\033" in log) == (1, False)


@one_helm
def test_a_task_prints_the_notes_of_an_install_or_upgrade_only(helm, playbook, namespace, tmp_path):
    chart = Chart(tmp_path / "app").templates(config_map("a"))
    chart.write("templates/NOTES.txt", "Ahoy\033[2J {{ .Values.number }}")
    options = {"bundle": "app", "namespace": namespace, "bundle_namespace": namespace}
    first, second, third = ({"slipway.k8s.apply": {**options, "helm": chart({"number": n})}} for n in (1, 2, 3))

    outcome = playbook.run([{**first, "check_mode": True}, first, first, second, {**third, "no_log": True}])

    assert [line for line in outcome.stdout.splitlines() if "Ahoy" in line] == ["  Ahoy[2J 1", "  Ahoy[2J 2"]
