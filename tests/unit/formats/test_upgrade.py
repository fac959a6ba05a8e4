"""What earlier releases stored is upgraded when it is read."""

import json
from dataclasses import replace

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.formats import render, upgrade
from ansible_collections.slipway.k8s.plugins.module_utils.formats.record import InventoryEntry, Origin, Record
from ansible_collections.slipway.k8s.plugins.module_utils.formats.render import RenderStatus, SavedRender
from ansible_collections.slipway.k8s.plugins.module_utils.formats.summary import Summary
from ansible_collections.slipway.k8s.plugins.module_utils.manifests.load import Manifest

CHART = {"name": "shop", "version": "1.0.0", "app_version": "2"}
RENDER_OF_1_1 = SavedRender("0" * 64, RenderStatus.DEPLOYED, "shop", "shop", CHART, "", [], [])


def read_entry(**keys):
    managers = [
        {"manager": "kubectl-label", "fieldsV1": {"f:metadata": {"f:labels": {"f:team": {}}}}},
        {"manager": "mine", "fieldsV1": {"f:data": {".": {}, "f:format": {}, "f:objects": {}}}},
    ]
    metadata = {"namespace": "kube-system", "name": "slipway-bundle-shop", "managedFields": managers}
    line = json.dumps({"apiVersion": "v1", "kind": "Namespace", "name": "shop", **keys})
    [entry] = upgrade.record_of({"metadata": metadata, "data": {"format": "1", "objects": line}}).inventory.values()
    return entry


def manifest(kind, spec):
    api_version = "v1" if kind == "Service" else "apps/v1"
    return Manifest({"apiVersion": api_version, "kind": kind, "metadata": {"name": "web"}, "spec": spec}, "chart")


def test_an_entry_of_release_1_0_has_the_manager_that_wrote_the_record():
    assert read_entry(uid="u1") == InventoryEntry("v1", "u1", manager="mine")


def test_other_entries_get_no_manager():
    assert read_entry() == InventoryEntry("v1")
    assert read_entry(uid="u1", origin="created") == InventoryEntry("v1", "u1", origin=Origin.CREATED)
    assert read_entry(uid="u1", manager="other").manager == "other"


def test_the_run_marks_of_release_1_2_are_dropped_and_other_unknown_keys_are_kept():
    assert read_entry(run="1a2b", writing=True).unknown_keys is None
    assert read_entry(run="1a2b", later=1).unknown_keys == {"later": 1}


@pytest.mark.parametrize(
    ("status", "summary"),
    [(RenderStatus.DEPLOYED, Summary("deployed", CHART)), (RenderStatus.PENDING_UPGRADE, Summary("pending"))],
)
def test_a_missing_summary_is_taken_from_the_saved_render(status, summary):
    identity = Record("shop", "kube-system", {}).render_identity
    bundle = Record("shop", "kube-system", {identity: InventoryEntry("v1")})
    secrets = {identity: render.encode(replace(RENDER_OF_1_1, status=status), "part")[0]}
    assert upgrade.with_summary_of_render(bundle, secrets).summary == summary
    assert upgrade.with_summary_of_render(bundle, {}) == bundle
    current = bundle._replace(summary=Summary("failed"))
    assert upgrade.with_summary_of_render(current, secrets) == current


def test_a_blank_selector_of_release_1_1_is_restored():
    saved, warnings = replace(RENDER_OF_1_1, objects=[manifest("Service", {"selector": {"tier": None}})]), []
    assert upgrade.objects_to_apply(saved, warnings.append) == [manifest("Service", {"selector": {"tier": ""}})]
    assert upgrade.objects_to_apply(replace(saved, lookups=[]), warnings.append) == saved.objects
    assert not warnings


def test_a_blank_selector_whose_pods_lack_the_label_is_only_warned_of():
    objects = [
        manifest("Service", {"selector": {"tier": None}}),
        manifest("Deployment", {"template": {"metadata": {"labels": {"tier": None}}}}),
    ]
    warnings = []
    assert upgrade.objects_to_apply(replace(RENDER_OF_1_1, objects=objects), warnings.append) == objects
    [warning] = warnings
    assert "/spec/selector/tier of Service web" in warning


@pytest.mark.parametrize(("key", "is_same"), [("selector", False), ("annotations", True)])
def test_saved_nulls_need_an_upgrade_only_in_a_selector(key, is_same):
    objects = [manifest("Service", {key: {"tier": None}})]
    assert upgrade.is_same_with_nulls(replace(RENDER_OF_1_1, objects=objects), objects) is is_same


def test_a_field_is_void_only_where_the_manifest_has_a_null():
    body = {"spec": {"replicas": None, "paused": False}}
    assert upgrade.was_applied_as_null(body, ("f:spec", "f:replicas"))
    assert not upgrade.was_applied_as_null(body, ("f:spec", "f:paused"))
