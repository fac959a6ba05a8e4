"""From a release that Helm installed to a bundle, and back."""

import base64
import gzip
import json

import pytest

from sandbox import Respond
from support.engine import actions, assert_unchanged
from support.objects import CustomKind, config_map, deployment, manifest, secret
from support.releases import Chart, hook, hooks_of, names, never_the_same, one_helm, only_if, pods_and_secrets

SETTINGS = """
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  always: here
  {{- if .Values.extra }}
  extra: here
  {{- end }}
"""
VALUES = {"extra": True, "tag": 2}


@pytest.fixture
def installed(app, helm, namespace):
    hooks = [hook(config_map("setup"), "pre-install"), hook(config_map("migrate"), "pre-install,pre-upgrade")]
    app.templates(*never_the_same(), SETTINGS, only_if(".Values.extra", config_map("extra")), *hooks)
    helm.run("install", "app", str(app), "--namespace", namespace, "--set-json", "extra=true,tag=2")
    return app


@pytest.fixture
def helm_has_it(api, namespace):
    return lambda: bool(names(api, "Secret", namespace, labelSelector="owner=helm"))


def test_the_same_chart_is_taken_over_with_no_hook_and_no_rollout(
    release, installed, api, namespace, proxy, live, helm_has_it
):
    before = pods_and_secrets(api, namespace)
    assert "adopt: always" in release.apply(helm=installed(VALUES), fails=True)["msg"]
    assert "Helm" in release.apply(helm=installed(VALUES), state="absent", fails=True)["msg"]
    checked = release.apply(helm=installed(VALUES), adopt="always", check=True)
    assert checked["changed"]
    assert checked["plan"][0] == "Would be DELETED:"
    assert checked["plan"][1].startswith("  - Helm's history of the release")
    assert proxy.writes() == []

    result = release.apply(helm=installed(VALUES), adopt="always")

    assert result["changed"]
    assert hooks_of(result) == []
    assert pods_and_secrets(api, namespace) == before
    assert not helm_has_it()
    assert_unchanged(release, proxy, helm=installed(VALUES))

    # Helm's claim on the fields would keep a dropped one alive.
    assert actions(release.apply(helm=installed({"tag": 2})))["extra"] == "pruned"
    assert live(config_map("settings"))["data"] == {"always": "here"}
    assert set(actions(release.apply(state="absent")).values()) == {"deleted"}


def test_other_values_make_the_takeover_an_upgrade(release, installed, live, proxy, helm_has_it):
    checked = release.apply(helm=installed({"tag": 3}), adopt="always", check=True)
    result = release.apply(helm=installed({"tag": 3}), adopt="always")

    assert hooks_of(result) == hooks_of(checked) == [("pre-upgrade", "migrate")]
    assert (
        actions(result)
        == actions(checked)
        == {"login": "updated", "web": "updated", "settings": "updated", "extra": "pruned"}
    )
    assert live(config_map("settings"))["data"] == {"always": "here"}
    assert not live(config_map("extra"))
    assert not helm_has_it()
    assert_unchanged(release, proxy, helm=installed({"tag": 3}))


@one_helm
def test_an_edited_chart_of_the_same_version_is_an_upgrade(release, installed):
    installed.write("templates/new.yaml", config_map("new"))

    assert actions(release.apply(helm=installed(VALUES), adopt="always"))["new"] == "created"


@one_helm
def test_helm_keeps_the_release_until_the_takeover_has_succeeded(
    release, installed, api, namespace, proxy, helm_has_it
):
    before = pods_and_secrets(api, namespace)
    proxy.fail(Respond(403, "not now"), method="PATCH", path_contains="/deployments/web")
    release.apply(helm=installed(VALUES), adopt="always", retry_timeout=0, fails=True)
    assert helm_has_it()
    proxy.intercept(None)

    assert hooks_of(release.apply(helm=installed(VALUES), adopt="always")) == []
    assert pods_and_secrets(api, namespace) == before
    assert not helm_has_it()


@one_helm
def test_crds_that_helm_installed_are_upgraded_and_kept(release, app, helm, namespace, live):
    widget = CustomKind()
    app.write("crds/widget.yaml", widget.definition).templates(widget("first"))
    # Without --wait, Helm 4 races the server for the new kind.
    helm.run("install", "app", str(app), "--namespace", namespace, "--wait")
    release.apply(helm=app(), adopt="always")
    widget.definition["spec"]["names"]["categories"] = ["things"]
    app.write("crds/widget.yaml", widget.definition)

    release.apply(helm=app())

    assert live(widget.definition)["spec"]["names"]["categories"] == ["things"]
    assert actions(release.apply(state="absent", wait=True)) == {"first": "deleted", widget.name: "kept"}


def test_the_way_back_to_helm(release, app, helm, cluster, api, namespace, live):
    web = deployment("web", container={"image": "example.invalid/app:{{ .Values.tag | default 1 }}"})
    release.apply(helm=app.templates(web)())
    before, here = pods_and_secrets(api, namespace), ("--namespace", namespace)

    helm.run("install", "app", str(app), *here, "--take-ownership", "--no-hooks")
    assert "Helm" in release.apply(state="absent", fails=True)["msg"]
    assert "adopt: always" in release.apply(helm=app(), fails=True)["msg"]
    cluster.kubectl("delete", "configmap", "slipway-bundle-app", *here)
    cluster.kubectl("delete", "secrets", "--selector", "slipway.k8s/render=app", *here)
    assert pods_and_secrets(api, namespace) == before

    # Helm 4 applies on the server, where we still have a share in each field.
    force = ["--force-conflicts"] if helm.major == 4 else []
    helm.run("upgrade", "app", str(app), *here, "--set", "tag=2", *force)
    assert "example.invalid/app:2" in json.dumps(live(web)["spec"])
    helm.run("uninstall", "app", *here)
    assert not live(web)
    assert names(api, "Secret", namespace) == names(api, "ConfigMap", namespace) == set()


@pytest.fixture
def with_defaults(app):
    """A chart and its subchart, each with a default value and a generated one."""
    for chart in (app, Chart(app.directory / "charts" / "part")):
        name = chart.directory.name
        chart.write("values.yaml", {"colour": "red"}).write("files/motto.txt", "old")
        content = {"colour": "{{ .Values.colour }}", "motto": '{{ .Files.Get "files/motto.txt" }}'}
        content["at"] = "{{ now | unixEpoch }}"
        chart.templates(config_map(name, content), secret(name, {"password": "{{ randAlphaNum 24 }}"}))
    return app.describe(dependencies=[{"name": "part", "version": "1.0.0"}])


@pytest.mark.parametrize(
    "edited", [None, "values.yaml", "files/motto.txt", "charts/part/values.yaml", "charts/part/files/motto.txt"]
)
def test_whatever_differs_in_the_chart_makes_it_an_upgrade(release, with_defaults, helm, namespace, edited):
    helm.run("install", "app", with_defaults, "--namespace", namespace)
    if edited:
        with_defaults.write(edited, "colour: blue")

    result = release.apply(helm=with_defaults(), adopt="always", diff=True)

    assert ("blue" in str(result["diff"]), "is an upgrade, as these differ" in str(result["warnings"])) == (
        bool(edited),
    ) * 2


def test_a_number_that_looks_like_a_year_is_compared_like_any_other(release, with_defaults, helm, namespace):
    with_defaults.write("charts/part/values.yaml", "colour: 2048Mi")
    helm.run("install", "app", with_defaults, "--namespace", namespace)
    with_defaults.write("charts/part/values.yaml", "colour: 4096Mi")
    assert "4096Mi" in str(release.apply(helm=with_defaults(), adopt="always", diff=True)["diff"])


def test_an_edited_default_of_a_chart_with_no_subchart_is_named(release, app, helm, namespace):
    app.write("values.yaml", {"db": {"port": 1}}).templates(config_map("a", {"port": "{{ .Values.db.port }}"}))
    helm.run("install", "app", app, "--namespace", namespace, "--set", "password=first-secret")
    result = release.apply(helm=app.write("values.yaml", {"db": {"port": 2}})({"password": "other"}), adopt="always")
    assert result["warnings"] == [
        "Taking app over from Helm is an upgrade, as these differ: db.port in values.yaml, the value password"
    ]


@pytest.mark.parametrize("flags", [[], ["--set", "tag=2"]], ids=["no values", "values"])
def test_the_heading_of_helm_get_values_does_no_harm(release, app, helm, api, namespace, tmp_path, proxy, flags):
    helm.run("install", "app", app.templates(*never_the_same()), "--namespace", namespace, *flags)
    (tmp_path / "values.yaml").write_text(helm.run("get", "values", "app", "--namespace", namespace).stdout)
    before = pods_and_secrets(api, namespace)

    release.apply(helm=app(values_files=[str(tmp_path / "values.yaml")]), adopt="always")

    assert pods_and_secrets(api, namespace) == before
    assert_unchanged(release, proxy, helm=app({"tag": 2} if flags else {}))


def test_a_version_that_is_no_longer_served_is_taken_from_the_chart(release, app, helm, api, namespace, edit, live):
    version = '{{ if .Capabilities.APIVersions.Has "policy/v1" }}policy/v1{{ else }}policy/v1beta1{{ end }}'
    budget = manifest("policy/v1", "PodDisruptionBudget", "budget", spec={"minAvailable": 1})
    helm.run(
        "install", "app", app.templates(*never_the_same(), {**budget, "apiVersion": version}), "--namespace", namespace
    )
    [stored] = api.list("v1", "Secret", namespace, labelSelector="owner=helm")
    content = gzip.decompress(base64.b64decode(base64.b64decode(stored["data"]["release"])))
    as_of_old = gzip.compress(content.replace(b"apiVersion: 'policy/v1'", b"apiVersion: 'policy/v1beta1'"))
    assert b"apiVersion: 'policy/v1'" in content
    edit(stored, {"data": {"release": base64.b64encode(base64.b64encode(as_of_old)).decode()}})
    before = pods_and_secrets(api, namespace)

    assert actions(release.apply(helm=app(), adopt="always")).keys() == {"login", "web", "budget"}

    assert (pods_and_secrets(api, namespace), bool(live(budget))) == (before, True)
