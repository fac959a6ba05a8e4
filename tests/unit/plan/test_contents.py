"""What counts as someone else's in a Namespace or among the resources of a CRD, and so stops its deletion."""

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.objects import identity_of
from ansible_collections.slipway.k8s.plugins.module_utils.plan.contents import (
    Own,
    contents_of_crd,
    contents_of_namespace,
)
from support.managed_fields import created, manifest, stored

OWN = Own([], ["our-uid"], "slipway", custom_kinds=[("example.org", "Berth")])
HOOK = {"annotations": {"helm.sh/hook": "pre-install"}}
OWNED = {"ownerReferences": [{"apiVersion": "apps/v1", "kind": "Deployment", "uid": "our-uid"}]}


def made_by(manager, kind, metadata=None):
    body = manifest(kind, "a", "example.org/v1" if kind == "Berth" else "v1", {"namespace": "shop", **(metadata or {})})
    return stored(body, created(manager, body))


@pytest.mark.parametrize(
    ("body", "is_foreign"),
    [
        pytest.param(made_by("kubectl-create", "ConfigMap"), True, id="made by a person"),
        pytest.param(made_by("some-operator", "ConfigMap"), False, id="made by a controller"),
        pytest.param(made_by("some-operator", "Berth"), True, id="a resource of our CRD"),
        pytest.param(made_by("some-operator", "Berth", OWNED), False, id="a resource that our object owns"),
        pytest.param(made_by("some-operator", "PersistentVolumeClaim"), True, id="a claim"),
        pytest.param(
            made_by("some-operator", "PersistentVolumeClaim", OWNED), False, id="a claim that our object owns"
        ),
        pytest.param(made_by("helm", "ConfigMap", HOOK), True, id="Helm's hook"),
        pytest.param(made_by("slipway", "ConfigMap", HOOK), False, id="our hook"),
    ],
)
def test_what_is_someone_elses_in_a_namespace(body, is_foreign):
    assert contents_of_namespace([body], [], OWN).foreign == ([identity_of(body)] if is_foreign else [])


def test_a_crds_resource_is_someone_elses_unless_the_run_deals_with_it():
    berth = made_by("kubectl-create", "Berth")
    assert contents_of_crd([berth], OWN).foreign == [identity_of(berth)]
    assert contents_of_crd([berth], OWN._replace(identities=[identity_of(berth)])).foreign == []
