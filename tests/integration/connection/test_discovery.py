"""Discovery as other servers and gateways give it."""

import contextlib
import json

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.cluster.reuse import between_items
from ansible_collections.slipway.k8s.plugins.module_utils.common.resources import STABLE_RESOURCES, api_root
from sandbox import ApiError, Gateway, Respond, eventually
from support.engine import actions
from support.objects import CustomKind, config_map, deployment, job, manifest


def test_of_two_resources_of_one_kind_the_readable_one_is_used(engine, proxy, api, live):
    listed = api.request("GET", "/api/v1")
    create_only = {"name": "processedtemplates", "kind": "PodTemplate", "namespaced": True, "verbs": ["create"]}
    answer = Gateway(200, json.dumps({**listed, "resources": [create_only, *listed["resources"]]}))
    proxy.intercept(lambda request: answer if request.path == "/api/v1" else None)
    template = manifest("v1", "PodTemplate", "a", template=deployment("a")["spec"]["template"])
    assert actions(engine.apply(template, retry_timeout=0)) == {"a": "created"}
    assert live(template)
    engine.wait(kind="PodTemplate", name="a", wait_timeout=0)


def test_a_bare_kind_is_found_without_aggregated_discovery(engine, proxy, api):
    engine.apply(manifest("apps/v1", "ControllerRevision", "web", data={}, revision=1))
    answer = Gateway(200, json.dumps(api.request("GET", "/apis")))
    proxy.intercept(lambda request: answer if request.path == "/apis" else None)
    assert engine.wait(kind="ControllerRevision", name="web", state="present", wait_timeout=0)["ready"]
    proxy.fail(Respond(503), path_contains="/apis/apps/v1")
    engine.wait(kind="ControllerRevision", name="web", state="absent", wait_timeout=0, fails=True)


@pytest.mark.versions
def test_the_kinds_that_need_no_discovery_are_as_the_server_has_them(api):
    for api_version, resources in STABLE_RESOURCES.items():
        served = {each["name"]: each for each in api.request("GET", api_root(api_version))["resources"]}
        for each in resources:
            entry = served[each.plural]
            theirs = (entry["kind"], entry["namespaced"], tuple(entry.get("shortNames", ())))
            assert (each.kind, each.namespaced, each.short_names) == theirs
            assert each.has_status == (f"{each.plural}/status" in served)


def test_a_built_in_api_that_is_turned_off_is_noticed(engine, proxy):
    proxy.fail(
        Respond(404, "the server could not find the requested resource", "NotFound"), path_contains="/apis/batch"
    )
    without_batch = Gateway(200, json.dumps({"kind": "APIGroupList", "groups": []}))
    proxy.intercept(lambda request: without_batch if request.path == "/apis" else None)
    assert "does not serve Job in batch/v1" in engine.apply(job("a"), fails=True)["msg"]
    assert actions(engine.apply(job("a"), state="absent")) == {"a": "absent"}
    assert "does not serve Job in batch/v1" in engine.info(api_version="batch/v1", kind="Job")["msg"]


def test_a_server_that_comes_up_late_costs_no_request_for_each_object(engine, proxy):
    objects = [config_map(f"c{number}") for number in range(40)]
    engine.apply(*objects)
    proxy.clear()
    proxy.fail(Respond(503), times=2)
    assert not engine.apply(*objects)["changed"]
    assert len(proxy.requests) <= 6


@pytest.fixture
def in_a_loop(monkeypatch):
    """The calls of the engine are then as the items of one task."""
    monkeypatch.setattr(between_items, "is_enabled", True)
    monkeypatch.setattr(between_items, "_kept", {})
    monkeypatch.setattr(f"{between_items.__module__}._MAX_AGE_SECONDS", 600)


def test_the_items_of_a_loop_discover_a_custom_kind_once(engine, proxy, api, in_a_loop):
    kind = CustomKind()
    api.create(kind.definition)
    engine.apply(kind("a"))
    proxy.clear()
    for _item in range(3):
        engine.apply(kind("a"))
        engine.info(api_version=kind.api_version, kind=kind.kind, name="a")
    assert f"/apis/{kind.api_version}" not in [each.path for each in proxy.requests]
    assert proxy.connections == 0


@pytest.mark.parametrize("next_item", ["apply", "absent", "info"])
def test_a_loop_notices_a_crd_that_someone_else_has_replaced(engine, api, in_a_loop, next_item):
    kind = CustomKind()
    api.create(kind.definition)
    engine.apply(kind("a"))
    api.delete("apiextensions.k8s.io/v1", "CustomResourceDefinition", kind.name)
    eventually(lambda: not api.get("apiextensions.k8s.io/v1", "CustomResourceDefinition", kind.name))
    api.create({**kind.definition, "spec": {**kind.definition["spec"], "scope": "Cluster"}})
    eventually(lambda: _serves_cluster_scoped(api, kind))
    api.request("POST", f"/apis/{kind.api_version}/widgets", kind("a"))

    if next_item == "info":
        assert len(engine.info(api_version=kind.api_version, kind=kind.kind, name="a")["resources"]) == 1
    elif next_item == "absent":
        assert actions(engine.apply(manifest(kind.api_version, kind.kind, "a"), state="absent")) == {"a": "deleted"}
    else:
        assert actions(engine.apply(kind("a", {"size": 2}))) == {"a": "updated"}


def _serves_cluster_scoped(api, kind):
    with contextlib.suppress(ApiError):
        api.request("GET", f"/apis/{kind.api_version}/widgets")
        return not api.request("GET", f"/apis/{kind.api_version}")["resources"][0]["namespaced"]
    return False
