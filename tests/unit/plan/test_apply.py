import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.complaints import Complaint, Fault
from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.k8s.plugins.module_utils.common.objects import identity_of
from ansible_collections.slipway.k8s.plugins.module_utils.plan.apply import (
    Existing,
    decide_create,
    decide_recreate,
    decide_update,
    resolve_conflicts,
    without_allocations,
)
from ansible_collections.slipway.k8s.plugins.module_utils.plan.change import Verb
from ansible_collections.slipway.k8s.plugins.module_utils.plan.desired import Desired
from ansible_collections.slipway.k8s.plugins.module_utils.plan.ownership import CREATED, THEIRS
from support.managed_fields import applied, config_map, deployment, manifest, policy, stored, updated


def desired(body):
    return Desired(body, "shop.yaml", identity_of(body))


def existing(wanted, live, ownership=CREATED, is_autoscaled=False, **options):
    live = live if "uid" in live["metadata"] else stored(live, applied("slipway", live))
    return Existing(desired(wanted), live, ownership, policy(**options), is_autoscaled)


@pytest.mark.parametrize(("keys", "verb"), [("ab", Verb.NOTHING), ("a", Verb.UPDATE), ("abc", Verb.UPDATE)])
def test_only_the_very_fields_that_were_applied_need_no_request(keys, verb):
    assert decide_update(existing(config_map(keys), config_map("ab"))).verb is verb


def test_a_count_that_an_autoscaler_set_is_left_and_explained():
    change = decide_update(existing(deployment(replicas=1, paused=True), deployment(replicas=5), is_autoscaled=True))
    assert change.body["spec"] == {"paused": True}
    assert change.reason == "left .spec.replicas at 5, as an autoscaler set it"


@pytest.mark.parametrize(
    ("options", "is_pinned"),
    [({}, False), ({"rollback": True}, True), ({"ignore_fields": [{"paths": ["/data/a"]}]}, True)],
)
def test_a_change_that_rests_on_what_was_read_is_pinned_to_it(options, is_pinned):
    assert decide_update(existing(config_map("ab"), config_map("a"), **options)).is_pinned is is_pinned


def test_a_manifest_that_only_labels_a_node_does_not_create_one():
    node = desired(manifest("Node", metadata={"labels": {"zone": "a"}}))
    with pytest.raises(SlipwayError, match="there is no such Node"):
        decide_create(node, policy())
    assert decide_create(node, policy(state="created")).verb is Verb.CREATE


@pytest.mark.parametrize(
    ("kind", "ownership", "options", "refusal"),
    [
        ("ConfigMap", CREATED, {}, "set `recreate: true`"),
        ("PersistentVolumeClaim", CREATED, {"recreate": True}, "can lose data"),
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
        return resolve_conflicts(decide_update(found), found, [Complaint(Fault.CONFLICT, ".data.a", "someone")])

    assert (resolved("force").force, resolved("force").reason) == (True, "took .data.a from someone")
    assert (resolved("keep").force, resolved("keep").body["data"]) == (False, {"b": "1"})
    with pytest.raises(SlipwayError, match="is owned by someone"):
        resolved("fail")


def test_a_dry_run_leaves_out_only_the_ports_that_will_be_free_by_then():
    def service(*node_ports):
        return manifest("Service", spec={"ports": [{"nodePort": each} if each else {} for each in node_ports]})

    assert without_allocations(service(30001, 30002), [service(30001)]) == service(None, 30002)
