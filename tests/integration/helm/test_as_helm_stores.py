"""A chart's output ends up in the cluster as it does with the real Helm, which runs beside it."""

import pytest

from support.addons import object_writes
from support.engine import actions, assert_unchanged
from support.objects import CustomKind, config_map, container, deployment, job, manifest, secret, service
from support.releases import hook, hooks_of, one_helm

TEAM = {"team": None}
POLICY = manifest(
    "networking.k8s.io/v1",
    "NetworkPolicy",
    "only-the-team",
    spec={"podSelector": {}, "ingress": [{"from": [{"namespaceSelector": {"matchLabels": TEAM}}]}]},
)
ONLY_IF_NOT_SOMEONE_ELSES = """
{{- $old := lookup "v1" "ConfigMap" .Release.Namespace "webhook" }}
{{- if or (not $old) (eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $old) .Release.Name) }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: webhook}, data: {tag: "{{ .Values.tag }}"}}
{{- end }}
"""
OWN_BY_LABEL = """
{{- $own := list }}
{{- range (lookup "v1" "ConfigMap" .Release.Namespace "").items }}
{{- if eq (dig "metadata" "labels" "app.kubernetes.io/managed-by" "" .) "Helm" }}
{{- $own = append $own .metadata.name }}
{{- end }}
{{- end }}
{apiVersion: v1, kind: Secret, metadata: {name: own}, stringData: {names: "{{ join "," $own }}"}}
"""


def blank_workload():
    web = deployment("web", replicas=0, container={"resources": {"requests": {"cpu": None}}})
    web["spec"]["selector"]["matchLabels"] |= TEAM
    web["spec"]["template"]["metadata"]["labels"] |= TEAM
    return web


def test_a_blank_is_stored_and_selects_nothing_more(both, release, app, proxy):
    blanks = [config_map("settings", TEAM, labels=TEAM), secret("login", TEAM), service("web", selector=dict(TEAM))]
    app.templates(POLICY, blank_workload(), *blanks)

    agreed = both()

    assert agreed(POLICY, "spec", "ingress") == [{"from": [{"namespaceSelector": {"matchLabels": {"team": ""}}}]}]
    assert (
        agreed(blanks[0], "data") == agreed(blanks[1], "data") == agreed(blanks[2], "spec", "selector") == {"team": ""}
    )
    assert agreed(blanks[0], "metadata", "labels", "team") == ""
    assert agreed(deployment("web"), "spec")["selector"]["matchLabels"]["team"] == ""
    assert_unchanged(release, proxy, helm=app())


def test_a_takeover_keeps_a_blank_key(release, app, helm, namespace, live):
    app.templates(secret("login", {"user": "shop", "password": None}), blank_workload())
    helm.run("install", "app", app, "--namespace", namespace)
    before = [live(secret("login", {}))["data"], live(deployment("web"))["spec"]]

    release.apply(helm=app(), adopt="always")

    assert [live(secret("login", {}))["data"], live(deployment("web"))["spec"]] == before
    assert before[0]["password"] == ""


@pytest.mark.parametrize(
    "body", [POLICY, service("web", selector=TEAM), CustomKind()("w", {"pods": {"matchLabels": TEAM}})]
)
def test_in_a_users_own_manifest_a_null_must_not_widen_a_selector(engine, proxy, body):
    assert "/team has no value, which would widen the selector" in engine.apply(body, fails=True)["msg"]
    assert proxy.requests == []


def test_a_chart_knows_its_own_objects_and_a_stray_helm_is_still_refused(both, app, helm, namespace):
    app.templates(ONLY_IF_NOT_SOMEONE_ELSES, OWN_BY_LABEL)
    both({"tag": 1})

    agreed = both({"tag": 2})

    assert (agreed(config_map("webhook"), "data"), bool(agreed(secret("own", {}), "data", "names"))) == (
        {"tag": "2"},
        True,
    )
    stray = helm.run("upgrade", "--install", "app", app, "--namespace", namespace, check=False)
    assert "cannot be imported into the current release" in stray.stderr


def test_a_job_that_is_named_by_the_revision_runs_at_each_upgrade(both, release, app, proxy, live):
    app.templates(job("migrate-{{ .Release.Revision }}"), config_map("settings", {"tag": "{{ .Values.tag }}"}))
    both({"tag": 1})

    assert both({"tag": 2})(job("migrate-2"), "kind") == "Job"

    assert live(job("migrate-1")) is None
    assert_unchanged(release, proxy, helm=app({"tag": 2}, refresh=True))


def test_the_items_of_a_list_that_is_a_hook_are_hooks(both, release, app):
    items = {"apiVersion": "v1", "kind": "List", "metadata": {}, "items": [config_map("goodbye")]}
    app.templates(config_map("member"), hook(items, "pre-delete"))

    assert both()(config_map("goodbye")) is None

    assert hooks_of(release.apply(state="absent")) == [("pre-delete", "goodbye")]


def test_a_first_install_with_crds_can_look_things_up(release, app, api, namespace, live):
    widgets = CustomKind()
    api.create(config_map("site", {"zone": "north"}, namespace=namespace))
    zone = '{{ required "no site" (lookup "v1" "ConfigMap" .Release.Namespace "site").data.zone }}'
    others = f'{{{{ len (lookup "{widgets.api_version}" "Widget" "" "").items }}}}'
    app.write("crds/widgets.yaml", widgets.definition).templates(widgets("w", {"zone": zone, "others": others}))

    assert not any("without the cluster's checks" in each for each in release.apply(helm=app(), check=True)["warnings"])
    release.apply(helm=app())

    assert live(widgets("w"))["spec"] == {"zone": "north", "others": "0"}


def test_the_faults_of_a_test_hook_are_nobodys_concern(both, app):
    test = "{apiVersion: v1, kind: Pod, metadata: {name: t, annotations: {helm.sh/hook: test, helm.sh/hook-weight: 1}}}"
    app.templates(config_map("member"), test)
    assert both()(config_map("member"), "data")


@one_helm
@pytest.mark.parametrize("moved", ["namespace", "release"])
def test_another_release_under_the_same_bundle_is_refused_with_both_ways_on(release, app, helms, proxy, moved):
    app.templates(secret("login", {"password": "{{ randAlphaNum 9 }}"}), hook(config_map("setup"), "pre-install"))
    release.apply(helm=app())
    other = {"helm": app(), "namespace": helms} if moved == "namespace" else {"helm": app(release="other")}
    proxy.clear()

    message = release.apply(**other, fails=True)["msg"]

    assert ("another name" in message, "`allow_data_loss: true`" in message, object_writes(proxy)) == (True, True, [])
    assert hooks_of(release.apply(**other, allow_data_loss=True)) == [("pre-install", "setup")]


@one_helm
def test_a_wait_that_times_out_names_the_hook_that_has_not_run(release, app):
    app.templates(deployment("web", "unready"), hook(job("seed"), "post-install"))
    message = release.apply(helm=app(), wait=True, wait_timeout=0, fails=True)["msg"]
    assert "post hooks have not run, since they come after the wait: Job seed" in message


@one_helm
def test_options_can_add_to_what_a_chart_leaves_empty_and_spare_istios_placeholder(release, app, live):
    web = deployment("web", replicas=0, container={"image": "auto"})
    web["metadata"]["annotations"], web["spec"]["template"]["metadata"]["annotations"] = {}, None
    paths = ("/metadata/annotations/team", "/spec/template/metadata/annotations/team")
    container(web)["args"] = None
    paths += ("/spec/template/spec/containers/0/args/-",)
    patches = [{"kind": "Deployment", "json_patch": [{"op": "add", "path": path, "value": "x"} for path in paths]}]

    result = release.apply(helm=app.templates(web)(), patches=patches, registries={"docker.io": "mirror.example.org"})

    assert (actions(result), result["warnings"]) == ({"web": "created"}, [])
    template = live(web)["spec"]["template"]
    assert live(web)["metadata"]["annotations"]["team"] == template["metadata"]["annotations"]["team"] == "x"
    assert (container(live(web))["image"], container(live(web))["args"]) == ("auto", ["x"])


@one_helm
def test_a_blank_does_not_widen_the_selector_of_a_custom_resource(release, app, live):
    widgets = CustomKind()
    app.write("crds/widgets.yaml", widgets.definition).templates(widgets("w", {"pods": {"matchLabels": TEAM}}))
    release.apply(helm=app())
    assert live(widgets("w"))["spec"] == {"pods": {"matchLabels": {"team": ""}}}


@one_helm
def test_a_mistyped_namespace_can_be_corrected_while_nothing_is_installed(release, app):
    release.apply(helm=app.templates(config_map("a"))(), namespace="mistyped", retry_timeout=0, fails=True)
    assert release.apply(helm=app())["summary"]["created"] == 1
