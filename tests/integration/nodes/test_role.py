"""The role `node_maintenance`, where it must refuse or stop. The molecule scenario has its whole course."""

import re
import sys

import pytest
import yaml

from ansible_collections.slipway.k8s.plugins.module_utils.common.feedback import Feedback
from sandbox import STATE_ANNOTATION, eventually
from support.engine import in_background
from support.objects import deployment, workload
from support.paths import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("nodes")]


@pytest.fixture
def maintain(site, playbook):
    def run(hosts, *arguments, tasks=(), serial=1, fails=True, **variables):
        playbook.write("maintain.yml", [{"name": "Maintain", "ansible.builtin.debug": None}, *tasks])
        variables = {"ansible_connection": "local", "node_maintenance_tasks": "maintain.yml", **variables}
        variables["ansible_python_interpreter"] = sys.executable
        inventory = playbook.write("hosts.yml", {"all": {"hosts": hosts, "vars": variables}})
        play = {"hosts": "all", "serial": serial, "roles": ["slipway.k8s.node_maintenance"]}
        return playbook.run([], "-i", inventory, *arguments, fails=fails, **play)

    return run


def with_address(site, name, address):
    status = {"status": {"addresses": [{"type": "InternalIP", "address": address}]}}
    site.api.request("PATCH", f"/api/v1/nodes/{name}/status", status, "application/merge-patch+json")


@pytest.mark.versions
def test_failed_tasks_leave_the_node_cordoned_and_hold_back_the_others(site, maintain):
    with_address(site, site.name, "192.0.2.7")
    hosts = {"first": {"ansible_host": "192.0.2.7"}, site.spare.name.upper(): {}}
    site.place(deployment("web"))
    assert site.pods()[0]["metadata"]["name"] in maintain(hosts, "--check", fails=False).stdout
    assert not site.is_cordoned()

    assert "run again with --limit first" in maintain(hosts, tasks=[{"ansible.builtin.fail": None}]).last["msg"]
    assert (site.is_cordoned(), site.is_cordoned(site.spare.name)) == (True, False)

    outcome = maintain({site.spare.name: {}})
    assert f"still cordoned by an earlier drain: {site.name}." in outcome.last["msg"]


def test_a_node_that_is_not_ready_stops_it_unless_it_is_ignored(site, maintain):
    site.spare.set_ready(False)
    assert site.spare.name in maintain({site.name: {}}).last["msg"]
    maintain({site.name: {}}, "--check", fails=False, node_maintenance_ignore_nodes=[site.spare.name])


@pytest.mark.versions
def test_what_is_unclear_is_refused_before_any_write(site, maintain, proxy):
    with_address(site, site.spare.name, "192.0.2.7")
    assert "No Node fits stranger, " in maintain({"stranger": {}}).last["msg"]
    assert "Several Nodes" in maintain({site.name: {"ansible_host": "192.0.2.7"}}).last["msg"]
    assert "No Node fits typo." in maintain({site.name: {}}, node_maintenance_node="typo").last["msg"]
    hosts, wrong = {site.name: {}, site.spare.name: {}}, {"ignore_daemonsets": True}
    message = maintain(hosts, serial=2, node_maintenance_tasks="none.yml", node_maintenance_drain=wrong).last["msg"]
    for words in ("none.yml is none", "does not take ignore_daemonsets", "2 hosts would be down at once"):
        assert words in message
    assert proxy.writes() == []


def test_a_node_whose_daemon_is_not_ready_stays_cordoned(site, drain, proxy):
    site.place(workload("DaemonSet", "agent", "unready"), ready=0)
    drain()
    feedback = Feedback()
    running = in_background(drain, state="restored", wait_for_kubelet=True, feedback=feedback)
    eventually(lambda: "of a DaemonSet is not ready" in str(feedback.progress()))
    assert site.is_cordoned()
    name = site.pods(site.name)[0]["metadata"]["name"]
    site.api.patch("v1", "Pod", name, site.namespace, {"metadata": {"annotations": {STATE_ANNOTATION: "ready"}}})
    running.result()
    assert not site.is_cordoned()


def test_the_examples_of_the_manual(site, playbook):
    play, tasks, by_hand = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / "nodes.md").read_text(), re.S)
    site.place(deployment("web"))
    playbook.write("patch-and-reboot.yml", tasks)
    playbook.run([{"ansible.builtin.import_tasks": "patch-and-reboot.yml"}], "--syntax-check")
    playbook.write("patch-and-reboot.yml", [{"name": "Patch", "ansible.builtin.debug": None}])
    host = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable, "ansible_become": False}
    inventory = playbook.write("hosts.yml", {"workers": {"hosts": {site.name: host}}})

    assert playbook.run_file(playbook.write("site.yml", play), "-i", inventory).named("Patch")
    assert site.ready(site.spare.name)
    playbook.run(yaml.safe_load(by_hand.replace("worker-1", site.spare.name)))
    assert site.ready(site.name)
    assert not (site.is_cordoned() or site.is_cordoned(site.spare.name))
