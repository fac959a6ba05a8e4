"""The other tests are only as good as the sandbox, so this checks that it does what it says."""

from __future__ import annotations

import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from sandbox import (
    STATE_ANNOTATION,
    After,
    ApiError,
    Cluster,
    ConnectProxy,
    Hang,
    LoseReply,
    RealPlatform,
    Reset,
    Respond,
    WatchGone,
    Webhook,
    eventually,
)
from support.processes import processes_mentioning
from support.requirements import require

CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as running:
        yield running


@pytest.fixture
def client(cluster, proxy):
    with closing(Client(cluster, proxy.port)) as connection:
        yield connection


@pytest.fixture
def name():
    return f"test-{uuid.uuid4().hex[:8]}"


class Client(http.client.HTTPSConnection):
    """One connection that never retries, so that every fault shows."""

    def __init__(self, cluster, port):
        super().__init__("127.0.0.1", port, context=cluster.ca.client_context(), timeout=30)
        self.headers = {"Authorization": f"Bearer {cluster.admin_token}", "Content-Type": "application/json"}

    def call(self, method, path, body=None):
        self.request(method, path, body and json.dumps(body), self.headers)
        return self.getresponse()

    def create(self, name, query=""):
        response = self.call("POST", CONFIG_MAPS + query, config_map(name))
        return response.status, json.load(response)


def config_map(name):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": {"test": name}}}


def pod_template(name, state="ready", **spec):
    return {
        "metadata": {"name": name, "labels": {"test": name}, "annotations": {STATE_ANNOTATION: state}},
        "spec": {"containers": [{"name": "main", "image": "example"}], **spec},
    }


def deployment(name):
    spec = {"replicas": 2, "selector": {"matchLabels": {"test": name}}, "template": pod_template(name)}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


def exists(cluster, name):
    return cluster.api.get("v1", "ConfigMap", name) is not None


def has_condition(cluster, api_version, kind, name, wanted):
    conditions = cluster.api.get(api_version, kind, name)["status"].get("conditions", [])
    return any(condition["type"] == wanted and condition["status"] == "True" for condition in conditions)


def test_proxy_forwards_and_records(cluster, proxy, client, name):
    assert client.create(name, "?dryRun=All")[0] == 201
    assert client.create(name)[0] == 201
    assert client.create(name)[0] == 409
    client.call("DELETE", f"{CONFIG_MAPS}/{name}", {"dryRun": ["All"]}).read()

    assert exists(cluster, name)
    assert [request.status for request in proxy.requests] == [201, 201, 409, 200]
    assert proxy.writes() == proxy.requests[1:3]
    assert (proxy.requests[0].path, proxy.requests[0].query) == (CONFIG_MAPS, {"dryRun": "All"})
    assert json.loads(proxy.requests[0].body) == config_map(name)
    assert (proxy.connections, proxy.max_in_flight) == (1, 1)


def test_proxy_streams_a_watch(cluster, proxy, client, name):
    with client.call("GET", f"{CONFIG_MAPS}?watch=true&resourceVersion=0&labelSelector=test={name}") as events:
        cluster.api.create(config_map(name))
        assert json.loads(events.readline())["type"] == "ADDED"
    assert proxy.requests[0].is_watch


def test_reset_does_not_reach_the_server(cluster, proxy, client, name):
    proxy.fail(Reset(), method="POST", times=1)
    client.request("POST", CONFIG_MAPS, json.dumps(config_map(name)), client.headers)
    # Below TLS, which would hide the difference between a reset and a close.
    with socket.socket(fileno=os.dup(client.sock.fileno())) as raw, pytest.raises(ConnectionResetError):
        raw.settimeout(30)
        while raw.recv(4096):
            pass
    client.close()

    assert (proxy.requests[0].status, proxy.requests[0].fault) == (None, Reset())
    assert not exists(cluster, name)
    assert client.create(name)[0] == 201


def test_lost_reply_follows_a_real_write(cluster, proxy, client, name):
    proxy.fail(LoseReply())
    with pytest.raises(OSError):
        client.create(name)
    assert proxy.requests[0].status == 201
    assert exists(cluster, name)


def test_hang_holds_the_request(cluster, proxy, client, name):
    proxy.fail(Hang())
    client.connect()
    client.sock.settimeout(0.3)
    with pytest.raises(TimeoutError):
        client.create(name)
    assert not exists(cluster, name)


def test_respond_answers_in_place_of_the_server(cluster, proxy, client, name):
    proxy.fail(Respond(429, "slow down", "TooManyRequests", {"Retry-After": "7"}))
    response = client.call("POST", CONFIG_MAPS, config_map(name))
    assert (response.status, response.headers["Retry-After"]) == (429, "7")
    assert json.load(response).items() >= {"kind": "Status", "message": "slow down", "code": 429}.items()
    assert not exists(cluster, name)

    proxy.intercept(None)
    assert client.create(name)[0] == 201


def test_watch_gone_is_an_error_event(proxy, client):
    proxy.fail(WatchGone())
    response = client.call("GET", f"{CONFIG_MAPS}?watch=true")
    event = json.load(response)
    assert (response.status, event["type"], event["object"]["code"]) == (200, "ERROR", 410)


def test_after_runs_between_the_write_and_its_reply(cluster, proxy, client, name):
    seen = []
    proxy.fail(After(lambda request: seen.append((request.status, exists(cluster, name)))))
    assert client.create(name)[0] == 201
    assert seen == [(201, True)]


def test_proxy_counts_parallel_requests(cluster, proxy):
    def hold_until_all_have_arrived(_request):
        eventually(lambda: len(proxy.requests) == 4)

    def get_version(_number):
        with closing(Client(cluster, proxy.port)) as connection:
            return connection.call("GET", "/version").status

    proxy.intercept(hold_until_all_have_arrived)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(get_version, range(4))) == [200] * 4
    assert proxy.max_in_flight == 4


def test_a_broken_hook_fails_the_test(cluster):
    with pytest.raises(FileNotFoundError), cluster.proxy() as proxy, closing(Client(cluster, proxy.port)) as client:
        proxy.intercept(lambda _request: (cluster.directory / "missing").read_text())
        with suppress(ConnectionError):
            client.call("GET", "/version")


def test_proxy_refuses_until_it_listens(cluster):
    with cluster.proxy(listening=False) as proxy, closing(Client(cluster, proxy.port)) as client:
        with pytest.raises(ConnectionRefusedError):
            client.connect()
        proxy.listen()
        assert client.call("GET", "/version").status == 200


def test_relay_charges_round_trips(cluster):
    with cluster.relay(round_trip=0.05) as relay, closing(Client(cluster, relay.port)) as client:
        started = time.monotonic()
        assert client.call("GET", "/version").status == 200
        assert time.monotonic() - started >= 3 * 0.05  # TCP, TLS and the request


def test_connect_proxy_tunnels(cluster):
    with ConnectProxy() as forward, closing(Client(cluster, forward.port)) as client:
        client.set_tunnel("127.0.0.1", cluster.port, {"X-Test": "yes"})
        assert client.call("GET", "/version").status == 200
    [(target, headers)] = forward.tunnels
    assert (target, headers["X-Test"]) == (f"127.0.0.1:{cluster.port}", "yes")


def test_webhook_is_unreachable_until_started(cluster, name):
    def refusal():
        try:
            cluster.api.request("POST", f"{CONFIG_MAPS}?dryRun=All", config_map(name))
        except ApiError as error:
            return str(error)
        return ""

    with Webhook(cluster, lambda _request: {"allowed": False, "status": {"message": "not today"}}) as webhook:
        registration = {
            "name": "test.sandbox.slipway",
            "clientConfig": {"url": webhook.url, "caBundle": webhook.ca_bundle},
            "objectSelector": {"matchLabels": {"test": name}},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["*"], "resources": ["configmaps"]}],
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
        }
        kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration"}
        cluster.api.apply({**kind, "metadata": {"name": name}, "webhooks": [registration]})
        eventually(lambda: "connection refused" in refusal())
        webhook.start()
        assert "not today" in refusal()
        assert webhook.calls[0]["name"] == name


def test_deployment_becomes_available_and_its_pods_go_with_it(cluster, name):
    cluster.api.apply(deployment(name))
    eventually(lambda: has_condition(cluster, "apps/v1", "Deployment", name, "Available"))
    cluster.api.delete("apps/v1", "Deployment", name)
    eventually(lambda: not cluster.api.list("v1", "Pod", labelSelector=f"test={name}"))


@pytest.mark.parametrize(("state", "outcome"), [("ready", "Complete"), ("failed", "Failed")])
def test_job_finishes(cluster, name, state, outcome):
    spec = {"backoffLimit": 0, "template": pod_template(name, state, restartPolicy="Never")}
    cluster.api.apply({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec})
    eventually(lambda: has_condition(cluster, "batch/v1", "Job", name, outcome))


def test_pod_follows_its_annotation(cluster, name):
    init_containers = [{"name": "init", "image": "example"}]
    cluster.api.create({"apiVersion": "v1", "kind": "Pod", **pod_template(name, initContainers=init_containers)})
    for state, columns in {
        "misspelt": ["0/1", "CreateContainerConfigError"],
        "imagepull": ["0/1", "ImagePullBackOff"],
        "crashloop": ["0/1", "CrashLoopBackOff"],
        "unready": ["0/1", "Running"],
        "ready": ["1/1", "Running"],
        "failed": ["0/1", "Error"],
    }.items():
        cluster.api.patch("v1", "Pod", name, "default", {"metadata": {"annotations": {STATE_ANNOTATION: state}}})
        eventually(
            lambda wanted=columns: cluster.kubectl("get", "pod", name, "--no-headers").stdout.split()[1:3] == wanted,
            message=f"The pod did not become {state}",
        )
    assert "connection refused" in cluster.kubectl("logs", name, check=False).stderr


@pytest.mark.slow
def test_cluster_recovers_from_outages(name):
    with Cluster() as cluster, cluster.proxy() as proxy, closing(Client(cluster, proxy.port)) as client:
        cluster.stop_api_server()
        with pytest.raises(OSError):
            client.create(name)
        client.close()
        cluster.start_api_server()
        assert client.create(name)[0] == 201

        cluster.api.apply(deployment(name))
        eventually(lambda: has_condition(cluster, "apps/v1", "Deployment", name, "Available"))
        cluster.node.set_ready(False)
        assert not has_condition(cluster, "v1", "Node", cluster.node.name, "Ready")
        eventually(lambda: not has_condition(cluster, "apps/v1", "Deployment", name, "Available"))
        cluster.node.set_ready(True)
        eventually(lambda: has_condition(cluster, "apps/v1", "Deployment", name, "Available"))


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda ending: ending.name)
def test_nothing_outlives_the_owner(tmp_path, ending):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-m", "sandbox", "up"], env=environment, stdout=subprocess.PIPE) as owner:
        try:
            assert b"is running" in owner.stdout.readline()
            assert len(processes_mentioning(f"{tmp_path}/")) == 5  # four programs and their guardian
            owner.send_signal(ending)
            owner.wait(timeout=60)
        finally:
            owner.kill()
    eventually(lambda: not processes_mentioning(f"{tmp_path}/"))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.real_node
@pytest.mark.slow
def test_a_command_runs_beside_two_real_nodes_with_no_route_out():
    require(RealPlatform, "the real platform")
    script = "kubectl get nodes -o name; ip route show default; exit 7"
    command = [sys.executable, "-m", "sandbox", "run", "--real", "--", "sh", "-c", script]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}

    done = subprocess.run(command, env=environment, capture_output=True, text=True)

    assert done.returncode == 7, done.stderr
    assert [line.partition("/")[0] for line in done.stdout.splitlines()] == ["node", "node"]
