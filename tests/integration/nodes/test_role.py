"""The role `node_maintenance`, where it must refuse or stop. The molecule scenario has its whole course."""

import datetime
import getpass
import json
import os
import re
import sys
import threading
import time

import pytest
import yaml

from ansible_collections.slipway.k8s.plugins.action.drain import _maintenance_options
from ansible_collections.slipway.k8s.plugins.module_utils.common.feedback import Feedback
from ansible_collections.slipway.k8s.plugins.module_utils.common.objects import timestamp
from ansible_collections.slipway.k8s.plugins.module_utils.tasks import drain as drain_task
from sandbox import STATE_ANNOTATION, After, eventually
from support.engine import in_background
from support.objects import deployment, pod, unique, workload
from support.paths import ROOT
from support.playbook import Playbook

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("nodes")]


@pytest.fixture
def maintain(site, playbook):
    def run(hosts, *arguments, tasks=(), serial=1, fails=True, keywords=None, **variables):
        playbook.write("maintain.yml", [{"name": "Maintain", "ansible.builtin.debug": None}, *tasks])
        variables = {"ansible_connection": "local", "node_maintenance_tasks": "maintain.yml", **variables}
        variables["ansible_python_interpreter"] = sys.executable
        inventory = playbook.write("hosts.yml", {"all": {"hosts": hosts, "vars": variables}})
        play = {"hosts": "all", "serial": serial, "roles": ["slipway.k8s.node_maintenance"], **(keywords or {})}
        return playbook.run([], "-i", inventory, *arguments, fails=fails, **play)

    return run


@pytest.fixture
def start(tmp_path, request):
    """Starts the role for one node, in a playbook of its own, and returns that and its process."""

    def start(node, proxy, tasks=({"ansible.builtin.debug": None},), **variables):
        playbook = Playbook(tmp_path / unique(), KUBECONFIG=proxy.kubeconfig)
        playbook.write("maintain.yml", list(tasks))
        variables = {f"node_maintenance_{name}": value for name, value in variables.items()}
        role = {"role": "slipway.k8s.node_maintenance", "node_maintenance_tasks": "maintain.yml", **variables}
        process = playbook.start(playbook.write_play([], roles=[{**role, "node_maintenance_node": node}]))
        request.addfinalizer(process.kill)
        return playbook, process

    return start


def finish(run, fails=False):
    return run[0].finish(run[1], fails=fails)


def renew_leases_at_once(site, proxy):
    """A kubelet takes many seconds to renew its lease twice."""

    def renew(request):
        if "/kube-node-lease/" in request.path:
            now = datetime.datetime.now(datetime.timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
            site.api.request("PATCH", request.path, {"spec": {"renewTime": now}}, "application/merge-patch+json")

    proxy.intercept(renew)


def stored(site, name):
    return site.api.get("v1", "Node", name)["metadata"].get("annotations", {}).get("slipway.k8s/drain", "")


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
    assert "holder" not in stored(site, site.name)

    outcome = maintain({site.spare.name: {}})
    assert f"still cordoned by an earlier drain: {site.name}." in outcome.last["msg"]


@pytest.mark.versions
def test_the_plays_ignore_errors_does_not_reach_into_the_role(site, maintain):
    site.place(pod("bare"))
    hosts, keywords = {site.name: {}, site.spare.name: {}}, {"ignore_errors": True}
    assert "Maintain]" not in maintain(hosts, keywords=keywords).stdout

    tasks = [{"ansible.builtin.fail": None, "ignore_errors": True}, {"name": "Second", "ansible.builtin.fail": None}]
    outcome = maintain(hosts, tasks=tasks, keywords=keywords, node_maintenance_drain={"force": True})
    assert "Second]" in outcome.stdout
    assert (site.is_cordoned(), site.is_cordoned(site.spare.name)) == (True, False)


@pytest.mark.versions
def test_the_tasks_are_parsed_before_the_drain_and_run_once(site, maintain, playbook, proxy):
    hosts, tasks = {site.name: {}, site.spare.name: {}}, [{"ansible.builtin.import_tasks": "inner.yml"}]
    playbook.write("inner.yml", [{"misspelt": {}}])
    assert "misspelt" in maintain(hosts, tasks=tasks).output
    assert proxy.writes() == []

    playbook.write("inner.yml", [{"name": "Inner", "ansible.builtin.debug": None}])
    assert maintain({site.name: {}}, "--check", tasks=tasks, fails=False).stdout.count("Inner]") == 1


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
    for words in ("none.yml is not a file", "does not take ignore_daemonsets", "2 hosts would be down at once"):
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


def test_of_two_runs_that_start_together_one_stops(site, start, proxy):
    before, after, seen = threading.Barrier(2), threading.Barrier(2), set()

    def cordon_together(request):
        if request.is_write and request.path not in seen:
            seen.add(request.path)
            before.wait(60)
            return After(lambda _request: after.wait(60))
        return None

    proxy.intercept(cordon_together)
    runs = [start(name, proxy, [{"ansible.builtin.fail": None}]) for name in (site.name, site.spare.name)]

    stopped, went_on = sorted(finish(each, fails=True).last["msg"] for each in runs)

    assert "another run has cordoned it" in stopped
    assert "The maintenance tasks have failed" in went_on
    assert site.is_cordoned() != site.is_cordoned(site.spare.name)


@pytest.mark.versions
def test_a_second_run_leaves_the_node_to_the_first_until_that_is_killed(site, start, proxy, tmp_path):
    renew_leases_at_once(site, proxy)
    done = tmp_path / "done"
    _playbook, first = start(site.name, proxy, [{"ansible.builtin.wait_for": {"path": str(done), "timeout": 120}}])
    eventually(lambda: '"own"' in stored(site, site.name))

    assert "another run of node_maintenance is working on it" in finish(start(site.name, proxy), fails=True).last["msg"]
    assert f"process {first.pid}" in stored(site, site.name)

    first.kill()
    done.touch()
    first.communicate()
    finish(start(site.name, proxy))
    assert (site.is_cordoned(), stored(site, site.name)) == (False, "")


@pytest.mark.exhaustive
def test_the_mark_of_another_controller_yields_to_the_user(site, start, drain, proxy):
    renew_leases_at_once(site, proxy)
    mark = '{"format": 1, "cordon": "own", "awaited": [], "holder": "elsewhere, process 99999999"}'
    change = {"metadata": {"annotations": {"slipway.k8s/drain": mark}}, "spec": {"unschedulable": True}}
    site.api.patch("v1", "Node", site.name, None, change, manager="slipway-drain")
    assert "node_maintenance_take_over" in finish(start(site.name, proxy), fails=True).last["msg"]
    finish(start(site.name, proxy, take_over=True))

    site.api.patch("v1", "Node", site.name, None, change, manager="slipway-drain")
    drain(state="restored")
    assert (site.is_cordoned(), stored(site, site.name)) == (False, "")


def test_the_role_waits_for_the_pods_that_are_tied_to_the_node_and_for_no_others(site, start, proxy, edit):
    tied = deployment("tied", pod_spec={"nodeSelector": {"kubernetes.io/hostname": site.name}})
    site.place(deployment("free"), tied)
    renew_leases_at_once(site, proxy)
    for name in ("free", "tied"):
        # Unlike the Deployment's, a change of the ReplicaSet's template reaches only the successors.
        edit(deployment(name), {"spec": {"paused": True}})
        [replica_set] = site.api.list("apps/v1", "ReplicaSet", site.namespace, labelSelector=f"app={name}")
        slow = {"spec": {"template": {"metadata": {"annotations": {STATE_ANNOTATION: "unready"}}}}}
        site.api.patch("apps/v1", "ReplicaSet", replica_set["metadata"]["name"], site.namespace, slow)
    run = start(site.name, proxy, drain={"wait_for_replacements": False}, timeout=60)
    eventually(lambda: site.pods(site.spare.name, "free"))
    [successor] = eventually(lambda: [each for each in site.pods(site.name, "tied") if "unready" in str(each)])

    proxy.clear()
    eventually(lambda: sum(each.path.endswith("/deployments/tied") for each in proxy.requests) > 1)
    assert run[1].poll() is None
    assert "holder" in stored(site, site.name)
    edit({**successor, "apiVersion": "v1", "kind": "Pod"}, {"metadata": {"annotations": {STATE_ANNOTATION: "ready"}}})
    finish(run)


@pytest.mark.exhaustive
def test_the_role_waits_for_a_pod_that_selectors_left_on_the_node(site, start, proxy):
    site.place(deployment("left"))
    renew_leases_at_once(site, proxy)
    restart = {"kind": "Pod", "namespace": site.namespace, "name": site.pods()[0]["metadata"]["name"]}
    restart = {"slipway.k8s.patch": {**restart, "annotations": {STATE_ANNOTATION: "unready"}}}
    run = start(site.name, proxy, [restart], drain={"pod_selectors": ["app=none"]}, timeout=3)
    assert "left has 0 of 1 ready pod" in finish(run, fails=True).last["msg"]


@pytest.fixture
def as_role(site, drain, monkeypatch):
    """Runs one of the role's tasks without Ansible, and returns its result even if it has failed."""

    def run(state="drained", node=None, **maintenance):
        maintenance = {"holder": "here", "wait_for_pods": True, **maintenance}
        options = {"name": node or site.name, "fails": None}
        timeout = 0.3 if state == "restored" else 60
        with monkeypatch.context() as patch:
            real = drain_task.Maintenance
            patch.setattr(drain_task, "Maintenance", lambda: real(**maintenance))
            return drain(state=state, wait_for_replacements=False, force=True, wait_timeout=timeout, **options)

    return run


def test_a_workload_that_is_still_short_stops_every_rerun(site, as_role):
    site.place(deployment("tied", pod_spec={"nodeSelector": {"kubernetes.io/hostname": site.name}}))
    site.cordon(site.name)
    as_role()
    message = as_role("restored")["msg"]
    for words in ("tied has 0 of 1", "Someone else has cordoned", "node_maintenance_wait_for_pods: false"):
        assert words in message

    assert f"Since the maintenance of {site.name}" in as_role(node=site.spare.name, holder="next")["msg"]
    assert (site.is_cordoned(site.spare.name), stored(site, site.spare.name)) == (False, "")
    as_role(holder="again")
    assert "another run has cordoned it" in as_role(node=site.spare.name, holder="next")["msg"]
    assert "tied has 0 of 1" in as_role("restored", holder="again")["msg"]
    assert not as_role(node=site.spare.name, wait_for_pods=False).get("failed")
    as_role("restored", node=site.spare.name)

    site.cordon(site.name, None)
    eventually(lambda: site.ready(site.name))
    assert not as_role(node=site.spare.name).get("failed")
    assert not as_role("restored").get("failed")
    assert stored(site, site.name) == ""


def test_a_replica_that_is_not_recreated_is_awaited_after_an_uncordon_by_hand(site, as_role, edit):
    site.place(workload("StatefulSet", "db", serviceName="db", replicas=2))
    site.cordon(site.name)
    site.api.delete("v1", "Pod", "db-0", site.namespace)
    [first] = eventually(lambda: site.ready(site.spare.name))
    site.cordon(site.name, None)
    edit({**first, "apiVersion": "v1", "kind": "Pod"}, {"metadata": {"annotations": {STATE_ANNOTATION: "unready"}}})
    eventually(lambda: site.api.get("apps/v1", "StatefulSet", "db", site.namespace)["status"].get("readyReplicas") == 1)
    awaited = as_role()["awaited"]
    site.cordon(site.name, None)

    assert "db has 0 of 1" in as_role("restored", awaited=awaited)["msg"]
    assert not as_role("restored", awaited=awaited, wait_for_pods=False).get("failed")
    assert stored(site, site.name) == ""


def pool_pod(*arguments, **options):
    """Return a pod of a custom owner, for which no controller runs."""
    body = pod(*arguments, **options)
    owner = {"apiVersion": "example.com/v1", "kind": "Pool", "name": "pool", "uid": "1", "controller": True}
    body["metadata"]["ownerReferences"] = [owner]
    return body


def test_pods_that_a_custom_owner_has_dropped_are_not_awaited(site, as_role):
    site.place(pool_pod("dropped"))
    assert as_role()["awaited"]
    assert not as_role("restored").get("failed")


@pytest.mark.parametrize("has_moved", [True, False])
def test_a_pod_that_was_unready_before_the_drain_is_not_taken_for_the_successor(site, as_role, has_moved):
    pending, elsewhere = {"nodeSelector": {"site": "none"}}, {"nodeName": site.spare.name}
    earlier, successor = (pending, elsewhere) if has_moved else (elsewhere, pending)
    created = site.api.create(pool_pod("earlier", "unready", namespace=site.namespace, **earlier))
    site.place(pool_pod("evicted"))
    as_role()
    # Creation times are in whole seconds.
    eventually(lambda: time.time() > timestamp(created["metadata"]["creationTimestamp"]) + 1)
    site.api.create(pool_pod("successor", "unready", namespace=site.namespace, **successor))

    result = as_role("restored")

    assert bool(result.get("failed")) != has_moved, result["msg"]


def test_as_a_module_the_role_marks_the_node_and_can_leave_a_pod_that_cannot_return(site, maintain, proxy):
    site.place(deployment("tied", pod_spec={"nodeSelector": {"kubernetes.io/hostname": site.name}}))
    site.cordon(site.name)
    renew_leases_at_once(site, proxy)
    variables = {
        "ansible_become_method": "su",
        "ansible_become_user": getpass.getuser(),
        "node_maintenance_become": True,
        "node_maintenance_node": site.name,
        "node_maintenance_drain": {"wait_for_replacements": False},
        "node_maintenance_wait_for_pods": "no",
    }

    outcome = maintain({site.name: {}}, "-vvv", fails=False, node_maintenance_timeout=60, **variables)

    assert re.search(r"Using module file \S+/drain\.py", outcome.stdout)
    assert any(b"holder" in each.body for each in proxy.writes() if "/nodes/" in each.path)
    assert (site.ready(), site.is_cordoned(), stored(site, site.name)) == ([], True, "")


def test_a_foreign_cordon_does_not_hide_a_failure_to_restore(site, as_role):
    site.cordon(site.name)
    as_role()
    assert "another run of node_maintenance" in as_role("restored", holder="other")["msg"]
    assert as_role("restored")["objects"][0]["action"] == "kept"


def test_a_run_has_ended_only_if_its_process_is_known_to_be_gone():
    def look(holder):
        mark = json.dumps({"format": 1, "cordon": "none", "awaited": [], "holder": holder})
        node = {"metadata": {"annotations": {"slipway.k8s/drain": mark}}}
        return _maintenance_options(
            {"node": node, "take_over": False, "ignore_nodes": [], "wait_for_pods": True, "awaited": []}
        )

    running = look("")["holder"]
    gone = running.replace(f"process {os.getpid()}", "process 99999999")
    id_reused, other_container = running + "0", gone.replace("namespace ", "namespace 1")
    found = [bool(look(each)["replaces"]) for each in (running, gone, id_reused, other_container)]
    assert found == [False, True, True, False]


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
