"""Runs that are cut off, and two runs on one bundle at once."""

import itertools

import pytest

from support.engine import in_background
from support.interruptions import CutOff, Pause
from support.objects import config_map, deployment, manifest
from support.releases import names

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
@pytest.mark.parametrize("first", [{"definition": SETS["a"]}, {"state": "absent"}], ids=["prune", "teardown"])
def test_two_runs_that_delete_each_others_objects_both_succeed_and_leave_no_mixture(
    app, other_proxy, api, namespace, moment, first
):
    app.apply(*SETS["a"], *SETS["b"])
    pause = Pause(*moment)
    other_proxy.intercept(pause)
    slow = in_background(app.apply, **first, kubeconfig=other_proxy.kubeconfig, concurrency=3)
    pause.wait_for(slow)
    quick = in_background(app.apply, *SETS["b"])
    pause.resume()
    assert slow.result()["changed"] and quick.result()["changed"]

    left = names(api, "ConfigMap", namespace) - {"slipway-bundle-app"}
    assert left in [
        {each["metadata"]["name"] for each in bodies} for bodies in (first.get("definition", ()), SETS["b"])
    ]
