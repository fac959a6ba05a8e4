"""Which hooks run, and when the object under a hook's name is deleted to make way for it."""

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.k8s.plugins.module_utils.common.objects import identity_of
from ansible_collections.slipway.k8s.plugins.module_utils.manifests.load import Manifest
from ansible_collections.slipway.k8s.plugins.module_utils.plan.hooks import hooks_for, must_replace
from support.managed_fields import manifest, policy

API_VERSIONS = {"Job": "batch/v1", "CustomResourceDefinition": "apiextensions.k8s.io/v1"}
KEEP = {"helm.sh/resource-policy": "keep"}
AFTER_SUCCESS = {"helm.sh/hook-delete-policy": "hook-succeeded"}


def hook(kind, annotations=None, event="pre-install"):
    metadata = {"annotations": {"helm.sh/hook": event, **(annotations or {})}}
    return manifest(kind, api_version=API_VERSIONS.get(kind, "v1"), metadata=metadata)


def is_replaced(wanted, live, is_in_inventory=False, **options):
    return must_replace(identity_of(wanted), wanted, live, policy(**options), is_in_inventory=is_in_inventory)


@pytest.mark.parametrize(
    ("kind", "annotations", "options", "expected"),
    [
        pytest.param("ConfigMap", {}, {}, True, id="an ordinary hook"),
        pytest.param("ConfigMap", KEEP, {}, False, id="marked keep"),
        pytest.param("ConfigMap", KEEP, {"allow_data_loss": True}, False, id="marked keep, loss allowed"),
        pytest.param("ConfigMap", AFTER_SUCCESS, {}, False, id="another delete policy"),
        pytest.param("PersistentVolumeClaim", {}, {}, False, id="a claim"),
        pytest.param("PersistentVolumeClaim", {}, {"allow_data_loss": True}, True, id="a claim, loss allowed"),
        pytest.param("CustomResourceDefinition", {}, {"allow_data_loss": True}, False, id="a CRD, loss allowed"),
        pytest.param("Job", AFTER_SUCCESS, {}, True, id="a Job, which could not run again"),
    ],
)
def test_whether_an_earlier_hook_is_replaced(kind, annotations, options, expected):
    assert is_replaced(hook(kind, annotations), hook(kind, annotations), **options) is expected


def test_the_keep_annotation_is_read_from_the_live_object():
    assert not is_replaced(hook("ConfigMap"), hook("ConfigMap", KEEP))
    assert is_replaced(hook("ConfigMap", KEEP), hook("ConfigMap"))


@pytest.mark.parametrize("kind", ["ConfigMap", "Job"])
def test_an_object_that_is_no_hook_is_replaced_only_if_it_is_ours_or_adopted(kind):
    live = {**hook(kind), "metadata": {"name": "web"}}
    with pytest.raises(SlipwayError, match="exists and is no hook"):
        is_replaced(hook(kind), live)
    assert is_replaced(hook(kind), live, is_in_inventory=True)
    assert is_replaced(hook(kind), live, adopt="always")


def test_a_hook_runs_only_for_its_own_event():
    install, delete = (Manifest(hook("Job", event=event), "job.yaml") for event in ("pre-install", "pre-delete"))
    assert hooks_for("pre-install", [install, delete]) == [install]
