"""What makes an approved plan stale, and what does not."""

import hashlib

import pytest

from sandbox import Cluster, Respond
from support.addons import addon, column
from support.objects import (
    CustomKind,
    config_map,
    deployment,
    encoded,
    job,
    manifest,
    role_with_binding,
    secret,
    unique,
)
from support.releases import Chart, hook, names, never_the_same, one_helm, only_if


def shop(value="1", image="example.invalid/app:1", password="first-password", verb="get", **options):
    role = manifest(
        "rbac.authorization.k8s.io/v1",
        "Role",
        "reader",
        rules=[{"apiGroups": [""], "resources": ["pods"], "verbs": [verb]}],
    )
    objects = [config_map("settings", {"a": value, "b": "same"}), secret("login", {"password": password}), role]
    return addon("shop", *objects, deployment("web", container={"image": image}), **options)


def test_a_plan_is_run_and_can_be_run_again(fleet, plan, approved):
    for version in shop(), shop("2", "example.invalid/app:2", "second-password", "list"):
        planned = plan(version)
        done = approved.addons(version)
        for key in "created", "updated":
            assert column(done["addons"], key) == column(planned["addons"], key)
        assert done["changed"]
        assert not approved.addons(version)["changed"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"value": "3"}, "ConfigMap settings differs"),
        ({"image": "example.invalid/app:3"}, "Deployment web differs"),
        ({"password": "third-password"}, "Secret login differs"),
        ({"verb": "delete"}, "Role reader differs"),
        ({"allow_data_loss": True}, "the option `allow_data_loss` was not in the plan's input"),
        ({"patch_existing": [{"kind": "cm", "name": "settings", "labels": {"a": "b"}}]}, "`patch_existing`"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_other_input_is_refused(fleet, plan, refusal, change, cause):
    fleet.addons(shop())
    reviewed = {"value": "2", "image": "example.invalid/app:2", "password": "second-password", "verb": "list"}
    plan(addon("first"), shop(**reviewed))
    message = refusal(addon("first"), shop(**{**reviewed, **change}, needs=[]))
    assert cause in message.splitlines()[0]
    assert "third-password" not in message


def test_where_the_input_lies_and_how_long_to_wait_may_differ(plan, approved, tmp_path, cluster):
    for machine in "ab":
        (tmp_path / f"{machine}.yaml").write_text(f"# on {machine}\n{config_map('a')}")
    plan({"name": "app", "src": str(tmp_path / "a.yaml")})
    elsewhere = {"name": "app", "src": str(tmp_path / "b.yaml"), "wait_timeout": 9}
    assert approved.addons(elsewhere, kubeconfig=cluster.kubeconfig)["changed"]


@pytest.mark.parametrize(
    ("target", "change", "cause"),
    [
        (config_map("settings"), {"data": {"b": "by hand"}}, "/settings would be updated (/data/b), over values"),
        (config_map("settings"), {"data": {"a": "by hand"}}, "/settings would be updated (/data/a), over values"),
        (secret("login", {}), {"data": {"password": encoded("by hand")}}, "/login would be updated (/data/password)"),
    ],
    ids=["another field", "the planned field", "another object"],
)
def test_an_edit_by_hand_is_refused(fleet, plan, refusal, edit, target, change, cause):
    fleet.addons(shop())
    plan(shop("2"))
    edit(target, change)
    assert cause in refusal(shop("2"))


def test_a_deletion_by_hand_is_refused(fleet, plan, refusal, api, namespace):
    fleet.addons(shop())
    plan(shop("2"))
    api.delete("v1", "Secret", "login", namespace)
    assert "/login would be created, which the plan does not have" in refusal(shop("2"))


def test_what_others_write_beside_it_outdates_nothing(fleet, plan, approved, edit):
    fleet.addons(shop())
    new = shop("2", "example.invalid/app:2")
    plan(new)
    edit(config_map("settings"), {"data": {"theirs": "1"}})
    edit(deployment("web"), {"spec": {"template": {"metadata": {"annotations": {"injected": "1"}}}}})
    edit(deployment("web"), {"status": {"collisionCount": 1}}, subresource="status")
    assert column(approved.addons(new)["addons"], "updated") == {"shop": 2}


def test_a_prune_that_came_later_is_refused(fleet, plan, refusal):
    fleet.addons(addon("app"))
    plan(addon("app"))
    fleet.addons(addon("app", config_map("app"), config_map("later")))
    assert "/later would be pruned, which the plan does not have" in refusal(addon("app"))


def test_another_object_of_the_planned_name_is_not_deleted(fleet, plan, refusal):
    both = addon("app", config_map("app"), config_map("old"))
    fleet.addons(both)
    plan(addon("app"))
    fleet.addons(addon("app"))
    fleet.addons(both)
    assert "is another object than the plan's" in refusal(addon("app"))


def test_a_deletion_is_checked_again_when_its_turn_comes(fleet, plan, approved, proxy, cluster, live):
    fleet.addons(addon("app"))
    addons = [addon("first"), addon("app", needs=["first"])]
    plan(*addons)

    def meanwhile(request):
        if request.is_write and request.path.endswith("/first"):
            fleet.addons(addon("app", config_map("app"), config_map("later")), kubeconfig=cluster.kubeconfig)

    proxy.intercept(meanwhile)
    assert "/later would be pruned, which the plan does not have" in approved.addons(*addons, fails=True)["msg"]
    assert live(config_map("later"))


def test_a_run_that_was_cut_off_is_finished(fleet, plan, approved, proxy):
    fleet.addons(addon("old", config_map("a"), config_map("b")))
    patch = {"kind": "ConfigMap", "name": "settings", "labels": {"patched": "yes"}}
    addons = [shop(), addon("old", config_map("a"), needs=["shop"], patch_existing=[patch])]
    plan(*addons)
    proxy.intercept(lambda request: Respond(403, "no") if request.is_write and request.path.endswith("/web") else None)
    assert approved.addons(*addons, fails=True)["changed"]
    proxy.intercept(None)
    approved.addons(*addons)
    assert not fleet.addons(*addons)["changed"]


def test_a_rollback_takes_back_what_the_run_made(plan, approved, proxy, api, namespace):
    app = addon("app", config_map("a"), deployment("web"), rollback=True)
    plan(app)
    proxy.intercept(lambda request: Respond(403, "no") if request.is_write and request.path.endswith("/web") else None)
    assert column(approved.addons(app, fails=True)["addons"], "rolled_back") == {"app": 1}
    assert "a" not in names(api, "ConfigMap", namespace)


def test_fewer_addons_may_run_but_no_more(plan, approved, refusal):
    addons = [addon("a"), addon("b"), addon("c")]
    plan(*addons, only=["a", "b"])
    assert "c: the plan does not have this add-on" in refusal(*addons)
    assert column(approved.addons(*addons, only=["b"])["addons"], "created") == {"a": 0, "b": 1, "c": 0}


def test_a_teardown_needs_a_plan_of_its_own(fleet, plan, approved, refusal, live):
    fleet.addons(addon("app"))
    plan(addon("app"))
    assert "the option `state`" in refusal(addon("app"), state="absent")
    plan(addon("app"), state="absent")
    assert "each need a plan of their own\nNothing was written" in refusal(addon("app"))
    approved.addons(addon("app"), state="absent")
    assert live(config_map("app")) is None


def test_a_rehearsal_that_fails_stops_every_addon(plan, refusal, proxy):
    plan(addon("a"), addon("b"))
    proxy.fail(Respond(403, "not for you"), path_contains="/configmaps/b")
    assert "not for you" in refusal(addon("a"), addon("b"))


@pytest.mark.slow
def test_another_cluster_is_refused(plan, approved):
    plan(addon("app"))
    with Cluster(controllers=False, simulated_node=False) as other, other.proxy() as proxy:
        assert "another cluster" in approved.addons(addon("app"), kubeconfig=proxy.kubeconfig, fails=True)["msg"]
        assert proxy.writes() == []


def test_a_reader_of_one_namespace_plans_for_the_administrator(fleet, plan, approved, api, namespace):
    fleet.addons(shop())
    for each in role_with_binding(user := unique(), [("*", ["*"], ["get", "list"])], namespace):
        api.create(each)
    new = shop("2", "example.invalid/app:2", "second-password", restart_on_change=True)
    plan(new, impersonate_user=user)
    assert column(approved.addons(new)["addons"], "updated") == {"shop": 3}


def test_a_plan_that_cannot_name_its_cluster_can_be_read_but_not_approved(plan, refusal, proxy):
    proxy.intercept(lambda each: Respond(403, "no") if each.path.endswith(("kube-public", "root-ca.crt")) else None)
    assert "cannot be approved" in plan(addon("app"))["warnings"][0]
    assert "could read neither Namespace kube-public" in refusal(addon("app"))


def test_the_report_has_nothing_to_test_a_guess_against(plan, plan_file, api):
    seals = [plan(shop())["approval"]["addons"]["shop"]["input"]["Secret login"] for _plan in range(2)]
    assert seals[0] != seals[1]
    spellings = ["first-password", encoded("first-password")]
    digests = [hashlib.sha256(each.encode()).hexdigest()[:16] for each in spellings]
    key = api.get("v1", "Namespace", "kube-public")["metadata"]["uid"]
    assert not [each for each in (*spellings, *digests, key) if each in plan_file.read_text()]


def generating(tmp_path):
    """A chart with random values, a certificate, and names from the clock and from chance."""
    certificate = secret("tls", {"crt": '{{ (genCA "x" 1).Cert | b64enc }}'})
    stamped = config_map("at-{{ now | date `20060102150405` }}")
    peek = config_map(
        "peek", {"found": "{{ lookup `v1` `ConfigMap` .Release.Namespace `other` | dig `data` `a` `none` }}"}
    )
    migration = hook(
        job("migrate-{{ randAlpha 6 | lower }}", "succeeded"), "pre-install,pre-upgrade", policy="hook-succeeded"
    )
    return Chart(tmp_path / "chart").templates(
        *never_the_same(), certificate, stamped, peek, migration, hook(config_map("again"), "post-install,post-upgrade")
    )


def test_what_a_chart_generates_outdates_nothing(plan, approved, helm, tmp_path):
    chart = generating(tmp_path)
    for options, values in ({}, {}), ({}, {"tag": 2}), ({"state": "absent"}, {}):
        app = {"name": "app", "helm": chart(values), "restart_on_change": True}
        plan(app, **options)
        assert approved.addons(app, **options)["changed"]
        assert not approved.addons(app, **options)["changed"]


@one_helm
def test_another_chart_value_or_lookup_is_refused(plan, refusal, helm, tmp_path, engine):
    chart = generating(tmp_path)
    plan({"name": "app", "helm": chart({"tag": 2})})
    assert "the chart's value `tag` differs" in refusal({"name": "app", "helm": chart({"tag": 3})})
    engine.apply(config_map("other", {"a": "b"}))
    assert "/peek is rendered differently than in the plan" in refusal({"name": "app", "helm": chart({"tag": 2})})
    chart.write("templates/more.yaml", config_map("more"))
    assert "the chart differs from the plan's\n" in refusal({"name": "app", "helm": chart({"tag": 2})})
    chart.describe(version="1.1.0")
    name = chart.directory.name
    assert f"it is {name} 1.1.0, not {name} 1.0.0" in refusal({"name": "app", "helm": chart({"tag": 2})})


@one_helm
def test_a_chart_that_is_published_again_is_refused(plan, refusal, helm, tmp_path, repository):
    chart = Chart(tmp_path / "shop").templates(config_map("a", {"a": "1"}))
    repository.add(helm.package(chart.directory))
    app = {"name": "app", "helm": {"chart": "shop", "repo": repository.url, "version": "1.0.0"}}
    plan(app)
    repository.add(helm.package(chart.templates(config_map("a", {"a": "2"})).directory))
    assert "the chart's content differs" in refusal(app)


@one_helm
@pytest.mark.parametrize("in_two_runs", [False, True])
def test_where_the_plan_could_not_know_the_input_is_approved(plan, approved, helm, tmp_path, live, in_two_runs):
    kind, found = CustomKind(), "lookup `v1` `ConfigMap` .Release.Namespace `base`"
    chart = Chart(tmp_path / "chart").templates(kind("w"), only_if(found, config_map("extra")))
    addons = [addon("base", kind.definition, config_map("base")), {"name": "app", "helm": chart(), "needs": ["base"]}]
    assert column(plan(*addons)["addons"], "created")["app"] == 1
    if in_two_runs:
        approved.addons(*addons, only=["base"])
    approved.addons(*addons)
    assert live(config_map("extra"))


@one_helm
def test_but_nothing_is_deleted_that_it_did_not_name(fleet, plan, approved, helm, tmp_path, live):
    missing = "not (lookup `v1` `ConfigMap` .Release.Namespace `base`)"
    chart = Chart(tmp_path / "chart").templates(config_map("a"), only_if(missing, config_map("fallback")))
    fleet.addons({"name": "app", "helm": chart()})
    addons = [addon("base"), {"name": "app", "helm": chart({"new": 1}), "needs": ["base"]}]
    plan(*addons)
    assert "/fallback would be pruned, which the plan does not have" in approved.addons(*addons, fails=True)["msg"]
    assert live(config_map("fallback"))


@one_helm
def test_helms_record_goes_only_as_it_was_planned(plan, approved, refusal, helm, tmp_path, namespace):
    chart = Chart(tmp_path / "chart").templates(config_map("a"))
    app = {"name": "app", "helm": chart(), "adopt": "always"}
    helm.run("install", "app", str(chart), f"--namespace={namespace}")
    plan(app)
    helm.run("upgrade", "app", str(chart), f"--namespace={namespace}")
    assert "sh.helm.release.v1.app.v2 would be deleted" in refusal(app)
    plan(app)
    assert approved.addons(app)["changed"]
