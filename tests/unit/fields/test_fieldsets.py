import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.trees import MISSING
from ansible_collections.slipway.k8s.plugins.module_utils.fields.fieldsets import (
    all_fields,
    applied_fields,
    entries_owning,
    extract,
    fields_by,
    fields_not_by,
    holds,
    leaves,
    locate,
    other_entries,
    own_entry,
    path_of,
    remove,
    spell,
    value_at_path,
)
from support.managed_fields import applied, config_map, created, stored, updated

TCP, UDP = (f'k:{{"port":53,"protocol":"{protocol}"}}' for protocol in ("TCP", "UDP"))
SERVICE = {
    "metadata": {"finalizers": ["theirs", "ours"]},
    "spec": {"selector": {"app": "dns"}, "ports": [{"port": 53, "protocol": "UDP"}, {"port": 53, "name": "tcp"}]},
}
FIELDS = {
    "f:metadata": {"f:finalizers": {'v:"ours"': {}}},
    "f:spec": {"f:selector": {}, "f:ports": {TCP: {".": {}, "f:port": {}}}},
}
FINALIZER, PORTS = (*path_of("metadata", "finalizers"), 'v:"ours"'), path_of("spec", "ports")


def test_our_entry_is_our_apply_to_the_object_itself():
    ours = applied("slipway", config_map("a"))
    others = [
        updated("slipway", config_map("b")),
        {**ours, "subresource": "status"},
        applied("kubectl", config_map("a")),
    ]
    assert own_entry(stored(config_map("ab"), *others, ours), "slipway") == ours
    assert not own_entry(stored(config_map("ab"), *others), "slipway")
    assert not own_entry(config_map("a"), "slipway")


def test_leaves_are_the_innermost_fields():
    assert set(leaves(FIELDS)) == {FINALIZER, path_of("spec", "selector"), (*PORTS, TCP, "f:port")}


def test_to_hold_what_is_inside_a_field_is_not_to_hold_the_field():
    assert [holds(FIELDS, path) for path in (FINALIZER, (*PORTS, TCP), PORTS, (*PORTS, UDP))] == [
        True,
        True,
        False,
        False,
    ]


def test_the_sets_of_several_managers_add_up():
    entries = [created("helm", config_map("ab")), applied("slipway", config_map("bc")), {"manager": "empty"}]
    assert all_fields(entries) == created("helm", config_map("abc"))["fieldsV1"]


@pytest.mark.parametrize(
    ("path", "location"),
    [
        (FINALIZER, ("metadata", "finalizers", 1)),
        ((*PORTS, UDP), ("spec", "ports", 0)),
        ((*PORTS, TCP, "f:name"), ("spec", "ports", 1, "name")),
        ((*PORTS, "i:1"), ("spec", "ports", 1)),
        ((*PORTS, "i:2"), None),
        ((*PORTS, 'k:{"port":80,"protocol":"TCP"}'), None),
        (path_of("spec", "selector", "app", "d"), None),
    ],
)
def test_a_path_is_found_by_name_key_value_or_index(path, location):
    assert locate(path, SERVICE) == location


def test_extract_gives_what_a_manager_sent():
    assert extract(SERVICE, FIELDS) == {
        "metadata": {"finalizers": ["ours"]},
        "spec": {"selector": {"app": "dns"}, "ports": [{"port": 53}]},
    }


def test_remove_takes_emptied_parents_along():
    body = {"spec": {"ports": [{"port": 53}], "selector": {}}}
    remove(body, ("spec", "ports", 0, "port"))
    assert body == {"spec": {"selector": {}}}


def test_a_path_is_written_as_in_the_servers_conflicts():
    assert spell((*PORTS, TCP, "f:name")) == '.spec.ports[port=53,protocol="TCP"].name'
    assert spell(FINALIZER) == '.metadata.finalizers[="ours"]'


def test_our_update_is_ours_by_name_but_is_not_our_apply():
    entries = [applied("us", config_map("a")), updated("us", config_map("b")), applied("them", config_map("bc"))]
    live = stored(config_map("abc"), *entries)
    assert applied_fields(live, "us") == {"f:data": {"f:a": {}}}
    assert fields_by(live, "us") == {"f:data": {"f:a": {}, "f:b": {}}}
    assert fields_not_by(live, "us") == {"f:data": {"f:b": {}, "f:c": {}}}
    assert other_entries(live, "us") == entries[1:]
    assert entries_owning(live, path_of("data", "b")) == entries[1:]


def test_a_path_gives_its_value_or_missing():
    assert value_at_path(SERVICE, ("f:spec", "f:ports", TCP, "f:name")) == "tcp"
    assert value_at_path(SERVICE, ("f:spec", "f:ports", UDP, "f:name")) is MISSING
