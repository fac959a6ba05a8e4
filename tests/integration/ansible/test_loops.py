"""The items of a loop must not prune each other."""

import pytest

from support.objects import config_map

TENANTS = {"loop": ["a", "b", "c"], "ignore_errors": True}
TENANT = config_map("{{ item }}")

pytestmark = pytest.mark.versions


@pytest.fixture
def pruning(apply, namespace):
    defaults = {"definition": TENANT, "bundle": "tenants", "bundle_namespace": namespace, "prune": True}
    return lambda name, keywords, **options: apply(name, keywords, **{**defaults, **options})


def refusals(result):
    return ["Give each item its own" in each["msg"] for each in result["results"]]


def test_an_item_that_would_prune_the_one_before_is_refused(playbook, pruning, as_module, namespace, data_of):
    addons = {"addons": [{"name": "addon", "definition": TENANT}], "defaults": {"bundle_namespace": namespace}}
    addons["defaults"]["namespace"] = namespace
    tasks = [
        pruning("check", {**TENANTS, "check_mode": True}),
        pruning("real", TENANTS),
        pruning("module", {**TENANTS, **as_module}),
        pruning("namespaces", {**TENANTS, "check_mode": True}, definition=config_map("x"), namespace="{{ item }}"),
        {"slipway.k8s.addons": addons, **TENANTS},
    ]
    assert [refusals(result) for result in playbook.run(tasks).results] == [[False, True, True]] * len(tasks)
    assert [bool(data_of(name)) for name in "abc"] == [True, False, False]


def test_a_loop_over_the_role_addon_needs_a_name_for_each_item(playbook, namespace, data_of):
    def role(name):
        variables = {"addon_name": name, "addon_definition": config_map(name + "-{{ item }}")}
        variables["addon_options"] = {"namespace": namespace, "bundle_namespace": namespace}
        return {"ansible.builtin.include_role": {"name": "slipway.k8s.addon"}, "vars": variables, "loop": ["a", "b"]}

    outcome = playbook.run([role("{{ item }}"), role("same")], fails=True)
    assert "Give each item its own add-on name" in outcome.failure
    assert [bool(data_of(name)) for name in ("a-a", "b-b", "same-a", "same-b")] == [True, True, True, False]


def test_loops_that_prune_nothing_of_each_other_work(playbook, pruning, cluster, proxy, namespace):
    two = {"loop": ["a", "b"]}
    kubeconfigs = {"a": str(cluster.kubeconfig), "b": str(proxy.kubeconfig)}
    playbook.write("random.yaml", config_map("random", {"key": "x{{ 999999999 | random }}"}))
    for name in "cd":
        playbook.write(f"{name}.yaml", config_map(name))
    retried = {"loop": ["a"], "register": "out", "until": "out.attempts | default(0) > 1", "retries": 3, "delay": 0}
    playbook.write(
        "twice.yml",
        [pruning("first", {}, bundle="twice"), pruning("then", {}, bundle="twice", definition=[config_map("z")])],
    )
    tasks = [
        pruning("bundles", two, bundle="{{ item }}"),
        pruning("no prune", two, bundle="kept", prune=False),
        pruning("same input", two, bundle="same", definition=config_map("same")),
        pruning(
            "growing", {"loop": [["c.yaml"], ["c.yaml", "d.yaml"]]}, bundle="more", definition=None, src="{{ item }}"
        ),
        pruning("clusters", {**two, "check_mode": True}, kubeconfig="{{ kubeconfigs[item] }}"),
        pruning("records", {"loop": [namespace, "default"], "check_mode": True}, bundle_namespace="{{ item }}"),
        pruning("until", retried, bundle="until", definition=None, template="random.yaml"),
        {"ansible.builtin.include_tasks": "twice.yml", "loop": ["once"]},
    ]
    playbook.run(tasks, vars={"kubeconfigs": kubeconfigs})
