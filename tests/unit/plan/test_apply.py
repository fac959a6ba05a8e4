import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.k8s.plugins.module_utils.common.objects import identity_of
from ansible_collections.slipway.k8s.plugins.module_utils.common.status_causes import Fault, StatusCause
from ansible_collections.slipway.k8s.plugins.module_utils.fields.fieldsets import path_of
from ansible_collections.slipway.k8s.plugins.module_utils.plan.apply import (
    Existing,
    check_removable,
    decide_create,
    decide_recreate,
    decide_update,
    reruns_failed_job,
    resolve_conflicts,
    without_allocations,
    without_loss,
)
from ansible_collections.slipway.k8s.plugins.module_utils.plan.change import Change, Verb
from ansible_collections.slipway.k8s.plugins.module_utils.plan.ownership import OURS_BY_CREATION, THEIRS
from ansible_collections.slipway.k8s.plugins.module_utils.plan.target import Target
from support.managed_fields import applied, config_map, deployment, manifest, policy, stored, updated
from support.objects import CustomKind


def target(body):
    return Target(body, "shop.yaml", identity_of(body))


def existing(wanted, live, ownership=OURS_BY_CREATION, is_autoscaled=False, **options):
    live = live if "uid" in live["metadata"] else stored(live, applied("slipway", live))
    return Existing(target(wanted), live, ownership, policy(**options), is_autoscaled)


@pytest.mark.parametrize(("keys", "verb"), [("ab", Verb.NOTHING), ("a", Verb.UPDATE), ("abc", Verb.UPDATE)])
def test_only_the_very_fields_that_were_applied_need_no_request(keys, verb):
    assert decide_update(existing(config_map(keys), config_map("ab"))).verb is verb


def test_a_count_that_an_autoscaler_set_is_left_and_explained():
    change = decide_update(existing(deployment(replicas=1, paused=True), deployment(replicas=5), is_autoscaled=True))
    assert change.body["spec"] == {"paused": True}
    assert change.reason == "left .spec.replicas at 5, as an autoscaler set it"


@pytest.mark.parametrize(
    ("options", "needs_precondition"),
    [({}, False), ({"rollback": True}, True), ({"ignore_fields": [{"paths": ["/data/a"]}]}, True)],
)
def test_a_change_that_rests_on_what_was_read_needs_a_precondition(options, needs_precondition):
    assert (
        decide_update(existing(config_map("ab"), config_map("a"), **options)).needs_precondition is needs_precondition
    )


def test_a_manifest_that_only_labels_a_node_does_not_create_one():
    node = target(manifest("Node", metadata={"labels": {"zone": "a"}}))
    with pytest.raises(SlipwayError, match="there is no such Node"):
        decide_create(node, policy())
    assert decide_create(node, policy(state="created")).verb is Verb.CREATE


@pytest.mark.parametrize(
    ("kind", "ownership", "options", "refusal"),
    [
        ("ConfigMap", OURS_BY_CREATION, {}, "set `recreate: true`"),
        ("PersistentVolumeClaim", OURS_BY_CREATION, {"recreate": True}, "can lose data"),
        ("ConfigMap", THEIRS, {"recreate": True}, "someone else's"),
    ],
)
def test_a_recreation_needs_the_users_word(kind, ownership, options, refusal):
    with pytest.raises(SlipwayError, match=f"^it is immutable; .*{refusal}"):
        decide_recreate(existing(manifest(kind), manifest(kind), ownership, **options), "it is immutable")
    allowed = existing(manifest(kind), manifest(kind), ownership, recreate=True, allow_data_loss=True)
    assert decide_recreate(allowed, "it is immutable").verb is Verb.RECREATE


def test_a_conflict_is_forced_left_or_refused():
    live = stored(manifest("ConfigMap", data={"a": "theirs"}), updated("someone", config_map("a")))

    def resolved(on_conflict):
        found = existing(config_map("ab"), live, on_conflict=on_conflict)
        return resolve_conflicts(decide_update(found), found, [StatusCause(Fault.CONFLICT, ".data.a", "someone")])

    assert (resolved("force").force, resolved("force").reason) == (True, "took .data.a from someone")
    assert (resolved("keep").force, resolved("keep").body["data"]) == (False, {"b": "1"})
    with pytest.raises(SlipwayError, match="is owned by someone"):
        resolved("fail")


def test_a_dry_run_leaves_out_only_the_ports_that_will_be_free_by_then():
    def service(*node_ports):
        return manifest("Service", spec={"ports": [{"nodePort": each} if each else {} for each in node_ports]})

    assert without_allocations(service(30001, 30002), [service(30001)]) == service(None, 30002)


@pytest.mark.parametrize(
    ("annotations", "ownership", "adopt", "refusal"),
    [
        ({}, THEIRS, "never", "someone else's"),
        ({"helm.sh/resource-policy": "keep"}, OURS_BY_CREATION, "auto", "annotated"),
    ],
)
def test_allow_data_loss_does_not_recreate_what_is_ruled_out(annotations, ownership, adopt, refusal):
    live, options = config_map("a", annotations=annotations), {"recreate": True, "allow_data_loss": True}
    with pytest.raises(SlipwayError, match=refusal):
        decide_recreate(existing(config_map("b"), live, ownership, adopt=adopt, **options), "it is immutable")
    allowed = existing(config_map("b"), config_map("a"), ownership, **options)
    assert decide_recreate(allowed, "it is immutable").verb is Verb.RECREATE


def checked_update(live, wanted, **options):
    return without_loss(Change(Verb.UPDATE, wanted, predicted=wanted), existing(wanted, live, **options))


def test_an_update_that_would_replace_all_keys_fails():
    with pytest.raises(SlipwayError, match="has none of its keys"):
        checked_update(config_map("a"), config_map("b"))
    assert checked_update(config_map("a"), config_map("ab")).verb is Verb.UPDATE


def test_a_crd_that_would_lose_a_field_is_kept():
    larger, smaller = (
        CustomKind(
            spec_schema={"type": "object", "properties": {name: {"type": "string"} for name in names}}
        ).definition
        for names in (["size", "colour"], ["size"])
    )
    assert checked_update(larger, smaller).verb is Verb.KEEP
    assert checked_update(smaller, larger).verb is Verb.UPDATE


@pytest.mark.parametrize(("on_conflict", "needs_precondition"), [("fail", True), ("keep", True), ("force", False)])
def test_forcing_our_own_field_cannot_take_one_that_someone_has_set_since(on_conflict, needs_precondition):
    found = existing(config_map("ab"), config_map("a"), on_conflict=on_conflict)
    change = resolve_conflicts(decide_update(found), found, [StatusCause(Fault.CONFLICT, ".data.a", "slipway")])
    assert (change.force, change.needs_precondition) == (True, needs_precondition)


@pytest.mark.parametrize("on_conflict", ["fail", "keep"])
def test_someone_elses_field_is_removed_only_by_force(on_conflict):
    live = stored(config_map("ax"), applied("slipway", config_map("a")), updated("someone", config_map("x")))
    careful = existing(config_map("b"), live, on_conflict=on_conflict)
    check_removable([path_of("data", "a")], careful)
    check_removable([path_of("data", "x")], existing(config_map("b"), live, on_conflict="force"))
    with pytest.raises(SlipwayError, match="is owned by someone"):
        check_removable([path_of("data", "x")], careful)


@pytest.mark.parametrize(
    ("ending", "recreate", "expected"), [("Failed", True, True), ("Failed", False, False), ("Complete", True, False)]
)
def test_a_job_runs_again_only_if_it_failed_and_recreate_is_set(ending, recreate, expected):
    job = manifest("Job", api_version="batch/v1", status={"conditions": [{"type": ending, "status": "True"}]})
    assert reruns_failed_job(existing(job, job, recreate=recreate)) is expected
