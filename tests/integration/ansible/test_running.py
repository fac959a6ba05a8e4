"""The two ways into the engine, and the task keywords that must reach it."""

import json
import os
import re
import subprocess

import pytest
import yaml

from sandbox import Webhook, eventually
from support.objects import config_map, webhook_configuration
from support.paths import ROOT

MAY_FAIL = {"ignore_errors": True}
OWN_KEYS = ("changed", "failed", "msg", "objects", "summary", "ready", "diff")


@pytest.mark.slow
@pytest.mark.versions
def test_results_are_the_same_in_process_with_become_and_with_async(playbook, apply, as_module, namespace):
    ways = {"here": {}, "become": as_module, "async": {"async": 300, "poll": 1}}
    objects = [config_map("a", {"key": "{{ 'Grüße' }}"}), config_map("refused", unknown=1)]
    wait = {"slipway.k8s.wait": {"kind": "cm", "name": "a", "namespace": namespace}}
    tasks = []
    for way, keywords in ways.items():
        tasks += [
            apply(f"apply {way}", {**keywords, **MAY_FAIL}, definition=objects),
            {"name": f"wait {way}", **wait, **keywords},
            apply("reset", definition=objects[0], state="absent"),
        ]
    outcome = playbook.run(tasks, "--diff", "-vvv")
    for task in ("apply", "wait"):
        results = [{key: outcome.named(f"{task} {way}").get(key) for key in OWN_KEYS} for way in ways]
        for result in results:
            result["msg"] = result["msg"] if task == "apply" else None  # it tells the time
        assert results[0] == results[1] == results[2]
    assert [item["action"] for item in outcome.named("apply here")["objects"]] == ["created", "failed"]
    sections = {section.split("]")[0]: section for section in outcome.stdout.split("TASK [")}
    ran_module = {name for name, section in sections.items() if "Using module file" in section}
    assert ran_module == {"apply become", "wait become", "apply async", "wait async"}


@pytest.mark.versions
def test_check_and_diff_mode_reach_the_engine_both_ways(playbook, apply, as_module, proxy):
    outcome = playbook.run(
        [
            apply("here", definition=config_map("a", {"where": "here"})),
            apply("module", as_module, definition=config_map("a", {"where": "module"})),
            apply("no diff", {"diff": False}, definition=config_map("a", {"where": "quiet"})),
            apply("no log", {"no_log": True}, definition=config_map("a", {"where": "hidden"})),
            apply("for real", {"check_mode": False}, definition=config_map("real")),
            {"name": "wait", "slipway.k8s.wait": {"name": "never", "wait_timeout": 3600}},
        ],
        "--check",
        "--diff",
    )
    assert [result["changed"] for result in outcome.results] == [True] * 5 + [False]
    assert [line for line in outcome.stdout.splitlines() if "where:" in line] == ["+  where: here", "+  where: module"]
    assert [request.path.rpartition("/")[2] for request in proxy.writes()] == ["real"]


@pytest.mark.versions
def test_the_connection_can_come_from_the_action_group_or_the_tasks_environment(
    playbook, apply, as_module, proxy, cluster
):
    playbook.write("files/ca.crt", cluster.ca.pem)
    defaults = {"group/slipway.k8s.k8s": {"host": proxy.url, "api_key": cluster.admin_token, "ssl_ca_cert": "ca.crt"}}
    variables = {"environment": {"K8S_AUTH_KUBECONFIG": str(proxy.kubeconfig)}}
    options = {"definition": config_map("a")}
    in_group = [apply("group", **options), apply("group module", as_module, **options)]
    outcome = playbook.run(
        [
            {"module_defaults": defaults, "block": [*in_group, {"slipway.k8s.wait": {"readyz": True}}]},
            apply("environment", variables, **options),
            apply("environment module", {**variables, **as_module}, **options),
            apply("loop", {"loop": [1, 2], "environment": "{{ env if item == 1 else {} }}", **MAY_FAIL}, **options),
        ],
        vars={"env": variables["environment"]},
        environment={"KUBECONFIG": None, "KUBERNETES_SERVICE_HOST": None},
    )
    first, second = outcome.last["results"]
    assert first["summary"]["unchanged"] == 1
    assert second["msg"].startswith("No cluster to connect to")


@pytest.mark.versions
def test_a_servers_warning_is_shown_once(playbook, apply, as_module, api, cluster, namespace):
    def warn(request):
        return {"warnings": [f"mind the {request['object']['data']['key']}"]}

    def is_consulted():
        api.request("POST", api.path("v1", "ConfigMap", None, namespace) + "?dryRun=All", config_map("probe"))
        return webhook.calls

    def several(word):
        return [config_map(f"{word}-{number}", {"key": word}) for number in range(3)]

    with Webhook(cluster, warn) as webhook:
        webhook.start()
        api.create(webhook_configuration(webhook, namespace))
        eventually(is_consulted)
        outcome = playbook.run(
            [
                apply("here", definition=several("gap")),
                apply("module", as_module, definition=several("step")),
                apply("no log", {"no_log": True}, definition=several("secret")),
            ]
        )
    # Older versions of Ansible wrap a warning.
    assert re.findall(r"\[WARNING\]: .*? mind the \w+", " ".join(outcome.output.split())) == [
        f"[WARNING]: {', '.join(f'ConfigMap {namespace}/{word}-{number}' for number in range(3))}: mind the {word}"
        for word in ("gap", "step")
    ]


def test_a_missing_library_is_named_with_the_command_that_installs_it(playbook, apply, proxy):
    shadow = playbook.write("shadow/urllib3.py", "raise ImportError").parent
    outcome = playbook.run(
        [
            apply("apply", MAY_FAIL, definition=config_map("a")),
            apply("download", MAY_FAIL, src="http://127.0.0.1:1/a.yaml"),
            {"name": "wait", "slipway.k8s.wait": {"readyz": True}, **MAY_FAIL},
            apply("only the controller lacks it", {"environment": {"PYTHONPATH": ""}}, definition=config_map("a")),
        ],
        environment={"PYTHONPATH": shadow},
    )
    for result in outcome.results[:3]:
        assert result["msg"].startswith("Cannot import urllib3 in ")
        assert "-m pip install" in result["msg"]
    assert outcome.last["summary"]["created"] == 1


@pytest.mark.own_cluster
def test_the_examples_that_ansible_doc_shows_run(playbook, api):
    command = [playbook.programs / "ansible-doc", "--json", "slipway.k8s.apply", "slipway.k8s.wait"]
    pages = json.loads(subprocess.check_output(command, env=playbook.environment, stdin=subprocess.DEVNULL))
    applies, waits = (yaml.safe_load(pages[name]["examples"]) for name in command[2:])
    for directory in ("files", "templates"):
        os.symlink(ROOT / "examples/demo" / directory, playbook.directory / directory)
    # The last example of `apply` removes what the examples of `wait` look for.
    results = playbook.run([*applies[:-1], *waits, applies[-1]]).results
    assert [result["changed"] for result in results] == [True] * (len(applies) - 1) + [False] * len(waits) + [True]
    # The worker is not the bundle's, so it stays, and its namespace with it.
    assert [each["metadata"]["name"] for each in api.list("apps/v1", "Deployment", "shop")] == ["worker"]
