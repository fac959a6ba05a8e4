"""The table under "What is kept" in docs/bundles.md."""

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.bundles.record import Member, Origin, Record
from ansible_collections.slipway.k8s.plugins.module_utils.common.objects import Identity, group_of
from ansible_collections.slipway.k8s.plugins.module_utils.plan.affected import Purpose
from ansible_collections.slipway.k8s.plugins.module_utils.plan.change import Verb
from ansible_collections.slipway.k8s.plugins.module_utils.plan.desired import Desired
from ansible_collections.slipway.k8s.plugins.module_utils.plan.ownership import CREATED, THEIRS
from ansible_collections.slipway.k8s.plugins.module_utils.plan.removal import (
    Candidate,
    OtherUsers,
    Surroundings,
    decide_removals,
)
from support.managed_fields import applied, config_map, created, manifest, policy, stored

LINE = Member("v1", "u1", origin=Origin.CREATED)
NOBODY = OtherUsers()
SETTINGS = config_map("a", namespace="shop")
NAMESPACE = manifest("Namespace", "shop")
CRD = manifest(
    "CustomResourceDefinition",
    "berths.example.org",
    "apiextensions.k8s.io/v1",
    spec={"group": "example.org", "names": {"kind": "Berth"}},
)
BERTH = Identity("example.org", "Berth", "shop", "one")
STATEFUL = {
    "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"},
    "volumeClaimTemplates": [{"metadata": {"name": "data"}}],
}
WAYS = [{"prune": True}, {"prune": True, "allow_data_loss": True}, {"state": "absent"}]


def identity(body):
    return Identity(
        group_of(body["apiVersion"]), body["kind"], body["metadata"].get("namespace", ""), body["metadata"]["name"]
    )


def ours(body):
    return Candidate(
        Desired(body, "record", identity(body)), stored(body, applied("slipway", body)), CREATED, LINE, False
    )


def decide(candidate, users=NOBODY, **options):
    return decide_all([candidate], users, **options)[0]


def decide_all(candidates, users=NOBODY, **options):
    purpose = Purpose.TEARDOWN if options.get("state") == "absent" else Purpose.APPLY
    return decide_removals(candidates, users, policy(**options), purpose, Surroundings())


def verbs(candidate, users=NOBODY):
    return [decide(candidate, users, **options).verb for options in WAYS]


def other_bundle(member, line=LINE):
    return OtherUsers(bundles=[Record("other", "kube-system", {member: line})])


def test_what_is_ours_alone_goes():
    assert verbs(ours(SETTINGS)) == [Verb.DELETE] * 3


@pytest.mark.parametrize(
    "body",
    [
        config_map("a", annotations={"helm.sh/resource-policy": "keep"}),
        config_map("a", annotations={"cli-utils.sigs.k8s.io/on-remove": "keep"}),
        *(manifest("Namespace", name) for name in ("default", "kube-system", "kube-public", "kube-node-lease")),
    ],
)
def test_no_option_deletes_a_protected_object(body):
    assert verbs(ours(body)) == [Verb.KEEP] * 3


@pytest.mark.parametrize(
    "body",
    [
        NAMESPACE,
        CRD,
        manifest("PersistentVolumeClaim"),
        manifest("PersistentVolume"),
        manifest("StatefulSet", api_version="apps/v1", spec=STATEFUL),
    ],
    ids=lambda body: body["kind"],
)
def test_pruning_data_needs_allow_data_loss(body):
    assert verbs(ours(body)) == [Verb.KEEP, Verb.DELETE, Verb.DELETE]
    kept = decide(ours(body), prune=True)
    assert "allow_data_loss" in kept.reason
    assert kept.stays_recorded


def test_a_shared_object_goes_when_the_last_bundle_lets_go():
    assert verbs(ours(SETTINGS), other_bundle(identity(SETTINGS))) == [Verb.KEEP] * 3
    assert verbs(ours(SETTINGS), other_bundle(identity(SETTINGS), LINE._replace(leaving=True))) == [Verb.DELETE] * 3


def test_a_shared_object_is_forgotten_only_if_the_other_bundle_can_delete_it():
    assert not decide(ours(SETTINGS), other_bundle(identity(SETTINGS))).stays_recorded
    assert decide(ours(SETTINGS), other_bundle(identity(SETTINGS), Member("v1", "u1", part=True))).stays_recorded


def test_a_dependency_is_kept_for_a_later_run():
    kept = decide(ours(SETTINGS), OtherUsers(dependents={identity(SETTINGS): BERTH}), prune=True)
    assert (kept.verb, kept.stays_recorded) == (Verb.KEEP, True)
    assert str(BERTH) in kept.reason


@pytest.mark.parametrize("holder", [NAMESPACE, CRD], ids=["Namespace", "CRD"])
def test_a_holder_does_not_take_a_bundles_or_a_kept_object_with_it(holder):
    assert verbs(ours(holder), other_bundle(BERTH)) == [Verb.KEEP] * 3
    assert verbs(ours(holder), OtherUsers(staying=[BERTH])) == [Verb.KEEP] * 3
    berth = manifest(
        "Berth", "one", "example.org/v1", {"namespace": "shop", "annotations": {"helm.sh/resource-policy": "keep"}}
    )
    changes = decide_all([ours(holder), ours(berth)], state="absent")
    assert [change.verb for change in changes] == [Verb.KEEP] * 2


def test_nothing_unnamed_goes_while_other_bundles_cannot_be_listed():
    blind = OtherUsers(are_bundles_unknown=True)
    assert verbs(ours(SETTINGS), blind) == [Verb.KEEP] * 3
    assert verbs(ours(SETTINGS)._replace(is_named=True), blind) == [Verb.DELETE] * 3


@pytest.mark.parametrize(
    "line",
    [Member("v1"), Member("v1", "u1"), Member("v1", "u1", part=True), LINE._replace(uid="namesake")],
    ids=["never written", "1.0", "a part", "replaced"],
)
def test_someone_elses_object_is_kept(line):
    assert verbs(ours(SETTINGS)._replace(ownership=THEIRS, member=line)) == [Verb.KEEP] * 3


def test_absent_takes_back_only_what_the_manifest_added():
    live = stored(config_map("axy"), created("helm", config_map("a")), applied("slipway", config_map("xy")))
    named = ours(config_map("x"))._replace(live=live, ownership=THEIRS, member=None, is_named=True)
    change = decide(named, state="absent")
    assert (change.verb, change.body) == (Verb.UPDATE, config_map("y"))
