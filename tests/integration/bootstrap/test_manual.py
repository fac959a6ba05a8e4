"""The examples in the pages about bootstrapping and migrating, and in the roles' READMEs."""

import os
import re
import shlex
import shutil

import pytest
import yaml

from support.addons import column
from support.helm import write_chart
from support.objects import config_map, container
from support.paths import ROOT
from support.playbook import Playbook
from support.releases import path_with_helm

ROLES = ("cluster_ready", "addon", "bootstrap")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture
def reader(tmp_path, cluster):
    """Someone in a copy of the demo, whose kubeconfig has a context for each cluster of the fleet."""
    for name in ("files", "templates", "values"):
        shutil.copytree(ROOT / "examples" / "demo" / name, tmp_path / name)
    reader = Playbook(tmp_path, PATH=f"{cluster.bin}{os.pathsep}{os.environ['PATH']}")
    config = cluster.kubeconfig_for()
    config["contexts"] += [{**config["contexts"][0], "name": name} for name in ("staging", "production")]
    reader.write(".kube/config", config)
    return reader


@pytest.mark.own_cluster
def test_the_readmes_platform_is_planned_installed_compared_and_removed(reader, api):
    reader.write("cluster.yml", blocks("README.md", "yaml")[2])
    with_helm = {"PATH": path_with_helm()}
    states = []
    for command in blocks("README.md", "sh")[2].splitlines():
        reader.run_file(*shlex.split(command, comments=True)[1:], environment=with_helm)
        found = api.get("apps/v1", "Deployment", "web", "shop")
        states.append(found and (found["spec"]["replicas"], container(found)["image"].partition(":")[0]))

    installed = (3, "busybox")
    assert states == [None, installed, installed, None]


@pytest.mark.own_cluster
def test_the_commands_of_the_bootstrap_page_work_on_its_files(reader, api):
    # No such host exists here. The molecule scenario `ssh` covers what this replaces.
    on_this_machine = {
        "ansible_connection": "local",
        "ansible_become": False,
        "bootstrap_connection": {},
        "bootstrap_virtualenv": "",
    }
    reader.write("here.yml", on_this_machine)
    # tests/compatibility gives the last block to ansible-builder.
    *files, _for_the_builder = blocks("docs/bootstrap.md", "yaml")
    names = [reader.write(re.match(r"# (\S+)\n", block)[1], block).name for block in files]
    commands = "".join(blocks("docs/bootstrap.md", "sh")).splitlines()
    assert [name for name in names if name not in " ".join(commands)] == []

    has_worker = []
    for command in commands:
        arguments = shlex.split(command, comments=True)[1:] + ["-e", "@here.yml"] * ("control-plane.yml" in command)
        outcome = reader.run_file(*arguments)
        assert list(column(outcome.named("Roll out the add-ons")["addons"], "status")) == ["berths", "shop", "worker"]
        has_worker.append(bool(api.get("apps/v1", "Deployment", "worker", "shop")))

    assert has_worker == [False, False, True, False, True, True, True]


@pytest.mark.own_cluster
@pytest.mark.parametrize("helm", [4], indirect=True)
def test_each_task_of_the_migration_page_takes_over_from_kubectl(helm, reader, cluster, api):
    greeter = config_map("greeter", {"greeting": "{{ .Values.greeting }}"})
    write_chart(reader.directory / "files/greeter", {"templates/config.yaml": greeter})
    reader.write("files/overlay/hours.yaml", config_map("hours"))
    reader.write("files/overlay/kustomization.yaml", {"namespace": "shop", "resources": ["hours.yaml"]})
    tasks = [task for block in blocks("docs/migrating.md", "yaml") for task in yaml.safe_load(block)]

    # kubernetes.core is not among the tests' requirements.
    tasks = [task for task in tasks if "kubernetes.core" not in task["name"]]
    outcome = reader.run(tasks, "--diff", vars={"worker_replicas": 1, "node": cluster.node.name})

    results = (each for each in outcome.results if each["task"].startswith(("With slipway", "In place of")))
    directory, template, pods, read, lookup, *patches, _chart, _overlay, by_name, delete = results
    assert (len(directory["objects"]), directory["summary"]["created"]) == (5, 0)
    assert (len(template["objects"]), template["summary"]["created"]) == (1, 1)
    assert [each["status"] for each in pods["objects"]] == ["ready", "ready"]
    assert read["resources"][0]["spec"]["ports"][0]["port"] == 80
    assert lookup["msg"] == read["resources"][0]["spec"]["ports"]
    for patch, text in zip(patches, ("minReadySeconds: 1", "- -v", "replicas: 1", "key: pool"), strict=True):
        assert text in patch["diff"][0]["after"]
        assert text not in patch["diff"][0]["before"]
    assert api.get("v1", "ConfigMap", "greeter", "shop")["data"] == {"greeting": "ahoy"}
    assert api.get("v1", "ConfigMap", "hours", "shop")
    assert by_name["summary"]["deleted"] == 1
    assert api.get("v1", "Service", "web", "shop") is None
    assert delete["summary"]["deleted"] == 1
    worker = api.get("apps/v1", "Deployment", "worker", "shop")
    assert "slipway" in {entry["manager"] for entry in worker["metadata"]["managedFields"]}


def follow(reader, page):
    """Save the page's files, and run its commands."""
    for block in blocks(page, "yaml"):
        reader.write(re.match(r"# (\S+)\n", block)[1], block)
    commands = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [reader.run_file(*shlex.split(each)[1:], environment={"PATH": path_with_helm()}) for each in commands]


@pytest.mark.own_cluster
def test_the_commands_of_the_page_on_fleets_work_on_its_files(reader, api):
    reader.write("values/production/tides-size.yaml", {"replicas": 3})
    reader.write("group_vars/all.yml", blocks("docs/fleets.md", "yaml")[2])
    # Both contexts lead to one cluster here, so each needs a bundle of its own.
    own_bundle = "    bundle: tides-{{ stage }}\n    namespace: tides-{{ stage }}"
    reader.write("fleets.md", (ROOT / "docs/fleets.md").read_text().replace("    namespace: tides", own_bundle))

    _first, refreshed, status = follow(reader, reader.directory / "fleets.md")

    replicas = {each["metadata"]["namespace"]: each["spec"]["replicas"] for each in api.list("apps/v1", "Deployment")}
    assert replicas == {"tides-staging": 2, "tides-production": 3}
    assert not any(each.get("changed") for each in refreshed.results)
    assert re.search(r"production +tides-production +tides +1.0.0 +deployed", status.stdout)


@pytest.mark.own_cluster
@pytest.mark.parametrize("helm", [4], indirect=True)
def test_the_list_from_helmfile_takes_its_release_over(helm, reader, api):
    reader.write("values/tides.yaml", {"replicas": 1})
    helm.run(
        "install", "tides", reader.directory / "files/tides", "-n", "tides", "--create-namespace", "--set=replicas=2"
    )
    password = api.get("v1", "Secret", "tides", "tides")["data"]

    plan, _run = follow(reader, "docs/helmfile-and-flux.md")

    assert "hook" not in plan.stdout
    assert api.get("v1", "Secret", "tides", "tides")["data"] == password
    assert helm.run("list", "--all-namespaces", "--short").stdout.strip() == ""


@pytest.mark.own_cluster
def test_the_examples_of_the_roles_run(reader):
    plays = [play for role in ROLES for play in yaml.safe_load(blocks(f"roles/{role}/README.md", "yaml")[0])]

    outcome = reader.run_file(reader.write("site.yml", plays))

    assert outcome.named("Wait for the nodes")["ready"]
    assert column(outcome.named("Roll out the add-ons")["addons"], "created") == {"berths": 2, "shop": 0}


@pytest.mark.parametrize("role", [*ROLES, "node_maintenance"])
def test_a_roles_defaults_are_those_of_its_argument_specs(role):
    directory = ROOT / "roles" / role
    options = yaml.safe_load((directory / "meta/argument_specs.yml").read_text())["argument_specs"]["main"]["options"]

    optional = {name: option.get("default") for name, option in options.items() if not option.get("required")}
    assert yaml.safe_load((directory / "defaults/main.yml").read_text()) == optional


def test_the_library_for_streams_is_a_stated_requirement():
    assert "websocket-client" in (ROOT / "requirements.txt").read_text()


def test_the_virtual_environment_gets_the_stated_requirements():
    defaults = yaml.safe_load((ROOT / "roles/bootstrap/defaults/main.yml").read_text())

    # Only `exec` and `copy` need websocket-client. The role uses neither, and keeps the default that was released.
    needed = [each for each in (ROOT / "requirements.txt").read_text().split() if "websocket-client" not in each]
    assert defaults["bootstrap_virtualenv_packages"] == needed
