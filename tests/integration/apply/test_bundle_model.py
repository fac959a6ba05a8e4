"""Random histories of three bundles, with runs cut off at random requests, against a model of what is wanted."""

import random

import pytest

from support.interruptions import CutOff
from support.objects import config_map, manifest

pytestmark = pytest.mark.slow

BUNDLES = ("red", "green", "blue")
NAMES = [f"n{number}" for number in range(8)]


@pytest.mark.parametrize("seed", range(6))
def test_a_last_clean_run_leaves_exactly_what_is_wanted(app, proxy, api, namespace, seed):
    chance, cut_off = random.Random(seed), CutOff()
    proxy.intercept(cut_off)
    strangers = [api.create(config_map("stranger", namespace=namespace))]
    strangers += [api.create(manifest("v1", "Secret", name, namespace=namespace)) for name in NAMES[:3]]
    wanted = {bundle: set() for bundle in BUNDLES}
    values = dict.fromkeys(NAMES, 0)

    def converge(bundle, *, cut_after=None):
        cut_off.remaining = cut_after
        bodies = [config_map(name, {"value": str(values[name])}) for name in sorted(wanted[bundle])]
        options = {"bundle": bundle, "state": "present" if bodies else "absent", "retry_timeout": 0}
        return app.apply(*bodies, **options, fails=False if cut_after is None else None)

    def stored():
        return {each["metadata"]["name"]: each["data"] for each in api.list("v1", "ConfigMap", namespace)}

    for _step in range(40):
        bundle, other = chance.sample(BUNDLES, 2)
        picked = set(chance.sample(NAMES, 3))
        change = chance.choice(["add", "add", "add", "edit", "drop", "move", "tear down"])
        if change == "add":
            wanted[bundle] |= picked
        elif change == "edit":
            values.update({name: values[name] + 1 for name in picked})
        elif change == "move":
            wanted[other] |= wanted[bundle] & picked
        if change in ("drop", "move", "tear down"):
            wanted[bundle] -= set(NAMES) if change == "tear down" else picked
        if chance.random() < 0.5:
            converge(bundle, cut_after=chance.randrange(12))
        else:
            converge(bundle)
            assert wanted[bundle] <= stored().keys()

    for bundle in BUNDLES:
        converge(bundle)
    left = {name: data for name, data in stored().items() if name in NAMES}
    assert left == {name: {"value": str(values[name])} for name in set().union(*wanted.values())}
    records = {name.removeprefix("slipway-bundle-") for name in stored() if name.startswith("slipway-bundle-")}
    assert records == {bundle for bundle in BUNDLES if wanted[bundle]}
    assert not any(converge(bundle)["changed"] for bundle in BUNDLES)
    assert [api.get("v1", each["kind"], each["metadata"]["name"], namespace) for each in strangers] == strangers
    assert not any("/secrets" in write.path or "stranger" in write.path for write in proxy.writes())
