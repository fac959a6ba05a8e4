"""Runs that are cut off, and two runs on one bundle at once."""

import itertools

import pytest

from support.engine import in_background
from support.interruptions import CutOff, Pause
from support.objects import config_map, deployment, manifest

SETS = {side: [config_map(f"{side}{number}") for number in range(12)] for side in "ab"}
MOMENTS = {
    "before its first write": (lambda request: request.is_write, 0),
    "before its first deletion": (lambda request: request.method == "DELETE", 0),
    "amid its deletions": (lambda request: request.method == "DELETE", 5),
}


@pytest.fixture
def cut_off(proxy):
    hook = CutOff()
    proxy.intercept(hook)
    return hook


def cut_short(cut_off, requests, run, *bodies, **options):
    """Whether the run had more than this many requests to make."""
    cut_off.remaining = requests
    run(*bodies, retry_timeout=0, fails=None, **options)
    was_cut, cut_off.remaining = cut_off.remaining < 0, None
    return was_cut


@pytest.fixture
def whole(api, namespace):
    """The sides of SETS that the cluster has all of."""

    def sides():
        names = {each["metadata"]["name"] for each in api.list("v1", "ConfigMap", namespace)}
        return {side for side, bodies in SETS.items() if all(body["metadata"]["name"] in names for body in bodies)}

    return sides


@pytest.fixture
def start(cluster, app, proxy):
    """Starts one of two runs, and returns once it is held. The function that it returns lets the run end."""
    with cluster.proxy() as second:
        proxies, pauses = [proxy, second], []

        def begin(moment, *bodies, **options):
            own, pause = proxies.pop(), Pause(*moment)
            pauses.append(pause)
            own.intercept(pause)
            run = in_background(app.apply, *bodies, kubeconfig=own.kubeconfig, concurrency=3, fails=None, **options)
            pause.wait_for(run)
            return pause.resume, run

        yield begin
        for pause in pauses:
            pause.resume()


def assert_won_or_says_why(result):
    assert not result["failed"] or "another run" in result["msg"].lower(), result["msg"]


@pytest.mark.parametrize("manager", ["extras", "slipway"])
def test_wherever_an_addition_is_cut_off_a_teardown_keeps_the_object(app, cut_off, made_by, untouched, manager):
    app = app.but(field_manager=manager)
    for requests in itertools.count():
        theirs = made_by("helm", deployment(f"d{requests}", replicas=0))
        addition = manifest("apps/v1", "Deployment", f"d{requests}", annotations={"team": "x"})
        was_cut = cut_short(cut_off, requests, app.apply, addition)
        app.apply(state="absent")
        assert untouched(theirs), f"deleted after a cut at request {requests}"
        if not was_cut:
            break


def test_wherever_an_install_is_cut_off_a_teardown_removes_what_it_made(app, cut_off, live, record):
    for requests in itertools.count():
        was_cut = cut_short(cut_off, requests, app.apply, config_map("a"))
        app.apply(state="absent")
        assert (live(config_map("a")), record()) == (None, None), f"left after a cut at request {requests}"
        if not was_cut:
            break


def test_wherever_a_prune_is_cut_off_the_next_run_is_not_blocked(app, cut_off, live):
    a, b = config_map("a"), config_map("b")
    for requests in itertools.count():
        app.apply(a, b)
        was_cut = cut_short(cut_off, requests, app.apply, a)
        app.apply(b, retry_timeout=0)
        assert (live(a), bool(live(b))) == (None, True), f"after a cut at request {requests}"
        if not was_cut:
            break


@pytest.mark.parametrize("moment", MOMENTS.values(), ids=MOMENTS)
def test_two_prunes_in_step_leave_one_set_whole(app, start, whole, moment):
    app.apply(*SETS["a"], *SETS["b"])
    runs = {side: start(moment, *bodies) for side, bodies in SETS.items()}
    for resume, _run in runs.values():
        resume()
    results = {side: run.result() for side, (_resume, run) in runs.items()}
    assert whole(), [result["msg"] for result in results.values()]
    for result in results.values():
        assert_won_or_says_why(result)
    winners = {side for side, result in results.items() if not result["failed"]}
    assert not winners or winners & whole()


@pytest.mark.parametrize("moment", MOMENTS.values(), ids=MOMENTS)
def test_a_prune_that_is_overtaken_by_another_leaves_one_set_whole(app, start, whole, moment):
    app.apply(*SETS["a"], *SETS["b"])
    resume, slow = start(moment, *SETS["a"])
    quick = app.apply(*SETS["b"], fails=None)
    assert quick["failed"] or "b" in whole()
    resume()
    assert slow.result()["failed"] or "a" in whole()
    assert whole()
    assert_won_or_says_why(quick)
    assert_won_or_says_why(slow.result())
    app.apply(*SETS["a"])
    assert whole() == {"a"}


@pytest.mark.parametrize("moment", MOMENTS.values(), ids=MOMENTS)
def test_a_teardown_that_is_overtaken_by_an_install_does_not_undo_half_of_it(app, start, whole, live, moment):
    app.apply(*SETS["a"])
    resume, teardown = start(moment, state="absent")
    install = app.apply(*SETS["a"], *SETS["b"], fails=None)
    assert install["failed"] or whole() == {"a", "b"}
    resume()
    assert_won_or_says_why(install)
    assert_won_or_says_why(teardown.result())
    left = [body for body in (*SETS["a"], *SETS["b"]) if live(body)]
    assert install["failed"] or teardown.result()["failed"] or len(left) in (0, 24)
    app.apply(state="absent")
    assert not any(map(live, left))


@pytest.mark.parametrize("writes", [0, 1, 6])
def test_an_install_that_is_overtaken_by_a_teardown_is_whole_or_fails(app, start, whole, live, writes):
    app.apply(*SETS["a"])
    resume, install = start((lambda request: request.is_write, writes), *SETS["a"], *SETS["b"])
    assert_won_or_says_why(app.apply(state="absent", fails=None))
    resume()
    assert_won_or_says_why(install.result())
    assert install.result()["failed"] or whole() == {"a", "b"}
    app.apply(state="absent")
    assert not any(map(live, (*SETS["a"], *SETS["b"])))
