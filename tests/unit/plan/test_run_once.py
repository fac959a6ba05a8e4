import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.objects import identity_of
from ansible_collections.slipway.k8s.plugins.module_utils.formats.record import InventoryEntry
from ansible_collections.slipway.k8s.plugins.module_utils.plan.run_once import has_run, input_digest
from ansible_collections.slipway.k8s.plugins.module_utils.plan.target import Target
from support.managed_fields import manifest

SUCCEEDED = InventoryEntry("batch/v1", "u1", ran_for="digest")
UNSEEN = SUCCEEDED._replace(unverified=True, expires=100)


@pytest.mark.parametrize(("kind", "depends_on_values"), [("ConfigMap", True), ("Secret", False)])
def test_the_digest_in_the_record_says_nothing_of_a_secrets_values(kind, depends_on_values):
    bodies = [manifest(kind, data={"key": value}) for value in ("YQ==", "Yg==")]
    first, second = (input_digest([Target(body, "", identity_of(body))]) for body in bodies)
    assert (first != second) is depends_on_values


@pytest.mark.parametrize(
    ("entry", "live", "now", "must_succeed", "expected"),
    [
        pytest.param(SUCCEEDED, None, 200, True, True, id="succeeded and removed"),
        pytest.param(SUCCEEDED._replace(ran_for="other"), None, 200, True, False, id="ran for another input"),
        pytest.param(SUCCEEDED, manifest("Job", api_version="batch/v1"), 200, True, False, id="still there"),
        pytest.param(UNSEEN, None, 200, False, True, id="not seen to end"),
        pytest.param(UNSEEN, None, 200, True, False, id="not seen to end, and must succeed"),
        pytest.param(UNSEEN, None, 50, False, False, id="gone before its TTL could remove it"),
    ],
)
def test_whether_a_job_with_a_ttl_counts_as_run(entry, live, now, must_succeed, expected):
    assert has_run(entry, live, "digest", now, must_succeed=must_succeed) is expected
