import json

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.formats.lease import Lease, lease_of

HELD = {"format": 1, "holder": "run", "user": "ada", "host": "laptop", "since": "noon", "renewedAt": 100}


@pytest.mark.parametrize(
    ("server_time", "seconds_unchanged", "expected"), [(115, 15, False), (116, 0, True), (0, 15, False), (0, 16, True)]
)
def test_a_lease_expires_only_once_it_is_no_longer_renewed(server_time, seconds_unchanged, expected):
    lease = lease_of({"data": {"lease": json.dumps(HELD)}})
    assert lease == Lease("run", "ada", "laptop", "noon", 100)
    assert lease.has_expired(server_time, seconds_unchanged) is expected


@pytest.mark.parametrize("text", ["nonsense", json.dumps({**HELD, "format": 2})], ids=["damaged", "a later format"])
def test_a_lease_that_cannot_be_read_is_held_until_it_stops_changing(text):
    lease = lease_of({"data": {"lease": text}})
    assert not lease.has_expired(1000, 0)
    assert lease.has_expired(1000, 16)
