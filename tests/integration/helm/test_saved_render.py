"""While chart and values stay the same, the saved render is applied."""

import base64
import functools
import random
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from sandbox import Respond
from support.addons import addon, object_writes, refused
from support.engine import actions, assert_unchanged
from support.helm import write_chart
from support.objects import CustomKind, config_map, encoded, secret
from support.releases import Chart, hook, hooks_of, names, never_the_same, one_helm, pods_and_secrets, saved_render

pytestmark = one_helm
HEAD = "slipway-render-app"


def test_drift_is_mended_with_the_generated_values_of_the_first_render(release, app, api, namespace, proxy):
    release.apply(helm=app.templates(*never_the_same())())
    before = pods_and_secrets(api, namespace)
    assert_unchanged(release, proxy, helm=app())
    api.delete("apps/v1", "Deployment", "web", namespace)
    api.delete("v1", "Secret", "login", namespace)

    assert actions(release.apply(helm=app())) == {"login": "created", "web": "created"}

    after = pods_and_secrets(api, namespace)
    assert [content for _uid, content in after.values()] == [content for _uid, content in before.values()]
    assert actions(release.apply(helm=app(refresh=True))) == {"login": "updated", "web": "updated"}


def test_a_refresh_that_renders_the_same_changes_nothing(release, app, proxy):
    release.apply(helm=app.templates(config_map("member"), hook(config_map("migrate"), "pre-upgrade"))())

    assert_unchanged(release, proxy, helm=app(refresh=True))


def test_a_failed_install_keeps_its_password_for_the_next_attempt(release, app, live, proxy):
    app.templates(*never_the_same(), hook(config_map("after"), "post-install"))
    proxy.fail(Respond(403, "not now"), path_contains="/configmaps/after")
    release.apply(helm=app(), fails=True, retry_timeout=0)
    proxy.intercept(None)

    result = release.apply(helm=app())

    assert actions(result) == {"login": "unchanged", "web": "unchanged"}
    assert hooks_of(result) == [("post-install", "after")]


def test_an_exact_version_needs_neither_helm_nor_the_repository_again(release, app, helm, proxy, tmp_path, monkeypatch):
    site = tmp_path / "site"
    helm.run("package", str(app.templates(*never_the_same())), "--destination", str(site))
    helm.run("repo", "index", str(site))
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        chart = {"repo": f"http://127.0.0.1:{server.server_port}", "chart": "app", "version": "1.0.0"}
        first = release.apply(helm=chart)
        server.shutdown()
    monkeypatch.setenv("PATH", str(site))

    assert_unchanged(release, proxy, helm=chart)
    assert release.apply(helm=chart)["chart"] == first["chart"]
    assert "helm" in release.apply(helm={**chart, "version": "1.0.1"}, fails=True)["msg"]
    assert actions(release.apply(state="absent")) == {"login": "deleted", "web": "deleted"}


def fill(app, seed):
    """More than one Secret holds, even when compressed."""
    noise = random.Random(seed)
    app.templates(
        *(config_map(f"noise-{n}", {"noise": base64.b64encode(noise.randbytes(400_000)).decode()}) for n in range(3))
    )


def test_a_large_render_is_split_and_leaves_no_part_behind(release, app, api, namespace, proxy):
    fill(app, 1)
    release.apply(helm=app())
    parts = len(saved_render(api, namespace))
    assert parts > 1
    assert_unchanged(release, proxy, helm=app())

    fill(app, 2)
    release.apply(helm=app())
    assert len(saved_render(api, namespace)) == parts

    (part, *_) = names(api, "Secret", namespace) - {HEAD}
    api.delete("v1", "Secret", part, namespace)
    assert "refresh" in release.apply(helm=app(), fails=True)["msg"]
    release.apply(helm=app(refresh=True))
    assert_unchanged(release, proxy, helm=app())

    release.apply(state="absent")
    assert names(api, "Secret", namespace) == names(api, "ConfigMap", namespace) == set()


@pytest.mark.parametrize("damage", ["garbled", "emptied", "deleted"])
def test_a_damaged_render_stops_the_task_before_any_write(release, app, api, namespace, proxy, edit, damage):
    release.apply(helm=app.templates(*never_the_same(), hook(config_map("setup"), "pre-install"))())
    (head,) = saved_render(api, namespace)
    if damage == "deleted":
        api.delete("v1", "Secret", HEAD, namespace)
    else:
        largest = max(head["data"], key=lambda key: len(head["data"][key]))
        edit(head, {"data": {largest: encoded("rubbish")} if damage == "garbled" else None})
    proxy.clear()

    message = release.apply(config_map("beside"), helm=app(), fails=True)["msg"]

    assert "refresh" in message
    assert HEAD in message
    assert object_writes(proxy) == []
    assert hooks_of(release.apply(helm=app(refresh=True))) == []
    assert_unchanged(release, proxy, helm=app())


def test_values_are_stored_in_secrets_only(release, app, api, namespace):
    app.templates(secret("login", {"password": "{{ .Values.password }}"}))

    release.apply(helm=app({"password": "correct-horse"}))

    in_the_open = [
        api.list("v1", "ConfigMap", namespace),
        [each["metadata"] for each in api.list("v1", "Secret", namespace)],
    ]
    assert "correct-horse" not in str(in_the_open)
    assert HEAD in api.get("v1", "ConfigMap", "slipway-bundle-app", namespace)["data"]["objects"]


def test_a_bundle_that_drops_its_chart_drops_the_saved_render(release, app, api, namespace):
    release.apply(helm=app.templates(config_map("member"))())

    assert actions(release.apply(config_map("plain"))) == {"plain": "created", "member": "pruned"}
    assert saved_render(api, namespace) == []


def test_a_failed_upgrade_is_rolled_back_to_the_earlier_render(engine, helm, tmp_path, namespace, live):
    templates = {
        "templates/secret.yaml": secret("s", {"password": "{{ randAlphaNum 12 }}"}),
        "templates/service.yaml": "apiVersion: v1\nkind: Service\nmetadata: {name: a}\n"
        "spec:\n  ports: [port: {{ .Values.port }}]",
    }
    chart = str(write_chart(tmp_path / "app", templates))
    app = engine.but(bundle="app", bundle_namespace=namespace, rollback=True)
    app.apply(helm={"chart": chart, "values": {"port": 99999}}, fails=True)
    assert live(secret("slipway-render-app", {})) is None
    app.apply(helm={"chart": chart, "values": {"port": 80}})
    password = live(secret("s", {}))["data"]

    assert actions(app.apply(helm={"chart": chart, "values": {"port": 99999}}, fails=True))["s"] == "rolled_back"

    assert live(secret("s", {}))["data"] == password
    assert not app.apply(helm={"chart": chart, "values": {"port": 80}})["changed"]


def test_a_new_crd_that_a_rollback_leaves_stays_in_the_record(engine, helm, tmp_path, namespace, live):
    widgets = CustomKind()
    chart = Chart(tmp_path / "app").write("crds/widgets.yaml", widgets.definition).templates(refused("b"))
    engine.apply(helm=chart(), bundle="app", bundle_namespace=namespace, rollback=True, fails=True)
    assert live(widgets.definition)
    assert widgets.name in live(config_map("slipway-bundle-app"))["data"]["objects"]


def test_what_moved_to_a_chart_whose_render_cannot_be_saved_stays(engine, helm, tmp_path, namespace, proxy, live):
    engine = engine.but(defaults={"bundle_namespace": namespace})
    engine.addons(addon("old", config_map("stays"), config_map("moves")))
    chart = Chart(tmp_path / "app").templates(config_map("moves"))
    proxy.fail(Respond(403, "no more Secrets"), method="POST", path_contains="/secrets")
    engine.addons(addon("old", config_map("stays")), {"name": "app", "helm": chart()}, fails=True)
    assert live(config_map("moves"))
