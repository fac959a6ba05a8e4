"""Real containers under a real kubelet."""

import re

import pytest
import yaml

from ansible_collections.slipway.k8s.plugins.module_utils.common.feedback import Feedback
from sandbox import RealNodeCluster, eventually
from support.addons import addon, column, statuses
from support.engine import Engine, actions, in_background
from support.objects import CustomKind, deployment, job, manifest, pod, secret, workload

pytestmark = pytest.mark.real_node

PROMPT_EXIT = {"terminationGracePeriodSeconds": 1}
# A script that goes on when `tell` is called.
UNTIL_TOLD = (
    r"mkdir -p /www/cgi-bin; printf '#!/bin/sh\necho; echo done; touch /www/go' > /www/cgi-bin/go; "
    "chmod +x /www/cgi-bin/go; httpd -p 80 -h /www; touch /www/up; until test -e /www/go; do sleep 1; done; sleep 1"
)


def pod_of(api, app):
    [found] = api.list("v1", "Pod", "default", labelSelector=f"app={app}")
    return found["metadata"]["name"]


def tell(api, name):
    api.request("GET", f"/api/v1/namespaces/default/pods/{name}/proxy/cgi-bin/go")


def runs(script, **container):
    return {"image": RealNodeCluster.image, "command": ["sh", "-c", script], **container}


def probe(command):
    return {"exec": {"command": ["sh", "-c", command]}, "periodSeconds": 1}


BROKEN = {
    "crash": (
        {"container": runs("echo cannot open /etc/shop/config.yaml; exit 3", readinessProbe=probe("false"))},
        r'container "app" (is in CrashLoopBackOff|has failed) \(exit code 3, \d+ restarts?\).*\n'
        r" +log: cannot open /etc/shop/config.yaml",
    ),
    "pull": (
        {"container": {"image": "127.0.0.1:1/missing:1"}},
        r'cannot pull the image "127.0.0.1:1/missing:1"(.|\n)*connection refused',
    ),
    "probe": (
        {"container": runs("sleep 3600", readinessProbe=probe("echo database is away; false"))},
        r"is running but not ready\n +event: Unhealthy: Readiness probe failed: database is away",
    ),
    "init": (
        {
            "container": runs("sleep 3600"),
            "pod_spec": {"initContainers": [runs("echo migration 7 failed; exit 5", name="migrate")]},
        },
        r'init container "migrate" .*exit code 5.*\n +log: migration 7 failed',
    ),
    "variable": (
        {"container": runs("sleep 3600", envFrom=[{"configMapRef": {"name": "settings"}}])},
        r'configmap "settings" not found',
    ),
    "volume": (
        {
            "container": runs("sleep 3600", volumeMounts=[{"name": "files", "mountPath": "/files"}]),
            "pod_spec": {"volumes": [{"name": "files", "configMap": {"name": "files"}}]},
        },
        r'event: FailedMount: .*configmap "files" not found',
    ),
    "unschedulable": (
        {"container": runs("sleep 3600", resources={"requests": {"cpu": 4096}})},
        r"cannot be scheduled: 0/1 nodes are available: 1 Insufficient cpu",
    ),
}


@pytest.fixture(scope="module", autouse=True)
def broken_deployments(real_cluster):
    """They take a while to fail, so all start at once."""
    for name, (options, _expected) in BROKEN.items():
        real_cluster.api.create(deployment(name, **options))
    yield
    for name in BROKEN:
        real_cluster.api.delete("apps/v1", "Deployment", name, "default")


@pytest.fixture
def engine(cluster):
    return Engine(kubeconfig=cluster.kubeconfig)


def test_a_rolling_update_returns_only_when_the_new_pods_serve(engine, api):
    for version in ("one", "two"):
        script = f"sleep 2; mkdir /www; echo {version} > /www/index.html; exec httpd -f -p 80 -h /www"
        container = runs(script, readinessProbe={"httpGet": {"port": 80}, "periodSeconds": 1})
        engine.apply(deployment("web", container=container, pod_spec=PROMPT_EXIT, replicas=2), wait=True)
        pods = [each["metadata"] for each in api.list("v1", "Pod", "default", labelSelector="app=web")]
        staying = [each["name"] for each in pods if "deletionTimestamp" not in each]
        pages = [api.request("GET", f"/api/v1/namespaces/default/pods/{name}/proxy/") for name in staying]
        assert pages == [{"message": f"{version}\n"}] * 2


def test_a_failed_job_ends_the_wait_at_once(engine):
    body = job("migrate", container=runs("echo table orders is locked; exit 9"))
    message = engine.apply(body, wait=True, wait_timeout=3600, fails=True)["msg"]
    assert message.startswith("Job default/migrate has failed")
    assert re.search(r"exit code 9.*\n +log: table orders is locked", message)


def test_a_secret_that_a_container_prints_is_masked(engine):
    body = job(
        "careless", container=runs('echo "bad login $password"; exit 1', envFrom=[{"secretRef": {"name": "db"}}])
    )
    message = engine.apply(body, secret("db", {"password": "marker-7Qx9"}), wait=True, fails=True)["msg"]
    assert "log: bad login ****" in message


def test_a_static_pod_that_is_removed_and_comes_back_is_awaited(cluster, engine):
    path = cluster.nodes[0].static_pods / "manager.yaml"
    text = yaml.safe_dump(pod("manager", namespace="kube-system", container=runs("sleep 3600"), **PROMPT_EXIT))
    selection = {"namespace": "kube-system", "label_selectors": ["app=manager"], "return_resources": True}
    path.write_text(text)
    [first] = engine.wait(**selection)["resources"]
    path.unlink()
    engine.wait(**selection, state="absent")

    feedback = Feedback()
    waiting = in_background(engine.wait, **selection, feedback=feedback)
    eventually(lambda: "nothing matches" in str(feedback.progress()))
    path.write_text(text)
    [second] = waiting.result()["resources"]
    assert second["metadata"]["uid"] != first["metadata"]["uid"]


def test_max_restarts_ends_the_wait_for_a_crashing_workload(engine):
    message = engine.wait(kind="Deployment", name="crash", max_restarts=0, wait_timeout=3600, fails=True)["msg"]
    assert "during the wait, and max_restarts is 0" in message.splitlines()[0]


def test_max_restarts_tells_of_a_crash_after_which_the_container_runs_again(engine, api):
    script = f"test -e /www/go && exec sleep 3600; {UNTIL_TOLD}; echo lost the lease; exit 7"
    container = runs(
        script, readinessProbe=probe("test -e /www/up"), volumeMounts=[{"name": "www", "mountPath": "/www"}]
    )
    pod_spec = {"volumes": [{"name": "www", "emptyDir": {}}]}
    engine.apply(deployment("once", container=container, pod_spec=pod_spec), wait=True)
    feedback = Feedback()
    options = {"max_restarts": 0, "min_ready_seconds": 3600, "wait_timeout": 60}
    waiting = in_background(engine.wait, kind="Deployment", name="once", **options, feedback=feedback, fails=True)
    eventually(lambda: "ready for less" in str(feedback.progress()))

    tell(api, pod_of(api, "once"))

    assert re.search(r"max_restarts is 0.*exit code 7(.|\n)*log: lost the lease", waiting.result()["msg"])


def test_a_pod_keeps_its_rights_until_it_has_stopped(engine, api):
    container = runs(f"trap '' TERM; {UNTIL_TOLD}", readinessProbe=probe("test -e /www/up"))
    pod_spec = {"serviceAccountName": "slow", "terminationGracePeriodSeconds": 3600}
    objects = [manifest("v1", "ServiceAccount", "slow"), deployment("slow", container=container, pod_spec=pod_spec)]
    engine.apply(*objects, bundle="slow", wait=True, wait_timeout=60)
    name, teardown = pod_of(api, "slow"), {"bundle": "slow", "state": "absent", "wait": True}

    for _run in range(2):
        result = engine.apply(**teardown, wait_timeout=2, fails=True)
        assert f"pod {name}: it is still stopping on node" in result["msg"]
        assert api.list("v1", "ServiceAccount", "default", fieldSelector="metadata.name=slow")

    tell(api, name)
    engine.apply(**teardown, wait_timeout=30)
    assert not api.list("v1", "Pod", "default", labelSelector="app=slow")
    assert not api.list("v1", "ServiceAccount", "default", fieldSelector="metadata.name=slow")


def test_a_teardown_leaves_an_addon_until_the_pods_that_need_it_have_stopped(engine, api):
    container = runs(f"trap '' TERM; {UNTIL_TOLD}", readinessProbe=probe("test -e /www/up"))
    user = deployment("user", container=container, pod_spec={"terminationGracePeriodSeconds": 3600})
    addons = [addon("needed"), addon("user", user, needs=["needed"])]
    engine.addons(*addons)
    name = pod_of(api, "user")

    result = engine.addons(*addons, state="absent", defaults={"wait_timeout": 2}, fails=True)
    assert statuses(result) == {"needed": "skipped", "user": "failed"}
    assert column(result["addons"], "deleted") == {"needed": 0, "user": 0}

    tell(api, name)
    assert set(statuses(engine.addons(*addons, state="absent")).values()) == {"removed"}
    assert not api.list("v1", "Pod", "default", labelSelector="app=user")


def test_a_teardown_waits_for_the_pods_that_go_with_a_custom_resource_and_for_no_others(engine, api):
    kind, feedback = CustomKind(), Feedback()
    engine.apply(kind.definition, kind("stays"))
    engine.apply(kind("goes"), manifest("v1", "ServiceAccount", "used"), bundle="owner")

    def owned_by(body, *names):
        uids = {name: api.get(kind.api_version, kind.kind, name, "default")["metadata"]["uid"] for name in names}
        owners = [
            {"apiVersion": kind.api_version, "kind": kind.kind, "name": name, "uid": uids[name]} for name in names
        ]
        return {**body, "metadata": {**body["metadata"], "ownerReferences": owners}}

    container = runs(f"trap '' TERM; {UNTIL_TOLD}", readinessProbe=probe("test -e /www/up"))
    slow = deployment("owned", container=container, pod_spec={"terminationGracePeriodSeconds": 3600})
    shared = deployment("shared", container=runs("sleep 3600"), pod_spec=PROMPT_EXIT)
    engine.apply(owned_by(slow, "goes"), owned_by(shared, "goes", "stays"), wait=True, wait_timeout=60)
    name = pod_of(api, "owned")

    teardown = in_background(
        engine.apply, bundle="owner", state="absent", wait=True, wait_timeout=120, feedback=feedback
    )
    eventually(lambda: f"{name} is not gone: it is being deleted" in str(feedback.progress()))
    assert api.list("v1", "ServiceAccount", "default", fieldSelector="metadata.name=used")
    tell(api, name)

    assert actions(teardown.result()) == {"goes": "deleted", "used": "deleted"}
    assert not api.list("v1", "Pod", "default", labelSelector="app=owned")
    assert pod_of(api, "shared")


def test_an_upgrade_that_dies_after_a_moment_and_has_no_probe_is_rolled_back(engine, api):
    def worker(script):
        return deployment("worker", container=runs(script), pod_spec=PROMPT_EXIT)

    engine.apply(worker("sleep 3600"), wait=True)
    bad = worker("sleep 3; echo unknown flag; exit 2")

    result = engine.apply(bad, wait=True, wait_timeout=5, rollback=True, fails=True)

    assert "log: unknown flag" in result["msg"]
    assert actions(result) == {"worker": "rolled_back"}
    assert "3600" in str(api.get("apps/v1", "Deployment", "worker", "default")["spec"])


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_a_container_that_has_only_just_started_again_is_not_ready(engine, api, kind):
    name = f"again-{kind.lower()}"
    script = "test -e /kept/ran && exec sleep 3600; touch /kept/ran; exit 1"
    container = runs(script, volumeMounts=[{"name": "kept", "mountPath": "/kept"}])
    pod_spec = {"volumes": [{"name": "kept", "emptyDir": {}}], **PROMPT_EXIT}
    body = workload(kind, name, container=container, pod_spec=pod_spec)
    engine.addons(addon(name, body, wait=False))
    restarted = {"/status/containerStatuses/0/restartCount": 1, "/status/containerStatuses/0/ready": True}
    engine.wait(label_selectors=[f"app={name}"], fields=restarted)
    engine.wait(kind=kind, name=name, fields={"/status/availableReplicas": 1})

    assert "has only just restarted" in engine.addons(addon(name, body), drift=True, fails=True)["msg"]
    assert "has only just restarted" in engine.wait(kind=kind, name=name, wait_timeout=0, fails=True)["msg"]


@pytest.mark.parametrize("name", BROKEN)
def test_the_failure_names_the_root_cause(engine, name):
    def names_it():
        message = engine.wait(kind="Deployment", name=name, wait_timeout=0.5, fails=True)["msg"]
        print(message)
        return re.search(BROKEN[name][1], message)

    eventually(names_it)


def test_an_upgrade_to_a_crashing_container_is_rolled_back(engine, api):
    def web(script):
        container = runs(script, readinessProbe=probe("test -e /ready"))
        return deployment("shop", container=container, pod_spec=PROMPT_EXIT, progressDeadlineSeconds=8)

    good = web("touch /ready; sleep 3600")
    engine.apply(good)
    engine.wait(kind="Deployment", name="shop", fields={"/status/availableReplicas": 1})

    result = engine.apply(web("echo cannot read the new schema; exit 3"), wait=True, rollback=True, fails=True)

    assert "log: cannot read the new schema" in result["msg"]
    assert result["msg"].endswith("Rolled back 1 object.")
    assert api.get("apps/v1", "Deployment", "shop")["status"]["updatedReplicas"] == 1
    assert not engine.apply(good, wait=True)["changed"]
