import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.manifests.check import field_path


@pytest.mark.parametrize(
    ("location", "expected"),
    [((), ""), (("spec", "ports", 0, "name"), "spec.ports[0].name"), ((1, "data", "0"), "[1].data.0")],
)
def test_a_location_is_written_as_the_server_writes_it(location, expected):
    assert field_path(location) == expected
