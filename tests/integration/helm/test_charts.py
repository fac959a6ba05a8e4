"""What public charts do, each in a small chart."""

import base64
import json

import pytest

from support.addons import column, object_writes
from support.engine import actions, assert_unchanged
from support.objects import CustomKind, config_map, deployment, job, manifest, namespace_object, secret, unique
from support.releases import Chart, hook, hooks_of, names, never_the_same, one_helm, only_if, saved_render

KEPT_PASSWORD = """
{{- $old := lookup "v1" "Secret" .Release.Namespace "login" }}
apiVersion: v1
kind: Secret
metadata:
  name: login
  labels: {{ include "common.labels" . | nindent 4 }}
data:
  password: {{ if $old }}{{ $old.data.password }}{{ else }}{{ randAlphaNum 24 | b64enc }}{{ end }}
"""


def test_lookup_keeps_a_generated_password_through_an_upgrade(release, app, live, proxy):
    library = Chart(app.directory / "charts" / "common", type="library")
    library.write("templates/_labels.tpl", '{{ define "common.labels" }}release: {{ .Release.Name }}{{ end }}')
    app.describe(dependencies=[{"name": "common", "version": "1.0.0"}])
    app.templates(KEPT_PASSWORD, config_map("settings", {"colour": "{{ .Values.colour }}"}))
    app.write("templates/NOTES.txt", "Welcome to {{ .Release.Name }}.")

    result = release.apply(helm=app({"colour": "red"}))

    assert actions(result) == {"login": "created", "settings": "created"}
    assert result["chart"] == {"name": "app", "version": "1.0.0", "app_version": "7.1"}
    assert result["notes"].strip() == "Welcome to app."
    assert live(secret("login", {}))["metadata"]["labels"]["release"] == "app"
    assert_unchanged(release, proxy, helm=app({"colour": "red"}))
    assert actions(release.apply(helm=app({"colour": "blue"}))) == {"login": "unchanged", "settings": "updated"}


def test_crds_go_in_before_the_render_are_upgraded_and_outlive_the_release(release, app, live, proxy):
    widget = CustomKind()
    app.write("crds/widget.yaml", widget.definition)
    served = f'.Capabilities.APIVersions.Has "{widget.api_version}/Widget"'
    app.templates(widget("first"), only_if(served, config_map("monitor")))

    assert actions(release.apply(helm=app())) == dict.fromkeys([widget.name, "first", "monitor"], "created")
    assert_unchanged(release, proxy, helm=app())

    widget.definition["spec"]["names"]["shortNames"] = [unique("w")]
    app.write("crds/widget.yaml", widget.definition)
    assert actions(release.apply(helm=app()))[widget.name] == "updated"

    removal = release.apply(state="absent", wait=True)
    assert actions(removal) == {widget.name: "kept", "first": "deleted", "monitor": "deleted"}
    assert live(widget.definition)
    assert actions(release.apply(state="absent", wait=True, allow_data_loss=True)) == {widget.name: "deleted"}


@one_helm
def test_a_subchart_that_is_switched_off_is_pruned_but_for_its_crds(release, app, live):
    widget = CustomKind()
    Chart(app.directory / "charts" / "extra").write("crds/widget.yaml", widget.definition).templates(
        config_map("extra")
    )
    app.describe(dependencies=[{"name": "extra", "version": "1.0.0", "condition": "extra.enabled"}])
    app.templates(config_map("main"))
    off, on = app({"extra": {"enabled": False}}), app({"extra": {"enabled": True}})

    assert actions(release.apply(helm=off)) == {"main": "created"}
    assert actions(release.apply(helm=on)) == {"main": "unchanged", "extra": "created", widget.name: "created"}
    assert actions(release.apply(helm=off)) == {"main": "unchanged", "extra": "pruned", widget.name: "kept"}
    assert live(widget.definition)


@one_helm
def test_a_templated_crd_stays_only_if_it_is_marked_keep(release, app):
    kept, plain = CustomKind(), CustomKind()
    kept.definition["metadata"]["annotations"] = {"helm.sh/resource-policy": "keep"}
    release.apply(helm=app.templates(kept.definition, plain.definition)())

    assert actions(release.apply(state="absent", wait=True)) == {kept.name: "kept", plain.name: "deleted"}


@one_helm
def test_a_second_namespace_an_api_service_and_other_input_join_the_bundle(release, app, api, namespace, proxy):
    second, group = unique(), f"{unique()}.example.org"
    spec = {"group": group, "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 100}
    authority = secret("authority", {"ca.crt": '{{ (genCA "app" 1).Cert | b64enc }}'}, namespace=second)
    app.templates(
        authority,
        namespace_object(second),
        manifest("apiregistration.k8s.io/v1", "APIService", f"v1.{group}", spec=spec),
    )
    everything = ["authority", second, f"v1.{group}", "beside"]

    assert actions(release.apply(config_map("beside"), helm=app())) == dict.fromkeys(everything, "created")
    assert names(api, "Secret", second) == {"authority"}
    assert_unchanged(release, proxy, config_map("beside"), helm=app())
    assert actions(release.apply(state="absent")) == dict.fromkeys(everything, "deleted")
    assert saved_render(api, namespace) == []


def test_is_install_holds_until_chart_or_values_change(release, app, live, proxy):
    facts = config_map("facts", {"install": "{{ .Release.IsInstall }}", "upgrade": "{{ .Release.IsUpgrade }}"})
    release.apply(helm=app.templates(facts)())
    assert_unchanged(release, proxy, helm=app())
    assert live(facts)["data"] == {"install": "true", "upgrade": "false"}

    release.apply(helm=app({"any": 1}))

    assert live(facts)["data"] == {"install": "false", "upgrade": "true"}


@one_helm
def test_notes_and_diffs_hide_what_is_in_secrets(release, app):
    app.templates(secret("login", {"password": "{{ .Values.password }}"}))
    app.write("templates/NOTES.txt", "Log in with {{ .Values.password }}.")

    for check in (True, False, False):
        result = release.apply(helm=app({"password": "correct-horse"}), diff=True, check=check)
        assert result["notes"].startswith("Log in with ")
        assert "correct-horse" not in json.dumps(result)
        assert base64.b64encode(b"correct-horse").decode() not in json.dumps(result)


def test_check_mode_on_a_bare_cluster_shows_every_object_and_writes_nothing(release, app, proxy):
    widget, fresh = CustomKind(), unique()
    app.write("crds/widget.yaml", widget.definition)
    app.templates(widget("first"), config_map("settings"), hook(job("setup"), "pre-install"))

    result = release.apply(helm=app(), namespace=fresh, create_namespace=True, check=True, diff=True)

    assert actions(result).items() >= dict.fromkeys([widget.name, "first", "settings"], "created").items()
    assert len(result["diff"]) == len(result["objects"]) + len(result["hooks"])
    assert hooks_of(result) == [("pre-install", "setup")]
    assert proxy.writes() == []


@one_helm
def test_check_mode_shows_an_upgrade_object_by_object(release, app, proxy):
    app.templates(
        config_map("same"),
        config_map("settings", {"colour": "{{ .Values.colour }}"}),
        only_if('eq .Values.colour "red"', config_map("old")),
        only_if('eq .Values.colour "blue"', config_map("new")),
        hook(job("migrate"), "pre-upgrade"),
    )
    release.apply(helm=app({"colour": "red"}))
    proxy.clear()

    checked = release.apply(helm=app({"colour": "blue"}), check=True, diff=True)

    assert proxy.writes() == []
    assert actions(checked) == {"same": "unchanged", "settings": "updated", "new": "created", "old": "pruned"}
    diffs = {each["after_header"].rpartition("/")[2]: each for each in checked["diff"]}
    assert diffs.keys() == {"settings", "new", "old", "migrate"}
    assert "colour: red" in diffs["settings"]["before"]
    assert "colour: blue" in diffs["settings"]["after"]
    real = release.apply(helm=app({"colour": "blue"}))
    assert actions(real) == actions(checked)
    assert hooks_of(real) == hooks_of(checked) == [("pre-upgrade", "migrate")]


@pytest.mark.parametrize(
    ("values", "reasons"),
    [
        ({"colour": ""}, ["templates/all.yaml:", "give a colour"]),
        ({"colour": "red", "size": "big"}, ["size", "integer"]),
    ],
    ids=["template", "schema"],
)
def test_a_chart_that_does_not_render_writes_and_prunes_nothing(release, app, proxy, values, reasons):
    app.templates(config_map("settings", {"colour": '{{ required "give a colour" .Values.colour }}'}))
    app.write("values.schema.json", json.dumps({"properties": {"size": {"type": "integer"}}}))
    release.apply(config_map("beside"), helm=app({"colour": "red"}))
    app.write("crds/widget.yaml", CustomKind().definition)
    proxy.clear()

    result = release.apply(config_map("other"), helm=app(values), fails=True)

    assert all(reason in result["msg"] for reason in reasons), result["msg"]
    assert not result["changed"]
    assert object_writes(proxy) == []


@one_helm
def test_the_playbooks_install_mend_and_tear_down_a_chart(playbook, helm, api, namespace, live):
    chart = Chart(playbook.directory / "files" / "app").write("templates/NOTES.txt", "Hello.")
    chart.templates(*never_the_same(), hook(job("setup"), "post-install"), hook(config_map("goodbye"), "post-delete"))
    addons = [{"name": "app", "namespace": namespace, "bundle_namespace": namespace, "helm": {"chart": "app"}}]
    playbook.write("cluster.yml", {"bootstrap_addons": addons})

    def run(name):
        return playbook.run_file(f"slipway.k8s.{name}", "-e", "@cluster.yml").named("Roll out the add-ons")["addons"]

    (row,) = run("bootstrap")
    assert (row["status"], row["created"], row["chart"]["version"], row["notes"]) == ("ready", 2, "1.0.0", "Hello.")
    assert hooks_of(row) == [("post-install", "setup")]

    api.delete("apps/v1", "Deployment", "web", namespace)
    # With `async` it runs as a module, as it would on a managed host.
    task = {"slipway.k8s.addons": {"addons": addons}, "async": 120, "poll": 1}
    (row,) = playbook.run([task], vars={"ansible_async_dir": str(playbook.directory / "async")}).last["addons"]
    assert (row["created"], row["unchanged"], hooks_of(row)) == (1, 1, [])

    (chart.directory / "Chart.yaml").unlink()
    rows = run("teardown")
    assert column(rows, "status") == {"app": "removed"}
    assert hooks_of(rows[0]) == [("post-delete", "goodbye")]
    assert not live(deployment("web"))
    assert names(api, "Secret", namespace) == set()
