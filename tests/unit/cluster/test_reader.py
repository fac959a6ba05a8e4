"""Which requests the reader makes, what it concludes from them, and when its cache counts."""

from unittest.mock import Mock

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.cluster import reader as reader_module
from ansible_collections.slipway.k8s.plugins.module_utils.cluster.errors import Cause, ClusterError
from ansible_collections.slipway.k8s.plugins.module_utils.cluster.list_or_get import (
    ListBudget,
    one_by_one,
    shared_between,
)
from ansible_collections.slipway.k8s.plugins.module_utils.cluster.reader import Reader
from ansible_collections.slipway.k8s.plugins.module_utils.common.objects import Identity
from ansible_collections.slipway.k8s.plugins.module_utils.common.resources import CRDS, SECRETS, SERVICES
from ansible_collections.slipway.k8s.plugins.module_utils.common.selectors import EVERYTHING, Selector

CROWD = [f"m{number:02}" for number in range(60)]


def client_with(*names):
    """Return a client for a namespace that has Services with these names."""

    def get(path, query=None, accept=None):
        if query is None:
            name = path.rpartition("/")[2]
            if name not in names:
                raise ClusterError(Cause.NOT_FOUND, "not found")
            return {"metadata": {"name": name, "namespace": "home"}}
        start = int(query["continue"] or 0)
        end = start + query["limit"]
        more = {"continue": str(end), "remainingItemCount": len(names) - end} if end < len(names) else {}
        items = [{"metadata": {"name": name, "namespace": "home"}} for name in names[start:end]]
        return {"apiVersion": "v1", "kind": "ServiceList", "metadata": more, "items": items}

    client = Mock(**{"get.side_effect": get, "throttle.ceiling": 1})
    client.get_at_most = lambda _max_bytes, path, query: (client.get(path, query), 0)
    return client


def wanted(names, resource=SERVICES, namespace="home"):
    return {Identity(resource.group, resource.kind, namespace, name): resource for name in names}


def existence(found):
    return {identity.name: body is not None for identity, body in found.objects.items()}


@pytest.mark.parametrize(("names", "requests"), [("ax", 2), ("abx", 1)])
def test_three_objects_are_listed_and_either_way_shows_what_is_missing(names, requests):
    client = client_with("a", "b")
    assert existence(Reader(client).get_many(wanted(names))) == {name: name != "x" for name in names}
    assert client.get.call_count == requests


def test_a_list_that_is_given_up_does_not_show_that_an_object_is_missing():
    client = client_with("a", *CROWD, "z")
    assert existence(Reader(client).get_many(wanted("axz"))) == {"a": True}
    assert client.get.call_count == 1


def test_a_wait_puts_up_with_a_longer_list_but_not_with_any():
    def is_whole(*names):
        pages = Reader(client_with(*names)).pages(SERVICES, "home", budget=ListBudget(2, is_repeated=True))
        return list(pages)[-1].is_last

    assert is_whole(*CROWD)
    assert not is_whole(*CROWD, "z")


@pytest.mark.parametrize(("message", "requests"), [("timed out", 1), ("connection reset", 2)])
def test_a_failed_read_leaves_its_object_unknown_and_a_timeout_ends_the_others(message, requests):
    client = client_with()
    client.get.side_effect = ClusterError(Cause.NO_REPLY, message)
    assert Reader(client).get_many(wanted("ab")) == ({}, message == "timed out")
    assert client.get.call_count == requests


def test_a_name_is_escaped_in_a_field_selector():
    client = client_with()
    list(Reader(client).list(SERVICES, "home", Selector(fields="a=b", name="x,y=z")))
    assert client.get.call_args.args[1]["fieldSelector"] == r"a=b,metadata.name=x\,y\=z"


def test_a_server_that_repeats_a_page_does_not_hold_a_list_for_good():
    client = Mock(**{"get.return_value": {"metadata": {"continue": "same"}}})
    with pytest.raises(ClusterError, match="repeats one page"):
        list(Reader(client).list(SERVICES))


def test_only_a_prefetch_fills_the_cache_and_only_who_asks_for_it_reads_from_it():
    client = client_with("a", "b")
    reader = Reader(client)
    reader.get_many(wanted("b"))
    reader.prefetch(one_by_one(wanted("ax")))
    client.get.side_effect = ClusterError(Cause.UNAVAILABLE, "the server was asked")

    assert existence(reader.get_many(wanted("abx"))) == {"a": True, "x": False}
    assert reader.get(SERVICES, "home", "a", may_be_cached=True)
    assert existence(reader.get_many(wanted("a"), asks_for_each=True)) == {}
    with pytest.raises(ClusterError, match="the server was asked"):
        reader.get(SERVICES, "home", "a")


@pytest.mark.parametrize("event", ["nothing", "clearing", "a watch", "time"])
def test_the_cache_expires(event, monkeypatch):
    clock = Mock(**{"monotonic.return_value": 100})
    monkeypatch.setattr(reader_module, "time", clock)
    client = client_with("a")
    reader = Reader(client)
    list(reader.prefetch_list(SERVICES, "home", EVERYTHING))
    if event == "clearing":
        reader.clear_cache()
    elif event == "a watch":
        reader.watch(SECRETS, "elsewhere", EVERYTHING, "1")
    elif event == "time":
        clock.monotonic.return_value = 111
    assert reader.get(SERVICES, "home", "a", may_be_cached=True)
    assert client.get.call_count == (1 if event == "nothing" else 2)


@pytest.mark.parametrize(
    ("resource", "addons", "names", "is_shared"),
    [
        (SERVICES, 1, "abc", False),
        (SERVICES, 2, "a", True),
        (SECRETS, 4, "abc", False),
        (SECRETS, 13, "a", True),
        (CRDS, 4, "ab", False),
        (CRDS, 2, "abcdefg", True),
    ],
)
def test_addons_share_a_list_only_if_enough_of_them_want_the_kind(resource, addons, names, is_shared):
    groups = shared_between(wanted(names, resource, f"n{number}") for number in range(addons))
    assert [(each.namespace, len(each.identities)) for each in groups] == (
        [("", addons * len(names))] if is_shared else []
    )
