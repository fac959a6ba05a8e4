"""What is retried and what fails at once. Failing at once shows as a single attempt."""

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.feedback import Feedback
from sandbox import Hang, Reset, Respond, Webhook, eventually
from support.engine import actions, in_background
from support.objects import (
    CustomKind,
    config_map,
    deployment,
    manifest,
    namespace_object,
    pod,
    service,
    unique,
    webhook_configuration,
)

TRANSIENT = {
    "reset": Reset(),
    "time-out": Hang(),
    "502": Respond(502),
    "503": Respond(503),
    "504": Respond(504, "Timeout: request did not complete within the allotted timeout"),
    "429": Respond(429, "Too many requests"),
    "etcd": Respond(500, "etcdserver: request timed out"),
    "stale version": Respond(409, 'Operation cannot be fulfilled on resourcequotas "q": modified', "Conflict"),
}


def refused(proxy, name, status):
    return lambda: any(write.path.endswith(f"/{name}") and write.status == status for write in proxy.writes())


def sole(result):
    [only] = result["objects"]
    return only


@pytest.mark.parametrize("fault", TRANSIENT.values(), ids=TRANSIENT)
def test_a_transient_fault_is_retried(engine, proxy, fault):
    proxy.fail(fault, method="PATCH", times=1)
    applied = sole(engine.apply(config_map("a"), request_timeout=2 if fault == Hang() else 30))
    assert applied["action"] == "created"
    assert applied["attempts"] >= 2


@pytest.mark.parametrize("path", ["/api/v1", "/configmaps"], ids=["discovery", "first read"])
def test_a_failed_read_is_retried(engine, proxy, path):
    proxy.fail(Respond(503), method="GET", path_contains=path, times=3)
    assert actions(engine.apply(config_map("a"))) == {"a": "created"}


def test_a_server_that_is_not_listening_yet_is_retried(cluster, engine):
    with cluster.proxy(listening=False) as late:
        message = engine.apply(config_map("a"), kubeconfig=late.kubeconfig, retry_timeout=0, fails=True)["msg"]
        assert f"cannot connect to the API server at {late.url}: Connection refused" in message
        feedback = Feedback()
        applying = in_background(engine.apply, config_map("a"), kubeconfig=late.kubeconfig, feedback=feedback)
        eventually(lambda: "Connection refused" in str(feedback.progress()))
        # As a server does that has not loaded its RBAC rules yet.
        late.fail(Respond(403, "forbidden"), times=2)
        late.listen()
        assert actions(applying.result()) == {"a": "created"}


def test_retry_timeout_zero_means_one_attempt(engine, proxy):
    proxy.fail(Respond(503), method="PATCH")
    assert sole(engine.apply(config_map("a"), retry_timeout=0, fails=True))["attempts"] == 1


def test_retry_after_is_honoured(engine, proxy):
    proxy.fail(Respond(429, "slow down", headers={"Retry-After": 600}), method="PATCH")
    failed = sole(engine.apply(config_map("a"), retry_timeout=60, fails=True))
    assert (failed["attempts"], failed["error"]) == (1, "slow down")


def test_requests_in_flight_are_bounded(engine, proxy):
    engine.apply(*(config_map(f"c{number}") for number in range(40)), concurrency=3)
    assert 2 <= proxy.max_in_flight <= 3
    assert proxy.connections <= 3


def test_an_object_in_back_off_holds_no_worker(cluster, engine, api, namespace, live):
    with Webhook(cluster) as webhook:
        api.create(webhook_configuration(webhook, namespace))
        eventually(lambda: engine.apply(config_map("probe"), check=True)["warnings"])
        stuck = [config_map(f"stuck-{number}") for number in range(3)]
        applying = in_background(engine.apply, *stuck, deployment("back-end"), concurrency=1)
        eventually(lambda: live(deployment("back-end")))
        webhook.start()
        result = applying.result()
    assert set(actions(result).values()) == {"created"}
    assert result["objects"][0]["attempts"] > 1


def test_a_conversion_webhook_that_is_down_is_retried(engine, edit):
    kind, feedback = CustomKind(versions=("v1", "v2")), Feedback()
    settings = {"conversionReviewVersions": ["v1"], "clientConfig": {"url": "https://127.0.0.1:1/"}}
    kind.definition["spec"]["conversion"] = {"strategy": "Webhook", "webhook": settings}
    engine.apply(kind.definition, wait=True)
    applying = in_background(engine.apply, {**kind("a"), "apiVersion": f"{kind.group}/v2"}, feedback=feedback)
    eventually(lambda: "conversion webhook" in str(feedback.progress()))
    edit(kind.definition, {"spec": {"conversion": {"strategy": "None", "webhook": None}}})
    assert actions(applying.result()) == {"a": "created"}


def test_a_webhook_that_denies_fails_at_once_whatever_its_status(cluster, engine, api, namespace):
    denial = {"allowed": False, "status": {"code": 503, "message": "failed calling webhook, try later"}}
    with Webhook(cluster, lambda _request: denial) as webhook:
        webhook.start()
        api.create(webhook_configuration(webhook, namespace))
        eventually(lambda: engine.apply(config_map("probe"), check=True, fails=None)["failed"])
        failed = sole(engine.apply(config_map("a"), fails=True))
    assert failed["attempts"] == 1
    assert "denied the request" in failed["error"]


def test_a_policy_that_denies_fails_at_once(engine, namespace):
    api_version = "admissionregistration.k8s.io/v1"
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}
    here = {"matchLabels": {"kubernetes.io/metadata.name": namespace}}
    policy = {
        "matchConstraints": {"resourceRules": [rule], "namespaceSelector": here},
        "validations": [{"expression": "false", "message": "not on a Friday"}],
    }
    binding = {"policyName": namespace, "validationActions": ["Deny"]}
    engine.apply(
        manifest(api_version, "ValidatingAdmissionPolicy", namespace, spec=policy),
        manifest(api_version, "ValidatingAdmissionPolicyBinding", namespace, spec=binding),
    )
    eventually(lambda: engine.apply(config_map("probe"), check=True, fails=None)["failed"])
    failed = sole(engine.apply(config_map("a"), fails=True))
    assert failed["attempts"] == 1
    assert "not on a Friday" in failed["error"]


def test_an_rbac_denial_fails_at_once(engine):
    failed = sole(engine.apply(config_map("a"), impersonate_user="nobody", fails=True))
    assert failed["attempts"] == 1
    assert 'User "nobody" cannot get resource "configmaps"' in failed["error"]


HOPELESS = {
    "misspelt kind": (manifest("apps/v1", "Deploymnt", "a"), "did you mean Deployment in apps/v1?"),
    "removed version": (manifest("extensions/v1beta1", "Ingress", "a"), "Ingress in networking.k8s.io/v1?"),
    "wrong group": (manifest("v1", "Deployment", "a"), "did you mean Deployment in apps/v1?"),
    "unknown field": (deployment("a", replica=1), ".spec.replica: field not declared in schema"),
    "invalid value": (deployment("a", replicas=-1), "spec.replicas: Invalid value: -1"),
    "wrong type": (config_map("a", {"port": 80}), ".data.port: expected string"),
    "bad quantity": (deployment("a", container={"resources": {"limits": {"cpu": "lots"}}}), "quantities must match"),
    "repeated name": (deployment("a", pod_spec={"volumes": [{"name": "v"}] * 2}), 'Duplicate value: "v"'),
    "too large": (config_map("a", {"key": "x" * 2**21}), "Too long"),
    "far too large": (config_map("a", {"key": "x" * 2**22}), "too large"),
}


@pytest.mark.versions
@pytest.mark.parametrize(("body", "cause"), HOPELESS.values(), ids=HOPELESS)
def test_a_hopeless_object_fails_at_once(engine, body, cause):
    result = engine.apply(body, retry_timeout=5, fails=True)
    assert cause in result["msg"]
    assert (sole(result)["attempts"], result["changed"]) == (1, False)


def test_a_custom_kind_that_is_not_served_yet_is_retried(engine, proxy, api):
    kind = CustomKind()
    applying = in_background(engine.apply, kind("a"))
    eventually(lambda: sum(kind.group in request.path for request in proxy.requests) > 1)
    api.create(kind.definition)
    assert actions(applying.result()) == {"a": "created"}


def test_a_custom_kind_that_never_comes_asks_for_its_crd(engine):
    result = engine.apply(CustomKind()("a"), retry_timeout=0.3, fails=True)
    assert "is its CustomResourceDefinition installed?" in result["msg"]


def test_a_kind_is_not_taken_for_a_typo_of_another_in_its_group(engine):
    kind = CustomKind("TLSRoute")
    engine.apply(kind.definition, kind("a"))
    result = engine.apply({**kind("a"), "kind": "TCPRoute"}, retry_timeout=0.3, fails=True)
    assert "is its CustomResourceDefinition installed? Its group has TLSRoute." in result["msg"]


def test_a_missing_namespace_is_retried(engine, proxy, api):
    name = unique()
    applying = in_background(engine.apply, config_map("a", namespace=name))
    eventually(refused(proxy, "a", 404))
    api.create(namespace_object(name))
    assert actions(applying.result()) == {"a": "created"}


def test_a_terminating_namespace_is_awaited_and_made_anew(engine, api, namespace, live):
    api.delete("v1", "Namespace", namespace)
    assert actions(engine.apply(config_map("a"), create_namespace=True)) == {"a": "created", namespace: "created"}
    assert live(config_map("a"))


def test_a_pod_whose_service_account_is_not_there_yet_is_retried(engine, proxy, api, namespace):
    applying = in_background(engine.apply, pod("a", serviceAccountName="late"))
    eventually(refused(proxy, "a", 403))
    api.create(manifest("v1", "ServiceAccount", "late", namespace=namespace))
    assert actions(applying.result()) == {"a": "created"}


def test_an_object_that_is_being_deleted_is_awaited_and_created(engine, proxy, api, namespace, edit, live):
    old = api.create(config_map("a", namespace=namespace, finalizers=["example.org/hold"]))
    api.delete("v1", "ConfigMap", "a", namespace)
    assert "example.org/hold" in engine.apply(config_map("a"), retry_timeout=0, fails=True)["msg"]
    proxy.clear()
    applying = in_background(engine.apply, config_map("a"))
    eventually(lambda: sum(request.path.endswith("/a") for request in proxy.requests) > 1)
    edit(old, {"metadata": {"finalizers": None}})
    assert actions(applying.result()) == {"a": "created"}
    assert live(old)["metadata"]["uid"] != old["metadata"]["uid"]


def test_a_server_warning_is_given_once(engine):
    bodies = [
        deployment(name, replicas=0, pod_spec={"nodeSelector": {"beta.kubernetes.io/os": "linux"}}) for name in "ab"
    ]
    [warning] = engine.apply(*bodies)["warnings"]
    assert "beta.kubernetes.io/os" in warning


@pytest.mark.own_cluster(controllers=False, simulated_node=False)
def test_a_dead_aggregated_api_harms_nothing_else(engine, namespace):
    target = {"service": {"name": "dead", "namespace": namespace}, "insecureSkipTLSVerify": True}
    spec = {"group": "dead.example.org", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1, **target}
    engine.apply(service("dead"), manifest("apiregistration.k8s.io/v1", "APIService", "v1.dead.example.org", spec=spec))
    thing = manifest("dead.example.org/v1", "Thing", "thing")
    eventually(lambda: "unavailable" in engine.apply(thing, retry_timeout=0, fails=True)["msg"])

    result = engine.apply(config_map("a"), thing, retry_timeout=0, fails=True)
    assert actions(result) == {"a": "created", "thing": "failed"}
    assert engine.wait(kind="deploy", state="absent")["ready"]
    assert actions(engine.apply(thing, state="absent", retry_timeout=0, fails=True)) == {"thing": "failed"}
