"""Jobs that remove themselves: they run once for each input, and never pass for done when they are not."""

import pytest
import yaml

from sandbox import STATE_ANNOTATION, After, Respond, WatchGone, eventually
from support.addons import addon, statuses, written
from support.engine import actions, in_background, reasons
from support.objects import after, config_map, deployment, job, secret

A = config_map("a")
MIGRATION = job("migrate", ttlSecondsAfterFinished=0)


@pytest.fixture
def finish(api, namespace, edit):
    """Ends the one Job that is running, and returns once it is gone."""

    def end(outcome):
        [running] = eventually(lambda: api.list("v1", "Pod", namespace))
        edit(running, {"metadata": {"annotations": {STATE_ANNOTATION: outcome}}})
        eventually(lambda: not api.list("v1", "Pod", namespace) and not api.list("batch/v1", "Job", namespace))

    return end


@pytest.fixture
def web(namespace):
    return lambda **options: deployment(
        "web", replicas=0, annotations=after(f"batch/namespaces/{namespace}/Job/migrate"), **options
    )


def test_a_job_that_its_ttl_removed_runs_again_only_when_the_bundle_changes(app, proxy, live):
    migration = job("migrate", ttlSecondsAfterFinished=0)
    app.apply(A, migration, wait=True)
    eventually(lambda: live(migration) is None)
    proxy.clear()
    assert "its TTL removed it" in reasons(app.apply(A, migration, wait=True))["migrate"]
    assert proxy.writes() == []
    assert actions(app.apply(config_map("a", {"key": "new"}), migration))["migrate"] == "created"


def test_a_job_that_failed_before_its_ttl_removed_it_runs_again(app, live):
    migration = job("migrate", "failed", ttlSecondsAfterFinished=2)
    app.apply(migration, wait=True, fails=True)
    eventually(lambda: live(migration) is None)
    assert actions(app.apply(migration)) == {"migrate": "created"}


def test_a_dependency_that_fails_and_removes_itself_still_holds_back(app, proxy, namespace, finish):
    dependent = config_map("later", annotations=after(f"batch/namespaces/{namespace}/Job/migrate"))
    migration = job("migrate", "unready", ttlSecondsAfterFinished=0)
    for outcome, action in ("failed", "skipped"), ("succeeded", "created"):
        proxy.clear()
        applying = in_background(app.apply, dependent, migration, fails=outcome == "failed")
        eventually(lambda: any(each.path.endswith("/jobs") and each.status for each in proxy.requests))
        finish(outcome)
        assert actions(applying.result()) == {"later": action, "migrate": "created"}
        assert applying.result()["warnings"] == []


@pytest.mark.parametrize("wait", [True, False], ids=["by wait", "by depends-on"])
def test_a_job_that_was_awaited_in_vain_runs_again(app, web, finish, wait):
    bodies = [job("migrate", "unready", ttlSecondsAfterFinished=0), *([] if wait else [web()])]
    attempt = {"wait": wait, "wait_timeout": 0.3, "fails": True}
    app.apply(*bodies, **attempt)
    finish("failed")
    assert actions(app.apply(*bodies, **attempt)) == {"migrate": "created", **({} if wait else {"web": "skipped"})}


def test_a_job_that_a_new_secret_calls_for_comes_first_and_is_not_forgotten(app, proxy, live, web):
    app.apply(secret("s", {"key": "old"}), MIGRATION, web(), wait=True)
    eventually(lambda: live(MIGRATION) is None)
    bodies = [secret("s", {"key": "new"}), MIGRATION, web()]
    proxy.fail(Respond(400), method="PATCH", path_contains="/jobs/", times=1)
    assert actions(app.apply(*bodies, fails=True)) == {"s": "updated", "migrate": "failed", "web": "skipped"}
    assert actions(app.apply(*bodies)) == {"s": "unchanged", "migrate": "created", "web": "unchanged"}


def test_a_job_that_a_bundle_finds_running_counts_as_run(app, engine, finish):
    migration = job("migrate", "unready", ttlSecondsAfterFinished=0)
    engine.apply(migration)
    app.apply(migration)
    finish("succeeded")
    assert not app.apply(migration)["changed"]


@pytest.fixture
def lingering(app, live):
    """Applies a Job, and returns once its TTL has begun to remove it. A finalizer holds it there."""

    def apply(state):
        body = job("migrate", state, ttlSecondsAfterFinished=0)
        body["metadata"]["finalizers"] = ["example.org/hold"]
        app.apply(body)
        eventually(lambda: live(body)["metadata"].get("deletionTimestamp"))
        return body

    return apply


def test_a_job_that_its_ttl_is_still_removing_does_not_run_again(app, lingering):
    assert not app.apply(lingering("succeeded"), wait=True, retry_timeout=0)["changed"]


@pytest.mark.parametrize(("state", "status"), [("succeeded", "ready"), ("failed", "failed")])
def test_a_job_that_its_ttl_is_still_removing_keeps_its_outcome(engine, lingering, state, status):
    lingering(state)
    result = engine.wait(kind="Job", name="migrate", wait_timeout=0, fails=state == "failed")
    assert result["objects"][0]["status"] == status


def test_a_dependent_is_unchanged_while_its_job_rests(app, proxy, live, web):
    app.apply(MIGRATION, web(), wait=True)
    eventually(lambda: live(MIGRATION) is None)
    proxy.clear()
    assert not app.apply(MIGRATION, web(), wait=True)["changed"]
    assert written(proxy, "PATCH") == []


def test_mending_a_workload_runs_the_job_again(app, live, edit, web):
    app.apply(MIGRATION, web(), wait=True)
    eventually(lambda: live(MIGRATION) is None)
    edit(web(), {"spec": {"replicas": 1}})
    assert actions(app.apply(MIGRATION, web(), wait=True)) == {"migrate": "created", "web": "updated"}


def test_a_job_that_ran_in_another_bundle_meets_a_dependency(app, engine, live, web):
    app.apply(MIGRATION, wait=True)
    eventually(lambda: live(MIGRATION) is None)
    assert actions(engine.apply(web(), wait_timeout=0)) == {"web": "created"}
    app.apply(state="absent")
    assert "it does not exist" in engine.apply(web(), wait_timeout=0, fails=True)["msg"]


def test_a_gate_on_a_job_passes_once_it_is_gone(engine, namespace, live):
    gated = {"wait_for": [{"kind": "Job", "name": "migrate", "wait_timeout": 0}], "bundle_namespace": namespace}
    addons = [addon("schema", MIGRATION, **gated), addon("shop", needs=["schema"], **gated)]
    engine.addons(*addons)
    eventually(lambda: live(MIGRATION) is None)
    result = engine.addons(*addons)
    assert (statuses(result), result["changed"]) == ({"schema": "ready", "shop": "ready"}, False)


def test_a_job_that_a_gate_awaited_in_vain_runs_again(engine, namespace, finish):
    gated = {"wait_for": [{"kind": "Job", "name": "migrate", "wait_timeout": 0}], "bundle_namespace": namespace}
    schema = addon("schema", job("migrate", "unready", ttlSecondsAfterFinished=0), wait=False, **gated)
    engine.addons(schema, fails=True)
    finish("failed")
    assert engine.addons(schema, fails=True)["addons"][0]["created"] == 1


@pytest.fixture
def gone_at_once(proxy, api, namespace):
    """Holds back the reply to a Job's creation until its TTL has removed it, so that no list ever has it."""

    def until_gone(request):
        eventually(lambda: not api.get("batch/v1", "Job", request.path.rpartition("/")[2], namespace))

    proxy.intercept(lambda each: After(until_gone) if each.is_write and "/jobs/" in each.path else None)


def quick_job(state):
    body = job("migrate", state, ttlSecondsAfterFinished=0)
    body["metadata"]["labels"] = {"step": "schema"}
    return body


@pytest.mark.usefixtures("gone_at_once")
@pytest.mark.parametrize("state", ["succeeded", "failed"])
@pytest.mark.parametrize("route", ["apply", "depends-on", "wait", "gate", "gate by label", "other add-on"])
def test_a_job_that_no_list_ever_had_is_judged_by_how_it_ended(engine, namespace, web, route, state):
    body, fails, at = quick_job(state), state == "failed", {"bundle_namespace": namespace, "wait_timeout": 20}
    gate = {"kind": "Job", **({"label_selectors": ["step in (schema)"]} if "label" in route else {"name": "migrate"})}
    if route == "apply":
        result = engine.apply(body, wait=True, fails=fails)
    elif route == "depends-on":
        result = engine.apply(body, web(), fails=fails)
    elif route == "wait":
        result = engine.wait(objects=engine.apply(body)["objects"], fails=fails)
    elif route == "other add-on":
        later = addon("shop", web(), needs=["schema"], wait_for=[gate], **at)
        result = engine.addons(addon("schema", body, wait=False, **at), later, fails=fails)
    else:
        result = engine.addons(addon("schema", body, wait=False, wait_for=[gate], **at), fails=fails)
    assert ("BackoffLimitExceeded" in result["msg"], result["warnings"]) == (fails, [])


@pytest.mark.usefixtures("gone_at_once")
@pytest.mark.parametrize("helm", [4], indirect=True)
@pytest.mark.parametrize("state", ["succeeded", "failed"])
def test_a_hook_that_no_list_ever_had_is_judged_by_how_it_ended(app, helm, tmp_path, state):
    hook = quick_job(state)
    hook["metadata"]["annotations"] = {"helm.sh/hook": "pre-install"}
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: app, version: 1.0.0}")
    (tmp_path / "templates/all.yaml").write_text(yaml.safe_dump_all([hook, A]))
    result = app.apply(helm={"chart": str(tmp_path)}, fails=state == "failed")
    assert [each["action"] for each in result["hooks"]] == [state]


@pytest.mark.usefixtures("gone_at_once")
@pytest.mark.parametrize("fault", [WatchGone(), Respond(403)], ids=repr)
def test_a_job_whose_end_the_server_does_not_tell_is_not_ready(engine, proxy, fault):
    proxy.intercept(lambda each: fault if each.is_watch else None)
    assert "nobody saw it succeed" in engine.apply(quick_job("failed"), wait=True, fails=True)["msg"]


def test_a_job_that_is_deleted_while_it_runs_is_not_ready(engine, api, namespace, live):
    body = quick_job("unready")
    applied = engine.apply(body)
    api.request("DELETE", f"/apis/batch/v1/namespaces/{namespace}/jobs/migrate", {"propagationPolicy": "Background"})
    assert "deleted before it finished" in engine.wait(objects=applied["objects"], fails=True)["msg"]


@pytest.mark.parametrize(("state", "second"), [("succeeded", "unchanged"), ("failed", "created")])
def test_a_separate_wait_tells_the_record_how_the_job_ended(playbook, proxy, live, namespace, state, second):
    body, fails = quick_job(state), state == "failed"
    options = {"definition": body, "namespace": namespace, "bundle": "app", "bundle_namespace": namespace}
    tasks = [{"slipway.k8s.apply": options, "register": "app"}, {"slipway.k8s.wait": {"objects": "{{ app.objects }}"}}]
    playbook.run(tasks, fails=fails)
    eventually(lambda: live(body) is None)
    proxy.clear()
    assert actions(playbook.run(tasks, fails=fails).results[0]) == {"migrate": second}
    assert bool(proxy.writes()) == fails


def test_a_wait_that_may_not_write_the_record_warns_and_the_next_run_does_not_pass(app, engine, proxy, live):
    applied = app.apply(MIGRATION)
    proxy.fail(Respond(403, "no updates"), method="PUT", times=1)
    [warning] = engine.wait(objects=applied["objects"])["warnings"]
    assert "could not be noted" in warning
    eventually(lambda: live(MIGRATION) is None)
    assert "nobody saw it succeed" in engine.wait(objects=app.apply(MIGRATION)["objects"], fails=True)["msg"]
    assert actions(app.apply(MIGRATION)) == {"migrate": "created"}


def test_a_wait_in_check_mode_leaves_the_record_alone(app, engine, proxy, live):
    applied = app.apply(MIGRATION)
    eventually(lambda: live(MIGRATION) is None)
    proxy.clear()
    assert engine.wait(objects=applied["objects"], check=True)["ready"]
    assert proxy.writes() == []
