"""Waiting for pods by name and by selector."""

import pytest

from sandbox import eventually
from support.engine import reasons
from support.objects import config_map, job, pod, workload

WEB = {"label_selectors": ["app=web"]}


def names(result):
    return [each["name"] for each in result["objects"]]


@pytest.mark.versions
def test_a_pod_is_awaited_by_name(engine, begin, turn, namespace):
    engine.apply(pod("a", "unready"), pod("other", "unready"))
    waiting = begin(name="a")
    turn("a", "ready")
    result = waiting.result()
    identity = {"api_version": "v1", "kind": "Pod", "namespace": namespace, "name": "a"}
    assert result["objects"] == [{**identity, "status": "ready", "reason": "it is ready"}]
    assert (result["changed"], result["msg"]) == (False, f"Pod {namespace}/a is ready.")
    assert result["elapsed"] > 0
    assert "resources" not in result


def test_every_matching_pod_must_be_ready_also_one_that_comes_later(engine, begin, turn):
    engine.apply(pod("a", "unready", app="web"))
    waiting = begin(**WEB)
    engine.apply(pod("b", "unready", app="web"))
    turn("a", "ready")
    engine.wait(name="a")
    assert not waiting.done()
    turn("b", "ready")
    assert names(waiting.result()) == ["a", "b"]


def test_min_count(engine, begin):
    assert engine.wait(**WEB, min_count=0)["objects"] == []
    engine.apply(pod("a", app="web"), wait=True)
    assert "only 1 of the required 2 match" in engine.wait(**WEB, min_count=2, wait_timeout=0, fails=True)["msg"]
    waiting = begin(**WEB, min_count=2)
    engine.apply(pod("b", app="web"))
    assert names(waiting.result()) == ["a", "b"]


def test_terminating_pods_and_failed_pods_of_a_controller_neither_block_nor_count(engine, api, namespace, live):
    engine.apply(config_map("owner"))
    uid = live(config_map("owner"))["metadata"]["uid"]
    leaving, evicted = pod("leaving", "manual", app="web"), pod("evicted", "failed", app="web")
    leaving["metadata"]["finalizers"] = ["example.org/hold"]
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid, "controller": True}
    evicted["metadata"]["ownerReferences"] = [owner]
    engine.apply(leaving, evicted)
    api.delete("v1", "Pod", "leaving", namespace)
    eventually(lambda: live(evicted)["status"]["phase"] == "Failed")

    assert "apart from 2 terminating or failed" in engine.wait(**WEB, wait_timeout=0, fails=True)["msg"]
    engine.apply(pod("done", "succeeded", app="web"))
    assert reasons(engine.wait(**WEB)) == {"done": "it has completed"}


def test_a_bare_pod_that_failed_ends_the_wait(engine):
    engine.apply(pod("a", "failed", app="web"), pod("b", "unready", app="web"))
    result = engine.wait(**WEB, wait_timeout=3600, fails=True)
    assert [each["status"] for each in result["objects"]] == ["failed", "pending"]
    assert "has failed" in result["msg"]


def test_a_crash_loop_may_heal(engine, begin, turn, live):
    engine.apply(pod("a", "crashloop"))
    eventually(lambda: live(pod("a"))["status"].get("containerStatuses"))
    waiting = begin(name="a")
    turn("a", "ready")
    assert waiting.result()["ready"]


def test_min_ready_seconds_holds_back_a_pod_that_has_only_just_turned_ready(engine):
    engine.apply(pod("a"), wait=True)
    assert (
        "ready for less than 3600s" in engine.wait(name="a", min_ready_seconds=3600, wait_timeout=0, fails=True)["msg"]
    )
    assert engine.wait(name="a", min_ready_seconds=0.3)["ready"]


def test_max_restarts_counts_only_restarts_during_the_wait(engine, begin, edit):
    def restarted(times):
        status = {"name": "app", "image": "i", "imageID": "", "ready": False, "restartCount": times}
        edit(pod("a"), {"status": {"containerStatuses": [status]}}, subresource="status")

    engine.apply(pod("a", "manual"))
    restarted(40)
    waiting = begin(name="a", max_restarts=1, fails=True)
    restarted(41)
    restarted(42)
    assert 'container "app" restarted 2 times during the wait, and max_restarts is 1' in waiting.result()["msg"]


def test_selectors_are_escaped_and_combined(engine):
    engine.apply(pod("a", app="web"), pod("b", "succeeded", app="web"), pod("c", "unready", app="db"))
    engine.wait(name="b")
    selectors = {"label_selectors": ["app in (web, api)", "!canary"], "field_selectors": ["status.phase!=Succeeded"]}
    assert names(engine.wait(**selectors)) == ["a"]


def test_all_namespaces(engine, namespace):
    engine.apply(pod("a", app=namespace), pod(namespace, app=namespace, namespace="default"))
    result = engine.wait(label_selectors=[f"app={namespace}"], namespace=None, all_namespaces=True, min_count=2)
    assert [each["namespace"] for each in result["objects"]] == ["default", namespace]


@pytest.fixture
def first_of_three(engine):
    """A StatefulSet whose second pod is not due for an hour."""
    engine.apply(workload("StatefulSet", "web", replicas=3, minReadySeconds=3600))
    engine.wait(name="web-0")


@pytest.mark.usefixtures("first_of_three")
@pytest.mark.parametrize(
    "options",
    [WEB, {}, {**WEB, "field_selectors": ["status.phase=Running"]}, {**WEB, "condition": {"type": "Ready"}}],
    ids=str,
)
def test_pods_are_not_ready_while_their_controller_wants_more(engine, namespace, options):
    message = engine.wait(**options, wait_timeout=0, fails=True)["msg"]
    assert f"the pods of StatefulSet {namespace}/web: it wants 2 more pods" in message


@pytest.mark.usefixtures("first_of_three")
def test_a_wait_goes_on_until_the_controller_has_all_its_pods(engine, begin):
    waiting = begin(**WEB)
    engine.apply(workload("StatefulSet", "web", replicas=3))
    assert names(waiting.result()) == ["web-0", "web-1", "web-2"]


@pytest.mark.usefixtures("first_of_three")
def test_a_selector_for_some_of_a_controllers_pods_awaits_only_those(engine, edit):
    assert engine.wait(label_selectors=["statefulset.kubernetes.io/pod-name=web-0"], wait_timeout=0)["ready"]
    engine.apply(workload("StatefulSet", "web", replicas=3), wait=True)
    edit(pod("web-1"), {"metadata": {"labels": {"role": "leader"}}})
    assert names(engine.wait(label_selectors=["app=web", "role!=leader"], wait_timeout=0)) == ["web-0", "web-2"]


def test_a_job_wants_only_as_many_pods_as_may_run_at_once(engine, api, namespace, edit):
    engine.apply(job("web", "manual", completions=2))
    [first] = eventually(lambda: api.list("v1", "Pod", namespace))
    edit(first, {"status": {"conditions": [{"type": "Ready", "status": "True"}]}}, subresource="status")
    assert engine.wait(**WEB, wait_timeout=0)["ready"]


def test_old_pods_do_not_pass_for_a_deployment_that_cannot_create_its_new_ones(engine, edit, proxy, namespace):
    web = workload("Deployment", "web", replicas=2)
    engine.apply(web, wait=True)
    proxy.clear()
    assert engine.wait(**WEB, wait_timeout=0)["ready"]
    groups = [each.path.partition("?")[0] for each in proxy.requests if each.path.startswith("/apis")]
    assert groups == [f"/apis/apps/v1/namespaces/{namespace}/deployments"]

    edit(web, {"spec": {"template": {"spec": {"serviceAccountName": "nope"}}}})
    message = engine.wait(**WEB, wait_timeout=0, fails=True)["msg"]
    assert f"the pods of Deployment {namespace}/web: it wants 2 more pods of its latest template" in message
    edit(web, {"spec": {"paused": True}})
    assert engine.wait(**WEB)["ready"]
