"""The table under "What is kept" in docs/bundles.md."""

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.objects import Identity, group_of
from ansible_collections.slipway.k8s.plugins.module_utils.formats.record import InventoryEntry, Origin, Record
from ansible_collections.slipway.k8s.plugins.module_utils.plan.affected import Purpose
from ansible_collections.slipway.k8s.plugins.module_utils.plan.change import Change, Verb
from ansible_collections.slipway.k8s.plugins.module_utils.plan.ownership import OURS_BY_CREATION, THEIRS
from ansible_collections.slipway.k8s.plugins.module_utils.plan.removal import (
    Candidate,
    OtherUsers,
    Surroundings,
    decide_removals,
    noted_in_record,
    objection_to,
)
from ansible_collections.slipway.k8s.plugins.module_utils.plan.target import Target
from support.managed_fields import applied, config_map, created, manifest, policy, stored

LINE = InventoryEntry("v1", "u1", origin=Origin.CREATED)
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
        Target(body, "record", identity(body)), stored(body, applied("slipway", body)), OURS_BY_CREATION, LINE, False
    )


def decide(candidate, users=NOBODY, **options):
    return decide_all([candidate], users, **options)[0]


def decide_all(candidates, users=NOBODY, **options):
    purpose = Purpose.TEARDOWN if options.get("state") == "absent" else Purpose.APPLY
    return decide_removals(candidates, users, policy(**options), purpose, Surroundings())


def verbs(candidate, users=NOBODY):
    return [decide(candidate, users, **options).verb for options in WAYS]


def other_bundle(entry, line=LINE):
    return OtherUsers(bundles=[Record("other", "kube-system", {entry: line})])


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
    assert decide(
        ours(SETTINGS), other_bundle(identity(SETTINGS), InventoryEntry("v1", "u1", is_partial=True))
    ).stays_recorded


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


@pytest.mark.parametrize("kind", ["ConfigMap", "Secret", "ResourceQuota", "LimitRange"])
def test_nothing_unnamed_goes_while_other_bundles_cannot_be_listed(kind):
    blind, body = OtherUsers(are_bundles_unknown=True), {**SETTINGS, "kind": kind}
    assert verbs(ours(body), blind) == [Verb.KEEP] * 3
    assert verbs(ours(body)._replace(is_named=True), blind) == [Verb.DELETE] * 3


@pytest.mark.parametrize(
    "line",
    [
        InventoryEntry("v1"),
        InventoryEntry("v1", "u1"),
        InventoryEntry("v1", "u1", is_partial=True),
        LINE._replace(uid="namesake"),
    ],
    ids=["never written", "1.0", "a part", "replaced"],
)
def test_someone_elses_object_is_kept(line):
    assert verbs(ours(SETTINGS)._replace(ownership=THEIRS, entry=line)) == [Verb.KEEP] * 3


def test_absent_takes_back_only_what_the_manifest_added():
    live = stored(config_map("axy"), created("helm", config_map("a")), applied("slipway", config_map("xy")))
    named = ours(config_map("x"))._replace(live=live, ownership=THEIRS, entry=None, is_named=True)
    change = decide(named, state="absent")
    assert (change.verb, change.body) == (Verb.UPDATE, config_map("y"))


KEEP = {"helm.sh/resource-policy": "keep"}
CLAIM = manifest("PersistentVolumeClaim", metadata={"namespace": "shop"})


@pytest.mark.parametrize(
    ("body", "reason"), [(config_map("a", annotations=KEEP), "annotated"), (CLAIM, "can lose data")]
)
def test_a_planned_deletion_is_checked_again(body, reason):
    def objection(live):
        return objection_to(ours(live).deletion(Change(Verb.DELETE), Purpose.APPLY), policy())

    assert reason in objection(body).reason
    assert objection(SETTINGS) is None


@pytest.mark.parametrize(
    ("users", "reason"),
    [
        (OtherUsers(released={identity(SETTINGS): "it is a hook now"}), "it is a hook now"),
        (OtherUsers(addons={identity(SETTINGS): "dns"}), "add-on dns has it too"),
        (OtherUsers(unknown_addon="dns"), "it may have moved to the chart of dns"),
    ],
)
def test_what_a_chart_or_an_addon_may_still_want_is_kept(users, reason):
    assert verbs(ours(SETTINGS), users) == [Verb.KEEP] * 3
    assert decide(ours(SETTINGS), users).reason == reason


@pytest.mark.parametrize(("is_part", "verb"), [(False, Verb.DELETE), (True, Verb.KEEP)])
def test_an_object_that_another_bundle_recreated_is_deleted_only_if_ours_was_whole(is_part, verb):
    replaced = ours(SETTINGS)._replace(ownership=THEIRS, entry=InventoryEntry("v1", "earlier", is_partial=is_part))
    assert decide(replaced, other_bundle(identity(SETTINGS), LINE._replace(leaving=True))).verb is verb


def test_a_teardown_deletes_a_charts_crd_only_with_allow_data_loss():
    crd = ours(CRD)._replace(entry=LINE._replace(chart_crd=True))
    assert decide(crd, state="absent").verb is Verb.KEEP
    assert decide(crd, state="absent", allow_data_loss=True).verb is Verb.DELETE


@pytest.mark.parametrize(
    ("users", "state", "stays_recorded"),
    [(NOBODY, "present", True), (other_bundle(identity(NAMESPACE)), "absent", True), (NOBODY, "absent", False)],
)
def test_a_kept_object_stays_recorded_while_a_bundle_could_delete_its_namespace(users, state, stays_recorded):
    kept = ours(config_map("a", namespace="shop", annotations=KEEP))
    assert decide(kept, users, state=state).stays_recorded is stays_recorded


@pytest.mark.parametrize(("manager", "stays_recorded"), [("slipway", True), ("helm", False)])
def test_someone_elses_object_stays_recorded_if_it_looks_like_ours(manager, stays_recorded):
    live = stored(SETTINGS, applied(manager, SETTINGS))
    part = ours(SETTINGS)._replace(live=live, ownership=THEIRS, entry=InventoryEntry("v1", "u1", is_partial=True))
    assert decide(part).stays_recorded is stays_recorded


@pytest.mark.parametrize(("namespace", "verb"), [("shop", Verb.KEEP), ("elsewhere", Verb.DELETE)])
def test_a_namespace_is_kept_for_another_bundles_record_or_an_addons_object(namespace, verb):
    with_record = OtherUsers(bundles=[Record("other", namespace, {})])
    with_addon = OtherUsers(addons={BERTH._replace(namespace=namespace): "dns"})
    assert decide(ours(NAMESPACE), with_record, state="absent").verb is verb
    assert decide(ours(NAMESPACE), with_addon, state="absent").verb is verb


@pytest.mark.parametrize(("body", "is_noted"), [(CLAIM, True), (NAMESPACE, False)], ids=["claim", "Namespace"])
def test_the_record_notes_that_a_prune_kept_a_claim(body, is_noted):
    assert noted_in_record(LINE, ours(body), decide(ours(body), prune=True), Purpose.APPLY).kept is is_noted


@pytest.mark.parametrize(("retention", "claims"), [("Retain", {"data-web-0"}), ("Delete", set())])
def test_the_record_notes_the_claims_that_a_secret_is_kept_for(retention, claims):
    spec = {**STATEFUL, "persistentVolumeClaimRetentionPolicy": {"whenDeleted": retention}}
    database = ours(manifest("StatefulSet", "web", "apps/v1", {"namespace": "shop"}, spec=spec))
    secret = ours(manifest("Secret", metadata={"namespace": "shop"}))
    change = decide_all([secret, database], state="absent")[0]
    assert change.verb is (Verb.KEEP if claims else Verb.DELETE)
    assert noted_in_record(LINE, secret, change, Purpose.TEARDOWN).claims == claims


def test_a_run_that_may_not_list_bundles_leaves_a_secrets_claims_in_the_record():
    entry = LINE._replace(claims=frozenset({"data-web-0"}))
    secret = ours(manifest("Secret", metadata={"namespace": "shop"}))._replace(entry=entry)
    change = decide(secret, OtherUsers(are_bundles_unknown=True), prune=True)
    assert noted_in_record(entry, secret, change, Purpose.APPLY).claims == {"data-web-0"}


def test_a_kept_namespace_stays_recorded_while_its_quota_is_kept_for_it():
    namespace = ours(manifest("Namespace", "shop", metadata={"annotations": KEEP}))
    quota = ours(manifest("ResourceQuota", metadata={"namespace": "shop"}))
    assert decide_all([namespace, quota], prune=True)[0].stays_recorded
    assert not decide_all([namespace, ours(SETTINGS)], prune=True)[0].stays_recorded
