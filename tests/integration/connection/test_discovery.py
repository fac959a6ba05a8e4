"""Discovery as other servers and gateways give it."""

import json

from sandbox import Gateway, Respond
from support.engine import actions
from support.objects import config_map, deployment


def test_of_two_resources_of_one_kind_the_readable_one_is_used(engine, proxy, api, live):
    listed = api.request("GET", "/api/v1")
    create_only = {"name": "processedconfigmaps", "kind": "ConfigMap", "namespaced": True, "verbs": ["create"]}
    answer = Gateway(200, json.dumps({**listed, "resources": [create_only, *listed["resources"]]}))
    proxy.intercept(lambda request: answer if request.path == "/api/v1" else None)
    assert actions(engine.apply(config_map("a"), retry_timeout=0)) == {"a": "created"}
    assert live(config_map("a"))
    engine.wait(kind="ConfigMap", name="a", wait_timeout=0)


def test_a_bare_kind_is_found_without_aggregated_discovery(engine, proxy, api):
    engine.apply(deployment("web", replicas=0))
    answer = Gateway(200, json.dumps(api.request("GET", "/apis")))
    proxy.intercept(lambda request: answer if request.path == "/apis" else None)
    assert engine.wait(kind="Deployment", name="web", state="present", wait_timeout=0)["ready"]
    proxy.fail(Respond(503), path_contains="/apis/apps/v1")
    engine.wait(kind="Deployment", name="web", state="absent", wait_timeout=0, fails=True)
