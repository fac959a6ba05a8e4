"""A deletion must know the records of all other bundles, or know that it does not."""

from unittest.mock import Mock

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.bundles.listing import (
    RecordCache,
    list_helm_releases,
    list_records,
)
from ansible_collections.slipway.k8s.plugins.module_utils.cluster.errors import Cause, ClusterError
from ansible_collections.slipway.k8s.plugins.module_utils.formats.record import DamagedRecordError


def record(name, namespace="home", objects='{"apiVersion":"v1","kind":"Namespace","name":"shop"}'):
    metadata = {"name": f"slipway-bundle-{name}", "namespace": namespace}
    return {"metadata": metadata, "data": {"format": "1", "objects": objects}}


def others_of_shop(*records, errors=None):
    """`errors` has the cause with which a list fails, by namespace."""

    def items(_resource, namespace, _selector):
        if namespace in (errors or {}):
            raise ClusterError(errors[namespace], "the list failed")
        return [each for each in records if namespace in ("", each["metadata"]["namespace"])]

    return RecordCache().other_bundles(items, "user", "shop", "home", fresh=False)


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


def test_the_bundles_own_damage_is_not_that_of_another():
    assert others_of_shop(record("shop", objects="nonsense")).all() == []


def test_a_listing_says_why_it_covers_one_namespace_only():
    lister = Mock(side_effect=[ClusterError(Cause.FORBIDDEN, "not everywhere"), [record("dns")]])
    found = list_records(lister, fallback="home")
    assert (places(found.readable), found.refusal) == ([("dns", "home")], "not everywhere")


def test_a_config_map_that_only_has_the_label_is_no_record():
    found = list_records(Mock(return_value=[{"metadata": {"name": "copy", "namespace": "home"}}]))
    assert (found.readable, found.damaged) == ([], {})


def test_helms_secrets_are_grouped_into_releases_and_a_refusal_is_no_empty_list():
    def revision(name, version):
        return {"metadata": {"namespace": "home", "labels": {"name": name, "version": str(version)}}}

    releases = list_helm_releases(Mock(return_value=[revision("web", 10), revision("db", 1), revision("web", 9)]))
    assert [(each.name, each.revision) for each in releases] == [("db", 1), ("web", 10)]
    assert list_helm_releases(Mock(side_effect=ClusterError(Cause.FORBIDDEN, "forbidden"))) is None
