"""A custom resource waits for a webhook of the same input that names its kind."""

import base64
import json

import pytest
import yaml

from ansible_collections.slipway.k8s.plugins.module_utils.common.feedback import Feedback
from sandbox import STATE_ANNOTATION, Webhook, eventually
from support.engine import actions, assert_unchanged, in_background
from support.objects import CustomKind, after, deployment, pod, service, webhook_configuration
from support.releases import Chart

DEFAULT = json.dumps([{"op": "add", "path": "/spec/colour", "value": "red"}])


@pytest.fixture
def kind():
    return CustomKind()


@pytest.fixture
def webhook(cluster):
    verdict = {"patchType": "JSONPatch", "patch": base64.b64encode(DEFAULT.encode()).decode()}
    with Webhook(cluster, lambda _request: verdict) as webhook:
        yield webhook


@pytest.fixture
def configuration(api, webhook, namespace, kind):
    body = {**webhook_configuration(webhook, namespace, ["widgets"]), "kind": "MutatingWebhookConfiguration"}
    body["webhooks"][0]["rules"][0] |= {"apiGroups": [kind.group], "scope": "Namespaced"}
    yield body
    api.delete(body["apiVersion"], body["kind"], namespace)


@pytest.fixture
def in_cluster(configuration, namespace):
    """The webhook behind the Service `hook`. Nothing answers there, so the server goes on without it."""
    configuration["webhooks"][0] |= {"failurePolicy": "Ignore", "timeoutSeconds": 1}
    client = configuration["webhooks"][0]["clientConfig"]
    client["service"] = {"namespace": namespace, "name": "hook"}
    del client["url"]
    return configuration


def goes_first(proxy):
    written = [each.path.split("/")[-2] for each in proxy.writes()]
    return written.index("widgets") < written.index("mutatingwebhookconfigurations")


def test_the_resource_gets_its_defaults(engine, proxy, kind, webhook, configuration, live):
    webhook.start()
    bodies = [kind("a"), kind.definition, configuration]
    assert engine.apply(*bodies, check=True)["summary"]["created"] == 3
    engine.apply(*bodies)
    assert live(kind("a"))["spec"]["colour"] == "red"
    assert_unchanged(engine, proxy, *bodies)


@pytest.mark.parametrize("is_first", [True, False])
def test_one_file_keeps_a_resource_before_its_webhook(engine, proxy, kind, webhook, configuration, tmp_path, is_first):
    webhook.start()
    bodies = [kind.definition, *([kind("a"), configuration] if is_first else [configuration, kind("a")])]
    (tmp_path / "all.yaml").write_text(yaml.safe_dump_all(bodies))
    engine.apply(src=str(tmp_path / "all.yaml"))
    assert goes_first(proxy) is is_first


@pytest.mark.parametrize("helm", [4], indirect=True)
def test_a_chart_keeps_helms_order(app, proxy, kind, webhook, configuration, helm, tmp_path):
    webhook.start()
    app.apply(helm=Chart(tmp_path / "chart").templates(kind.definition, configuration, kind("a"))())
    assert goes_first(proxy)


@pytest.mark.parametrize(
    "rule", [{"apiGroups": ["*"], "resources": ["*"]}, {"resources": ["gadgets"]}, {"operations": ["DELETE"]}], ids=str
)
def test_a_webhook_that_does_not_name_the_kind_still_comes_last(engine, proxy, kind, webhook, configuration, rule):
    webhook.start()
    configuration["webhooks"][0]["rules"][0] |= rule
    engine.apply(kind.definition, configuration, kind("a"))
    assert goes_first(proxy)


def test_the_resource_waits_for_a_ready_pod_and_a_certificate(engine, proxy, kind, in_cluster, live, edit):
    certificate, feedback = in_cluster["webhooks"][0]["clientConfig"].pop("caBundle"), Feedback()
    bodies = [kind.definition, in_cluster, kind("a"), service("hook"), pod("hook", "unready")]
    applying = in_background(engine.apply, *bodies, feedback=feedback)

    def waits_for(cause):
        eventually(lambda: applying.done() or cause in str(feedback.progress()))
        assert not applying.done()
        assert live(kind("a")) is None

    waits_for("has no ready pod")
    edit(pod("hook"), {"metadata": {"annotations": {STATE_ANNOTATION: "ready"}}})
    waits_for("has no caBundle yet")
    edit(in_cluster, [{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": certificate}])
    assert set(actions(applying.result()).values()) == {"created"}
    proxy.clear()
    assert not engine.apply(*bodies[:-1])["changed"]
    assert not [each for each in proxy.requests if each.path.endswith("/pods")]


def test_a_back_end_that_never_starts_is_named(engine, kind, in_cluster, namespace):
    bodies = [kind.definition, in_cluster, kind("a"), service("hook"), deployment("hook", replicas=0)]
    result = engine.apply(*bodies, wait_timeout=0, fails=True)
    assert actions(result)["a"] == "skipped"
    assert f"Deployment {namespace}/hook is scaled to zero" in result["msg"]


@pytest.mark.parametrize("need", ["depends-on", "certificate", "comes in a later task"])
def test_the_resource_goes_first_if_the_back_end_cannot(engine, proxy, kind, in_cluster, namespace, need):
    in_cluster["webhooks"][0]["failurePolicy"] = "Fail"
    back_end = {
        "depends-on": [deployment("hook", annotations=after(f"{kind.group}/namespaces/{namespace}/Widget/a"))],
        "certificate": [deployment("hook", pod_spec={"volumes": [{"name": "tls", "secret": {"secretName": "tls"}}]})],
    }
    resource = kind("a", {"secretName": "tls"}, status={"conditions": [{"type": "Ready", "status": "True"}]})
    bodies = [kind.definition, in_cluster, resource, service("hook"), *back_end.get(need, ())]
    result = engine.apply(*bodies, retry_timeout=5, wait_timeout=5)
    assert goes_first(proxy)
    assert bool(result["warnings"]) is (need not in back_end)


def test_a_webhook_for_everything_does_not_overtake_a_resource_that_waits(
    cluster, engine, kind, webhook, configuration, namespace
):
    webhook.start()
    with Webhook(cluster) as down:
        everything = webhook_configuration(down, namespace, ["*"])
        everything["webhooks"][0]["rules"][0]["scope"] = "Namespaced"
        engine.apply(kind.definition, configuration, everything, kind("a"), retry_timeout=5)
