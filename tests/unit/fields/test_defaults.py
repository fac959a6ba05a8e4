import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.fields.defaults import agrees_as_built_in


@pytest.mark.parametrize(
    ("key", "wanted", "is_stored"),
    [
        ("hostNetwork", False, False),
        ("initialDelaySeconds", 0, False),
        ("value", "", False),
        ("args", [], False),
        ("nodeSelector", {}, False),
        ("nodeSelector", {"worker": ""}, True),
        ("allowPrivilegeEscalation", False, True),
        ("runAsUser", 0, True),
        ("namespaceSelector", {}, True),
        ("storageClassName", "", True),
    ],
)
def test_an_empty_value_agrees_with_none_only_where_the_server_leaves_it_out(key, wanted, is_stored):
    live = {key: {}} if wanted else {}
    assert agrees_as_built_in({key: wanted}, live, ("spec",)) is not is_stored
