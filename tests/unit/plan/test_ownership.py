"""The tables under "Whose object is it" in docs/apply.md."""

import json

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.bundles.record import Member, Origin
from ansible_collections.slipway.k8s.plugins.module_utils.common.objects import LAST_APPLIED
from ansible_collections.slipway.k8s.plugins.module_utils.plan.ownership import (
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
    assert ownership(part, stored(whole, created("kubectl-create", whole))).if_complete == part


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
    assert [entry["manager"] for entry in ownership(FOUR_KEYS, live, adopt="always").predecessors] == ["helm"]


def test_a_bundle_remembers_the_answer_for_that_very_object():
    assert ownership(config_map("x"), ADDED_TO, Member("v1", "u1", origin=Origin.CREATED)).is_ours
    assert not ownership(config_map("x"), ADDED_TO, Member("v1", "namesake", origin=Origin.CREATED)).is_ours
    assert not ownership(FOUR_KEYS, MADE_BY["a task"], Member("v1", "u1", part=True)).is_ours


@pytest.mark.parametrize("line", [Member("v1", "u1"), Member("v1", origin=Origin.CREATING)], ids=["1.0", "killed"])
def test_a_line_that_does_not_settle_it_leaves_it_to_managed_fields(line):
    assert ownership_by_record(line, MADE_BY["a task"], "slipway").is_ours
    assert not ownership_by_record(line, MADE_BY["helm"], "slipway").is_ours
    assert not ownership_by_record(line, ADDED_TO, "slipway").is_ours


def test_a_line_with_neither_uid_nor_origin_claims_nothing():
    assert not ownership_by_record(Member("v1"), MADE_BY["a task"], "slipway").is_ours


@pytest.mark.parametrize(
    ("wanted", "is_ours"),
    [(manifest("ConfigMap"), True), (FOUR_KEYS, True), (config_map("x"), False)],
    ids=["kind and name", "the whole object", "an addition"],
)
def test_absent_deletes_what_the_manifest_stands_for(wanted, is_ours):
    assert ownership_by_name(wanted, ADDED_TO, None, policy(state="absent")).is_ours == is_ours
