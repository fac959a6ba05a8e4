"""Only the API server can say that something is gone."""

import json

import pytest

from sandbox import Gateway, Reset, Respond, eventually
from support.engine import actions, in_background
from support.objects import config_map, deployment

ABOUT_THE_CLUSTER = {"kind": "Status", "message": "no such cluster", "details": {"kind": "clusters", "name": "web"}}
ANSWERS = {
    "text": Gateway(),
    "json": Gateway(body='{"message": "no Route matched with those values"}'),
    "status": Gateway(body=json.dumps(ABOUT_THE_CLUSTER)),
    "success": Gateway(200, "{}"),
    "other kind": Gateway(200, '{"kind": "Login"}'),
}
each_answer = pytest.mark.parametrize("answer", ANSWERS.values(), ids=ANSWERS)


@each_answer
def test_a_prune_that_a_gateway_answers_fails_and_the_next_one_deletes(engine, proxy, namespace, live, answer):
    engine = engine.but(bundle=namespace, prune=True)
    engine.apply(config_map("stays"), config_map("goes"))
    proxy.fail(answer, method="DELETE")
    assert "API server" in engine.apply(config_map("stays"), retry_timeout=0, fails=True)["msg"]
    proxy.intercept(None)
    assert actions(engine.apply(config_map("stays")))["goes"] == "pruned"
    assert not live(config_map("goes"))


@each_answer
@pytest.mark.parametrize("path", ["/", "/apis/apps", "/deployments"])
def test_what_a_gateway_hides_is_not_absent(engine, proxy, live, path, answer):
    web = deployment("web")
    engine.apply(web)
    proxy.fail(answer, path_contains=path)
    engine.apply(web, state="absent", retry_timeout=0, fails=True)
    engine.wait(kind="Deployment", api_version="apps/v1", name="web", state="absent", wait_timeout=0, fails=True)
    assert live(web)


def test_a_wait_outlasts_a_gateway_that_has_lost_its_route(engine, proxy, api, namespace):
    engine.apply(config_map("here"))
    proxy.fail(Gateway(), path_contains="/configmaps", times=2)
    waiting = in_background(engine.wait, kind="ConfigMap", name="here", state="absent")
    eventually(lambda: waiting.done() or any(each.is_watch and each.status for each in proxy.requests))
    assert not waiting.done()
    api.delete("v1", "ConfigMap", "here", namespace)
    waiting.result()


def test_a_wrong_path_prefix_that_reaches_the_api_server_fails_at_once(engine, proxy):
    result = engine.apply(deployment("web"), state="absent", host=f"{proxy.url}/wrong", fails=True)
    assert "not a Kubernetes API server" in result["msg"]


@pytest.mark.parametrize("api_version", ["nowhere.example.org/v1", "apps/v9", "v9"])
@pytest.mark.parametrize("rewritten", [False, True])
def test_a_kind_that_is_really_not_served_is_absent(engine, proxy, api_version, rewritten):
    if rewritten:
        proxy.fail(Gateway(body="<html>Not found</html>"), path_contains=api_version.replace(".org/v1", ".org"))
    thing = {"apiVersion": api_version, "kind": "Thing", "metadata": {"name": "thing"}}
    assert actions(engine.apply(thing, state="absent", retry_timeout=0)) == {"thing": "absent"}


@pytest.mark.parametrize("before", [Reset(), Gateway(502, "Bad Gateway")], ids=repr)
@pytest.mark.parametrize("task", ["readyz", "apply"])
def test_a_server_that_starts_behind_a_load_balancer_may_deny_at_first(engine, proxy, before, task):
    proxy.fail(before, times=1)
    proxy.fail(Respond(403, "forbidden"), times=2)
    result = engine.wait(readyz=True, poll_interval=0.1) if task == "readyz" else engine.apply(config_map("a"))
    assert not result["failed"]
    assert [each.fault for each in proxy.requests[:4]] == [before, *[Respond(403, "forbidden")] * 2, None]


@pytest.mark.parametrize(
    "body", ["{}", '{"kind": "Login"}', '{"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success"}']
)
@pytest.mark.parametrize("path", ["/api", "/configmaps"])
def test_json_that_is_no_kubernetes_object_is_named_as_the_cause(engine, proxy, path, body):
    proxy.fail(Gateway(200, body), path_contains=path)
    for result in (
        engine.apply(config_map("a"), retry_timeout=0, fails=True),
        engine.info(kind="ConfigMap", retry_timeout=0, fails=True),
        engine.wait(kind="ConfigMap", name="a", state="absent", wait_timeout=0, fails=True),
    ):
        assert "no Kubernetes object" in result["msg"]
