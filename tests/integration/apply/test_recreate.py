"""Replacing an object whose immutable field has changed."""

import json
from functools import partial

import pytest

from sandbox import LoseReply, eventually
from support.engine import actions, assert_unchanged
from support.objects import (
    CustomKind,
    claim,
    config_map,
    deployment,
    job,
    manifest,
    role_with_binding,
    secret,
    service,
    workload,
)


def frozen(value, **fields):
    return config_map("a", {"key": value}, immutable=True, **fields)


def relabelled(body):
    body["spec"]["selector"]["matchLabels"]["tier"] = body["spec"]["template"]["metadata"]["labels"]["tier"] = "new"
    return body


def binding(role):
    link = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role}
    return manifest("rbac.authorization.k8s.io/v1", "RoleBinding", "a", roleRef=link)


IMMUTABLE = {
    "ConfigMap": (frozen("1"), frozen("2")),
    "Secret type": (secret("a", {"key": "1"}), secret("a", {"key": "1"}, type="example.org/other")),
    "selector": (deployment("a", replicas=0), relabelled(deployment("a", replicas=0))),
    "Job": (job("a", suspend=True), job("a", container={"args": ["new"]}, suspend=True)),
    "StatefulSet": (
        workload("StatefulSet", "a", replicas=0),
        workload("StatefulSet", "a", replicas=0, serviceName="x"),
    ),
    "headless Service": (service("a"), service("a", clusterIP="None")),
    "role of a binding": (binding("view"), binding("edit")),
}


@pytest.mark.versions
@pytest.mark.parametrize(("old", "new"), IMMUTABLE.values(), ids=IMMUTABLE)
def test_an_immutable_change_fails_is_predicted_and_is_recreated(engine, live, old, new):
    engine.apply(old)
    uid = live(old)["metadata"]["uid"]

    refusal = engine.apply(new, fails=True)
    assert "set `recreate: true`" in refusal["msg"]
    assert refusal["objects"][0]["attempts"] == 1

    predicted = engine.apply(new, recreate=True, check=True, diff=True)
    assert actions(predicted) == {"a": "recreated"}
    assert predicted["diff"][0]["before"] != predicted["diff"][0]["after"]
    assert live(old)["metadata"]["uid"] == uid

    assert actions(engine.apply(new, recreate=True)) == {"a": "recreated"}
    assert live(new)["metadata"]["uid"] != uid
    assert not engine.apply(new, recreate=True)["changed"]


def test_a_field_that_a_crd_declares_immutable_is_recreated(engine):
    size = {"type": "integer", "x-kubernetes-validations": [{"rule": "self == oldSelf", "message": "is immutable"}]}
    kind = CustomKind(spec_schema={"type": "object", "properties": {"size": size}})
    engine.apply(kind.definition, kind("a"))
    assert actions(engine.apply(kind("a", {"size": 2}), recreate=True)) == {"a": "recreated"}


@pytest.mark.parametrize(
    "new",
    [deployment("a", replicas=-1), relabelled(deployment("a", replicas=-1))],
    ids=["invalid", "immutable and invalid"],
)
def test_nothing_is_deleted_for_an_invalid_successor(engine, proxy, new):
    engine.apply(deployment("a", replicas=0))
    proxy.clear()
    assert "spec.replicas" in engine.apply(new, recreate=True, fails=True)["msg"]
    assert proxy.writes() == []


def test_nothing_is_deleted_if_the_successor_may_not_be_created(engine, proxy, namespace):
    engine.apply(frozen("1"), *role_with_binding("half", [("", ["configmaps"], ["get", "patch", "delete"])], namespace))
    proxy.clear()
    attempt = partial(engine.apply, frozen("2"), recreate=True, impersonate_user="half", fails=True)
    eventually(lambda: 'cannot create resource "configmaps"' in attempt()["msg"])
    assert proxy.writes() == []


def test_the_deletion_names_the_uid_that_was_examined(engine, proxy, live):
    engine.apply(frozen("1"))
    uid = live(frozen("1"))["metadata"]["uid"]
    engine.apply(frozen("2"), recreate=True)
    [deletion] = [write for write in proxy.writes() if write.method == "DELETE"]
    assert json.loads(deletion.body)["preconditions"] == {"uid": uid}


def test_a_recreation_survives_lost_replies(engine, proxy, live):
    engine.apply(frozen("1"))
    proxy.intercept(lambda request: LoseReply() if request.is_write else None)
    assert actions(engine.apply(frozen("2"), recreate=True)) == {"a": "recreated"}
    assert live(frozen("2"))["data"] == {"key": "2"}


def test_a_pvc_is_recreated_only_with_allow_data_loss(engine):
    engine.apply(claim("a"))
    new = claim("a", accessModes=["ReadWriteMany"])
    assert "`allow_data_loss` is not set" in engine.apply(new, recreate=True, fails=True)["msg"]
    assert actions(engine.apply(new, recreate=True, allow_data_loss=True)) == {"a": "recreated"}


def test_an_object_marked_keep_is_not_recreated(engine):
    keep = {"helm.sh/resource-policy": "keep"}
    engine.apply(frozen("1", annotations=keep))
    assert "helm.sh/resource-policy: keep" in engine.apply(frozen("2"), recreate=True, fails=True)["msg"]


def test_a_job_does_not_inherit_the_uid_in_its_ignored_labels(engine):
    old, new = IMMUTABLE["Job"]
    engine = engine.but(recreate=True, ignore_fields=[{"paths": ["/spec/template/metadata/labels"]}])
    engine.apply(old)
    assert actions(engine.apply(new)) == {"a": "recreated"}


def test_a_job_that_has_failed_runs_again_with_recreate(engine, live):
    migration = job("migrate", "failed")
    engine.apply(migration, wait=True, fails=True)
    eventually(lambda: any(each["type"] == "Failed" for each in live(migration)["status"]["conditions"]))
    first = live(migration)["metadata"]["uid"]
    assert actions(engine.apply(migration)) == {"migrate": "unchanged"}
    for check in (True, False):
        assert actions(engine.apply(migration, recreate=True, check=check)) == {"migrate": "recreated"}
    assert live(migration)["metadata"]["uid"] != first


def test_a_job_that_has_succeeded_does_not_run_again_with_recreate(engine, proxy):
    engine.apply(job("migrate"), wait=True)
    assert_unchanged(engine, proxy, job("migrate"), recreate=True)
