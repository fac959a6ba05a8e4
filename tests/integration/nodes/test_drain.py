"""`drain`, with real budgets, controllers and scheduler, on simulated nodes."""

import json
import re

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.feedback import Feedback
from sandbox import After, Gateway, LoseReply, Webhook, eventually
from support.engine import Engine, actions, in_background
from support.objects import (
    claim,
    deployment,
    manifest,
    pod,
    role_with_binding,
    unique,
    webhook_configuration,
    workload,
)
from support.released import install_release

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("nodes")]
SCRATCH = {"volumes": [{"name": "scratch", "emptyDir": {}}]}


def evictions(proxy):
    return [each for each in proxy.writes() if each.path.endswith("/eviction")]


def test_pods_move_and_a_second_run_changes_nothing(site, drain, proxy):
    site.place(deployment("web", replicas=3), workload("StatefulSet", "db", serviceName="db"))
    site.place(workload("DaemonSet", "agent"))

    plan = drain(check=True)
    assert (plan["summary"]["deleted"], proxy.writes(), site.is_cordoned()) == (4, [], False)
    result = drain()

    assert actions(result) == actions(plan)
    assert result["msg"] == "6 objects: 1 updated, 4 deleted, 1 kept."
    assert [each["metadata"]["labels"]["app"] for each in site.pods(site.name)] == ["agent"]
    assert len(site.ready(site.spare.name, "web")) == 3
    assert site.ready(site.spare.name, "db")
    for request in evictions(proxy):
        assert json.loads(request.body)["deleteOptions"].keys() == {"propagationPolicy", "preconditions"}
    proxy.clear()
    assert [drain(check=check)["changed"] for check in (True, False)] == [False, False]
    assert (proxy.writes(), site.is_cordoned()) == ([], True)


@pytest.mark.parametrize("undo", ["uncordoned", "restored"])
def test_a_cordon_moves_no_pod_and_is_undone(site, drain, api, undo):
    site.place(pod("alone"))
    for state, is_cordoned in (("cordoned", True), (undo, False)):
        assert drain(state=state, check=True)["changed"]
        assert site.is_cordoned() != is_cordoned
        assert [drain(state=state, check=check)["changed"] for check in (False, True, False)] == [True, False, False]
        assert site.is_cordoned() == is_cordoned
    assert "slipway.k8s/drain" not in api.get("v1", "Node", site.name)["metadata"].get("annotations", {})
    assert site.pods(site.name)


@pytest.mark.parametrize("was_ours_once", [False, True])
def test_an_administrators_cordon_stays(site, drain, cluster, was_ours_once):
    if was_ours_once:
        drain()
        cluster.kubectl("uncordon", site.name)
    site.place(deployment("web"))
    cluster.kubectl("cordon", site.name, site.spare.name)
    drain(wait_timeout=1, fails=True)
    assert actions(drain(state="restored")) == {site.name: "kept"}
    assert site.is_cordoned()
    drain(state="uncordoned")
    assert not site.is_cordoned()


def test_a_failed_drain_keeps_the_cordon_of_an_earlier_task(site, drain):
    site.place(pod("alone"))
    drain(state="cordoned")
    drain(fails=True)
    assert site.is_cordoned()


@pytest.mark.parametrize("check", [False, True])
def test_pods_that_would_lose_something_are_named_before_the_cordon(site, drain, proxy, check):
    site.place(deployment("strict", replicas=2), pod("alone"), deployment("scratch", pod_spec=SCRATCH))
    site.budget("strict", maxUnavailable=0)

    result = drain(check=check, fails=True)

    assert "`force: true`" in result["msg"]
    assert "`delete_emptydir_data: true`" in result["msg"]
    assert (result["summary"]["failed"], result["changed"], proxy.writes()) == (2, False, [])
    assert drain(force=True, delete_emptydir_data=True, disable_eviction=True, check=check)["summary"]["deleted"] == 4
    assert (len(site.pods(site.name)), evictions(proxy)) == (4 if check else 0, [])


def test_budgets_that_an_operator_lifts_after_the_cordon_only_cause_a_warning(site, drain, proxy):
    site.place(*(deployment(name) for name in ("twice", "strict", "full", "free")))
    site.budget("twice", maxUnavailable=1)
    site.budget("twice", "second", maxUnavailable=1)
    site.budget("strict", maxUnavailable=0)
    site.budget("full", minAvailable=1)

    plan = drain(check=True)
    running = in_background(drain)
    eventually(lambda: len({each.path for each in evictions(proxy) if each.status in (429, 500)}) == 3)
    for name in ("second", "strict", "full"):
        site.api.delete("policy/v1", "PodDisruptionBudget", name, site.namespace)

    for result in (plan, running.result()):
        warnings = "\n".join(result["warnings"])
        assert f"several disruption budgets: {site.namespace}/second, {site.namespace}/twice" in warnings
        assert "/strict allows no eviction, as it needs 1 healthy pod of 1 (`restart_blocked: true`" in warnings
        assert "/full allows no eviction" in warnings
        assert not re.search("free-|disable_eviction", warnings)
    assert len(site.ready(site.spare.name)) == 4


def test_the_unready_pod_of_a_stuck_rollout_is_evicted(site, drain, edit):
    site.place(deployment("web"))
    site.budget("web", minAvailable="100%")
    site.cordon(site.name)
    edit(deployment("web"), {"spec": deployment("web", "crashloop")["spec"]})
    eventually(lambda: [each for each in site.pods(site.spare.name) if each["status"]["phase"] == "Running"])

    result = drain(name=site.spare.name)

    assert (result["summary"]["deleted"], result.get("warnings", [])) == (1, [])


def test_a_budget_that_its_controller_cannot_count_is_quoted(site, drain):
    site.place(deployment("web"), workload("DaemonSet", "agent"))
    spec = {"selector": {}, "maxUnavailable": 1}
    budget = site.api.create(manifest("policy/v1", "PodDisruptionBudget", "all", namespace=site.namespace, spec=spec))
    eventually(lambda: "SyncFailed" in str(site.api.get(budget["apiVersion"], budget["kind"], "all", site.namespace)))

    result = drain(wait_timeout=0, retry_timeout=1, fails=True)

    for text in (result["msg"], result["warnings"][0]):
        assert re.search("/all has the condition SyncFailed: .*daemonsets", text)
    assert not site.is_cordoned()


@pytest.mark.parametrize("is_tolerated", [False, True])
def test_successors_are_awaited_only_if_another_node_is_schedulable(site, drain, cluster, request, is_tolerated):
    tolerations = [{"key": "role", "value": "control" if is_tolerated else "other"}]
    site.place(
        deployment("web", pod_spec={"tolerations": tolerations, "nodeSelector": {"kubernetes.io/hostname": site.name}})
    )
    request.addfinalizer(lambda: site.cordon(cluster.node.name, None))
    site.cordon(cluster.node.name)
    taint = {"key": "role", "value": "control", "effect": "NoSchedule"}
    site.api.patch("v1", "Node", site.spare.name, None, {"spec": {"taints": [taint]}})

    result = drain(wait_timeout=1 if is_tolerated else 20, fails=is_tolerated)

    assert ("No other node is schedulable" in str(result.get("warnings"))) != is_tolerated


@pytest.mark.parametrize("is_unbroken", [True, False])
def test_stored_counts_hold_only_while_our_cordon_has_stood(site, drain, is_unbroken):
    site.place(deployment("web", replicas=3))
    awaited = [["apps", "Deployment", site.namespace, "web", 1], ["example.org", "Gone", site.namespace, "old", 1]]
    stored = json.dumps({"format": 1, "cordon": "provisional", "awaited": awaited})
    change = {"metadata": {"annotations": {"slipway.k8s/drain": stored}}, "spec": {"unschedulable": True}}
    site.api.patch("v1", "Node", site.name, None, change, manager="slipway-drain")
    if not is_unbroken:
        site.cordon(site.name, None)
        site.cordon(site.name)
    site.cordon(site.spare.name)

    message = drain(wait_timeout=1, fails=True)["msg"]

    assert "web has 0 of 3 ready pods" in message
    assert ("old has 0 of 1 ready pod" in message) == is_unbroken


@pytest.mark.parametrize("is_cordoned", [True, False])
def test_a_drain_that_fails_in_an_outage_says_whether_its_cordon_is_left(site, drain, proxy, is_cordoned):
    site.place(deployment("web"))

    def has_begun():
        return evictions(proxy) if is_cordoned else any(each.path.endswith("/pods") for each in proxy.requests)

    proxy.intercept(lambda _request: Gateway(503, "down") if has_begun() else None)

    message = drain(wait_timeout=0, retry_timeout=0.3, fails=True)["msg"]

    assert (f"{site.name} is still cordoned" in message, site.is_cordoned()) == (is_cordoned, is_cordoned)


def test_only_one_eviction_in_a_namespace_is_tried_out_first(site, drain, proxy):
    site.place(deployment("web", replicas=3))
    drain()
    assert sum(each.path.endswith("/eviction") for each in proxy.requests) == 4


def test_a_finished_pod_blocks_nothing(site, drain):
    site.place(pod("done", "succeeded", restartPolicy="Never", **SCRATCH), ready=0)
    eventually(lambda: site.pods()[0]["status"]["phase"] == "Succeeded")
    site.budget("done", minAvailable=1)
    assert actions(drain())["done"] == "deleted"


def test_pod_selectors_leave_the_rest(site, drain):
    site.place(deployment("web"), pod("alone"))
    assert drain(pod_selectors=["app=none"])["summary"]["deleted"] == 0
    assert site.is_cordoned()
    drain(pod_selectors=["app in (web)"])
    assert [each["metadata"]["name"] for each in site.pods(site.name)] == ["alone"]


def test_pods_go_in_turn_behind_a_budget_and_hold_up_no_others(site, drain, proxy):
    site.place(deployment("guarded", replicas=3), deployment("web", replicas=3))
    site.budget("guarded", maxUnavailable=1)
    site.cordon(site.spare.name)
    feedback = Feedback()
    running = in_background(drain, feedback=feedback, concurrency=1)

    eventually(lambda: not site.pods(site.name, "web"))
    blocker = (
        r"waiting for Pod \S+/guarded-\S+ and 1 more: The disruption budget guarded needs 2 healthy pods and has 2"
    )
    eventually(lambda: any(re.match(blocker, line) for line in feedback.progress()))
    assert len(site.pods(site.name, "guarded")) == 2
    site.cordon(site.spare.name, None)

    assert running.result()["summary"]["deleted"] == 6
    assert len(site.ready(site.spare.name)) == 6


def test_a_budget_that_holds_to_the_end_is_named_with_the_schedulers_words(site, drain):
    site.place(deployment("web", replicas=2))
    site.budget("web", minAvailable=1)
    site.cordon(site.spare.name)
    drain(state="cordoned")
    site.api.delete("v1", "Pod", site.pods()[0]["metadata"]["name"], site.namespace)
    eventually(lambda: "Unschedulable" in str(site.pods()))
    eventually(lambda: any("would have to wait" in each for each in drain(check=True)["warnings"]))

    message = drain(wait_timeout=2, fails=True)["msg"]

    assert "The disruption budget web needs 1 healthy pods and has 1 currently" in message.splitlines()[0]
    assert "Too many" not in message


def test_a_successor_that_is_bound_to_the_node_fails_the_drain_and_the_cordon_goes(site, drain, api, proxy):
    here = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [site.name]}]}
    volume = {
        **claim("")["spec"],
        "capacity": {"storage": "1Gi"},
        "local": {"path": "/data"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [here]}},
    }
    del volume["resources"]
    api.create(manifest("v1", "PersistentVolume", site.namespace, spec=volume))
    api.create(claim("data", site.namespace, volumeName=site.namespace))
    # The scheduler can miss that a claim became bound, and then tries the pod again only after five minutes.
    eventually(lambda: api.get("v1", "PersistentVolumeClaim", "data", site.namespace)["status"]["phase"] == "Bound")
    mounted = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
    site.place(workload("StatefulSet", "db", serviceName="db", pod_spec=mounted))
    until_refused = After(lambda _request: eventually(lambda: "Unschedulable" in str(site.pods())))
    proxy.intercept(lambda request: until_refused if request in evictions(proxy) else None)

    result = drain(wait_timeout=1, fails=True)

    assert re.search(r"db has 0 of 1 ready pod; .* cannot be scheduled: .*(PersistentVolume|volume)", result["msg"])
    assert "`wait_for_replacements: false`" in result["msg"]
    assert (actions(result)[site.name], result["changed"], site.is_cordoned()) == ("rolled_back", True, False)


def test_successors_need_not_be_awaited(site, drain):
    site.place(deployment("web"))
    site.cordon(site.spare.name)
    assert drain(wait_for_replacements=False)["summary"]["deleted"] == 1


def test_a_pod_that_never_worked_or_is_scaled_away_is_not_awaited(site, drain, proxy, edit):
    site.place(deployment("broken", "crashloop"), deployment("web"), ready=1)
    site.cordon(site.spare.name)
    running = in_background(drain)
    eventually(lambda: not site.pods(site.name))
    edit(deployment("web"), {"spec": {"replicas": 0}})
    assert running.result()["summary"]["deleted"] == 2


def test_a_namesake_of_an_evicted_pod_is_left_alone(site, drain, proxy):
    site.place(workload("StatefulSet", "db", serviceName="db"))
    successors = []

    def lose_first_reply(request):
        if request.is_write and request.path.endswith("/eviction"):
            if len(evictions(proxy)) == 1:
                return LoseReply()
            successors.extend(eventually(lambda: site.ready(site.spare.name)))
        return None

    proxy.intercept(lose_first_reply)
    assert actions(drain())["db-0"] == "deleted"
    assert [each["metadata"]["uid"] for each in site.pods()] == [successors[0]["metadata"]["uid"]]


def test_a_pod_that_lands_just_before_the_cordon_goes_too(site, drain, proxy):
    late = [pod("late", namespace=site.namespace, nodeName=site.name)]
    proxy.intercept(lambda request: After(lambda _: site.api.create(late.pop())) if request.is_write and late else None)
    assert actions(drain(force=True))["late"] == "deleted"
    assert not site.pods()


def test_pods_that_come_back_are_not_evicted_for_ever(site, drain):
    site.place(deployment("pinned", pod_spec={"nodeName": site.name}))
    assert "keep coming back to the cordoned node" in drain(fails=True)["msg"]
    assert not site.is_cordoned()


def test_on_a_dead_node_nothing_is_forced_unasked(site, drain):
    site.place(deployment("web"))
    site.node.stop()
    site.node.set_ready(False)

    result = drain(wait_timeout=2, fails=True)

    assert "is not gone: it is still stopping" in result["msg"]
    assert "that node is not Ready" in result["msg"]
    assert site.pods(site.name)[0]["metadata"]["deletionGracePeriodSeconds"] == 30
    drain(grace_period=0)
    assert not site.pods(site.name)


@pytest.mark.parametrize("grace_period", [None, 0])
def test_no_grace_period_is_advised_for_a_pod_that_a_finalizer_holds(site, drain, edit, request, grace_period):
    held = pod("held")
    site.place(held)
    edit(held, {"metadata": {"finalizers": ["example.com/hold"]}})
    request.addfinalizer(lambda: edit(held, {"metadata": {"finalizers": None}}))
    site.node.stop()
    site.node.set_ready(False)

    message = drain(force=True, grace_period=grace_period, wait_timeout=0, fails=True)["msg"]

    assert "held by the finalizer example.com/hold" in message
    assert "grace_period" not in message


def test_a_pod_that_drops_its_selected_label_while_it_stops_is_still_awaited(site, drain, proxy, edit):
    site.place(pod("primary"), pod("other"))
    site.node.stop()
    relabel = After(lambda _request: edit(pod("primary"), {"metadata": {"labels": {"app": "replica"}}}))
    proxy.intercept(lambda request: relabel if request in evictions(proxy) else None)

    result = drain(force=True, pod_selectors=["app=primary"], wait_timeout=0, fails=True)

    assert re.search("/primary .* is not gone: it is still stopping", result["msg"])
    assert "other" not in actions(result)


def test_a_rollout_that_finds_no_node_is_explained(site, drain, proxy):
    site.place(deployment("single"))
    site.budget("single", minAvailable=1)
    site.cordon(site.spare.name)
    until_refused = After(lambda _request: eventually(lambda: "Unschedulable" in str(site.pods())))
    proxy.intercept(lambda request: until_refused if request.is_write and "/deployments/" in request.path else None)

    message = drain(restart_blocked=True, wait_timeout=0, fails=True)["msg"]

    assert re.search(r"rolled Deployment \S+single, which keeps this pod .* cannot be scheduled", message)
    assert "not been deleted yet" not in message


def test_a_blocked_deployment_is_rolled_only_if_it_keeps_its_pod_meanwhile(site, drain, proxy, edit):
    single = deployment("single", strategy={"type": "Recreate"})
    site.place(single)
    site.budget("single", minAvailable=1)
    assert "its strategy is Recreate" in drain(restart_blocked=True, wait_timeout=0, fails=True)["msg"]
    proxy.clear()
    edit(single, {"spec": {"strategy": {"type": "RollingUpdate"}}})

    plan, result = (drain(restart_blocked=True, check=check) for check in (True, False))

    assert actions(plan) == actions(result)
    assert (actions(result)["single"], evictions(proxy)) == ("updated", [])
    assert site.ready(site.spare.name)
    assert not site.pods(site.name)


def test_a_webhook_that_says_later_is_asked_again_and_one_that_says_no_blocks(site, drain, cluster, proxy):
    site.place(deployment("web"))
    answers = [403]

    def review(request):
        code = answers[0] if request["dryRun"] or len(answers) == 1 else answers.pop(0)
        return {"allowed": False, "status": {"code": code, "message": "not now"}} if code else None

    with Webhook(cluster, review) as webhook:
        webhook.start()
        site.api.create(webhook_configuration(webhook, site.namespace, ["pods/eviction"], ["CREATE"]))
        eventually(lambda: "not now" in str(drain(check=True).get("warnings")))
        assert "not now" in drain(fails=True)["msg"]
        assert not site.is_cordoned()
        proxy.clear()
        answers[:] = [429, None]
        proxy.fail(Gateway(429, "Too many requests"), path_contains="/eviction", times=1)
        drain()
    assert [each.status for each in evictions(proxy)] == [429, 201]


RIGHTS = {
    "nodes": ("", ["nodes"], ["get", "patch"]),
    "pods": ("", ["pods"], ["list"]),
    "pods/eviction": ("", ["pods/eviction"], ["create"]),
    "poddisruptionbudgets": ("policy", ["poddisruptionbudgets"], ["list"]),
    "replicasets": ("apps", ["replicasets", "deployments"], ["get"]),
}


@pytest.mark.parametrize("lacking", [*RIGHTS, None])
def test_the_rights_in_the_manual_are_enough_and_each_is_missed_before_any_write(site, drain, proxy, cluster, lacking):
    site.place(deployment("web"))
    user = unique("user")
    rules = [("", ["nodes"], ["get"]), *(rule for name, rule in RIGHTS.items() if name != lacking)]
    for each in role_with_binding(user, rules):
        site.api.create(each)
    eventually(lambda: cluster.kubectl("get", "node", site.name, f"--as={user}", check=False).returncode == 0)
    is_about_budgets = lacking == "poddisruptionbudgets"
    result = drain(impersonate_user=user, restart_blocked=is_about_budgets, fails=bool(lacking))
    if lacking:
        assert f'resource "{lacking}"' in result["msg"]
        assert proxy.writes() == []
    if is_about_budgets:
        # Only `restart_blocked` depends on them, and kubectl does not need this right.
        assert drain(impersonate_user=user)["summary"]["deleted"] == 1


def test_a_node_that_does_not_exist_is_an_error(proxy):
    engine = Engine(kubeconfig=proxy.kubeconfig, fails=True)
    assert "Node nowhere does not exist" in engine.drain(name="nowhere")["msg"]
    assert "there is no Node that matches pool=none" in engine.drain(label_selectors=["pool=none"])["msg"]
    assert proxy.writes() == []


@pytest.mark.parametrize(("stored", "cause"), [("{", "is damaged"), ('{"format": 2}', "has format 2")])
def test_an_annotation_that_cannot_be_read_is_named(site, drain, stored, cause):
    change = {"metadata": {"annotations": {"slipway.k8s/drain": stored}}, "spec": {"unschedulable": True}}
    site.api.patch("v1", "Node", site.name, None, change)
    assert cause in drain(state="restored", fails=True)["msg"]


def test_selected_nodes_are_all_cordoned_before_a_pod_goes(site, proxy):
    site.place(pod("alone"))
    Engine(kubeconfig=proxy.kubeconfig).drain(label_selectors=[f"site={site.namespace}"], force=True)
    # A cordon is sent again if a controller has written to the Node meanwhile.
    assert [each.method for each in proxy.writes() if each.status != 409][:3] == ["PATCH", "PATCH", "POST"]


@pytest.mark.parametrize("release", [None, "1.2.0"])
def test_a_rerun_finishes_what_a_killed_run_began(site, drain, playbook, tmp_path, release):
    site.place(deployment("web"))
    site.cordon(site.spare.name)
    if release:
        install_release(release, tmp_path / "old")
        playbook.environment["ANSIBLE_COLLECTIONS_PATH"] = str(tmp_path / "old")
    process = playbook.start(playbook.write_play([{"slipway.k8s.drain": {"name": site.name}}]))
    eventually(lambda: not site.pods(site.name))
    process.kill()
    process.communicate()
    stored = site.api.get("v1", "Node", site.name)["metadata"]["annotations"]["slipway.k8s/drain"]
    assert json.loads(stored) == {
        "format": 1,
        "cordon": "provisional",
        "awaited": [["apps", "Deployment", site.namespace, "web", 1]],
    }

    feedback = Feedback()
    running = in_background(drain, feedback=feedback)
    eventually(lambda: "web has 0 of 1 ready pod" in str(feedback.progress()))
    site.cordon(site.spare.name, None)
    running.result()
    assert site.ready(site.spare.name)
    assert drain(state="restored")["changed"]
