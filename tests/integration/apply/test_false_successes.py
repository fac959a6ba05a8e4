"""A task succeeds only if the cluster then has what the manifest says."""

import copy

import pytest

from sandbox import eventually
from support.engine import actions, assert_unchanged
from support.objects import CustomKind, deployment, job, manifest, pod_template, service, workload


def cron_job(**pod_spec):
    template = pod_template("a", restartPolicy="Never", **pod_spec)
    spec = {"schedule": "0 0 1 1 *", "suspend": True, "jobTemplate": {"spec": {"template": template}}}
    return manifest("batch/v1", "CronJob", "a", spec=spec)


@pytest.mark.parametrize(
    "make",
    [
        lambda **pod_spec: deployment("a", replicas=0, pod_spec=pod_spec),
        lambda **pod_spec: workload("StatefulSet", "a", replicas=0, pod_spec=pod_spec),
        cron_job,
    ],
    ids=["Deployment", "StatefulSet", "CronJob"],
)
def test_pods_use_the_default_service_account_once_theirs_is_dropped(engine, proxy, live, make):
    engine.apply(make(serviceAccountName="admin"))
    for check in (True, False):
        assert actions(engine.apply(make(), check=check)) == {"a": "updated"}
    spec = live(make())["spec"]
    pod_spec = spec.get("jobTemplate", {"spec": spec})["spec"]["template"]["spec"]
    assert {pod_spec.get(key, "default") for key in ("serviceAccountName", "serviceAccount")} == {"default"}
    assert_unchanged(engine, proxy, make())


@pytest.mark.parametrize("manager", ["k9s", "Mozilla"])
def test_scaling_with_any_tool_is_drift_where_no_autoscaler_exists(engine, proxy, live, edit, manager):
    body = deployment("a", replicas=1)
    engine.apply(body)
    edit(body, {"spec": {"replicas": 3}}, manager=manager, subresource="scale")
    for check in (True, False):
        assert actions(engine.apply(body, check=check)) == {"a": "updated"}
    assert live(body)["spec"]["replicas"] == 1
    assert_unchanged(engine, proxy, body)


def test_a_job_that_vanished_unobserved_runs_again_when_it_is_awaited(app, live):
    migration = job("migrate", "failed", ttlSecondsAfterFinished=1)
    app.apply(migration)
    eventually(lambda: live(migration) is None)
    result = app.apply(migration, wait=True, wait_timeout=30, fails=True)
    assert actions(result) == {"migrate": "created"}


def test_a_service_that_is_no_longer_headless_is_recreated_with_an_address(engine, proxy, live):
    engine.apply(service("a", clusterIP="None"))
    for check in (True, False):
        assert actions(engine.apply(service("a"), recreate=True, check=check)) == {"a": "recreated"}
    assert live(service("a"))["spec"]["clusterIP"] != "None"
    assert_unchanged(engine, proxy, service("a"), recreate=True)


def test_a_service_that_is_no_longer_headless_is_refused_without_recreate(engine, proxy):
    engine.apply(service("a", clusterIP="None"))
    proxy.clear()
    for check in (True, False, False):
        assert "clusterIP" in engine.apply(service("a"), check=check, fails=True)["msg"]
    assert proxy.writes() == []


@pytest.mark.parametrize(("old", "new"), [("Namespaced", "Cluster"), ("Cluster", "Namespaced")])
def test_the_resources_of_a_recreated_crd_exist_afterwards(engine, proxy, api, namespace, old, new):
    kind = CustomKind(scope=old)
    engine.apply(kind.definition, kind("w"))
    definition = copy.deepcopy(kind.definition)
    definition["spec"]["scope"] = new
    result = engine.apply(definition, kind("w"), recreate=True, allow_data_loss=True)
    assert actions(result)[kind.name] == "recreated"
    stored = api.request("GET", f"/apis/{kind.api_version}/widgets")["items"]
    places = [(each["metadata"].get("namespace"), each["metadata"]["name"]) for each in stored]
    assert places == [(namespace if new == "Namespaced" else None, "w")], result["msg"]
    assert actions(result)["w"] in ("created", "recreated")
    assert_unchanged(engine, proxy, definition, kind("w"))
