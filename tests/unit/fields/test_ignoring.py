import copy

from ansible_collections.slipway.k8s.plugins.module_utils.fields.ignoring import leave_alone, with_live_values
from support.managed_fields import applied, config_map, deployment, stored, updated

IMAGES = ["/spec/template/spec/containers/*/image"]


def container(name, version, **more):
    return {"name": name, "image": f"{name}:{version}", **more}


def all_ours(body):
    return stored(body, applied("slipway", body))


def test_a_field_that_only_we_own_is_sent_with_its_live_value_even_if_dropped():
    live = all_ours(deployment(replicas=5, paused=True))
    for wanted in (deployment(replicas=1, paused=False), deployment(paused=False)):
        before = copy.deepcopy(wanted)
        assert leave_alone(wanted, live, ["/spec/replicas"], "slipway") == deployment(replicas=5, paused=False)
        assert wanted == before


def test_a_field_that_another_manager_has_taken_is_left_out():
    entries = applied("slipway", deployment(paused=True)), updated("scaler", deployment(replicas=5))
    live = stored(deployment(replicas=5, paused=True), *entries)
    assert leave_alone(deployment(replicas=1, paused=True), live, ["/spec/replicas"], "slipway") == deployment(
        paused=True
    )


def test_a_field_that_the_cluster_lacks_is_not_set():
    wanted = config_map(["a", "b/c"])
    assert leave_alone(wanted, all_ours(config_map("a")), ["/data/b~1c"], "slipway") == config_map("a")


def test_items_are_paired_by_name_and_a_new_one_is_created_whole():
    proxy, app = container("proxy", 7), container("app", 2)
    live = stored(deployment(proxy, app), applied("slipway", deployment(app)), updated("mesh", deployment(proxy)))
    wanted = deployment(container("app", 1), container("new", 1))
    assert leave_alone(wanted, live, IMAGES, "slipway") == deployment(app, container("new", 1))


def test_the_rest_of_an_atomic_list_is_still_applied():
    live = all_ours(deployment(container("app", 1, args=["live", "old"])))
    wanted = deployment(container("app", 1, args=["ignored", "new"]))
    result = leave_alone(wanted, live, ["/spec/template/spec/containers/0/args/0"], "slipway")
    assert result == deployment(container("app", 1, args=["live", "new"]))


def test_a_recreated_object_gets_the_live_values():
    live = all_ours(deployment(container("app", 2), replicas=5))
    result = with_live_values(
        deployment(container("app", 1), paused=True), live, [*IMAGES, "/spec/replicas", "/spec/no"]
    )
    assert result == deployment(container("app", 2), replicas=5, paused=True)
