"""Two runs on one bundle, with charts, rollbacks, lost replies, kills, stops, outages and wrong clocks."""

import itertools
import random
import signal
import threading
from types import SimpleNamespace
from typing import NamedTuple

import pytest

from sandbox import LoseReply, Reset
from support.addons import refused
from support.engine import in_background
from support.interruptions import Pause
from support.objects import config_map, secret
from support.releases import hook, names, one_helm, only_if
from support.separate_run import result_of, start_apply

NAMES = [f"n{number}" for number in range(5)]
# Every input also puts one key into someone else's ConfigMap.
PART = config_map("theirs", {"ours": "1"})
TROUBLES = ("none", "kill", "stop", "outage")


class Wish(NamedTuple):
    form: str
    values: dict
    is_refused: bool
    rollback: bool

    @classmethod
    def random(cls, chance):
        form = chance.choice(["chart", "chart", "chart", "manifests", "manifests", "teardown"])
        values = {} if form == "teardown" else {name: chance.choice("xy") for name in chance.sample(NAMES, 3)}
        return cls(form, values, chance.random() < 0.35, chance.random() < 0.6)

    def options(self, chart):
        if self.form == "teardown":
            return {"state": "absent"}
        others = [PART, *[refused("bad")] * self.is_refused]
        if self.form == "chart":
            return {"helm": chart(self.values), "definition": others, "rollback": self.rollback}
        own = [config_map(name, {"key": value}) for name, value in self.values.items()]
        return {"definition": [*own, *others], "rollback": self.rollback}


def losing_replies(chance):
    numbers, counter = set(chance.sample(range(12), chance.choice([0, 0, 2]))), itertools.count()
    return lambda request: LoseReply() if request.is_write and next(counter) in numbers else None


@one_helm
@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.exhaustive) for n in range(1, 12))])
def test_the_result_is_that_of_one_run_after_the_other(
    app, chart, api, namespace, proxy, other_proxy, live, record, short_lease, seed
):
    chance = random.Random(seed)
    members = (only_if(f".Values.{name}", config_map(name, {"key": f"{{{{ .Values.{name} }}}}"})) for name in NAMES)
    login = secret("login", {"password": "{{ randAlphaNum 16 }}"})
    chart.templates(login, *members, hook(secret("migrate", {}), "pre-upgrade", policy="hook-succeeded"))
    api.create(config_map("theirs", {"their": "1"}, namespace=namespace), manager="helm")
    stranger = api.create(config_map("stranger", namespace=namespace))
    theirs = live(PART)["metadata"]["uid"]

    def values():
        return {name: body["data"]["key"] for name in NAMES if (body := live(config_map(name)))}

    for step, trouble in enumerate(chance.sample(TROUBLES * 2, 8)):
        first, second = Wish.random(chance), Wish.random(chance)._replace(is_refused=False)
        moment, offset = chance.randrange(6), chance.choice([-3600, 0, 3600])
        story = f"step {step}: {first} meets {trouble!r} at write {moment}, its clock off by {offset}, beside {second}"
        outage, pause = threading.Event(), Pause(lambda request: request.is_write, moment)
        faults = (lambda _request, outage=outage: Reset() if outage.is_set() else None, pause, losing_replies(chance))
        for each, hooks in ((other_proxy, faults), (proxy, [losing_replies(chance)])):
            for fault in (None, *hooks):
                each.intercept(fault)
        other_proxy.clear()
        slow = app.but(kubeconfig=other_proxy.kubeconfig, concurrency=1, retry_timeout=60)
        process = start_apply(slow, clock_offset=offset, **first.options(chart))
        try:
            pause.wait_for(SimpleNamespace(done=lambda process=process: process.poll() is not None))
            if trouble in ("kill", "stop"):
                process.send_signal(signal.SIGKILL if trouble == "kill" else signal.SIGSTOP)
            if trouble == "outage":
                outage.set()
            later = in_background(app.apply, **second.options(chart), fails=None)
            pause.resume()
            assert not later.result()["failed"], f"{story}: {later.result()['msg']}"
            outage.clear()
            process.send_signal(signal.SIGCONT)
            result = None if trouble == "kill" else result_of(process)
        finally:
            process.kill()
            process.communicate()

        story += f"\n{result and result['msg']}"
        # A write that was on its way when the run stalled is refused by its precondition, and not by the lease.
        signs = ("another run has had it", "changed by someone else during this run") if trouble != "none" else ()
        has_lost_its_turn = result is None or any(each in result["msg"] for each in signs)
        assert has_lost_its_turn or result["failed"] == (first.is_refused and first.form != "teardown"), story
        # Both may have begun at once. A run that was refused and not rolled back leaves a mixture.
        if has_lost_its_turn and record() and "lease" not in record()["data"]:
            assert values() == second.values, story
        elif result and not (result["failed"] and not first.rollback):
            assert values() in (second.values, *([] if result["failed"] else [first.values])), story
        assert (live(stranger), live(PART)["metadata"]["uid"], live(PART)["data"]["their"]) == (stranger, theirs, "1")
        proxy.intercept(None)
        app.apply(**second.options(chart))
        assert values() == second.values, story
        assert not app.apply(**second.options(chart))["changed"], story

    app.apply(state="absent")
    assert names(api, "ConfigMap", namespace) == {"theirs", "stranger"}
    assert names(api, "Secret", namespace) <= {"migrate"}
