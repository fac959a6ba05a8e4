"""Waiting while watches break and the API server comes and goes."""

import time
from types import SimpleNamespace

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.cluster import client
from ansible_collections.slipway.k8s.plugins.module_utils.common import time_limit
from ansible_collections.slipway.k8s.plugins.module_utils.common.feedback import Feedback
from sandbox import Hang, Reset, Respond, WatchGone, eventually
from support.engine import Engine, in_background
from support.objects import CustomKind, config_map, deployment, pod


def lists(proxy):
    return [each for each in proxy.requests if each.path.endswith("/pods") and not each.is_watch]


def test_a_working_watch_needs_no_second_list(engine, proxy, begin, turn):
    engine.apply(pod("a", "unready"))
    waiting = begin(name="a", poll_interval=3600, wait_timeout=3600)
    turn("a", "ready")
    assert waiting.result()["ready"]
    assert len(lists(proxy)) == 1


def test_watch_false_only_polls(engine, proxy, turn):
    engine.apply(pod("a", "unready"))
    waiting = in_background(engine.wait, name="a", watch=False, poll_interval=0.05)
    eventually(lambda: len(lists(proxy)) > 2)
    turn("a", "ready")
    assert waiting.result()["ready"]
    assert not any(request.is_watch for request in proxy.requests)


@pytest.mark.parametrize("fault", [Respond(403, "no watch"), Respond(503), WatchGone(), Reset(), Hang()], ids=repr)
def test_a_watch_that_is_refused_or_breaks_gives_way_to_lists(engine, proxy, turn, fault):
    engine.apply(pod("a", "unready"))
    proxy.intercept(lambda request: fault if request.is_watch else None)
    waiting = in_background(engine.wait, name="a", poll_interval=0.05)
    eventually(lambda: len(lists(proxy)) > 2)
    turn("a", "ready")
    assert waiting.result()["ready"]


def test_a_wait_lists_again_before_it_passes_by_the_clock(engine, proxy, begin, turn):
    engine.apply(pod("a"), wait=True)
    waiting = begin(name="a", min_ready_seconds=3, wait_timeout=4, request_timeout=1, fails=True)
    proxy.silence_open_connections()
    turn("a", "crashloop")
    assert "CrashLoopBackOff" in waiting.result()["msg"]


def test_news_of_one_kind_does_not_vouch_for_a_silent_watch_on_another(engine, proxy, api, namespace, live, turn):
    engine.apply(pod("a"), wait=True)
    proxy.clear()
    proxy.intercept(lambda each: Hang() if each.is_watch and each.path.endswith("/pods") else None)
    objects = [{"kind": "Pod", "name": "a"}, {"kind": "ConfigMap", "name": "late"}]
    waiting = in_background(engine.wait, objects=objects, poll_interval=3600, wait_timeout=3, fails=True)
    eventually(lambda: any(each.is_watch and each.status for each in proxy.requests))
    turn("a", "crashloop")
    eventually(lambda: live(pod("a"))["status"]["containerStatuses"][0]["restartCount"])
    api.create(config_map("late", namespace=namespace))
    assert "CrashLoopBackOff" in waiting.result()["msg"]


@pytest.mark.slow
def test_a_healthy_release_is_not_rolled_back_when_its_connections_go_silent(
    app, proxy, api, namespace, turn, monkeypatch
):
    monkeypatch.setattr(time_limit, "GRACE_SECONDS", 1.5)
    options = {"wait": True, "rollback": True, "wait_timeout": 5, "min_ready_seconds": 1}
    applying = in_background(app.apply, deployment("web", "unready"), config_map("a"), **options)
    [unready] = eventually(lambda: api.list("v1", "Pod", namespace))
    eventually(lambda: any(each.is_watch and each.status for each in proxy.requests))
    proxy.silence_open_connections()
    turn(unready["metadata"]["name"], "ready")
    assert "all ready" in applying.result()["msg"]


def test_a_list_that_keeps_failing_is_the_cause(engine, proxy):
    proxy.fail(Respond(500, "etcdserver: no leader"), path_contains="/pods")
    for state in ("ready", "absent"):
        assert "etcdserver: no leader" in engine.wait(name="a", state=state, wait_timeout=0, fails=True)["msg"]


def test_ages_are_measured_on_the_clock_of_the_server(engine, monkeypatch):
    kind = CustomKind(status=True)
    engine.apply(kind.definition, kind("a"))
    clock = SimpleNamespace(time=lambda: time.time() + 86400, monotonic=time.monotonic)
    monkeypatch.setattr(client, "time", clock)
    result = engine.wait(kind="Widget", api_version=kind.api_version, wait_timeout=0, fails=True)
    assert "has not written a status yet" in result["msg"]


@pytest.mark.own_cluster(controllers=False, simulated_node=False)
def test_waits_survive_a_restart_of_the_api_server_and_may_start_before_it(cluster, api):
    engine = Engine(kubeconfig=cluster.kubeconfig, poll_interval=0.1)

    def begin(until, **options):
        feedback = Feedback()
        waiting = in_background(engine.wait, feedback=feedback, **options)
        eventually(lambda: until in str(feedback.progress()))
        return waiting

    waits = [begin("it does not exist", kind="ConfigMap", name="late")]
    cluster.stop_api_server()
    waits += [begin("Connection refused", kind="ConfigMap", name="late"), begin("Connection refused", readyz=True)]
    assert "Connection refused" in engine.wait(readyz=True, wait_timeout=0, fails=True)["msg"]
    cluster.start_api_server()
    api.create(config_map("late"))
    assert [waiting.result()["ready"] for waiting in waits] == [True] * 3
