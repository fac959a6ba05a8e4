"""A mistake anywhere in the list stops the run before the cluster hears of it."""

import pytest

from support.addons import addon
from support.objects import after, config_map


def knot(**place):
    return [
        config_map(name, annotations=after(f"/namespaces/x/ConfigMap/{other}"), **place) for name, other in ("ab", "ba")
    ]


MISTAKES = {
    "cycle": ([addon("a", needs=["b"]), addon("b", needs=["a"])], ["cycle", "a -> b"]),
    "needs itself": ([addon("a", needs=["a"])], ["cycle: a -> a"]),
    "unknown need": ([addon("a", needs=["fnie"])], ["'a' needs 'fnie'", "fine"]),
    "repeated name": ([addon("fine")], ["two add-ons are named 'fine'"]),
    "shared bundle": ([addon("a", bundle="fine")], ["'fine' and 'a' have the same bundle"]),
    "unknown key": ([addon("a", neesd=["fine"])], ["add-on a", "'neesd'", "needs"]),
    "no name": ([{"definition": config_map("a")}], ["add-on number 2", "name"]),
    "bad name": ([addon("Cert Manager")], ["add-on Cert Manager", "lower-case"]),
    "no input": ([{"name": "a"}], ["add-on a", "`src`"]),
    "not a mapping": (["a"], ["list of mappings"]),
    "wrong type": ([addon("a", enabled="perhaps")], ["add-on a", "enabled"]),
    "missing file": ([{"name": "a", "src": "/no/such.yaml"}], ["add-on a", "/no/such.yaml: no such file"]),
    "broken manifest": ([addon("a", {"apiVersion": "v1", "metadata": {"name": "a"}})], ["add-on a", "kind"]),
    "objects in a cycle": ([addon("a", *knot(namespace="x"))], ["add-on a", "cycle"]),
    "cycle in the add-on's namespace": ([addon("a", *knot(), namespace="x")], ["add-on a", "cycle"]),
    "unknown key in a gate": ([addon("a", wait_for=[{"knid": "Node"}])], ["add-on a", "wait_for[0]", "'knid'"]),
    "connection in a gate": ([addon("a", wait_for=[{"context": "x"}])], ["wait_for[0]", "`context`"]),
    "need that is removed": ([addon("a", needs=["b"]), addon("b", state="absent")], ["'a' needs 'b'", "absent"]),
    "need that is removed, passed on": (
        [addon("a", needs=["b"]), addon("b", needs=["c"], enabled=False), addon("c", state="absent")],
        ["'a', through one that is disabled, needs 'c'"],
    ),
    "missing kubeconfig": ([addon("a", kubeconfig="/no/such/config")], ["add-on a", "/no/such/config"]),
}


@pytest.mark.parametrize(("addons", "phrases"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_named_before_any_request(engine, proxy, addons, phrases):
    result = engine.addons(addon("fine"), *addons, fails=True)

    assert [phrase for phrase in phrases if phrase not in result["msg"]] == [], result["msg"]
    assert (result["changed"], result["addons"], proxy.requests) == (False, [], [])


def test_selecting_an_unknown_addon_suggests_the_right_one(engine, proxy):
    result = engine.addons(addon("ingress"), only=["ingres"], fails=True)

    assert "'ingres' is selected" in result["msg"]
    assert "ingress" in result["msg"]
    assert proxy.requests == []


def test_the_missing_files_of_all_addons_are_reported_at_once(engine):
    result = engine.addons({"name": "a", "src": "/no/a.yaml"}, {"name": "b", "src": "/no/b.yaml"}, fails=True)

    assert [line.split(": ")[:2] for line in result["msg"].splitlines()] == [
        ["add-on a", "/no/a.yaml"],
        ["add-on b", "/no/b.yaml"],
    ]
