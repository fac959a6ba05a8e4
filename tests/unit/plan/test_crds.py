import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.plan.crds import (
    describe_lost_fields,
    drops_from_schema,
    lost_versions,
)
from support.managed_fields import manifest


def crd(storage, **fields_by_version):
    versions = [
        {
            "name": name,
            "storage": name == storage,
            "schema": {"openAPIV3Schema": {"properties": {field: {"type": "string"}}}},
        }
        for name, field in fields_by_version.items()
    ]
    return {"spec": {"versions": versions}, "status": {"storedVersions": [storage]}}


@pytest.mark.parametrize(("storage", "is_lost"), [("v1", False), ("v2", True)])
def test_storing_resources_in_a_version_that_lacks_a_field_loses_it(storage, is_lost):
    live, wanted = (crd(each, v1="colour", v2="size") for each in ("v1", storage))
    assert drops_from_schema(live, wanted) is is_lost
    assert (
        "would lose colour" in describe_lost_fields(wanted, [manifest("Widget", "a", "example.org/v1", colour="red")])
    ) is is_lost


@pytest.mark.parametrize(("storage", "is_lost"), [("v1", True), ("v2", False)])
def test_dropping_a_version_is_a_loss_only_if_resources_are_stored_in_it(storage, is_lost):
    assert bool(lost_versions(crd(storage, v1="size", v2="size"), crd("v2", v2="size"))) is is_lost
