"""Each write of an approved run is held to the plan, and what others do beside it refuses nothing."""

import json

import pytest

from sandbox import Respond, eventually
from support.addons import addon
from support.objects import (
    CustomKind,
    claim,
    config_map,
    container,
    deployment,
    job,
    manifest,
    namespace_object,
    role_with_binding,
    service,
    unique,
    workload,
)
from support.playbook import Playbook
from support.released import install_release
from support.releases import Chart, hook, name_in, one_helm, only_if

RBAC = "rbac.authorization.k8s.io"


def users(*names):
    return [{"kind": "User", "apiGroup": RBAC, "name": name} for name in names]


def binding(*names):
    role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": "view"}
    return manifest(f"{RBAC}/v1", "RoleBinding", "readers", roleRef=role, subjects=users(*names))


def at_write_of(proxy, name, happen):
    """Let something happen once, when the run is about to write the object of that name."""
    due = [happen]

    def hook(request):
        if request.is_write and name_in(request) == name and due:
            due.pop()()

    proxy.intercept(hook)


def test_a_subject_that_was_removed_by_hand_does_not_get_its_right_back(fleet, plan, refusal, approved, edit, live):
    fleet.addons(addon("app", binding("ann", "bob")))
    new = addon("app", binding("ann", "bob", "cy"))
    plan(new)
    edit(binding(), {"subjects": users("ann")})
    assert "/readers would be updated (/subjects/bob/" in refusal(new)
    edit(binding(), {"subjects": users("bob", "ann")})
    approved.addons(new)
    assert live(binding())["subjects"] == users("ann", "bob", "cy")


def test_an_item_without_a_name_that_was_removed_by_hand_stays_removed(fleet, plan, refusal, edit):
    def role(*verbs):
        return manifest(f"{RBAC}/v1", "Role", "r", rules=[{"apiGroups": [""], "resources": ["pods"], "verbs": verbs}])

    fleet.addons(addon("app", role("get", "delete")))
    plan(addon("app", role("get", "delete", "list")))
    edit(role(), {"rules": role("get")["rules"]})
    assert "would be updated (/rules)" in refusal(addon("app", role("get", "delete", "list")))


def asking(tmp_path, question, *more):
    verb = f"{{{{ if {question} }}}}delete{{{{ else }}}}get{{{{ end }}}}"
    role = manifest(f"{RBAC}/v1", "Role", "r", rules=[{"apiGroups": [""], "resources": ["secrets"], "verbs": [verb]}])
    return Chart(tmp_path / "chart").templates(role, hook(config_map("first-hook"), "pre-install"), *more)


def serve(api, kind):
    api.create(kind.definition)
    eventually(lambda: "Established" in json.dumps(api.get(*list(kind.definition.values())[:2], kind.name)["status"]))


@one_helm
@pytest.mark.parametrize("moment", ["before", "during"])
def test_an_api_that_came_after_the_plan_stops_the_chart(plan, approved, helm, tmp_path, api, proxy, live, moment):
    """The chart also has a lookup that the plan could not answer, which excuses only what follows from it."""
    kind, extra = CustomKind(), only_if("lookup `v1` `ConfigMap` .Release.Namespace `base`", config_map("extra"))
    chart = asking(tmp_path, f".Capabilities.APIVersions.Has `{kind.api_version}`", *[extra] * (moment == "during"))
    addons = [addon("base"), {"name": "app", "helm": chart(), "needs": ["base"]}]
    plan(*addons)
    if moment == "before":
        serve(api, kind)
    else:
        at_write_of(proxy, "base", lambda: serve(api, kind))
    assert "/r is rendered differently than in the plan" in approved.addons(*addons, fails=True)["msg"]
    assert live(config_map("first-hook")) is None
    assert bool(live(config_map("base"))) == (moment == "during")


@one_helm
def test_an_api_of_a_later_addon_does_not_pass_for_a_generated_value(plan, refusal, helm, tmp_path, api):
    kind = CustomKind()
    chart = asking(tmp_path, f".Capabilities.APIVersions.Has `{kind.api_version}`")
    addons = [{"name": "app", "helm": chart()}, addon("later", kind.definition, needs=["app"])]
    plan(*addons)
    serve(api, kind)
    assert "/r is rendered differently than in the plan" in refusal(*addons)


@one_helm
def test_what_was_not_yet_known_covers_no_other_value(fleet, plan, approved, helm, tmp_path, edit, live, proxy):
    found = "{{ lookup `v1` `ConfigMap` .Release.Namespace `base` | dig `data` `key` `none` }}"
    chart = Chart(tmp_path / "chart").templates(config_map("a", {"found": found, "known": "1"}))
    fleet.addons({"name": "app", "helm": chart()})
    addons = [addon("base"), {"name": "app", "helm": chart({"new": 1}), "needs": ["base"]}]
    assert "Not yet known: what the chart of app looks up" in str(plan(*addons)["warnings"])
    at_write_of(proxy, "base", lambda: edit(config_map("a"), {"data": {"known": "hotfix"}}))
    assert "/a would be updated (/data/known)" in approved.addons(*addons, fails=True)["msg"]
    edit(config_map("a"), {"data": {"known": "1"}})
    approved.addons(*addons)
    assert live(config_map("a"))["data"] == {"found": "value", "known": "1"}


@one_helm
@pytest.mark.parametrize("event", ["pre-delete", "post-delete"])
def test_a_teardown_runs_only_the_planned_hook(fleet, plan, refusal, approved, helm, tmp_path, event):
    last = hook(job("last", "succeeded", container={"image": "{{ .Values.image }}"}), event)
    chart = Chart(tmp_path / "chart").templates(config_map("a"), last)

    def app(image, **values):
        return {"name": "app", "helm": chart({"image": image, **values})}

    fleet.addons(app("backup:1"))
    plan(app("backup:1"), state="absent")
    fleet.addons(app("wipe:2"))
    assert f"the {event} hook Job" in refusal(app("backup:1"), state="absent")
    fleet.addons(app("backup:1", other=1))
    assert approved.addons(app("backup:1"), state="absent")["changed"]


@pytest.mark.parametrize("way", ["unchanged", "changed elsewhere", "patch"])
def test_a_hotfix_during_the_run_is_not_overwritten(fleet, plan, approved, proxy, edit, live, way):
    def app(other):
        if way != "patch":
            return addon("app", config_map("app", {"key": "value", "other": other}), needs=["first"])
        patch = {"kind": "ConfigMap", "name": "app", "merge": {"data": {"key": "value", "other": other}}}
        return {"name": "app", "patch_existing": [patch], "needs": ["first"]}

    if way == "patch":
        fleet.addons(addon("owner", config_map("app")))
    fleet.addons(addon("first", config_map("first", {"a": "1"})), app("1"))
    addons = [addon("first"), app("1" if way == "unchanged" else "2")]
    plan(*addons)
    at_write_of(proxy, "first", lambda: edit(config_map("app"), {"data": {"key": "hotfix"}}))
    assert "/app would be updated (/data/key), over values" in approved.addons(*addons, fails=True)["msg"]
    assert live(config_map("app"))["data"] == {"key": "hotfix", "other": "1"}


@pytest.mark.parametrize("moment", ["before", "during"])
def test_a_claim_that_came_after_the_plan_is_not_deleted_with_its_namespace(fleet, plan, approved, api, proxy, moment):
    home = unique()
    addons = [addon("app", namespace_object(home), allow_data_loss=True), addon("top", needs=["app"])]
    fleet.addons(*addons)
    api.create(claim("planned", home))
    plan(*addons, state="absent")
    if moment == "before":
        api.create(claim("late", home))
    else:
        at_write_of(proxy, "top", lambda: api.create(claim("late", home)))
    message = approved.addons(*addons, state="absent", fails=True)["msg"]
    assert f"would be deleted with PersistentVolumeClaim {home}/late, which the plan does not have" in message
    assert "deletionTimestamp" not in api.get("v1", "Namespace", home)["metadata"]
    api.delete("v1", "PersistentVolumeClaim", "late", home)
    eventually(lambda: not api.get("v1", "PersistentVolumeClaim", "late", home))
    api.create(config_map("leader", namespace=home), manager="some-controller")
    assert approved.addons(*addons, state="absent")["changed"]


def test_a_planned_creation_fills_in_what_kubernetes_has_created_since(plan, approved, refusal, api, proxy, edit):
    home = unique()
    account = manifest("v1", "ServiceAccount", "default", namespace=home, automountServiceAccountToken=False)
    app = addon("app", namespace_object(home), account)
    plan(app)
    proxy.intercept(lambda each: Respond(403, "no") if each.is_write and name_in(each) == "default" else None)
    assert approved.addons(app, fails=True)["changed"]
    proxy.intercept(None)
    eventually(lambda: api.get("v1", "ServiceAccount", "default", home))
    approved.addons(app)
    assert api.get("v1", "ServiceAccount", "default", home)["automountServiceAccountToken"] is False
    edit(account, {"automountServiceAccountToken": True})
    assert "would be updated (/automountServiceAccountToken)" in refusal(app)


def test_an_autoscaler_may_wake_a_workload(fleet, plan, approved, edit, live):
    def app(tag):
        web = deployment("web", container={"image": f"example.invalid/app:{tag}"})
        web["spec"].pop("replicas", None)
        return addon("app", web)

    fleet.addons(app(1))
    edit(deployment("web"), {"spec": {"replicas": 0}}, manager="keda", subresource="scale")
    plan(app(2))
    edit(deployment("web"), {"spec": {"replicas": 2}}, manager="keda", subresource="scale")
    approved.addons(app(2))
    web = live(deployment("web"))
    assert (web["spec"]["replicas"], container(web)["image"]) == (2, "example.invalid/app:2")


def test_what_the_server_picks_refuses_nothing(fleet, plan, approved, live):
    fleet.addons(addon("app", service("applied"), service("patched")))
    patch = {"kind": "Service", "name": "patched", "merge": {"spec": {"type": "NodePort"}}}
    app = addon("app", service("applied", type="NodePort"), service("patched"), patch_existing=[patch])
    plan(app)
    approved.addons(app)
    assert all(live(service(name))["spec"]["ports"][0]["nodePort"] for name in ("applied", "patched"))


def test_a_default_that_the_plans_own_crd_brings_refuses_nothing(fleet, plan, approved, live):
    size = {"size": {"type": "integer"}}
    kind = CustomKind(spec_schema={"type": "object", "properties": size})
    fleet.addons(addon("app", kind.definition, kind("w")))
    schema = kind.definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    schema["properties"] = {**size, "mode": {"type": "string", "default": "slow"}}
    app = addon("app", kind.definition, kind("w", {"size": 1, "mode": "fast"}))
    plan(app)
    approved.addons(app)
    assert live(kind("w"))["spec"]["mode"] == "fast"


def test_an_approval_has_no_value_in_the_clear(fleet, plan):
    fleet.addons(addon("app", config_map("a", {"key": "old-text"})))
    approval = plan(addon("app", config_map("a", {"key": "new-text"})))["approval"]
    assert approval["format"] == 2
    assert "-text" not in json.dumps(approval)


@pytest.mark.slow
def test_a_plan_of_release_1_2_is_refused(refusal, plan_file, tmp_path, cluster, namespace):
    install_release("1.2.0", tmp_path / "release")
    playbook = Playbook(tmp_path, KUBECONFIG=cluster.kubeconfig, ANSIBLE_COLLECTIONS_PATH=tmp_path / "release")
    defaults = {"namespace": namespace, "bundle_namespace": namespace}
    variables = {"bootstrap_addons": [addon("app")], "bootstrap_addon_defaults": defaults}
    given = playbook.write("vars.yml", {**variables, "bootstrap_report": str(plan_file)})
    playbook.run_file("slipway.k8s.bootstrap", "--check", "-e", f"@{given}")
    assert refusal(addon("app")).endswith(
        "it has format 1, and this release reads 2; make a new plan with this release"
    )


@pytest.mark.parametrize("planner", ["administrator", "reader"])
def test_adoptions_recreations_and_patches_run_as_planned(fleet, plan, approved, api, cluster, namespace, planner):
    agent = workload("DaemonSet", "agent")
    fleet.addons(addon("app", agent, workload("DaemonSet", "patched"), service("s"), config_map("c", immutable=True)))
    old = deployment("web", replicas=2, container={"env": [{"name": "OLD", "value": "1"}]})
    cluster.kubectl("apply", "-n", namespace, "-f", "-", stdin=json.dumps(old))
    for each in role_with_binding(user := unique(), [("*", ["*"], ["get", "list"])], namespace):
        api.create(each)
    container(agent).update(image="example.invalid/app:2", resources={"limits": {"cpu": "1000m"}})
    sidecar = {"op": "add", "path": "/spec/template/spec/initContainers", "value": [{"name": "x", "image": "x:1"}]}
    app = addon(
        "app",
        *(agent, workload("DaemonSet", "patched"), deployment("web"), service("s", type="NodePort")),
        # Only the server can tell that a change needs a recreation.
        config_map("c", {"key": "new"} if planner == "administrator" else None, immutable=True),
        patch_existing=[{"kind": "DaemonSet", "name": "patched", "json_patch": [sidecar]}],
        adopt="always",
        recreate=True,
    )
    plan(app, **{"impersonate_user": user} if planner == "reader" else {})
    assert approved.addons(app)["changed"]
    assert not approved.addons(app)["changed"]


def test_two_addons_may_write_to_one_new_object(plan, approved, live):
    addons = [addon("a", config_map("both", {"key": "a"})), addon("b", config_map("both", {"key": "b"}), needs=["a"])]
    plan(*addons)
    approved.addons(*addons)
    assert live(config_map("both"))["data"] == {"key": "b"}


def test_a_resource_that_came_after_the_plan_is_not_lost_when_its_crd_is_recreated(
    fleet, plan, refusal, approved, api, namespace
):
    kind = CustomKind()
    fleet.addons(addon("app", kind.definition, kind("own")))
    kind.definition["spec"]["scope"] = "Cluster"
    app = addon("app", kind.definition, kind("own"), recreate=True, allow_data_loss=True)
    plan(app)
    api.create(kind("late", namespace=namespace))
    assert f"would be deleted and created again with Widget {namespace}/late" in refusal(app)
    plan(app)
    assert approved.addons(app)["changed"]
