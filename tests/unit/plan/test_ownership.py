"""The tables under "Whose object is it" in docs/apply.md."""

import json

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.objects import LAST_APPLIED
from ansible_collections.slipway.k8s.plugins.module_utils.formats.record import InventoryEntry, Origin
from ansible_collections.slipway.k8s.plugins.module_utils.plan.ownership import (
    ownership_by_creation,
    ownership_by_name,
    ownership_by_record,
    ownership_for_apply,
)
from support.managed_fields import applied, config_map, created, deployment, manifest, policy, stored

FOUR_KEYS = config_map("abcd")
ANNOTATED = config_map("abcd", annotations={LAST_APPLIED: json.dumps(FOUR_KEYS)})
MADE_BY = {
    "client-side apply": stored(ANNOTATED, created("kubectl-client-side-apply", ANNOTATED)),
    "server-side apply": stored(FOUR_KEYS, applied("kubectl", FOUR_KEYS)),
    "kubectl create": stored(FOUR_KEYS, created("kubectl-create", FOUR_KEYS)),
    "kubernetes.core": stored(FOUR_KEYS, created("OpenAPI-Generator", FOUR_KEYS)),
    "helm": stored(FOUR_KEYS, created("helm", FOUR_KEYS)),
    "a task": stored(FOUR_KEYS, applied("slipway", FOUR_KEYS)),
}
ADDED_TO = stored(config_map("abcdx"), created("helm", FOUR_KEYS), applied("slipway", config_map("x")))


def ownership(wanted, live, member=None, **options):
    return ownership_for_apply(wanted, live, member, [], policy(**options))


@pytest.mark.parametrize("maker", ["client-side apply", "server-side apply", "a task"])
@pytest.mark.parametrize(("keys", "is_ours"), [("abcd", True), ("abx", True), ("axyz", False), ("", False)])
def test_auto_needs_half_of_what_was_applied(maker, keys, is_ours):
    assert ownership(config_map(keys), MADE_BY[maker]).is_ours == is_ours


@pytest.mark.parametrize("maker", ["kubectl create", "kubernetes.core"])
def test_auto_needs_every_key_of_a_created_config_map(maker):
    assert ownership(config_map("abcdx"), MADE_BY[maker]).origin is Origin.ADOPTED
    assert not ownership(config_map("abc"), MADE_BY[maker]).is_ours


def test_with_a_field_manager_of_your_own_half_becomes_all():
    assert ownership(FOUR_KEYS, MADE_BY["server-side apply"], field_manager="mine").is_ours
    assert not ownership(config_map("abc"), MADE_BY["server-side apply"], field_manager="mine").is_ours


def test_the_server_is_to_say_whether_a_part_of_a_built_in_kind_is_whole():
    whole, part = deployment({"name": "app", "image": "app:1"}, replicas=1), deployment(replicas=2)
    assert ownership(part, stored(whole, created("kubectl-create", whole))).must_be_complete == part


def test_labels_in_common_do_not_adopt_a_namespace():
    namespace = manifest("Namespace", metadata={"labels": {"team": "shop"}})
    assert not ownership(namespace, stored(namespace, created("kubectl-create", namespace))).is_ours


def test_auto_adopts_nothing_that_helm_may_have_made():
    shared = stored(FOUR_KEYS, created("helm", FOUR_KEYS), applied("kubectl", FOUR_KEYS))
    assert not ownership(FOUR_KEYS, MADE_BY["helm"]).is_ours
    assert not ownership(FOUR_KEYS, shared).is_ours


@pytest.mark.parametrize("maker", MADE_BY)
def test_always_and_never_ask_for_no_evidence(maker):
    assert ownership(config_map("x"), MADE_BY[maker], adopt="always").is_ours
    assert not ownership(FOUR_KEYS, MADE_BY[maker], adopt="never").is_ours


def test_always_succeeds_the_maker_and_not_a_controller():
    live = stored(config_map("abcdx"), applied("injector", config_map("x")), created("helm", FOUR_KEYS))
    assert [entry["manager"] for entry in ownership(FOUR_KEYS, live, adopt="always").earlier_managers] == ["helm"]


def test_a_bundle_remembers_the_answer_for_that_very_object():
    assert ownership(config_map("x"), ADDED_TO, InventoryEntry("v1", "u1", origin=Origin.CREATED)).is_ours
    assert not ownership(config_map("x"), ADDED_TO, InventoryEntry("v1", "namesake", origin=Origin.CREATED)).is_ours
    assert not ownership(FOUR_KEYS, MADE_BY["a task"], InventoryEntry("v1", "u1", is_partial=True)).is_ours


@pytest.mark.parametrize(
    "line", [InventoryEntry("v1", "u1"), InventoryEntry("v1", origin=Origin.CREATING)], ids=["1.0", "killed"]
)
def test_a_line_that_does_not_settle_it_leaves_it_to_managed_fields(line):
    assert ownership_by_record(line, MADE_BY["a task"], "slipway").is_ours
    assert not ownership_by_record(line, MADE_BY["helm"], "slipway").is_ours
    assert not ownership_by_record(line, ADDED_TO, "slipway").is_ours


def test_a_line_with_neither_uid_nor_origin_claims_nothing():
    assert not ownership_by_record(InventoryEntry("v1"), MADE_BY["a task"], "slipway").is_ours


@pytest.mark.parametrize(
    ("wanted", "is_ours"),
    [(manifest("ConfigMap"), True), (FOUR_KEYS, True), (config_map("x"), False)],
    ids=["kind and name", "the whole object", "an addition"],
)
def test_absent_deletes_what_the_manifest_stands_for(wanted, is_ours):
    assert ownership_by_name(wanted, ADDED_TO, None, policy(state="absent")).is_ours == is_ours


OUR_ENTRY = InventoryEntry("v1", "u1", origin=Origin.CREATED)
PART_ENTRY = InventoryEntry("v1", "u1", is_partial=True)


@pytest.mark.parametrize(
    ("applied_keys", "adopt", "is_ours"), [("a", "auto", True), ("a", "never", False), ("abcd", "auto", False)]
)
def test_an_object_recorded_as_someone_elses_is_adopted_only_once_the_manifest_has_grown(applied_keys, adopt, is_ours):
    live = stored(FOUR_KEYS, applied("kubectl", FOUR_KEYS), applied("slipway", config_map(applied_keys)))
    assert ownership(FOUR_KEYS, live, PART_ENTRY, adopt=adopt).is_ours is is_ours


@pytest.mark.parametrize(("adopt", "is_ours"), [("auto", True), ("never", False)])
def test_never_also_holds_without_a_bundle_and_for_absent(adopt, is_ours):
    live = MADE_BY["server-side apply"]
    assert ownership(FOUR_KEYS, live, bundle=None, adopt=adopt).is_ours is is_ours
    assert ownership_by_name(FOUR_KEYS, live, None, policy(state="absent", adopt=adopt)).is_ours is is_ours


def test_an_entry_for_a_part_outweighs_managed_fields():
    assert not ownership_by_record(PART_ENTRY, MADE_BY["a task"], "slipway").is_ours
    assert ownership_by_record(PART_ENTRY._replace(is_partial=False), MADE_BY["a task"], "slipway").is_ours


def test_an_object_that_a_killed_run_meant_to_create_is_not_ours_if_kubectl_made_it():
    live = stored(FOUR_KEYS, applied("kubectl", FOUR_KEYS), applied("slipway", FOUR_KEYS))
    assert not ownership_by_record(InventoryEntry("v1", origin=Origin.CREATING), live, "slipway").is_ours
    assert ownership_by_record(InventoryEntry("v1", "u1"), live, "slipway").is_ours


@pytest.mark.parametrize(("manager", "is_ours"), [("slipway", True), ("someone", False)])
def test_a_namespace_with_no_field_of_ours_is_not_our_creation(manager, is_ours):
    namespace = manifest("Namespace", metadata={"labels": {"team": "shop"}})
    assert ownership_by_creation(stored(namespace, created(manager, namespace)), "slipway").is_ours is is_ours


def test_with_two_appliers_the_server_is_to_say_which_part_can_exist_alone():
    container = {"name": "app", "image": "app:1"}
    ours, theirs = deployment(container), deployment(replicas=2)
    shared = ownership_by_creation(
        stored(deployment(container, replicas=2), applied("slipway", ours), applied("someone", theirs)), "slipway"
    )
    assert (shared.must_be_complete, shared.must_be_incomplete) == (ours, [theirs])
    assert ownership_by_creation(stored(ours, applied("slipway", ours)), "slipway").must_be_complete is None


@pytest.mark.parametrize(("labels", "is_ours"), [({"team": "shop"}, True), ({"tier": "gold"}, False)])
def test_absent_deletes_a_namespace_only_for_the_labels_that_it_was_made_with(labels, is_ours):
    made, wanted = (manifest("Namespace", metadata={"labels": each}) for each in ({"team": "shop"}, labels))
    live = stored(made, applied("kubectl", made))
    assert ownership_by_name(wanted, live, None, policy(state="absent")).is_ours is is_ours


@pytest.mark.parametrize(
    ("keys", "other_entry", "is_ours"),
    [
        pytest.param("abcd", OUR_ENTRY, True, id="the next version of the other bundle's object"),
        pytest.param("x", OUR_ENTRY, False, id="an addition to the other bundle's object"),
        pytest.param("abcd", PART_ENTRY, False, id="the other bundle knows it as someone else's"),
    ],
)
def test_what_a_bundle_inherits_from_another(keys, other_entry, is_ours):
    assert ownership_for_apply(config_map(keys), MADE_BY["a task"], None, [other_entry], policy()).is_ours is is_ours


def test_a_manifest_with_only_labels_does_not_stand_for_an_earlier_tasks_object():
    labelled = manifest("ConfigMap", metadata={"labels": {"team": "shop"}})
    assert not ownership(labelled, MADE_BY["a task"], bundle=None).is_ours
    assert ownership(FOUR_KEYS, MADE_BY["a task"], bundle=None).is_ours


def test_a_service_is_not_adopted_by_a_manifest_without_its_selector():
    whole = manifest("Service", spec={"ports": [{"port": 80}], "selector": {"app": "web"}})
    live = stored(whole, created("kubectl-expose", whole))
    assert not ownership(manifest("Service", spec={"ports": [{"port": 80}]}), live).is_ours
    assert ownership(whole, live).is_ours
