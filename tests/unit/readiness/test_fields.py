"""`fields` and `fields_present`, of a wait and of a `readiness` rule."""

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.readiness.goal import Goal

BODY = {
    "apiVersion": "example.org/v1",
    "kind": "Berth",
    "metadata": {"name": "one"},
    "spec": {"size": "1Gi", "cpu": 1, "version": "1.10", "off": False, "none": None, "text": "", "list": []},
    "status": {"count": 0, "ships": [{"name": "a", "ports": [80]}, {"name": "b", "ip": "::1"}], "by": {"x": "up"}},
}


@pytest.mark.parametrize(
    ("pointer", "expected", "reason"),
    [
        ("/status/ships/*/name", "b", None),
        ("/status/ships/*/name", "c", '/status/ships/*/name is "a", "b", not "c"'),
        ("/status/ships/*/ports/*", 80, None),
        ("/status/by/*", "up", None),
        ("/spec/list/*", "a", "/spec/list/* is not set"),
        ("/status/ships/*/error", None, None),
        ("/status/ships/*/ip", None, '/status/ships/*/ip is "::1", not null'),
        ("/spec/none", None, None),
        (
            "/spec/up",
            0,
            "/spec/up is not set; Kubernetes leaves out most fields that are 0 or false, and null matches those",
        ),
        ("/spec/size", "1024Mi", None),
        ("/spec/size", 2**30, None),
        ("/spec/size", "1G", '/spec/size is "1Gi", not "1G"'),
        ("/spec/cpu", "1000m", None),
        ("/spec/version", "1.1", '/spec/version is "1.10", not "1.1"'),
    ],
)
def test_fields(pointer, expected, reason):
    unmet = Goal(fields={pointer: expected}).unmet(BODY)
    assert (unmet and unmet.reason) == reason


@pytest.mark.parametrize("pointer", ["/spec/size", "/spec/off", "/status/count", "/status/ships/*/ip", "/status/by"])
def test_a_field_that_has_a_value(pointer):
    assert Goal(fields_present=[pointer]).unmet(BODY) is None


@pytest.mark.parametrize("pointer", ["/spec/none", "/spec/text", "/spec/list", "/spec/other", "/status/ships/*/error"])
def test_a_field_that_has_none(pointer):
    assert Goal(fields_present=["/spec/size", pointer]).unmet(BODY).reason == f"{pointer} has no value"
