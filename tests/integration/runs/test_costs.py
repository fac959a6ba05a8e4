"""A task's cost follows its own input, and not what else is in the cluster. These count requests and bytes."""

import base64
import random

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.cluster import reader, throttle
from ansible_collections.slipway.k8s.plugins.module_utils.engine import contents
from ansible_collections.slipway.k8s.plugins.module_utils.tasks import addons as addons_task
from sandbox import Respond, eventually
from support.addons import addon
from support.engine import actions, in_background
from support.objects import CustomKind, config_map, namespace_object, secret, unique

# Random, so that the server cannot compress it.
BULK = base64.b64encode(random.Random(0).randbytes(150_000)).decode()


@pytest.fixture
def crowd(api, namespace):
    def fill(make=lambda name: config_map(name, {"bulk": BULK}), count=6, place=namespace):
        for number in range(count):
            body = make(f"a-crowd-{number}")
            api.create({**body, "metadata": {**body["metadata"], "namespace": place}}, manager="kubectl-create")

    return fill


def downloaded(proxy):
    return sum(each.reply_bytes for each in proxy.requests)


def test_a_few_unchanged_objects_download_nothing_of_their_neighbours(engine, proxy, crowd):
    objects = [config_map(f"own-{number}") for number in range(5)]
    engine.apply(*objects)
    crowd()
    proxy.clear()
    assert not engine.apply(*objects)["changed"]
    assert downloaded(proxy) < len(BULK) / 4


@pytest.mark.versions
def test_a_list_that_is_large_enough_to_be_compressed_serves_its_objects(engine, proxy):
    objects = [config_map(f"own-{number}", {"text": "x" * 10_000}) for number in range(20)]
    engine.apply(*objects)
    proxy.clear()
    assert not engine.apply(*objects)["changed"]
    [listing] = [each for each in proxy.requests if "/configmaps" in each.path]
    assert listing.reply_bytes < 100_000


def test_a_list_is_given_up_for_its_bytes(engine, api, proxy, crowd):
    kind = CustomKind()
    objects = [kind(f"own-{number}") for number in range(5)]
    engine.apply(kind.definition, *objects)
    crowd(lambda name: kind(name, {"bulk": BULK}))
    proxy.clear()
    assert set(actions(engine.apply(*objects)).values()) == {"unchanged"}
    assert sum("/widgets/own-" in each.path and each.method == "GET" for each in proxy.requests) == 5


def test_drift_downloads_nobody_elses_secrets(fleet, proxy, crowd):
    addons = [addon(f"a{number}", config_map(f"c{number}"), secret(f"s{number}", {"a": "b"})) for number in range(5)]
    fleet.addons(*addons)
    crowd(lambda name: secret(name, {"bulk": BULK}))
    proxy.clear()
    fleet.addons(*addons, drift=True)
    assert not [each for each in proxy.requests if each.path.endswith("/secrets")]


def test_a_wait_for_two_names_watches_only_those(engine, api, proxy, namespace, crowd, edit):
    crowd()
    waiting = in_background(engine.wait, objects=[{"kind": "ConfigMap", "name": name} for name in "xy"])
    eventually(lambda: sum(each.is_watch for each in proxy.requests) == 2)
    for number in range(3):
        edit(config_map("a-crowd-0"), {"data": {"number": str(number)}})
    for name in "xy":
        api.create(config_map(name, namespace=namespace))
    assert waiting.result()["ready"]
    assert downloaded(proxy) < len(BULK) / 4


def test_a_wait_stops_watching_a_namespace_that_turns_out_to_be_busy(engine, api, proxy, namespace, crowd):
    kind = CustomKind()
    engine.apply(kind.definition, kind("x"))
    proxy.clear()
    selected = [{"api_version": kind.api_version, "kind": kind.kind, "name": name} for name in "xy"]
    waiting = in_background(engine.wait, objects=selected, state="present")
    eventually(lambda: any(each.is_watch for each in proxy.requests))
    crowd(lambda name: kind(name, {"bulk": BULK}), count=2)
    eventually(lambda: sum(each.is_watch and "fieldSelector" in each.query for each in proxy.requests) == 2)
    proxy.clear()
    api.create(kind("y", namespace=namespace))
    assert waiting.result()["ready"]
    assert all("fieldSelector" in each.query for each in proxy.requests if each.path.endswith("/widgets"))


def test_the_plan_to_delete_a_crowded_namespace_reads_metadata_until_it_knows(app, proxy, crowd, monkeypatch):
    name = unique()
    app.apply(namespace_object(name))
    crowd(count=9, place=name)
    for module in (reader, contents):
        monkeypatch.setattr(module, "PAGE_SIZE", 6)
    proxy.clear()
    [kept] = app.apply(state="absent", check=True)["objects"]
    assert kept["action"] == "kept"
    assert "and 1 more at least" in kept["reason"]
    lists = [each for each in proxy.requests if each.path.endswith(f"/{name}/configmaps")]
    assert len(lists) == 1
    assert lists[0].reply_bytes < len(BULK) / 4

    # A deletion by name takes everything along, so the plan counts it all.
    [deleted] = app.apply(namespace_object(name), state="absent", prune=False, check=True)["objects"]
    assert "and 4 more go with it" in deleted["reason"]


@pytest.mark.parametrize("removal", ["teardown", "prune"])
def test_many_addons_list_the_records_once(fleet, proxy, monkeypatch, removal):
    monkeypatch.setattr(addons_task, "_RECORDS_MAX_AGE_SECONDS", 600)
    names = [f"a{number}" for number in range(8)]
    shared = [config_map("shared")] if removal == "teardown" else []
    chain = {name: {"needs": names[:number][-1:]} for number, name in enumerate(names)}
    fleet.addons(*(addon(name, config_map(name), config_map(f"old-{name}"), *shared, **chain[name]) for name in names))
    proxy.clear()
    state = "absent" if removal == "teardown" else "present"
    result = fleet.addons(*(addon(name, state=state, **chain[name]) for name in names))
    assert sum(row["deleted"] + row["pruned"] for row in result["addons"]) == (17 if shared else 8)
    assert sum(each.query.get("labelSelector") == "slipway.k8s/bundle" for each in proxy.requests) == 1


def test_a_server_that_refuses_everything_pauses_the_whole_task(engine, proxy):
    objects = [config_map(f"c{number}") for number in range(100)]
    # It answers the first reads, so that every object has its own attempts.
    proxy.intercept(lambda request: Respond(429, "busy", headers={"Retry-After": 60}) if request.is_write else None)
    result = engine.apply(*objects, retry_timeout=1, concurrency=4, fails=True)
    assert set(actions(result).values()) == {"failed"}
    assert "busy" in result["msg"]
    assert len(proxy.writes()) <= throttle._REFUSALS_BEFORE_PAUSE + 2 * 4


def test_the_task_goes_on_after_the_pause(engine, proxy):
    proxy.fail(Respond(429, "busy", headers={"Retry-After": 1}), method="PATCH", times=10)
    result = engine.apply(*(config_map(f"c{number}") for number in range(30)))
    assert set(actions(result).values()) == {"created"}


def test_one_object_that_gets_429_pauses_no_other(engine, proxy):
    proxy.fail(Respond(429, "busy", headers={"Retry-After": 60}), method="PATCH", path_contains="/configmaps/a")
    result = engine.apply(*map(config_map, "abcdefghijk"), retry_timeout=1, concurrency=1, fails=True)
    assert [name for name, action in actions(result).items() if action != "created"] == ["a"]
