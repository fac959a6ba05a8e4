"""Waiting for any kind, with the real controllers writing its status."""

import pytest

from sandbox import eventually
from support.engine import actions, in_background, reasons
from support.objects import (
    CustomKind,
    after,
    claim,
    config_map,
    deployment,
    job,
    manifest,
    pod,
    secret,
    service,
    unique,
    workload,
)


def conditions(*found, **status):
    return {"status": {"conditions": list(found), **status}}


@pytest.fixture
def widget(engine):
    kind = CustomKind(status=True)
    engine.apply(kind.definition, kind("a"))
    return kind("a")


def about(body):
    return {"kind": body["kind"], "api_version": body["apiVersion"], "name": body["metadata"]["name"]}


@pytest.mark.versions
def test_workloads_of_every_kind_turn_ready(engine):
    nowhere = {"nodeSelector": {"example.org/none": "true"}}
    result = engine.apply(
        *(workload(kind, kind.lower(), replicas=2) for kind in ("Deployment", "ReplicaSet", "StatefulSet")),
        workload("DaemonSet", "daemonset"),
        workload("DaemonSet", "no-nodes", pod_spec=nowhere),
        deployment("none", replicas=0),
        deployment("paused", paused=True),
        job("job"),
    )
    assert reasons(engine.wait(objects=result["objects"])) == {
        "deployment": "2 of 2 replicas available",
        "replicaset": "2 of 2 replicas available",
        "statefulset": "2 of 2 replicas available",
        "daemonset": "1 of 1 pod available",
        "no-nodes": "no node is meant to run it",
        "none": "0 of 0 replicas available",
        "paused": "its rollout is paused",
        "job": "it has completed",
    }


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet"])
def test_a_rollout_is_not_ready_on_the_strength_of_its_old_pods(engine, kind):
    engine.apply(workload(kind, "a"), wait=True)
    assert "is not ready" in engine.apply(workload(kind, "a", "unready"), wait=True, wait_timeout=1, fails=True)["msg"]


@pytest.mark.parametrize(
    "strategy", [{"type": "OnDelete"}, {"type": "RollingUpdate", "rollingUpdate": {"partition": 1}}], ids=str
)
def test_pods_that_a_strategy_leaves_alone_are_not_awaited(engine, strategy):
    for arguments in (["old"], ["new"]):
        body = workload("StatefulSet", "a", container={"args": arguments}, replicas=2, updateStrategy=strategy)
        assert engine.apply(body, wait=True, wait_timeout=60)["changed"]


def test_a_passed_progress_deadline_ends_the_wait(engine):
    result = engine.apply(
        deployment("a", "unready", progressDeadlineSeconds=1), wait=True, wait_timeout=3600, fails=True
    )
    assert "ProgressDeadlineExceeded" in result["msg"].splitlines()[0]
    assert engine.apply(deployment("a", progressDeadlineSeconds=600), wait=True)["changed"]


def test_a_rollback_is_not_failed_by_the_deadline_that_the_bad_rollout_passed(engine):
    good, bad = (deployment("a", state) for state in (None, "crashloop"))
    bad["spec"]["progressDeadlineSeconds"] = 1
    engine.apply(good, wait=True)
    assert "ProgressDeadlineExceeded" in engine.apply(bad, wait=True, fails=True)["msg"]
    assert engine.apply(good, wait=True)["changed"]


def test_a_job_that_has_only_started_is_not_ready(engine):
    started = job("a", "unready")
    eventually(lambda: "0 of 1 completion" in engine.apply(started, wait=True, wait_timeout=0.1, fails=True)["msg"])


@pytest.mark.parametrize(("state", "fails"), [("succeeded", False), ("failed", True)])
def test_a_job_that_its_ttl_removes_mid_wait_keeps_its_outcome(engine, begin, turn, api, namespace, state, fails):
    engine.apply(job("a", "unready", ttlSecondsAfterFinished=0))
    [running] = eventually(lambda: api.list("v1", "Pod", namespace))
    waiting = begin(kind="Job", name="a", fails=fails)
    turn(running["metadata"]["name"], state)
    assert ("has failed" in waiting.result()["msg"]) == fails


def test_a_job_that_had_failed_before_says_when_and_how_to_run_it_again(engine, live, namespace):
    body = job("a", "failed")
    dependent = config_map("later", annotations=after(f"batch/namespaces/{namespace}/Job/a"))
    assert "recreate" not in engine.apply(body, wait=True, fails=True)["msg"]
    [failure] = eventually(lambda: [each for each in live(body)["status"]["conditions"] if each["type"] == "Failed"])
    for result in (engine.apply(body, wait=True, fails=True), engine.apply(body, dependent, fails=True)):
        assert f"it failed at {failure['lastTransitionTime']}" in result["msg"]
        assert "`recreate: true`" in result["msg"]


@pytest.mark.parametrize(
    ("kind", "spec"), [("StatefulSet", {}), ("DaemonSet", {"updateStrategy": {"type": "OnDelete"}})], ids=str
)
def test_a_broken_pod_of_an_earlier_revision_must_be_deleted(engine, kind, spec):
    def says(*arguments, **options):
        return engine.wait(*arguments, **options, wait_timeout=0, fails=True)["msg"]

    engine.apply(workload(kind, "a", "imagepull", container={"image": "example.invalid/typo"}, **spec))
    eventually(lambda: "example.invalid/typo" in says(kind=kind, name="a"))
    assert "earlier revision" not in says(kind=kind, name="a")
    engine.apply(workload(kind, "a", **spec))
    eventually(lambda: "is of an earlier revision and must be deleted" in says(kind=kind, name="a"))
    assert "example.invalid/typo" not in says(kind=kind, name="a")
    assert "earlier revision" in says(label_selectors=["app=a"])


def test_a_pvc_may_wait_for_a_first_consumer_only_while_there_is_none(engine):
    name = unique()
    late = {"provisioner": "example.org/none", "volumeBindingMode": "WaitForFirstConsumer"}
    data = claim("data", storageClassName=name)
    engine.apply(manifest("storage.k8s.io/v1", "StorageClass", name, **late), data, wait=True)
    engine.apply(pod("user", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]))
    assert "not bound" in engine.wait(**about(data), wait_timeout=0, fails=True)["msg"]


def test_a_load_balancer_needs_an_address(engine, begin, edit):
    body = service("a", type="LoadBalancer")
    engine.apply(body)
    waiting = begin(kind="svc", name="a")
    edit(body, {"status": {"loadBalancer": {"ingress": [{"ip": "127.0.0.9"}]}}}, subresource="status")
    assert reasons(waiting.result()) == {"a": "its load balancer has an address"}


@pytest.mark.parametrize("word", ["Node", "nodes", "NO", "apiservices.apiregistration.k8s.io", "Namespace"])
def test_a_kind_is_found_by_any_of_its_names(engine, word):
    assert engine.wait(kind=word, name="default" if word == "Namespace" else "v1.apps" if "." in word else None)[
        "ready"
    ]


def test_a_kind_that_is_not_served_yet_means_not_yet(engine, proxy):
    kind = CustomKind(unique("Late").replace("-", ""))
    waiting = in_background(engine.wait, kind=kind.kind, poll_interval=0.05)
    eventually(lambda: sum(request.path == "/apis" for request in proxy.requests) > 1)
    engine.apply(kind.definition, kind("a"))
    assert waiting.result()["objects"][0]["api_version"] == kind.api_version


def test_a_custom_resource_with_no_status_yet_is_pending_at_first(engine, widget):
    assert "has not written a status yet" in engine.wait(**about(widget), wait_timeout=0, fails=True)["msg"]


@pytest.mark.parametrize("promise", ["schema", "column", None])
def test_a_crd_may_promise_a_status_without_the_subresource(engine, promise):
    kind = CustomKind()
    [version] = kind.definition["spec"]["versions"]
    if promise != "schema":
        del version["schema"]["openAPIV3Schema"]["properties"]["status"]
    if promise == "column":
        version["additionalPrinterColumns"] = [{"name": "Status", "type": "string", "jsonPath": ".status.phase"}]
    engine.apply(kind.definition, kind("a"))
    message = engine.wait(**about(kind("a")), wait_timeout=0, fails=bool(promise))["msg"]
    assert ("has not written a status yet" in message) == bool(promise)


def test_a_stalled_custom_resource_fails_unless_that_is_old_news(engine, widget, edit):
    stalled = {"type": "Stalled", "status": "True", "reason": "BadChart"}
    edit(widget, conditions(stalled, observedGeneration=1), subresource="status")
    assert "has failed: Stalled is True (BadChart)" in engine.wait(**about(widget), fails=True)["msg"]
    edit(widget, {"spec": {"size": 2}})
    assert engine.wait(**about(widget), wait_timeout=0, fails=True)["objects"][0]["status"] == "pending"


def test_a_condition_replaces_the_rule_of_the_kind(begin, widget, edit):
    waiting = begin(**about(widget), wait_condition={"type": "Degraded", "status": False, "reason": "Fine"})
    for reason in ("Unsure", "Fine"):
        found = {"type": "Degraded", "status": "False", "reason": reason}
        edit(widget, conditions(found, {"type": "Ready", "status": "False"}), subresource="status")
    assert waiting.result()["ready"]


def test_fields_are_compared_by_json_pointer(engine, begin, edit):
    engine.apply(config_map("a", labels={"a/b": "1"}))
    wanted = {"kind": "cm", "name": "a", "fields": {"/metadata/labels/a~1b": 2}}
    assert '/metadata/labels/a~1b is "1", not 2' in engine.wait(**wanted, wait_timeout=0, fails=True)["msg"]
    waiting = begin(**wanted)
    edit(config_map("a"), {"metadata": {"labels": {"a/b": "2"}}})
    assert waiting.result()["ready"]


def test_state_present_and_absent(engine, begin):
    waiting = begin(kind="Deployment", name="a", state="present")
    engine.apply(deployment("a", "unready"))
    assert waiting.result()["ready"]
    waiting = begin(kind="Deployment", name="a", state="absent")
    engine.apply(deployment("a"), state="absent")
    assert waiting.result()["ready"]


def test_return_resources_gives_whole_objects(engine, live):
    engine.apply(secret("a", {"key": "value"}))
    assert engine.wait(kind="Secret", name="a", return_resources=True)["resources"] == [live(secret("a", {}))]


def test_check_mode_looks_once_and_neither_blocks_nor_fails(engine, proxy):
    result = engine.wait(name="missing", check=True, wait_timeout=3600)
    assert (result["ready"], result["changed"]) == (False, False)
    assert sum(request.path.endswith("/pods") for request in proxy.requests) == 1


def test_apply_sends_everything_before_it_waits_and_skips_what_is_excluded(engine, live):
    bodies = [deployment("slow", "unready"), service("public", type="LoadBalancer"), deployment("fine")]
    result = engine.apply(*bodies, wait=True, wait_timeout=0, wait_exclude=[{"kind": "Service"}], fails=True)
    assert set(actions(result).values()) == {"created"}
    assert reasons(result)["slow"].startswith("not ready: ")
    assert "public" not in result["msg"]
    excluded = [{"kind": "Service", "name": "public"}, {"kind": "Deployment", "name": "slow"}]
    assert engine.apply(*bodies, wait=True, wait_exclude=excluded)["msg"] == "3 objects: 3 unchanged; all ready."


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"label_selectors": ["app in web"]}, "is not a selector"),
        ({"field_selectors": ["phase"]}, "is not a selector"),
        ({"field_selectors": ["spec.colour=red"]}, "field label not supported: spec.colour"),
        ({"name": "a", "objects": [{"kind": "Pod", "name": "a"}]}, "`objects` cannot be combined with `name`"),
        ({"objects": [{"kind": "Pod"}]}, "`objects[0]` needs a `kind` and a `name`"),
        ({"objects": []}, "an empty list is never ready"),
        ({"wait_timeout": -1}, "`wait_timeout`"),
        ({"name": ""}, "is not a valid `name`"),
        ({"readyz": True, "kind": "Pod"}, "`readyz` cannot be combined with `kind`"),
        ({"state": "absent", "condition": {"type": "Ready"}}, "cannot be combined with `condition`"),
        ({"fields": {"status.phase": "Bound"}}, "is not a JSON pointer"),
        ({"kind": "Deploymnt", "api_version": "apps/v1"}, "did you mean Deployment"),
        ({"impersonate_user": "nobody"}, 'cannot list resource "pods"'),
    ],
    ids=lambda value: "" if isinstance(value, dict) else value,
)
def test_a_wait_that_cannot_succeed_is_not_waited_out(engine, options, cause):
    assert cause in engine.wait(**{"wait_timeout": 3600, **options}, fails=True)["msg"]


def test_an_object_is_not_absent_for_being_asked_for_in_the_wrong_version(engine, widget):
    wrong = {**about(widget), "api_version": widget["apiVersion"] + "beta1"}
    eventually(lambda: "still exists" in engine.wait(**wrong, state="absent", wait_timeout=0, fails=None)["msg"])


def test_a_kind_that_is_not_served_is_absent_with_a_warning(engine):
    [warning] = engine.wait(kind="Lighthouse", state="absent")["warnings"]
    assert "Lighthouse" in warning
