import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.fields.losses import dropped_items
from support.managed_fields import applied, manifest, stored


@pytest.mark.parametrize(
    ("owners", "expected"),
    [(["slipway"], []), (["someone"], ["item 1 of .spec.args"]), (["slipway", "someone"], ["item 1 of .spec.args"])],
)
def test_an_item_dropped_from_someone_elses_list_is_reported_without_its_value(owners, expected):
    old, new = (manifest("Pod", spec={"args": args}) for args in (["serve", "--password=secret"], ["serve"]))
    live = stored(old, *(applied(owner, old) for owner in owners))
    assert dropped_items(live, stored(new, applied("slipway", new)), "slipway") == expected
