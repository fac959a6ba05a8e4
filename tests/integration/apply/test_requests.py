"""What a run costs the API server. Unlike times, these counts are exact."""

from collections import Counter

import pytest

from sandbox import Respond, eventually
from support.addons import addon, column
from support.engine import Engine
from support.objects import config_map, deployment, manifest, role_with_binding, secret, service


def account(name):
    return manifest("v1", "ServiceAccount", name)


def five_kinds(each):
    makers = (
        config_map,
        lambda name: secret(name, {"key": "value"}),
        account,
        service,
        lambda name: deployment(name, replicas=0),
    )
    return [make(f"n{number}") for make in makers for number in range(each)]


def tally(proxy):
    def sort(request):
        if request.method != "GET":
            return "write" if request.is_write else "dry run"
        if "/namespaces/" not in request.path:
            return "discovery"
        return "watch" if request.is_watch else "list" if "limit" in request.query else "read"

    counts = dict(Counter(map(sort, proxy.requests)))
    proxy.clear()
    return counts


@pytest.mark.versions
def test_a_first_run_writes_each_object_once_and_an_unchanged_one_only_lists(engine, proxy):
    bodies = five_kinds(20)
    engine.apply(*bodies)
    assert tally(proxy) == {"list": 5, "write": 100}
    engine.apply(*bodies)
    assert tally(proxy) == {"list": 5}
    engine.apply(config_map("n0", {"key": "new"}), *bodies[1:])
    assert tally(proxy) == {"list": 5, "dry run": 1, "write": 1}


def test_a_default_that_the_record_has_seen_costs_no_dry_run(app, engine, proxy):
    def limited(name, cpu):
        return deployment(name, replicas=0, container={"resources": {"limits": {"cpu": cpu}}})

    app.apply(limited("a", "1000m"))
    engine.apply(limited("b", "1000m"))
    proxy.clear()
    assert not app.apply(limited("a", "1000m"))["changed"]
    assert "dry run" not in tally(proxy)
    assert not engine.apply(limited("b", "1000m"))["changed"]
    assert tally(proxy)["dry run"] == 1
    engine.apply(limited("a", "2"))
    assert app.apply(limited("a", "1000m"))["changed"]


def test_a_bundle_and_a_wait_add_one_read_to_an_unchanged_run(app, proxy):
    app.apply(*five_kinds(13), wait=True)
    proxy.clear()
    app.apply(*five_kinds(13), wait=True)
    assert tally(proxy) == {"list": 5, "read": 1}


@pytest.fixture
def six_addons(engine, namespace):
    engine = engine.but(defaults={"bundle_namespace": namespace})
    addons = [addon(f"n{number}", config_map(f"n{number}"), service(f"n{number}")) for number in range(6)]
    engine.addons(*addons)
    return lambda **options: engine.addons(*addons, **options)


def test_unchanged_addons_share_their_reads(six_addons, proxy):
    proxy.clear()
    assert not six_addons()["changed"]
    # The records, a list of the Services, the Namespace, and each ConfigMap, since those of others may be large.
    assert len(proxy.requests) == 3 + 6


def test_shared_reads_show_drift_and_what_is_missing(six_addons, api, edit, namespace):
    edit(config_map("n1"), {"data": {"key": "edited"}})
    api.delete("v1", "Service", "n2", namespace)
    assert {name for name, changed in column(six_addons()["addons"], "changed").items() if changed} == {"n1", "n2"}


def test_what_an_earlier_addon_changes_is_not_read_from_a_shared_list(engine, namespace, live):
    engine = engine.but(defaults={"bundle_namespace": namespace})
    addons = [addon(f"n{number}", needs=["first"]) for number in range(4)]
    engine.addons(addon("first"), *addons)
    meddling = {"kind": "ConfigMap", "name": "n0", "merge": {"data": {"key": "patched"}}}
    engine.addons(addon("first", patch_existing=[meddling]), *addons)
    assert live(config_map("n0"))["data"] == {"key": "value"}


def test_addons_do_not_download_a_crowded_namespace_nor_need_to_list_it(six_addons, engine, proxy):
    engine.apply(*(service(f"crowd{number}") for number in range(60)))
    proxy.clear()
    six_addons()
    lists = [each.query for each in proxy.requests if each.path.endswith("/services")]
    assert lists == [{"limit": "50"}]
    proxy.intercept(lambda request: Respond(403, "forbidden") if "limit" in request.query else None)
    assert not six_addons()["changed"]


@pytest.mark.own_cluster
def test_twenty_unchanged_addons_in_their_own_namespaces_take_few_requests(proxy):
    engine = Engine(kubeconfig=proxy.kubeconfig)
    addons = [addon(f"n{number}", *five_kinds(1), namespace=f"n{number}") for number in range(20)]
    engine.addons(*addons)
    proxy.clear()
    assert not engine.addons(*addons)["changed"]
    assert len(proxy.requests) == 7


def test_one_or_two_objects_are_read_singly(engine, proxy):
    engine.apply(config_map("a"), config_map("b"))
    assert tally(proxy) == {"read": 2, "write": 2}


def test_a_list_far_larger_than_the_input_is_given_up_after_one_page(engine, proxy):
    engine.apply(*(account(f"n{number}") for number in range(100)))
    proxy.clear()
    assert not engine.apply(account("n97"), account("n98"), account("n99"))["changed"]
    assert tally(proxy) == {"list": 1, "read": 3}


def test_a_user_who_may_not_list_gets_single_reads(engine, proxy, namespace):
    bodies = [account(name) for name in "abc"]
    engine.apply(*bodies, *role_with_binding("reader", [("", ["serviceaccounts"], ["get"])], namespace))
    reader = engine.but(impersonate_user="reader")
    eventually(lambda: not reader.apply(bodies[0], fails=None)["failed"])
    proxy.clear()
    assert not reader.apply(*bodies)["changed"]
    assert tally(proxy) == {"list": 1, "read": 3}


def test_fewer_requests_are_in_flight_after_a_429(engine, proxy):
    def overloaded_at_first(request):
        if not request.is_write:
            return None
        if len(proxy.writes()) <= 60:
            return Respond(429, "Too many requests")
        if not afterwards:
            proxy.max_in_flight = 0
        afterwards.append(proxy.max_in_flight)
        return None

    afterwards = []
    proxy.intercept(overloaded_at_first)
    engine.apply(*(account(f"n{number}") for number in range(60)), concurrency=16)
    assert max(afterwards[:8]) <= 5
