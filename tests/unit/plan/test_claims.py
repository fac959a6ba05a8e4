"""Which claims would be of no use without a Secret or a volume, and so stop its deletion."""

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.plan.claims import Leaving, StayingClaims, claim_identity
from support.managed_fields import manifest

SECRET = manifest("Secret", "password", metadata={"namespace": "shop"})
CLAIM = claim_identity("shop", "data-db-0")


def database(secret=None, when_deleted="Retain"):
    volumes = [{"name": "secret", "secret": {"secretName": secret}}] if secret else []
    spec = {
        "template": {"spec": {"volumes": volumes}},
        "volumeClaimTemplates": [{"metadata": {"name": "data"}}],
        "persistentVolumeClaimRetentionPolicy": {"whenDeleted": when_deleted},
    }
    return manifest("StatefulSet", "db", "apps/v1", {"namespace": "shop"}, spec=spec)


@pytest.mark.parametrize(
    ("leaving", "expected"),
    [
        pytest.param(Leaving(database("password")), [CLAIM], id="names the Secret"),
        pytest.param(Leaving(database("other")), [], id="names another"),
        pytest.param(Leaving(database("other"), is_of_chart=True), [CLAIM], id="names another of the same chart"),
        pytest.param(Leaving(database()), [CLAIM], id="names none"),
        pytest.param(Leaving(database("password", "Delete")), [], id="takes its claims along"),
        pytest.param(Leaving(database("password", "Delete"), is_deleted=False), [CLAIM], id="is kept for its claims"),
    ],
)
def test_whether_a_workloads_claims_need_a_secret(leaving, expected):
    assert StayingClaims({}, {"shop": [CLAIM.name]}, [leaving]).of(SECRET, []) == expected


@pytest.mark.parametrize(("existing", "expected"), [([CLAIM.name], [CLAIM]), (None, [CLAIM]), ([], [])])
def test_a_claim_noted_by_an_earlier_run_counts_until_it_is_known_to_be_gone(existing, expected):
    assert StayingClaims({}, {"shop": existing}, []).of(SECRET, [CLAIM.name]) == expected


@pytest.mark.parametrize(("phase", "expected"), [("Bound", [CLAIM]), ("Released", [])])
def test_a_volume_is_needed_while_it_is_bound(phase, expected):
    volume = manifest(
        "PersistentVolume", spec={"claimRef": {"namespace": "shop", "name": CLAIM.name}}, status={"phase": phase}
    )
    assert StayingClaims({}, {}, []).of(volume, []) == expected
