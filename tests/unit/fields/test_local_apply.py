import copy

from ansible_collections.slipway.k8s.plugins.module_utils.fields.fieldsets import path_of
from ansible_collections.slipway.k8s.plugins.module_utils.fields.local_apply import (
    applied_locally,
    content_patch,
    merged,
    without,
    without_duplicates,
)
from support.managed_fields import applied, config_map, deployment, manifest, stored, updated

APP, PROXY = {"name": "app", "image": "app:1"}, {"name": "proxy", "image": "proxy:1"}


def test_a_dropped_field_is_removed_unless_another_manager_has_it_too():
    live = stored(config_map("abcx"), applied("slipway", config_map("abc")), applied("other", config_map("cx")))
    before = copy.deepcopy(live)
    assert applied_locally(config_map("an"), live, "slipway")["data"] == config_map("acnx")["data"]
    assert live == before


def test_a_keyed_list_keeps_defaults_and_others_items_in_their_places():
    defaulted = {**APP, "imagePullPolicy": "IfNotPresent"}
    live = stored(deployment(PROXY, defaulted), applied("slipway", deployment(APP)), updated("mesh", deployment(PROXY)))
    result = applied_locally(deployment({**APP, "image": "app:2"}), live, "slipway")
    assert result["spec"] == deployment(PROXY, {**defaulted, "image": "app:2"})["spec"]


def test_our_items_take_the_manifests_order():
    live = stored(deployment(APP, PROXY), applied("slipway", deployment(APP, PROXY)))
    assert applied_locally(deployment(PROXY, APP), live, "slipway")["spec"] == deployment(PROXY, APP)["spec"]


def test_atomic_values_are_replaced_whole():
    theirs = deployment({**APP, "args": ["a", "b"]}, selector={"matchLabels": {"a": "1"}})
    wanted = deployment({**APP, "args": ["c"]}, selector={"matchLabels": {"b": "1"}})
    assert merged(stored(theirs, applied("other", theirs)), wanted)["spec"] == wanted["spec"]


def test_a_set_keeps_others_values():
    theirs = config_map("a", finalizers=["theirs", "both"])
    result = merged(stored(theirs, applied("other", theirs)), config_map("a", finalizers=["both", "ours"]))
    assert sorted(result["metadata"]["finalizers"]) == ["both", "ours", "theirs"]


def test_an_emptied_mapping_is_kept_only_if_the_manifest_names_it():
    body, dropped = {"spec": {"podSelector": {"a": "1"}, "b": 1}}, [path_of("spec", "podSelector", "a")]
    assert without(body, dropped, {"spec": {"podSelector": {}}}) == {"spec": {"podSelector": {}, "b": 1}}
    assert without(body, dropped, {}) == {"spec": {"b": 1}}


def test_a_content_patch_leaves_status_and_the_servers_metadata():
    live = stored({**config_map("a"), "status": {"phase": "Active"}})
    patch = content_patch(live, manifest("ConfigMap", metadata={"labels": {"a": "1"}}))
    assert sorted((each["op"], each["path"]) for each in patch) == [("add", "/metadata/labels"), ("remove", "/data")]


def test_of_items_with_one_key_the_last_is_kept():
    first, last = {"name": "A", "value": "1"}, {"name": "A", "value": "2"}
    body = deployment({**APP, "env": [first, last], "args": ["-v", "-v"]})
    assert without_duplicates(body, {"env": ("name",)}) == deployment({**APP, "env": [last], "args": ["-v", "-v"]})


def test_an_item_that_leaves_a_key_to_its_default_is_not_doubled():
    wanted = manifest("Ferry", api_version="example.org/v1", spec={"decks": [{"name": "lower"}]})
    fields = {"f:spec": {"f:decks": {'k:{"name":"lower","side":"port"}': {".": {}, "f:name": {}}}}}
    defaulted = {**wanted, "spec": {"decks": [{"name": "lower", "side": "port"}]}}
    live = stored(defaulted, {**applied("slipway", wanted), "fieldsV1": fields})
    assert len(applied_locally(wanted, live, "slipway")["spec"]["decks"]) == 1
