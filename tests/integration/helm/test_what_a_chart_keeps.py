"""The saved render never puts back a value that the chart would keep, or that its own hook has set."""

import pytest

from sandbox import ChartRepository
from support.addons import refused
from support.engine import actions, assert_unchanged, reasons
from support.objects import claim, config_map, deployment, encoded, job, manifest, secret, workload
from support.releases import hook, one_helm, only_if

LOGIN = secret("login", {})
KEPT = """
{{- $old := lookup "v1" "Secret" .Release.Namespace "login" }}
{{- $password := dig "data" "password" (randAlphaNum 24 | b64enc) $old }}
{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {password: {{ $password }}, user: c2hvcA==}}
---
{apiVersion: v1, kind: Secret, metadata: {name: url}, stringData: {url: "db://shop:{{ b64dec $password }}@db"}}
---
{apiVersion: v1, kind: Secret, metadata: {name: random}, stringData: {token: "{{ randAlphaNum 24 }}"}}
"""
ROTATION = {"data": {"password": encoded("rotated-by-hand")}}


@pytest.fixture
def no_helm(monkeypatch, tmp_path):
    return lambda: monkeypatch.setenv("PATH", str(tmp_path))


def test_a_rotated_password_stays_with_what_follows_from_it(release, app, api, namespace, edit, live, proxy, no_helm):
    release.apply(helm=app.templates(KEPT)())
    token = live(secret("random", {}))["data"]
    edit(LOGIN, {"data": {**ROTATION["data"], "user": encoded("edited")}})

    assert actions(release.apply(helm=app(), check=True)) == {
        "login": "updated",
        "url": "updated",
        "random": "unchanged",
    }
    release.apply(helm=app())

    assert live(LOGIN)["data"] == {**ROTATION["data"], "user": encoded("shop")}
    assert live(secret("url", {}))["data"] == {"url": encoded("db://shop:rotated-by-hand@db")}
    assert live(secret("random", {}))["data"] == token
    no_helm()
    assert_unchanged(release, proxy, helm=app())
    api.delete("v1", "Secret", "login", namespace)
    release.apply(helm=app())
    assert live(LOGIN)["data"]["password"] == ROTATION["data"]["password"]


def test_helm_keeps_it_too_and_neither_calls_it_a_change(both, release, app, helms, namespace, edit):
    app.templates(KEPT.partition("---")[0])
    both()
    for place in (helms, namespace):
        edit(secret("login", {}, namespace=place), ROTATION)

    assert not release.apply(helm=app())["changed"]
    assert both()(LOGIN, "data", "password") == ROTATION["data"]["password"]


@one_helm
def test_a_secret_that_was_made_anew_and_a_count_that_was_scaled_stay(release, app, api, namespace, edit, live):
    count = '{{ dig "spec" "replicas" 0 (lookup "apps/v1" "Deployment" .Release.Namespace "web") }}'
    app.templates(KEPT).write("templates/web.yaml", deployment("web", replicas="COUNT"))
    path = app.directory / "templates/web.yaml"
    path.write_text(path.read_text().replace("COUNT", count))
    release.apply(helm=app())
    api.delete("v1", "Secret", "login", namespace)
    api.create({**secret("login", {"password": "rotated-by-hand"}, namespace=namespace)}, manager="vault")
    edit(deployment("web"), {"spec": {"replicas": 2}})

    release.apply(helm=app())

    assert (live(LOGIN)["data"]["password"], live(deployment("web"))["spec"]["replicas"]) == (
        encoded("rotated-by-hand"),
        2,
    )


@one_helm
def test_if_the_chart_cannot_be_asked_the_value_is_left_with_a_warning(release, app, helm, edit, live):
    with ChartRepository() as repository:
        repository.add(helm.package(app.templates(KEPT, config_map("settings"))))
        chart = {"repo": repository.url, "chart": "app", "version": "1.0.0"}
        release.apply(helm=chart)
    edit(LOGIN, ROTATION)
    edit(config_map("settings"), {"data": {"key": "edited"}})

    result = release.apply(helm=chart, retry_timeout=0)

    assert (actions(result)["settings"], live(LOGIN)["data"]["password"]) == ("updated", ROTATION["data"]["password"])
    [warning] = result["warnings"]
    assert "login is left as it is, since the chart may keep it and cannot be asked" in warning
    assert "malformed URL" not in warning


@one_helm
def test_a_chart_that_looks_nothing_up_is_mended_without_helm(release, app, edit, live, no_helm):
    release.apply(helm=app.templates(secret("login", {"password": "{{ randAlphaNum 24 }}"}))())
    before = live(LOGIN)["data"]
    edit(LOGIN, ROTATION)
    no_helm()

    assert (release.apply(helm=app())["warnings"], live(LOGIN)["data"]) == ([], before)


@one_helm
def test_what_the_charts_own_hook_did_stays(release, app, proxy, namespace, edit, live):
    rule = {"apiGroups": ["example.org"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["none"]}
    webhook = {"name": "a.example.org", "failurePolicy": "Ignore", "rules": [rule], "sideEffects": "None"}
    webhook |= {"clientConfig": {"url": "https://127.0.0.1:1/"}, "admissionReviewVersions": ["v1"]}
    guard = manifest("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", namespace, webhooks=[webhook])
    web = deployment("web", replicas=0, paused=True)

    def set_policy(policy):
        edit(guard, {"webhooks": [{**webhook, "failurePolicy": policy}]}, manager="certgen")

    def as_the_job_would(request):
        if request.is_write and request.path.endswith("/jobs/patch"):
            set_policy("Fail")
            edit(web, {"spec": {"paused": False}}, manager="certgen")

    proxy.intercept(as_the_job_would)
    release.apply(helm=app.templates(guard, web, hook(job("patch"), "post-install"))())

    assert_unchanged(release, proxy, helm=app())
    assert (live(guard)["webhooks"][0]["failurePolicy"], live(web)["spec"].get("paused")) == ("Fail", None)
    set_policy("Ignore")
    release.apply(helm=app())
    assert live(guard)["webhooks"][0]["failurePolicy"] == "Fail"


@one_helm
def test_a_password_outlives_the_rollback_of_an_install_that_leaves_data(release, app, live, api, namespace):
    database = workload("StatefulSet", "db", replicas=0, volumeClaimTemplates=[claim("data")])
    app.templates(KEPT, database, "{{ if .Values.bad }}", refused("bad"), "{{ end }}")

    result = release.apply(helm=app({"bad": True}), rollback=True, fails=True)

    assert f"Not undone: the PersistentVolumeClaims of StatefulSet {namespace}/db" in result["msg"]
    assert reasons(result)["login"].startswith("not rolled back: it may have the password for the data that stays")
    password = live(LOGIN)["data"]
    assert actions(release.apply(helm=app()))["db"] == "created"
    assert live(LOGIN)["data"] == password


ONE_SECRET = KEPT.partition("---")[0]
WAYS_TO_KEEP = {
    "only if absent": {
        "templates/all.yaml": only_if(
            'not (lookup "v1" "Secret" .Release.Namespace "login")', secret("login", {"password": "first"})
        )
    },
    "in a file": {"files/login.yaml": ONE_SECRET, "templates/all.yaml": '{{ tpl (.Files.Get "files/login.yaml") . }}'},
    "in other quotes": {"templates/all.yaml": ONE_SECRET.replace('"v1" "Secret"', "`v1` `Secret`")},
}


@one_helm
@pytest.mark.parametrize("files", WAYS_TO_KEEP.values(), ids=WAYS_TO_KEEP)
def test_however_a_chart_keeps_it_and_whoever_rotates_it(release, engine, app, live, files):
    for name, text in files.items():
        app.write(name, text)
    release.apply(helm=app())
    engine.apply(secret("login", {"password": "rotated-by-hand"}))

    release.apply(helm=app())

    assert live(LOGIN)["data"]["password"] == ROTATION["data"]["password"]


@one_helm
def test_a_takeover_keeps_a_rotated_password_and_the_work_of_a_hook(release, app, helm, namespace, edit, live):
    app.templates(ONE_SECRET, config_map("settings"), hook(job("patch"), "post-install"))
    helm.run("install", "app", app, "--namespace", namespace)
    edit(LOGIN, ROTATION)
    edit(config_map("settings"), {"data": {"key": "set by the hook"}})

    release.apply(helm=app(), adopt="always")

    assert not release.apply(helm=app())["changed"]
    assert live(LOGIN)["data"]["password"] == ROTATION["data"]["password"]
    assert live(config_map("settings"))["data"] == {"key": "set by the hook"}


@one_helm
def test_a_rotation_shows_neither_password_and_names_what_may_be_stale(release, app, edit):
    old = '(lookup "v1" "Secret" .Release.Namespace "login")'
    plain = f'{{{{ dig "data" "password" (b64enc "the-first-one") {old} | b64dec }}}}'
    app.templates(f"{{apiVersion: v1, kind: Secret, metadata: {{name: login}}, stringData: {{password: {plain} }} }}")
    app.write("templates/hash.yaml", secret("hash", {"users": f'{{{{ htpasswd "shop" ({plain[3:-3]}) }}}}'}))
    release.apply(helm=app.write("templates/NOTES.txt", plain)())
    edit(LOGIN, ROTATION)

    assert "Generated values in Secret hash stay as they were" in release.apply(helm=app())["warnings"][0]
    assert release.apply(helm=app())["notes"] == "********"
    edit(LOGIN, {"data": {"password": encoded("*hunter2")}})
    [warning] = release.apply(helm=app())["warnings"]
    assert ("cannot be asked" in warning, "hunter" in warning) == (True, False)


@one_helm
def test_mending_settles_so_that_helm_is_not_asked_for_ever(release, app, edit, live, no_helm):
    web = deployment("web", replicas=0, container={"resources": {"limits": {"cpu": "1000m"}}})
    needs_the_key = (
        '{{ with lookup "v1" "Secret" .Release.Namespace "login" }}{{ $_ := b64dec .data.password }}{{ end }}'
    )
    release.apply(helm=app.templates(ONE_SECRET, web, needs_the_key)())
    before = live(LOGIN)["data"]
    edit(LOGIN, {"data": {"password": None}})
    for cpu in ("2", "1"):
        limits = {"name": "app", "image": "example.invalid/app:1", "resources": {"limits": {"cpu": cpu}}}
        edit(web, {"spec": {"template": {"spec": {"containers": [limits]}}}})
    release.apply(helm=app())
    no_helm()

    assert (live(LOGIN)["data"], release.apply(helm=app())["changed"]) == (before, False)
