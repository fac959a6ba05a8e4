"""Whatever happens between a plan and its run, the run is refused or does only what the plan shows its reader."""

import random

import pytest

from support.addons import addon
from support.objects import config_map

NAMES = "abcdef"


def some_input(chance):
    homes = {name: chance.choice(["x", "y", None]) for name in NAMES}

    def objects(home):
        chosen = [name for name in NAMES if homes[name] == home]
        return [config_map(name, {key: chance.choice("12") for key in "pq"}) for name in (home, *chosen)]

    return [addon("x", *objects("x")), addon("y", *objects("y"), needs=chance.choice([[], ["x"]]))]


def steps_between(before, after):
    """What has become of each object, in the terms of a plan."""
    steps = {(name, "created") for name in after.keys() - before.keys()}
    steps |= {(name, "pruned") for name in before.keys() - after.keys()}
    for name in before.keys() & after.keys():
        old, new = before[name], after[name]
        steps |= {
            (name, f"/data/{key}", old.get(key), new.get(key)) for key in {*old, *new} if old.get(key) != new.get(key)
        }
    return steps


def steps_of(plan):
    objects = [each for row in plan["addons"] for each in row["objects"]]
    changes = {
        (each["name"], *map(change.get, ("path", "before", "after")))
        for each in objects
        for change in each.get("changes", ())
    }
    return {(each["name"], each["action"]) for each in objects} | changes


SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in range(1, 60))]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_run_is_refused_or_does_only_what_its_plan_has(fleet, plan, approved, api, edit, namespace, proxy, seed):
    chance, verdicts = random.Random(seed), set()

    def state():
        found = api.list("v1", "ConfigMap", namespace)
        return {each["metadata"]["name"]: each["data"] for each in found if len(each["metadata"]["name"]) == 1}

    for _round in range(25):
        fleet.addons(*some_input(chance))
        reviewed = given = some_input(chance)
        allowed = steps_of(plan(*reviewed))
        events = chance.sample(["edit", "delete", "other run", "other input", "part", "beside"], chance.randint(0, 2))
        for event in events:
            name = chance.choice(sorted(state()))
            if event in ("edit", "beside"):
                edit(
                    config_map(name), {"data": {chance.choice("pq") if event == "edit" else "r": chance.choice("123")}}
                )
            elif event == "delete":
                api.delete("v1", "ConfigMap", name, namespace)
            elif event == "other input":
                given = some_input(chance)
            else:
                fleet.addons(*(reviewed if event == "part" else some_input(chance)), only=[chance.choice("xy")])
        before = state()
        proxy.clear()
        result = approved.addons(*given, fails=None)
        verdicts.add(result["failed"])
        if result["failed"]:
            assert (proxy.writes(), result["msg"].startswith("The approved plan does not hold")) == ([], True), result
            assert set(events) - {"part", "beside"}, result["msg"]
        else:
            assert steps_between(before, state()) <= allowed, events
    assert verdicts == {True, False}
