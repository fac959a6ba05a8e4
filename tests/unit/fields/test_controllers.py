"""A manifest does not overwrite what a controller has filled in."""

import base64

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.fields.controllers import (
    is_scaled_by_autoscaler,
    without_controller_fields,
)
from support.managed_fields import deployment, manifest, stored, updated

CERTIFICATE = base64.b64encode(b"-----BEGIN CERTIFICATE-----").decode()


@pytest.mark.parametrize(
    ("manager", "expected"), [("kube-controller-manager", True), ("kubectl", False), ("keda", None)]
)
def test_whether_the_replicas_are_an_autoscalers(manager, expected):
    scaled = deployment(replicas=5)
    live = stored(scaled, {**updated(manager, scaled), "subresource": "scale"})
    assert is_scaled_by_autoscaler(deployment(replicas=1), live) is expected


@pytest.mark.parametrize(
    ("content", "is_sent"), [({}, True), ({"aggregationRule": {"clusterRoleSelectors": []}}, False)]
)
def test_the_rules_of_an_aggregated_role_are_left_alone(content, is_sent):
    role = manifest("ClusterRole", api_version="rbac.authorization.k8s.io/v1", rules=[], **content)
    assert ("rules" in without_controller_fields(role)) is is_sent


@pytest.mark.parametrize(("bundle", "is_sent"), [(CERTIFICATE, True), ("Cg==", False), ("", False)])
def test_a_placeholder_does_not_overwrite_an_injected_certificate(bundle, is_sent):
    service = manifest(
        "APIService", api_version="apiregistration.k8s.io/v1", spec={"caBundle": bundle, "version": "v1"}
    )
    assert ("caBundle" in without_controller_fields(service)["spec"]) is is_sent
