import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.status_causes import Fault, StatusCause
from ansible_collections.slipway.k8s.plugins.module_utils.fields.conflicts import (
    Conflict,
    foreign_conflicts,
    without_conflicts,
)
from support.managed_fields import config_map, stored, updated


@pytest.mark.parametrize(("is_subresource", "expected"), [(False, []), (True, [Conflict(".spec.replicas", "kubectl")])])
def test_a_write_to_a_subresource_is_a_conflict_even_under_the_creators_name(is_subresource, expected):
    complaint = StatusCause(Fault.CONFLICT, ".spec.replicas", "kubectl", is_subresource)
    assert foreign_conflicts([complaint], ["kubectl"]) == expected


@pytest.mark.parametrize(("fields", "expected"), [([".data.a"], config_map("b")), ([".data.a", ".data.b"], None)])
def test_conflicts_are_left_out_only_if_the_live_object_shows_all_of_them(fields, expected):
    live = stored(config_map("a"), updated("someone", config_map("a")))
    assert without_conflicts(config_map("ab"), live, [Conflict(each, "someone") for each in fields]) == expected
