"""What a rollout prints, and which cluster it goes to."""

import json
import re

import pytest

from support.addons import addon, refused
from support.objects import claim, config_map, container, deployment, namespace_object, workload


def test_a_plan_says_what_would_change_and_sets_deletions_apart(engine, namespace):
    def maps(version):
        return [config_map(f"map-{number}", labels={"version": version}) for number in range(20)]

    web = deployment("web")
    first = addon("app", web, config_map("old"), *maps("1"), wait=False)
    assert engine.addons(first, check=True)["plan"][3:5] == ["app:", "  + 22 objects: 21 ConfigMap, 1 Deployment"]
    engine.addons(first)
    assert engine.addons(first, check=True)["plan"] == ["Nothing would change."]
    container(web)["image"] = "example.invalid/app:2"

    result = engine.addons(addon("app", web, config_map("new"), *maps("2")), check=True)

    assert result["plan"] == [
        "Would be DELETED:",
        f"  - ConfigMap {namespace}/old (app)",
        "",
        "Images and restarts:",
        f"  example.invalid/app:1 -> example.invalid/app:2 in Deployment {namespace}/web",
        f"  restarts the pods of Deployment {namespace}/web",
        "",
        "app:",
        f"  + ConfigMap {namespace}/new",
        "  ~ 20 objects",
        "      /metadata/labels/version: 1 -> 2",
        f"  ~ Deployment {namespace}/web",
        "      /spec/template/spec/containers/0/image: example.invalid/app:1 -> example.invalid/app:2",
        "",
        "1 to create, 21 to update, 1 to delete, 0 unchanged.",
    ]


def test_a_long_plan_names_every_deletion_that_can_lose_data(engine, namespace, other_namespace):
    def database(name, when_deleted):
        templates = [{"metadata": {"name": "data"}, "spec": claim("data")["spec"]}]
        policy = {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": when_deleted}}
        return workload("StatefulSet", name, replicas=0, volumeClaimTemplates=templates, **policy)

    claims = [claim(f"data-{number}") for number in range(51)]
    holders = [namespace_object(other_namespace), database("goes", "Delete"), database("stays", "Retain")]
    app = addon("app", *(config_map(f"map-{number}") for number in range(51)), *claims, *holders, wait=False)
    engine.addons(app)

    plan = engine.addons(app, state="absent", check=True)["plan"]

    assert f"  - Namespace {other_namespace} (app)" in plan
    assert f"  - StatefulSet {namespace}/goes: its PersistentVolumeClaims are deleted with it (app)" in plan
    assert f"  - StatefulSet {namespace}/stays: its PersistentVolumeClaims are not deleted with it (app)" in plan
    assert sum(line.startswith("  - PersistentVolumeClaim ") for line in plan) == len(claims)
    assert plan[0] == "Would be DELETED, and can LOSE DATA:"
    assert "  - and 2 more: 2 ConfigMap" in plan[plan.index("Would be DELETED:") :]


def test_what_is_kept_past_the_first_twenty_is_counted(engine):
    staying = [config_map(f"stays-{number}") for number in range(22)]
    for each in staying:
        each["metadata"]["annotations"] = {"helm.sh/resource-policy": "keep"}
    app = addon("app", *staying)
    engine.addons(app)

    planned, done = (engine.addons(app, state="absent", check=check) for check in (True, False))

    assert "  keeps 2 more" in planned["plan"]
    assert done["table"][-1] == "app kept 2 more"
    assert done["addons"][0]["kept"][20:] == ["and 2 more"]


def test_a_namespace_that_several_addons_need_is_planned_once(engine, other_namespace):
    addons = [addon("a", namespace=other_namespace), addon("b", namespace=other_namespace, needs=["a"])]

    for check in (True, False):
        assert [row["created"] for row in engine.addons(*addons, check=check)["addons"]] == [2, 1]


@pytest.mark.versions
def test_text_from_the_cluster_stays_text_and_spoils_no_json(playbook, engine, variables):
    def web(image):
        return deployment("web", replicas=0, container={"image": image})

    engine.addons(addon("app", web("{{ 6 * 7 }}\x1b[2J\x9b"), wait=False))
    environment = {"ANSIBLE_STDOUT_CALLBACK": "json_lines", "RESULTS_FILE": None}
    given = {**variables, "bootstrap_addons": [addon("app", web("app"))]}

    outcome = playbook.run([], "--check", roles=["slipway.k8s.bootstrap"], vars=given, environment=environment)

    assert r'/image: "{{ 6 * 7 }}\u001b[2J\x9b" -> app' in outcome.stderr
    assert "Show the summary" in [json.loads(line)["task"] for line in outcome.stdout.splitlines()]


@pytest.mark.versions
def test_a_role_that_wrote_and_failed_is_recapped_as_both(playbook, variables):
    given = {
        "addon_name": "app",
        "addon_definition": [config_map("app"), refused("bad")],
        "addon_options": variables["bootstrap_addon_defaults"],
    }
    role = {"ansible.builtin.import_role": {"name": "slipway.k8s.addon"}}

    outcome = playbook.run(
        [{"block": [role], "always": [{"debug": {"var": "addon_result.failed"}}]}], vars=given, fails=True
    )

    assert re.search(r"changed=1 .* failed=1", outcome.stdout)
    assert outcome.last["addon_result.failed"] is True
    assert '"objects"' not in outcome.stdout


@pytest.mark.versions
def test_a_rescue_finds_the_rows_in_the_failed_result(playbook, variables):
    given = {
        **variables,
        "bootstrap_addons": [addon("listed", config_map("written"), refused("bad"))],
        "addon_name": "single",
        "addon_definition": [refused("bad")],
        "addon_options": variables["bootstrap_addon_defaults"],
    }
    ways = {"include_role": "slipway.k8s.bootstrap", "import_role": "slipway.k8s.addon"}
    blocks = [
        {"block": [{way: {"name": role}}], "rescue": [{"name": way, "debug": {"msg": "{{ ansible_failed_result }}"}}]}
        for way, role in ways.items()
    ]

    outcome = playbook.run(blocks, vars=given)

    for way, name in zip(ways, ("listed", "single")):
        failure = outcome.named(way)["msg"]
        assert [(row["name"], row["status"]) for row in failure["addons"]] == [(name, "failed")]
        assert failure["msg"].startswith(f"{name}: ")


def test_a_tag_leads_to_bootstrap_only(playbook, proxy):
    outcome = playbook.run_file("slipway.k8s.bootstrap", "--tags", "shop")

    assert "bootstrap_only" in outcome.last["msg"]
    assert proxy.writes() == []


def test_a_fault_in_the_defaults_blames_no_addon(engine):
    result = engine.addons(addon("shop"), defaults={"wait_timout": 1}, fails=True)

    assert result["msg"] == "the add-ons' defaults: unknown option 'wait_timout' (did you mean wait_timeout?)"


def test_a_cluster_in_the_defaults_is_honoured(engine, cluster, proxy, namespace, live):
    defaults = {"bundle_namespace": namespace, "cluster": {"kubeconfig": str(cluster.kubeconfig)}}

    engine.addons(addon("shop"), defaults=defaults)

    assert live(config_map("shop"))
    assert proxy.writes() == []


@pytest.mark.own_cluster(controllers=False, simulated_node=False)
def test_an_object_that_moves_to_another_cluster_is_pruned_from_the_first(engine, shared_cluster, namespace, live):
    shared_cluster.api.create(namespace_object(namespace))
    there = {"kubeconfig": str(shared_cluster.kubeconfig)}
    mover = config_map("mover")
    engine.addons(addon("here", config_map("here"), mover), addon("there", **there))

    result = engine.addons(addon("here"), addon("there", config_map("there"), mover, **there))

    assert live(mover) is None
    assert shared_cluster.api.get("v1", "ConfigMap", "mover", namespace)
    assert result["cluster"] is None
    assert len({row["cluster"]["server"] for row in result["addons"]}) == 2
