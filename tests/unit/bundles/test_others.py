"""A deletion must know the records of all other bundles, or know that it does not."""

from types import SimpleNamespace

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.bundles.others import other_bundles
from ansible_collections.slipway.k8s.plugins.module_utils.bundles.record import DamagedRecordError
from ansible_collections.slipway.k8s.plugins.module_utils.cluster.errors import Cause, ClusterError


def record(name, namespace="home", objects='{"apiVersion":"v1","kind":"Namespace","name":"shop"}'):
    metadata = {"name": f"slipway-bundle-{name}", "namespace": namespace}
    return {"metadata": metadata, "data": {"format": "1", "objects": objects}}


def others_of_shop(*records, errors=None):
    """`errors` has the cause with which a list fails, by namespace."""

    def items(_resource, namespace, _labels):
        if namespace in (errors or {}):
            raise ClusterError(errors[namespace], "the list failed")
        return [each for each in records if namespace in ("", each["metadata"]["namespace"])]

    access = SimpleNamespace(cluster=SimpleNamespace(items=items), retry=lambda _doing, step: step())
    return other_bundles(access, "shop", "home")


def places(records):
    return [(each.name, each.namespace) for each in records]


def test_only_the_bundles_own_record_is_left_out():
    found = others_of_shop(record("shop"), record("shop", "elsewhere"), record("dns"))
    assert places(found.all()) == [("shop", "elsewhere"), ("dns", "home")]


def test_a_damaged_record_stops_the_deletions_of_other_bundles_but_not_their_applies():
    found = others_of_shop(record("broken", objects="nonsense"), record("dns"))
    with pytest.raises(DamagedRecordError, match="home/slipway-bundle-broken is damaged"):
        found.all()
    assert places(found.readable) == [("dns", "home")]


@pytest.mark.parametrize(
    ("forbidden", "expected", "is_forbidden"),
    [([""], [("dns", "home")], False), (["", "home"], [], True)],
    ids=["confined to a namespace", "no right to list"],
)
def test_a_user_who_may_list_no_records_is_not_told_that_there_are_none(forbidden, expected, is_forbidden):
    found = others_of_shop(record("dns"), record("far", "elsewhere"), errors=dict.fromkeys(forbidden, Cause.FORBIDDEN))
    assert (places(found.all()), found.is_forbidden) == (expected, is_forbidden)


def test_an_outage_is_not_taken_for_a_missing_right():
    with pytest.raises(ClusterError, match="the list failed"):
        others_of_shop(record("dns"), errors={"": Cause.UNAVAILABLE})
