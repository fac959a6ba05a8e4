import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.objects import Identity
from ansible_collections.slipway.k8s.plugins.module_utils.formats.record import InventoryEntry, Origin
from ansible_collections.slipway.k8s.plugins.module_utils.plan.inventory import (
    Finding,
    with_input,
    with_outcome,
    with_true_scopes,
)
from ansible_collections.slipway.k8s.plugins.module_utils.plan.outcome import Action, Outcome
from ansible_collections.slipway.k8s.plugins.module_utils.plan.ownership import OURS_BY_CREATION, THEIRS, Ownership

OLD, NEW = (Identity("", "ConfigMap", "shop", name) for name in ("old", "new"))
OURS = InventoryEntry("v1", "u1", origin=Origin.CREATED)
LEAVING = OURS._replace(leaving=True)
CREATING = InventoryEntry("v1", origin=Origin.CREATING, manager="slipway")


def after(line, action, was_creating=False, **facts):
    return with_outcome(line, Outcome(NEW, "v1", "shop.yaml", action, **facts), "slipway", was_creating=was_creating)


def test_an_object_is_recorded_before_it_is_created():
    assert with_input({OLD: OURS}, {NEW: Finding("v1", is_absent=True)}, "slipway") == {OLD: OURS, NEW: CREATING}
    assert after(CREATING, Action.CREATED, uid="u1", ownership=OURS_BY_CREATION) == OURS


def test_someone_elses_object_is_recorded_as_a_part():
    inventory = with_input({}, {NEW: Finding("v1", uid="u1", ownership=THEIRS)}, "mine")
    assert inventory == {NEW: InventoryEntry("v1", "u1", is_partial=True, manager="mine")}


def test_an_adoption_counts_only_once_it_is_written():
    adoption = Ownership(Origin.ADOPTED, takes_all=True)
    line = with_input({}, {NEW: Finding("v1", uid="u1", ownership=adoption)}, "slipway")[NEW]
    assert not line.is_known_ours
    assert not after(line, Action.FAILED, uid="u1", ownership=adoption).is_known_ours
    assert after(line, Action.UPDATED, uid="u1", ownership=adoption).origin is Origin.ADOPTED


def test_a_failed_creation_stays_claimed_only_if_it_may_have_been_stored():
    assert after(CREATING, Action.FAILED).origin is None
    assert after(CREATING, Action.FAILED, changed=True) == CREATING
    assert after(CREATING, Action.FAILED, was_creating=True) == CREATING


@pytest.mark.parametrize(
    "found", [Finding("v2"), Finding("v2", is_absent=True), Finding("v2", False, "u1", OURS_BY_CREATION)]
)
def test_the_input_takes_a_marked_line_back_with_its_unknown_keys(found):
    line = with_input({NEW: LEAVING._replace(unknown_keys={"later": 1})}, {NEW: found}, "slipway")[NEW]
    assert (line.api_version, line.leaving, line.unknown_keys) == ("v2", False, {"later": 1})


def test_a_line_loses_its_namespace_if_the_kind_has_none():
    unscoped = NEW._replace(namespace="")
    assert with_true_scopes({OLD: OURS, NEW: OURS}, [unscoped]) == {OLD: OURS, unscoped: OURS}
