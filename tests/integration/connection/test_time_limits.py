"""A task ends whatever the server does. An hour's `request_timeout` would hang any test here that relied on it."""

import pytest
import urllib3

from ansible_collections.slipway.k8s.plugins.module_utils.cluster.errors import ClusterError
from ansible_collections.slipway.k8s.plugins.module_utils.common import time_limit
from ansible_collections.slipway.k8s.plugins.module_utils.common.retry import retry
from sandbox import Hang, Respond, Trickle
from support.engine import in_background
from support.objects import config_map, pod

NAMED = {"kind": "ConfigMap", "name": "a"}
TASKS = {
    "readyz": lambda engine: engine.wait(readyz=True, wait_timeout=0.1),
    "wait": lambda engine: engine.wait(**NAMED, wait_timeout=0.1),
    "apply": lambda engine: engine.apply(*map(config_map, "abcdefghij"), retry_timeout=0.1, concurrency=1),
    "bundle": lambda engine: engine.apply(config_map("a"), bundle="b", retry_timeout=0.1),
    "patch": lambda engine: engine.patch(**NAMED, labels={"a": "b"}, retry_timeout=0.1),
    "info": lambda engine: engine.info(**NAMED, retry_timeout=0.1),
    "delete": lambda engine: engine.delete(**NAMED, retry_timeout=0.1),
}


@pytest.fixture
def short_grace(monkeypatch):
    monkeypatch.setattr(time_limit, "GRACE_SECONDS", 0.2)


@pytest.fixture
def timeouts(monkeypatch):
    """The method and timeout of each request."""
    seen, send = [], urllib3.PoolManager.request_encode_url

    def record(pool, method, url, **options):
        if options["headers"].get("User-Agent") == "slipway.k8s":
            seen.append((method, options["timeout"]))
        return send(pool, method, url, **options)

    monkeypatch.setattr(urllib3.PoolManager, "request_encode_url", record)
    return seen


@pytest.mark.usefixtures("short_grace")
@pytest.mark.parametrize(
    ("task", "path", "fault"),
    [
        *((task, "/", Hang()) for task in TASKS),
        *((task, "/configmaps", Trickle()) for task in TASKS if task != "readyz"),
        ("readyz", "/", Trickle(in_headers=True)),
    ],
    ids=str,
)
def test_a_task_ends_on_a_server_that_never_finishes_an_answer(engine, proxy, task, path, fault):
    proxy.fail(fault, path_contains=path)
    result = in_background(TASKS[task], engine.but(request_timeout=3600, fails=True)).result(60)
    assert "timed out" in result["msg"]
    assert len([each for each in proxy.requests if each.fault]) <= 3


def test_request_timeout_holds_for_the_whole_of_a_reply(engine, proxy):
    proxy.fail(Trickle())
    trying = in_background(engine.apply, config_map("a"), request_timeout=0.2, retry_timeout=0, fails=True)
    assert "timed out" in trying.result(60)["msg"]


@pytest.mark.parametrize("retry_timeout", [0, 1, 120])
def test_a_write_gets_the_34_seconds_that_the_server_allows_itself(engine, timeouts, retry_timeout):
    engine.apply(config_map("a"), retry_timeout=retry_timeout)
    assert min(seconds for method, seconds in timeouts if method != "GET") > 34
    assert {seconds for method, seconds in timeouts if method == "GET"} == {5 if retry_timeout == 1 else 30}


def test_once_a_write_has_timed_out_the_next_keeps_to_the_limit(engine, proxy, timeouts, monkeypatch):
    monkeypatch.setattr(time_limit, "GRACE_SECONDS", 0.9)
    proxy.intercept(lambda request: Hang() if request.method != "GET" else None)
    engine.apply(config_map("a"), config_map("b"), request_timeout=1, retry_timeout=0.1, concurrency=1, fails=True)
    assert [seconds for method, seconds in timeouts if method != "GET"] == [1.2, 0.9]


def test_one_outage_counts_once_against_retry_timeout(connect, proxy):
    ask = connect(kubeconfig=proxy.kubeconfig)
    proxy.fail(Respond(503))
    for timeout in (1, 0.5):
        proxy.clear()
        with pytest.raises(ClusterError):
            retry(ask, timeout=timeout)
    assert len(proxy.requests) == 1
    proxy.intercept(None)
    ask()
    proxy.fail(Respond(503), times=1)
    assert retry(ask, timeout=1)["username"] == "admin"


def test_a_diagnosis_ends_at_the_first_silence(engine, proxy, monkeypatch):
    monkeypatch.setattr(time_limit, "GRACE_SECONDS", 1)
    engine.apply(pod("a", nodeSelector={"no": "node"}), pod("b", nodeSelector={"no": "node"}))
    proxy.intercept(lambda request: Trickle() if "fieldSelector" in request.query else None)
    waiting = in_background(engine.wait, kind="Pod", wait_timeout=0, request_timeout=3600, fails=True)
    assert "not ready" in waiting.result(60)["msg"]
    assert len([each for each in proxy.requests if each.fault]) == 1


def test_an_object_that_is_far_too_large_fails_at_once(engine, proxy):
    result = engine.apply(config_map("a", {"key": "x" * 20 * 2**20}), retry_timeout=3600, fails=True)
    assert "too large: 20.0 MiB" in result["msg"]
    assert (result["changed"], proxy.writes()) == (False, [])
