"""Whether `managedFields` show that we created an object, and that the other manager only added to it."""

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.fields.creators import came_first
from support.managed_fields import applied, config_map, created, manifest, stored, updated


def namespace(label):
    return manifest("Namespace", metadata={"labels": {label: "web"}})


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        pytest.param(config_map("a"), updated("someone", config_map("x")), True, id="added a key"),
        pytest.param(config_map("a"), updated("helm", config_map("x")), False, id="an installer"),
        pytest.param(config_map("a"), created("someone", config_map("x")), False, id="created the mapping"),
        pytest.param(config_map("a"), applied("someone", config_map("x")), False, id="another applier"),
        pytest.param(namespace("a"), updated("someone", namespace("x")), True, id="labelled a Namespace"),
        pytest.param(namespace("a"), applied("someone", namespace("x")), False, id="applied a Namespace"),
        pytest.param(
            namespace("a"),
            updated("someone", namespace("kubernetes.io/metadata.name")),
            False,
            id="created a Namespace",
        ),
    ],
)
def test_whether_we_came_first(ours, theirs, expected):
    entry = applied("slipway", ours)
    assert came_first([entry], stored(ours, entry, theirs)) is expected
