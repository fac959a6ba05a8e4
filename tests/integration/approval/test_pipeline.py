"""The workflow of docs/ci.md, command by command."""

import re
import shlex
import subprocess

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.sandbox.programs import install_packages
from support.addons import addon
from support.objects import config_map
from support.paths import ROOT

PAGE = (ROOT / "docs" / "ci.md").read_text()


@pytest.mark.slow
def test_staging_goes_first_and_a_refusal_there_spares_production(playbook, namespace, live, edit):
    plan, rollout, drift = (shlex.split(line)[1:] for line in re.findall(r"(?m)^ +ansible-playbook .*", PAGE))
    for name, text in re.findall(r"```yaml\n# (\S+)\n(.*?)```", PAGE, re.S):
        playbook.write(name, text)
    subprocess.run(["git", "init", "--quiet"], cwd=playbook.directory, check=True)
    subprocess.run([install_packages("actionlint", ["actionlint"]) / "actionlint"], cwd=playbook.directory, check=True)

    def write_fleet(version):
        groups = {
            group: {"hosts": {host: {"bootstrap_addons": [addon(host, config_map(host, {"version": version}))]}}}
            for group, host in (("production", "a-prod"), ("staging", "b-stage"))
        }
        variables = {
            "ansible_connection": "local",
            "bootstrap_addon_defaults": {"namespace": namespace, "bundle_namespace": namespace},
        }
        playbook.write("inventory.yml", {"all": {"children": groups, "vars": variables}})

    write_fleet("1")
    for command in (plan, rollout, drift):
        playbook.run_file(*command)
    for name in ("plan.md", "drift.md"):
        assert {"a-prod", "b-stage"} <= set(re.findall(r"`([^`]+)`", (playbook.directory / name).read_text()))

    write_fleet("2")
    playbook.run_file(*plan)
    edit(config_map("b-stage"), {"data": {"version": "by hand"}})
    assert "The approved plan is out of date" in playbook.run_file(*rollout, fails=True).output
    assert live(config_map("a-prod"))["data"] == {"version": "1"}
