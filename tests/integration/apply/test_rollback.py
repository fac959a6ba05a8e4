"""`rollback`: a failed task leaves the cluster as it found it, or names what it could not undo."""

import random
import threading

import pytest

from sandbox import LoseReply, Respond
from support.addons import addon, column, refused
from support.engine import actions, assert_unchanged, reasons
from support.interruptions import CutOff
from support.objects import claim, config_map, container, deployment, secret, service, workload


@pytest.fixture
def app(app):
    return app.but(rollback=True)


@pytest.mark.slow
def test_an_upgrade_that_never_gets_ready_is_put_back_and_awaited(app, proxy, live, record):
    old = [deployment("web"), config_map("a", {"kept": "1", "dropped": "1"}), config_map("old")]
    app.apply(*old, wait=True)
    members = record()["data"]
    new = [deployment("web", "unready"), config_map("a", {"kept": "2", "added": "1"}), config_map("new"), claim("data")]

    result = app.apply(*new, wait=True, wait_timeout=5, wait_exclude=[{"kind": "PersistentVolumeClaim"}], fails=True)

    assert "/web is not ready after" in result["msg"].splitlines()[0]
    assert actions(result) == {"web": "rolled_back", "a": "rolled_back", "new": "rolled_back", "data": "created"}
    assert "Not undone: PersistentVolumeClaim" in result["msg"]
    assert (live(config_map("new")), live(config_map("a"))["data"]) == (None, old[1]["data"])
    assert set(members["objects"].splitlines()) < set(record()["data"]["objects"].splitlines())
    assert_unchanged(app, proxy, *old, wait=True, after_a_failure=True)


def test_what_was_taken_from_others_is_theirs_again(app, made_by, live, record):
    before = made_by("kubectl apply", config_map("a", {"shared": "1", "dropped": "1"}))
    app.apply(config_map("a", {"shared": "2"}), refused("b"), fails=True)
    after = live(before)
    assert {**after["metadata"], "resourceVersion": ""} == {**before["metadata"], "resourceVersion": ""}
    assert (after["data"], record()) == (before["data"], None)


def test_what_someone_has_changed_since_stays_and_is_named(app, proxy, live, edit):
    app.apply(config_map("a", {"x": "1", "y": "1"}))

    def meddle(request):
        if request.is_write and "/services/" in request.path:
            edit(config_map("a"), {"data": {"x": "theirs", "z": "theirs"}})

    proxy.intercept(meddle)
    result = app.apply(config_map("a", {"x": "2", "y": "2"}), refused("b"), fails=True)
    assert live(config_map("a"))["data"] == {"x": "theirs", "y": "1", "z": "theirs"}
    assert "someone else has since changed /data/x" in reasons(result)["a"]


def test_a_recreated_object_is_named(app):
    app.apply(config_map("a", {"key": "1"}, immutable=True))
    result = app.apply(config_map("a", {"key": "2"}, immutable=True), refused("b"), recreate=True, fails=True)
    assert (actions(result)["a"], reasons(result)["a"]) == ("recreated", "not rolled back: it was recreated")


def test_an_addon_is_rolled_back_when_its_gate_stays_shut(engine, namespace, live):
    engine = engine.but(defaults={"bundle_namespace": namespace, "rollback": True})
    engine.addons(addon("a"))
    gate = {"kind": "Secret", "name": "never", "wait_timeout": 0}
    result = engine.addons(addon("a", config_map("a", {"key": "new"}), wait_for=[gate]), addon("b"), fails=True)
    assert column(result["addons"], "rolled_back") == {"a": 1, "b": 0}
    assert "Rolled back 1 object." in result["msg"]
    assert (live(config_map("a"))["data"], bool(live(config_map("b")))) == ({"key": "value"}, True)


def random_input(chance):
    def values():
        return {key: str(chance.randrange(3)) for key in chance.sample("abcd", 3)}

    def web(name):
        env = [{"name": key, "value": value} for key, value in values().items()]
        return deployment(name, replicas=0, container={"env": env})

    makers = {
        "c": lambda name: config_map(name, values()),
        "s": lambda name: secret(name, values()),
        "v": lambda name: service(name, ports=[{"name": "http", "port": chance.choice([80, 81])}]),
        "d": web,
    }
    names = chance.sample([f"{kind}{number}" for kind in makers for number in range(3)], 8)
    return [makers[name[0]](name) for name in names]


class FailOneWrite:
    """Refuses one write to an object for good. The reply to the write before it is lost."""

    def __init__(self, number):
        self._remaining, self._lock = number, threading.Lock()

    def __call__(self, request):
        if not request.is_write or "slipway-bundle" in request.path or request.path.endswith("/configmaps"):
            return None
        with self._lock:
            self._remaining -= 1
            return {0: LoseReply(), -1: Respond(400, "refused by the test")}.get(self._remaining)


@pytest.mark.parametrize("seed", range(3))
def test_after_an_upgrade_fails_at_a_random_write_the_earlier_input_is_unchanged(app, proxy, seed):
    chance, failures = random.Random(seed), 0
    current = random_input(chance)
    app.apply(*current)
    for _upgrade in range(6):
        attempt = random_input(chance)
        proxy.intercept(FailOneWrite(chance.randrange(10)))
        result = app.apply(*attempt, fails=None)
        proxy.intercept(None)
        failures += result["failed"]
        assert "Not undone" not in result["msg"]
        current = current if result["failed"] else attempt
        assert_unchanged(app, proxy, *current, after_a_failure=result["failed"])
    assert failures >= 3


def test_a_killed_rollback_loses_nothing(app, proxy, live, made_by):
    made_by("helm", config_map("theirs", {"their": "1"}))
    old = [config_map("a", {"key": "old"}), deployment("web", replicas=0), config_map("theirs", {"our": "1"})]
    new = [config_map("a", {"key": "new"}), deployment("web", replicas=0, container={"args": ["x"]}), config_map("n")]
    app.apply(*old)
    cut_off = CutOff()
    proxy.intercept(cut_off)
    for requests in (22, 28):
        cut_off.remaining = requests
        app.apply(*new, config_map("theirs", {"our": "2"}), refused("b"), retry_timeout=0, wait_timeout=0, fails=True)
        cut_off.remaining = None
        app.apply(*old)
        assert (live(old[0])["data"], live(config_map("n"))) == ({"key": "old"}, None)
        assert "args" not in container(live(old[1]))
        assert live(old[2])["data"] == {"their": "1", "our": "1"}


def before_the_first_write_to(name, proxy, act):
    due = [act]

    def meddle(request):
        if request.is_write and request.path.endswith(f"/configmaps/{name}") and due:
            due.pop()()

    proxy.intercept(meddle)


def test_an_object_that_someone_else_created_a_moment_earlier_is_not_deleted(app, proxy, made_by, live):
    before_the_first_write_to("a", proxy, lambda: made_by("helm", config_map("a", {"their": "1"})))
    result = app.apply(config_map("a", {"our": "1"}), refused("b"), fails=True)
    assert live(config_map("a"))["data"]["their"] == "1"
    assert "someone else created it" in reasons(result)["a"]


def test_a_write_that_won_a_race_with_ours_is_not_rolled_back(app, proxy, live, edit):
    app.apply(config_map("a", {"x": "1"}))
    before_the_first_write_to("a", proxy, lambda: edit(config_map("a"), {"data": {"z": "theirs"}}))
    app.apply(config_map("a", {"x": "2"}), refused("b"), fails=True)
    assert live(config_map("a"))["data"] == {"x": "1", "z": "theirs"}


@pytest.mark.slow
def test_a_stateful_set_loses_the_pod_that_is_stuck_on_the_failed_revision(app, api, namespace):
    app.apply(workload("StatefulSet", "db", replicas=2), wait=True)
    untouched = api.get("v1", "Pod", "db-0", namespace)["metadata"]["uid"]
    stuck = workload("StatefulSet", "db", "crashloop", replicas=2)

    result = app.apply(stuck, wait=True, wait_timeout=8, fails=True)

    assert (actions(result), "After the rollback" in result["msg"]) == ({"db": "rolled_back"}, False), result["msg"]
    assert "reason" not in result["objects"][0]
    assert api.get("v1", "Pod", "db-0", namespace)["metadata"]["uid"] == untouched
