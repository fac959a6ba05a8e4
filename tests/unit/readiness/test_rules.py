import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.readiness.rules import judge
from ansible_collections.slipway.k8s.plugins.module_utils.readiness.verdict import Facts

CUSTOM = "example.org/v1"


def state(kind, spec=None, *, api_version="apps/v1", metadata=None, **status):
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {"name": "a", "generation": 2, **(metadata or {})},
        "spec": spec or {},
        "status": {"observedGeneration": 2, **status},
    }


def when(name, status="True", **fields):
    return {"type": name, "status": status, **fields}


def replicas(kind, spec, total, updated, available, **status):
    counts = {"replicas": total, "updatedReplicas": updated, "availableReplicas": available}
    return state(kind, {"replicas": 2, **spec}, **counts, **status)


def edited_at(minute):
    entry = {"time": f"2020-01-01T00:{minute}:00Z", "fieldsV1": {"f:spec": {"f:template": {}}}}
    return {"managedFields": [entry]}


def daemons(wanted, updated, available, spec=None):
    counts = {"desiredNumberScheduled": wanted, "updatedNumberScheduled": updated, "numberAvailable": available}
    return state("DaemonSet", spec, **counts)


def custom(*conditions, **status):
    return state("Widget", api_version=CUSTOM, conditions=list(conditions), **status)


def core(kind, spec=None, **status):
    return state(kind, spec, api_version="v1", **status)


DEADLINE = [when("Progressing", "False", reason="ProgressDeadlineExceeded", lastUpdateTime="2020-01-01T00:10:00Z")]
ON_DELETE = {"updateStrategy": {"type": "OnDelete"}}
PARTITION = {"updateStrategy": {"rollingUpdate": {"partition": 1}}}
CONTROLLED = {"ownerReferences": [{"controller": True}]}

CASES = [
    (replicas("Deployment", {}, 2, 2, 2), "ready", "2 of 2 replicas available"),
    (replicas("Deployment", {}, 2, 2, 1), "pending", "1 of 2 replicas available"),
    (replicas("Deployment", {}, 3, 1, 2), "pending", "1 of 2 replicas updated"),
    (replicas("Deployment", {}, 3, 2, 2), "pending", "1 replica not available yet, with 1 old replica"),
    (replicas("Deployment", {}, 3, 2, 3), "pending", "1 old replica still running"),
    (replicas("Deployment", {}, 3, 1, 0), "pending", "no replica available, and 1 of 2 replicas updated"),
    (replicas("Deployment", {}, 2, 2, 2, observedGeneration=1), "pending", "has not seen the latest change"),
    (replicas("Deployment", {}, 0, 0, 0, observedGeneration=None), "pending", "has not seen the latest change"),
    (replicas("Deployment", {"replicas": 0}, 0, 0, 0), "ready", "0 of 0"),
    (replicas("Deployment", {"replicas": 0}, 1, 1, 1), "pending", "1 surplus replica"),
    (replicas("Deployment", {"paused": True}, 2, 0, 2), "ready", "paused"),
    (replicas("Deployment", {"paused": True}, 2, 0, 1), "pending", "paused, with 1 of 2"),
    (replicas("Deployment", {}, 2, 2, 0, conditions=DEADLINE), "failed", "ProgressDeadlineExceeded"),
    (replicas("Deployment", {}, 2, 2, 0, conditions=DEADLINE, observedGeneration=1), "pending", "latest change"),
    (replicas("Deployment", {}, 3, 2, 2, conditions=DEADLINE, metadata=edited_at("09")), "failed", "1 old replica"),
    (replicas("Deployment", {}, 3, 2, 2, conditions=DEADLINE, metadata=edited_at("10")), "pending", "1 old replica"),
    (replicas("ReplicaSet", {}, 2, 0, 2), "ready", "2 of 2"),
    (replicas("ReplicaSet", {}, 0, 0, 0, conditions=[when("ReplicaFailure", message="quota")]), "pending", "quota"),
    (replicas("StatefulSet", {}, 2, 2, 2), "ready", "2 of 2"),
    (replicas("StatefulSet", {}, 2, 1, 2), "pending", "1 of 2 replicas updated"),
    (replicas("StatefulSet", ON_DELETE, 2, 0, 2), "ready", "2 of 2"),
    (replicas("StatefulSet", PARTITION, 2, 1, 2), "ready", "2 of 2"),
    (replicas("StatefulSet", PARTITION, 2, 0, 2), "pending", "0 of 1 replica updated"),
    (daemons(3, 3, 3), "ready", "3 of 3 pods available"),
    (daemons(3, 2, 3), "pending", "2 of 3 pods updated"),
    (daemons(3, 3, 2), "pending", "2 of 3 pods available"),
    (daemons(3, 0, 3, ON_DELETE), "ready", "3 of 3"),
    (daemons(0, 0, 0), "ready", "no node"),
    (state("Job", api_version="batch/v1", active=1), "pending", "0 of 1 completion, 1 active"),
    (state("Job", {"suspend": True}, api_version="batch/v1"), "ready", "suspended"),
    (state("Job", api_version="batch/v1", conditions=[when("Complete")]), "ready", "completed"),
    (state("Job", api_version="batch/v1", conditions=[when("FailureTarget", reason="Backoff")]), "failed", "Backoff"),
    (core("Pod", phase="Running", conditions=[when("Ready")]), "ready", "ready"),
    (core("Pod", phase="Succeeded"), "ready", "completed"),
    (core("Pod", phase="Failed", reason="Evicted"), "failed", "Evicted"),
    (core("Pod", phase="Failed", reason="Evicted", metadata=CONTROLLED), "pending", "Evicted"),
    (core("Pod", conditions=[when("PodScheduled", "False", message="no room")]), "pending", "no room"),
    (core("PersistentVolumeClaim", phase="Bound"), "ready", "Bound"),
    (core("PersistentVolumeClaim", phase="Pending"), "pending", "not bound"),
    (core("PersistentVolumeClaim", phase="Lost"), "failed", "lost"),
    (core("Service", {"type": "NodePort"}), "ready", "exists"),
    (core("Service", {"type": "LoadBalancer"}, loadBalancer={}), "pending", "no address"),
    (core("Service", {"type": "LoadBalancer"}, loadBalancer={"ingress": [{"hostname": "lb"}]}), "ready", "address"),
    (core("Namespace", phase="Active"), "ready", "Active"),
    (core("Node", conditions=[when("Ready", "Unknown", reason="Silent")]), "pending", "Ready is Unknown (Silent)"),
    (core("ConfigMap", metadata={"deletionTimestamp": "x", "finalizers": ["a/b"]}), "pending", "finalizer a/b"),
    (state("APIService", conditions=[when("Available", "False")]), "pending", "Available is False"),
    (state("CustomResourceDefinition", conditions=[when("Established")]), "ready", "Established"),
    (state("CustomResourceDefinition"), "pending", "no Established condition"),
    (state("CustomResourceDefinition", conditions=[when("NamesAccepted", "False")]), "failed", "NamesAccepted"),
    (custom(when("Ready")), "ready", "Ready is True"),
    (custom(when("Available")), "ready", "Available is True"),
    (custom(when("Ready", "False"), when("Available")), "pending", "Ready is False"),
    (custom(when("Ready"), when("Reconciling")), "pending", "Reconciling is True"),
    (custom(when("Reconciling"), when("Stalled")), "failed", "Stalled is True"),
    (custom(when("Stalled", observedGeneration=1)), "pending", "latest change"),
    (custom(when("Ready", observedGeneration=1)), "pending", "latest change"),
    (custom(when("Ready"), observedGeneration="1"), "pending", "latest change"),
    (custom("nonsense", {"type": 7}), "ready", "assumed"),
    (state("Service", api_version="serving.example.org/v1", conditions=[when("Ready", "False")]), "pending", "Ready"),
]


@pytest.mark.parametrize(
    ("body", "status", "reason"), CASES, ids=[f"{body['kind']} {status} {reason}" for body, status, reason in CASES]
)
def test_verdict(body, status, reason):
    verdict = judge(body, Facts())
    assert verdict.status.value == status
    assert reason in verdict.reason


@pytest.mark.parametrize(
    ("age", "has_subresource", "status"), [(9, True, "pending"), (10, True, "ready"), (0, False, "ready")]
)
def test_a_custom_resource_gets_ten_seconds_for_its_first_status(age, has_subresource, status):
    body = {"apiVersion": CUSTOM, "kind": "Widget", "metadata": {"name": "a"}}
    assert judge(body, Facts(age=age, has_status_subresource=has_subresource)).status.value == status


@pytest.mark.parametrize("kind", ["ReplicaSet", "StatefulSet", "DaemonSet"])
@pytest.mark.parametrize(("observed", "status"), [(None, "pending"), (2, "ready")])
def test_a_workload_with_no_pods_is_ready_only_once_its_controller_has_seen_it(kind, observed, status):
    assert judge(state(kind, {"replicas": 0}, observedGeneration=observed), Facts()).status.value == status


@pytest.mark.parametrize(
    "body",
    [core("Namespace"), core("Service", {"type": "LoadBalancer"}, loadBalancer={"ingress": [{}]})],
    ids=["Namespace", "Service"],
)
def test_a_status_that_is_not_filled_in_yet_is_pending(body):
    assert judge(body, Facts()).status.value == "pending"


@pytest.mark.parametrize(("age", "status"), [(69, "pending"), (70, "ready")])
def test_a_pod_that_crashed_is_ready_only_ten_seconds_after_its_restart(age, status):
    container = {
        "name": "app",
        "state": {"running": {"startedAt": "2020-01-01T00:01:00Z"}},
        "lastState": {"terminated": {"exitCode": 1}},
    }
    metadata = {"creationTimestamp": "2020-01-01T00:00:00Z"}
    pod = core("Pod", metadata=metadata, phase="Running", conditions=[when("Ready")], containerStatuses=[container])
    assert judge(pod, Facts(age=age)).status.value == status


@pytest.mark.parametrize(("promises_ready", "status"), [(None, "pending"), (False, "ready")])
def test_a_custom_resource_that_says_nothing_is_pending_until_its_crd_is_known(promises_ready, status):
    assert judge(custom(), Facts(promises_ready=promises_ready)).status.value == status
