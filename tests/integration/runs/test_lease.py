"""One run at a time writes to a bundle, and nobody ever has to unlock it."""

import json
import os
import signal
import threading
import time

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.feedback import Feedback
from sandbox import Reset, eventually
from support.addons import addon, refused, statuses
from support.engine import actions, assert_unchanged, in_background
from support.interruptions import Pause
from support.objects import config_map, deployment, job, secret
from support.releases import hook, hooks_of, one_helm

A, EXTRA, STUCK = config_map("a"), config_map("extra"), deployment("stuck", "unready")


def value(text):
    return config_map("a", {"key": text})


def writing(path):
    return lambda request: request.is_write and request.path.endswith(path)


@pytest.fixture
def lease(record):
    return lambda name="app": json.loads((record(name) or {"data": {}})["data"].get("lease", "null"))


@pytest.fixture
def hold(other_proxy):
    """Starts a run, and returns once one of its requests is held up. Its renewals still get through."""
    gates = []

    def start(matches, task, *bodies, **options):
        reached, gate = threading.Event(), threading.Event()
        gates.append(gate)

        def hook(request):
            if matches(request):
                reached.set()
                gate.wait(60)

        other_proxy.intercept(hook)
        run = in_background(task, *bodies, kubeconfig=other_proxy.kubeconfig, **options)
        eventually(lambda: reached.is_set() or run.done())
        assert not run.done(), run.result()["msg"]
        return run, gate.set

    yield start
    for gate in gates:
        gate.set()


def waiting_run(task, *bodies, **options):
    """Start a run, and return once it says that it waits for another."""
    feedback = Feedback()
    run = in_background(task, *bodies, feedback=feedback, **options)
    eventually(lambda: run.done() or any("waiting for another run" in line for line in feedback.progress()))
    assert not run.done(), run.result()["msg"]
    return run


@one_helm
def test_two_installs_of_one_chart_take_turns(app, chart, hold, live, lease):
    login = secret("login", {"password": "{{ randAlphaNum 24 }}"})
    chart.templates(login, hook(job("migrate"), "pre-install"))
    first, resume = hold(writing("/jobs/migrate"), app.apply, helm=chart())
    second = waiting_run(app.apply, helm=chart())
    resume()
    assert (actions(first.result()), hooks_of(first.result())) == ({"login": "created"}, [("pre-install", "migrate")])
    assert not second.result()["changed"]
    assert lease() is None


@one_helm
def test_a_run_that_another_has_overtaken_decides_anew(app, chart, hold, live):
    login = secret("login", {"password": "{{ randAlphaNum 24 }}"})
    slow, resume = hold(lambda request: request.is_write, app.apply, helm=chart.templates(login)())
    app.apply(helm=chart())
    password = live(login)["data"]
    resume()
    assert not slow.result()["changed"]
    assert live(login)["data"] == password


def test_a_second_run_names_the_holder_and_gives_up_after_wait_timeout(app, hold, lease, proxy):
    _first, _resume = hold(writing("/configmaps/a"), app.apply, A)
    holder = lease()
    message = app.apply(A, wait_timeout=0, fails=True)["msg"]
    assert all(holder[key] in message for key in ("user", "host", "since"))
    assert app.apply(A, check=True)["changed"]
    assert proxy.writes() == []


def test_a_run_with_nothing_to_change_waits_for_a_holder_that_may_roll_back(app, hold, live):
    app.apply(value("old"))
    first, resume = hold(writing("/services/bad"), app.apply, value("new"), refused("bad"), rollback=True, fails=True)
    second = waiting_run(app.apply, value("new"))
    resume()
    assert actions(first.result())["a"] == "rolled_back"
    assert actions(second.result()) == {"a": "updated"}


def test_the_lease_is_renewed_while_a_slow_write_takes_the_only_slot(app, hold, lease, short_lease):
    first, resume = hold(writing("/configmaps/a"), app.apply, A, concurrency=1)
    taken = lease()["renewedAt"]
    eventually(lambda: lease()["renewedAt"] > taken + 1)
    resume()
    assert first.result()["changed"]


@pytest.mark.parametrize("is_taken", [False, True], ids=["nobody came", "another run came"])
def test_after_an_outage_a_run_goes_on_only_if_nobody_came(app, other_proxy, live, short_lease, is_taken):
    app.apply(value("old"), EXTRA)
    began, outage = threading.Event(), threading.Event()

    def cut(request):
        if writing("/configmaps/a")(request) and not began.is_set():
            began.set()
            outage.set()
        return Reset() if outage.is_set() else None

    other_proxy.intercept(cut)
    first = in_background(app.apply, value("first"), kubeconfig=other_proxy.kubeconfig, rollback=True, fails=is_taken)
    assert began.wait(30)
    if is_taken:
        app.apply(value("second"), EXTRA)
    else:
        # A waiting run would take the lease once it is this old.
        time.sleep(4)
    outage.clear()

    assert ("another run has had it" in first.result()["msg"]) == is_taken
    assert (live(A)["data"]["key"], bool(live(EXTRA))) == (("second", True) if is_taken else ("first", False))


def test_a_failed_run_releases_the_lease(app, lease):
    app.apply(A, refused("bad"), fails=True)
    assert lease() is None


@pytest.mark.parametrize(
    "stored",
    ['{"format": 1, "holder": "x", "user": "u", "host": "h", "since": "s", "renewedAt": 99999999999}', "damaged"],
    ids=["from the future", "damaged"],
)
def test_a_lease_that_nobody_renews_expires(app, record, edit, lease, short_lease, stored):
    app.apply(A)
    edit(record(), {"data": {"lease": stored}})
    assert app.apply(value("new"))["changed"]
    assert lease() is None


def test_a_record_that_an_earlier_release_left_in_mid_run_opens_whole(app, record, edit, proxy):
    app.apply(A, EXTRA)
    lines = [
        {**json.loads(each), "run": "1a2b3c4d", "writing": True} for each in record()["data"]["objects"].splitlines()
    ]
    lines[1]["leaving"] = True
    summary = json.dumps({"state": "pending", "changedAt": "2026-01-01T00:00:00Z", "run": "1a2b3c4d"})
    edit(record(), {"data": {"objects": "".join(json.dumps(each) + "\n" for each in lines), "summary": summary}})

    assert actions(app.apply(A)) == {"a": "unchanged", "extra": "pruned"}

    assert "1a2b3c4d" not in json.dumps(record()["data"])
    assert_unchanged(app, proxy, A)


@pytest.mark.parametrize(
    ("state", "other", "verb"), [("present", "absent", "removed"), ("absent", "present", "installed")]
)
def test_a_run_fails_if_another_undoes_an_addon_that_it_has_finished(fleet, hold, state, other, verb):
    addons = {"a": addon("a"), "b": addon("b", needs=["a"])}
    first, last = "ab" if state == "present" else "ba"
    fleet.addons(*addons.values(), state=other)
    run, resume = hold(writing(f"/configmaps/{last}"), fleet.addons, *addons.values(), state=state, fails=True)

    fleet.addons(addon(first), state=other)
    resume()

    assert f"{first}: another run has {verb} it" in run.result(timeout=60)["msg"]
    assert statuses(run.result())[last] != "failed"


def test_two_runs_of_several_addons_do_not_wait_for_each_other(fleet, proxy, other_proxy, live, lease):
    """Each has applied one add-on, which it has yet to prune, when it needs the other."""

    def addons(text, *names):
        first, second = (addon(name, config_map(name, {"key": text})) for name in names)
        return first, {**second, "needs": [first["name"]]}

    fleet.addons(*(addon(name, config_map(name), config_map(f"old-{name}")) for name in "ab"))
    pauses = {"a": Pause(writing("/configmaps/a")), "b": Pause(writing("/configmaps/b"))}
    proxy.intercept(pauses["a"])
    other_proxy.intercept(pauses["b"])
    runs = [
        in_background(fleet.addons, *addons("one", "a", "b")),
        in_background(fleet.addons, *addons("two", "b", "a"), kubeconfig=other_proxy.kubeconfig),
    ]
    for pause, run in zip(pauses.values(), runs):
        pause.wait_for(run)
    for pause in pauses.values():
        pause.resume()

    for run in runs:
        assert set(statuses(run.result(timeout=60)).values()) == {"ready"}
        assert all(row["updated"] == 1 for row in run.result()["addons"])
    assert [live(config_map(f"old-{name}")) for name in "ab"] == [None, None]
    assert (lease("a"), lease("b")) == (None, None)


@pytest.mark.slow
def test_twenty_forks_that_apply_one_bundle_all_succeed(playbook, namespace, api, lease):
    hosts = ",".join(f"host{number}" for number in range(20))
    task = {
        "slipway.k8s.apply": {
            "definition": [A, config_map("{{ inventory_hostname }}")],
            "namespace": namespace,
            "bundle": "app",
            "bundle_namespace": namespace,
            "prune": True,
        }
    }
    outcome = playbook.run([task], "-i", hosts, "-c", "local", "--forks", "20", hosts="all")
    assert [each["changed"] for each in outcome.results] == [True] * 20
    assert sum(each["metadata"]["name"].startswith("host") for each in api.list("v1", "ConfigMap", namespace)) == 1
    assert lease() is None


@pytest.mark.versions
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_an_interrupted_playbook_releases_the_lease(playbook, proxy, namespace, record, lease, number):
    options = {"namespace": namespace, "bundle": "app", "bundle_namespace": namespace, "wait": True}
    play = playbook.write_play([{"slipway.k8s.apply": {"definition": STUCK, **options}}])
    process = playbook.start(
        play, start_new_session=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    try:
        eventually(lambda: any(each.is_watch for each in proxy.requests), timeout=60)
        assert lease()
        # A terminal sends Ctrl-C to the whole process group.
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
        eventually(lambda: record() and lease() is None)
    finally:
        process.kill()
        process.communicate()
