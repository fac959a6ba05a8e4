"""An object counts as unchanged without a request only if there is no mismatch."""

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.fields.proof import proves_unchanged, server_defaults_of
from support.managed_fields import applied, config_map, deployment, manifest, stored

APP, PROXY = {"name": "app", "image": "app:1"}, {"name": "proxy", "image": "proxy:1"}
WANTED = deployment(APP, PROXY, replicas=1)
OURS = applied("slipway", WANTED)


@pytest.mark.parametrize(
    ("live", "expected"),
    [
        pytest.param(stored(WANTED, OURS), True, id="as applied"),
        pytest.param(stored(WANTED, applied("someone", WANTED)), False, id="applied by someone else"),
        pytest.param(stored(WANTED, {**OURS, "apiVersion": "apps/v1beta2"}), False, id="applied in another version"),
        pytest.param(stored(deployment(APP, PROXY, replicas=2), OURS), False, id="another value"),
        pytest.param(stored(deployment(PROXY, APP, replicas=1), OURS), False, id="another order"),
        pytest.param(stored(deployment(APP, PROXY, PROXY, replicas=1), OURS), False, id="an item twice"),
    ],
)
def test_whether_an_object_is_proved_unchanged(live, expected):
    assert proves_unchanged(WANTED, live, "slipway") is expected


@pytest.mark.parametrize(("kind", "count"), [("ConfigMap", 1), ("Secret", 0)])
def test_no_digest_of_a_secrets_value_is_kept(kind, count):
    wanted = {**config_map("a"), "kind": kind}
    live = stored(manifest(kind, data={"a": "other"}), applied("slipway", wanted))
    assert len(server_defaults_of(wanted, live, "slipway")) == count
