import random

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.trees import MISSING
from ansible_collections.slipway.k8s.plugins.module_utils.fields.overrides import following, overrides_of, with_values
from support.managed_fields import applied, deployment, manifest, stored

CONTAINERS = ("spec", "template", "spec", "containers")


@pytest.mark.parametrize("seed", range(20))
def test_taking_in_the_overrides_gives_the_live_values_of_the_manifests_keys(seed):
    chance = random.Random(seed)
    wanted = dict.fromkeys("abcdef", "ours")
    edits = {key: chance.choice(["theirs", None]) for key in chance.sample("abcdefgh", 4)}
    data = {key: value for key, value in {**wanted, **edits}.items() if value}
    ours = applied("slipway", manifest("ConfigMap", data=dict.fromkeys(wanted.keys() - edits.keys(), "")))
    body = manifest("ConfigMap", data=wanted)

    amended = with_values(body, overrides_of(body, stored(manifest("ConfigMap", data=data), ours), "slipway"))

    assert amended["data"] == {key: value for key, value in data.items() if key in wanted}


def test_what_the_server_defaults_or_others_add_is_no_override():
    wanted = deployment({"name": "app", "cpu": "0.5"})
    live = stored(deployment({"name": "sidecar"}, {"name": "app", "cpu": "500m"}), applied("slipway", wanted))
    assert overrides_of(wanted, live, "slipway") == {}


def test_list_items_are_found_by_their_keys():
    wanted = deployment({"name": "app", "image": "ours"}, {"name": "gone"})
    ours = applied("slipway", deployment({"name": "app"}))
    live = stored(deployment({"name": "sidecar"}, {"name": "app", "image": "theirs"}), ours)
    assert overrides_of(wanted, live, "slipway") == {(*CONTAINERS, 0, "image"): "theirs", (*CONTAINERS, 1): MISSING}


def test_only_what_depends_on_the_changed_lookup_is_updated():
    saved = {"url": "old", "random": "a", "on install": "true", "dropped": "1", "items": ["old", "a"]}
    before = {"url": "old", "random": "b", "on install": "false", "dropped": "1", "items": ["old", "b"]}
    after = {"url": "new", "random": "c", "on install": "false", "added": "1", "items": ["new", "c"]}
    assert following(saved, before, after) == {
        "url": "new",
        "random": "a",
        "on install": "true",
        "added": "1",
        "items": ["new", "a"],
    }
