"""A rollback leaves what others have done since, and runs that agree do not get in each other's way."""

import contextlib
import threading

import pytest

from sandbox import Respond
from support.addons import refused
from support.engine import actions, assert_unchanged, in_background, reasons
from support.interruptions import Pause
from support.objects import config_map, deployment, encoded, secret

A, EXTRA = config_map("a"), config_map("extra")


@pytest.fixture
def held(other_proxy):
    """Runs a task until the request that matches, and lets it end after the block. Gives its future result."""

    @contextlib.contextmanager
    def hold(matches, task, *bodies, **options):
        pause = Pause(matches)
        other_proxy.intercept(pause)
        run = in_background(task, *bodies, kubeconfig=other_proxy.kubeconfig, fails=None, **options)
        pause.wait_for(run)
        assert not run.done(), run.result()["msg"]
        try:
            yield run
        finally:
            pause.resume()
        run.result()

    return hold


def waiting(request):
    return request.is_watch


def value(text):
    return config_map("a", {"key": text})


def test_a_rollback_with_no_bundle_leaves_the_fix_of_a_later_run(engine, held, live, proxy):
    app = engine.but(rollback=True, wait=True)
    app.apply(value("old"), config_map("b", {"key": "old"}))
    same = [config_map("b", {"key": "new"}), EXTRA]
    stuck = deployment("stuck", "unready")

    with held(waiting, app.apply, value("bad"), *same, stuck, wait_timeout=1) as bad:
        app.apply(value("fixed"), *same)

    assert bad.result()["failed"]
    assert reasons(bad.result())["extra"] == "not rolled back: a later run has come since"
    assert_unchanged(app, proxy, value("fixed"), *same)


@pytest.mark.parametrize("options", [{"prune": True}, {"prune": False}], ids=["the same input", "their own objects"])
def test_runs_that_agree_all_succeed_at_once(app, live, options):
    def bodies(host, text):
        return [config_map(f"n{0 if options['prune'] else host}-{number}", {"key": text}) for number in range(5)]

    for text in ("first", "second", "third"):
        line = threading.Barrier(4)

        def run(host, text=text, line=line):
            line.wait()
            return app.apply(*bodies(host, text), **options)

        for each in [in_background(run, host) for host in range(4)]:
            each.result()
        assert {live(body)["data"]["key"] for host in range(4) for body in bodies(host, text)} == {text}


def test_a_new_object_that_someone_has_added_to_is_not_deleted(app, proxy, edit, live):
    proxy.intercept(lambda request: "/services/" in request.path and request.is_write and meddle())

    def meddle():
        edit(A, {"data": {"their": "key"}})

    result = app.apply(A, refused("b"), rollback=True, fails=True)

    assert "someone else has since written .data.their" in reasons(result)["a"]
    assert live(A)["data"]["their"] == "key"


def test_a_mapping_that_a_controller_has_filled_is_no_sign_of_a_later_run(engine, proxy, edit, live):
    empty = {**A, "data": {}}
    engine.apply(empty)

    def fill(request):
        if request.is_write and "/services/" in request.path:
            edit(A, {"data": {"leader": "one"}})

    proxy.intercept(fill)
    labelled = {**empty, "metadata": {"name": "a", "labels": {"new": "label"}}}
    assert actions(engine.apply(labelled, refused("b"), rollback=True, fails=True))["a"] == "rolled_back"
    assert ("labels" in live(A)["metadata"], live(A)["data"]) == (False, {"leader": "one"})


def test_an_object_that_cannot_be_read_does_not_stop_the_rollback_of_the_others(engine, proxy, live):
    engine.apply(value("old"), EXTRA)

    def hide(request):
        is_late = any("/services/" in each.path for each in proxy.writes())
        return Respond(403, "hidden") if is_late and request.path.endswith("/extra") else None

    proxy.intercept(hide)
    result = engine.apply(value("new"), config_map("extra", {"key": "new"}), refused("b"), rollback=True, fails=True)
    assert (live(A)["data"], reasons(result)["extra"]) == ({"key": "old"}, "not rolled back: hidden")


def test_a_refused_rollback_does_not_quote_the_earlier_secret(app, proxy):
    app.apply(secret("s", {"key": "the-old-password"}))
    refusal = Respond(400, "the-old-password is too weak")
    proxy.intercept(lambda request: refusal if encoded("the-old-password").encode() in request.body else None)
    result = app.apply(secret("s", {"key": "the-new-password"}), refused("b"), rollback=True, fails=True)
    assert reasons(result)["s"] == "not rolled back: ******** is too weak"
