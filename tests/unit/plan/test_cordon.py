"""A drain lifts only its own cordon, and leaves a node to the run that is working on it."""

import json

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.k8s.plugins.module_utils.plan.cordon import (
    ANNOTATION,
    FIELD_MANAGER,
    Cordon,
    CordonState,
    Maintenance,
    after_drain,
    after_failure,
    after_request,
    cordon_state_of,
)
from support.managed_fields import manifest, stored, updated

RUN = Maintenance()
OWN_CORDON = json.dumps({"format": 1, "cordon": "own", "awaited": []})


def node(annotation, cordoned_by=None):
    body = manifest("Node", metadata={"annotations": {ANNOTATION: annotation}})
    cordoned = {**body, "spec": {"unschedulable": True}}
    return stored(cordoned, updated(cordoned_by, cordoned)) if cordoned_by else body


@pytest.mark.parametrize(("manager", "cordon"), [(FIELD_MANAGER, Cordon.OWN), ("kubectl", Cordon.FOREIGN)])
def test_an_old_annotation_does_not_make_someone_elses_cordon_ours(manager, cordon):
    assert cordon_state_of(node(OWN_CORDON, manager)).cordon is cordon


def test_a_damaged_annotation_matters_only_on_a_cordoned_node():
    assert cordon_state_of(node("nonsense")).cordon is Cordon.NONE
    with pytest.raises(SlipwayError, match="is damaged"):
        cordon_state_of(node("nonsense", FIELD_MANAGER))


@pytest.mark.parametrize(
    ("step", "ours_becomes"),
    [
        pytest.param(lambda now: after_request("restored", RUN, now), Cordon.NONE, id="restored"),
        pytest.param(lambda now: after_request("cordoned", RUN, now), Cordon.OWN, id="cordoned"),
        pytest.param(after_drain, Cordon.OWN, id="drained"),
        pytest.param(lambda now: after_failure(RUN, False, now), Cordon.NONE, id="failed"),
    ],
)
def test_someone_elses_cordon_is_neither_lifted_nor_adopted(step, ours_becomes):
    assert step(CordonState(Cordon.FOREIGN)).cordon is Cordon.FOREIGN
    assert step(CordonState(Cordon.PROVISIONAL)).cordon is ours_becomes


@pytest.mark.parametrize("now", [CordonState(Cordon.OWN), CordonState(Cordon.PROVISIONAL, holder="other")])
def test_a_failed_drain_leaves_the_cordon_of_another_run(now):
    assert after_failure(RUN, False, now) == now


def test_a_node_that_another_run_holds_must_be_taken_over():
    held = CordonState(Cordon.OWN, holder="other")
    with pytest.raises(SlipwayError, match="another run of node_maintenance"):
        after_request("restored", Maintenance("mine"), held)
    assert after_request("restored", Maintenance("mine", replaces="other"), held).cordon is Cordon.NONE
