"""Two runs on one bundle, interleaved at random, with charts, rollbacks, kills and lost replies."""

import itertools
import random
from typing import NamedTuple

import pytest

from sandbox import LoseReply
from support.addons import refused
from support.engine import in_background
from support.interruptions import CutOff, Pause
from support.objects import config_map, secret
from support.releases import hook, names, one_helm, only_if

NAMES = [f"n{number}" for number in range(5)]
RECORD = "slipway-bundle-app"
# Every input also puts one key into someone else's ConfigMap.
PART = config_map("theirs", {"ours": "1"})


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
@pytest.mark.parametrize("seed", [*range(3), *(pytest.param(n, marks=pytest.mark.exhaustive) for n in range(3, 24))])
def test_no_run_undoes_a_later_one_and_a_rerun_converges(app, chart, api, namespace, proxy, other_proxy, live, seed):
    chance = random.Random(seed)
    members = (only_if(f".Values.{name}", config_map(name, {"key": f"{{{{ .Values.{name} }}}}"})) for name in NAMES)
    login = secret("login", {"password": "{{ randAlphaNum 16 }}"})
    chart.templates(login, *members, hook(secret("migrate", {}), "pre-upgrade", policy="hook-succeeded"))
    api.create(config_map("theirs", {"their": "1"}, namespace=namespace), manager="helm")
    stranger = api.create(config_map("stranger", namespace=namespace))
    theirs = live(PART)["metadata"]["uid"]

    def values():
        return {name: body["data"]["key"] for name in NAMES if (body := live(config_map(name)))}

    def password():
        return (live(login) or {}).get("data")

    for step in range(10):
        first, second = Wish.random(chance), Wish.random(chance)._replace(is_refused=False)
        moment, is_killed = chance.randrange(3, 30), chance.random() < 0.3
        story = f"step {step}: {first} is held at request {moment}{' and killed' * is_killed}, for {second}"
        pause, cut_off = Pause(lambda _request: True, moment), CutOff()
        for each, hooks in ((other_proxy, (pause, cut_off, losing_replies(chance))), (proxy, [losing_replies(chance)])):
            each.clear()
            for fault in (None, *hooks):
                each.intercept(fault)
        slow = app.but(kubeconfig=other_proxy.kubeconfig, concurrency=1, retry_timeout=0 if is_killed else 5)
        run = in_background(slow.apply, **first.options(chart), fails=None)
        pause.wait_for(run)
        seen = [each for each in other_proxy.requests if each.status and RECORD in f"{each.path}{each.body}"]

        result = app.apply(**second.options(chart), fails=None)
        assert not result["failed"], f"{story}: {result['msg']}"
        left = password()
        cut_off.remaining = chance.randrange(6) if is_killed else None
        pause.resume()
        story += f"\n{run.result()['msg']}"

        # A run that had not begun to write is the later one, unless the record shows it what it has missed.
        if any(each.is_write for each in seen) or (seen and proxy.writes()):
            assert second.values.items() <= values().items(), story
            assert second.form != "chart" or password() == left, story
        assert (live(stranger), live(PART)["metadata"]["uid"], live(PART)["data"]["their"]) == (stranger, theirs, "1")

        proxy.intercept(None)
        if is_killed:
            # Only its own rerun can know of a creation that was on its way when the second run dropped that line.
            app.apply(**first._replace(is_refused=False).options(chart))
        app.apply(**second.options(chart))
        assert values() == second.values, story
        assert not app.apply(**second.options(chart))["changed"], story

    app.apply(state="absent")
    assert names(api, "ConfigMap", namespace) == {"theirs", "stranger"}
    assert names(api, "Secret", namespace) <= {"migrate"}
