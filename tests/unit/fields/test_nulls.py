import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.fields.nulls import (
    is_only_nulls,
    without_nulls,
    without_refused_nulls,
)
from support.managed_fields import deployment, manifest


def test_in_a_built_in_kind_null_means_not_set_and_empty_values_stay():
    empty = {"replicas": 0, "paused": False, "selector": {}}
    body = deployment({"name": "app", "env": None, "args": []}, strategy=None, **empty)
    assert without_nulls(body) == deployment({"name": "app", "args": []}, **empty)
    assert "strategy" in body["spec"]


def test_a_custom_resource_keeps_its_nulls_outside_metadata():
    body = manifest("Service", api_version="example.org/v1", metadata={"labels": None}, spec={"size": None})
    assert without_nulls(body) == {**body, "metadata": {"name": "web"}}


def test_only_the_nulls_that_the_server_refuses_are_dropped():
    body = {"spec": {"size": 0, "pools": [{"size": None}, {"size": None}]}}
    result = without_refused_nulls(body, ["spec.size", "spec.pools[1].size"])
    assert result == {"spec": {"size": 0, "pools": [{"size": None}, {}]}}


@pytest.mark.parametrize(
    ("value", "expected"), [(None, True), ({"a": {"b": None}}, True), ({}, False), ({"a": None, "b": 0}, False)]
)
def test_an_empty_value_is_not_a_null(value, expected):
    assert is_only_nulls(value) == expected
