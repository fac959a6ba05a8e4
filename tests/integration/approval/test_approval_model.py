"""Whatever happens before or during an approved run, each of its writes is one that the plan showed its reader."""

import json
import random
import threading

import pytest

from sandbox import Respond
from support.addons import addon
from support.objects import CustomKind, config_map
from support.releases import Chart, name_in, one_helm

pytestmark = pytest.mark.slow

CRDS = ("apiextensions.k8s.io/v1", "CustomResourceDefinition")
NAMES = "abcdef"
EVENTS = ["edit", "remove key", "delete", "new API", "other run", "other input", "part", "beside", "cut"]
HARMLESS = {"part", "beside", "cut"}
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in range(1, 20))]


def steps_between(name, old, new):
    """What has become of an object's data, in the terms of a plan."""
    if old is None or new is None:
        return {(name, "created" if old is None else "pruned")} if old != new else set()
    return {(name, f"/data/{key}", old.get(key), new.get(key)) for key in {*old, *new} if old.get(key) != new.get(key)}


def steps_of(plan):
    objects = [each for row in plan["addons"] for each in row["objects"]]
    changes = {
        (each["name"], *map(change.get, ("path", "before", "after")))
        for each in objects
        for change in each.get("changes", ())
    }
    return {(each["name"], each["action"]) for each in objects} | changes


class World:
    """The cluster, what happens to it behind the back of the approved run, and what that run writes."""

    def __init__(self, seed, others, api, edit, namespace, directory):
        self.chance, self.others, self.api, self.edit = random.Random(seed), others, api, edit
        self.namespace, self.kind, self.lock = namespace, CustomKind(), threading.Lock()
        has_api = "{{ .Capabilities.APIVersions.Has .Values.api }}"
        self.chart = Chart(directory).templates(config_map("z", {"p": has_api, "q": "{{ .Values.q }}"}))

    def some_input(self):
        chance = self.chance
        homes = {name: chance.choice(["x", "y", None]) for name in NAMES}

        def objects(home):
            chosen = [name for name in NAMES if homes[name] == home]
            return [config_map(name, {key: chance.choice("12") for key in "pq"}) for name in (home, *chosen)]

        helm = self.chart({"api": self.kind.api_version, "q": chance.choice("12")})
        y = addon("y", *objects("y"), needs=chance.choice([[], ["x"]]))
        return [addon("x", *objects("x")), y, {"name": "z", "helm": helm, "needs": ["y"]}]

    def state(self):
        found = self.api.list("v1", "ConfigMap", self.namespace)
        return {each["metadata"]["name"]: each.get("data", {}) for each in found if len(each["metadata"]["name"]) == 1}

    def by_hand(self, event):
        name, key = self.chance.choice(sorted(self.state())), "r" if event == "beside" else self.chance.choice("pq")
        if event == "delete":
            self.api.delete("v1", "ConfigMap", name, self.namespace)
        elif event == "new API":
            self.api.apply(self.kind.definition)
        else:
            self.edit(config_map(name), {"data": {key: None if event == "remove key" else self.chance.choice("123")}})

    def watch(self, events):
        """Return a hook for the proxy that lets each event happen at a random write, and the list of what was sent."""
        moments, sent, seen = [(self.chance.randint(1, 8), each) for each in events], [], []

        def hook(request):
            if not request.is_write:
                return None
            with self.lock:
                seen.append(request)
                for moment, event in moments:
                    if moment == len(seen) and event != "cut":
                        self.by_hand(event)
                if len(name := name_in(request)) == 1:
                    if any(event == "cut" and moment <= len(seen) for moment, event in moments):
                        return Respond(403, "cut off")
                    sent.append((request, name, self.state().get(name)))
            return None

        return hook, sent


def steps_sent(sent):
    steps = set()
    for request, name, old in sent:
        if request.status < 300:
            new = None if request.method == "DELETE" else {**(old or {}), **json.loads(request.body)["data"]}
            steps |= steps_between(name, old, new)
    return steps


@one_helm
@pytest.mark.parametrize("seed", SEEDS)
def test_every_write_was_in_the_plan(fleet, plan, approved, api, edit, namespace, proxy, cluster, helm, tmp_path, seed):
    world = World(seed, fleet.but(kubeconfig=cluster.kubeconfig), api, edit, namespace, tmp_path / "chart")
    chance, verdicts = world.chance, set()

    def run(given, during=()):
        hook, sent = world.watch(during)
        proxy.clear()
        proxy.intercept(hook)
        result = approved.addons(*given, fails=None)
        proxy.intercept(None)
        for step in steps_sent(sent) - allowed:
            # A planned creation may fill in an object that someone has created since.
            assert ((step[0], "created") in allowed, step[2:3]) == (True, (None,)), (step, events)
        return result

    for _round in range(14):
        world.kind = CustomKind() if api.get(*CRDS, world.kind.name) else world.kind
        world.others.addons(*world.some_input())
        reviewed = given = world.some_input()
        allowed = steps_of(plan(*reviewed))
        events = chance.sample(EVENTS, chance.randint(0, 3))
        during = [each for each in events if each not in ("other run", "other input", "part") and chance.random() < 0.5]
        for event in (each for each in events if each not in during):
            if event == "other input":
                given = world.some_input()
            elif event == "cut":
                run(reviewed, ["cut"])
            elif event in ("part", "other run"):
                world.others.addons(*(reviewed if event == "part" else world.some_input()), only=[chance.choice("xy")])
            else:
                world.by_hand(event)
        result = run(given, during)
        if "cut" in during:
            result = run(given)
        verdicts.add(result["failed"])
        if result["failed"]:
            assert "The approved plan is out of date" in result["msg"], result["msg"]
            assert set(events) - HARMLESS, (events, result["msg"])
            assert during or not proxy.writes(), (events, result["msg"])
    assert verdicts == {True, False}
