"""The playbooks, by their names in the collection."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from sandbox import eventually
from support.addons import addon, column
from support.objects import config_map


def rows(outcome):
    return next(result["addons"] for result in outcome.results if "addons" in result)


@pytest.mark.versions
def test_one_cluster_needs_no_inventory_and_its_teardown_can_be_repeated(playbook, variables, live):
    playbook.write("prod/files/app.yaml", config_map("app"))
    addons = [{"name": "app", "src": "app.yaml"}, addon("extra", needs=["app"])]
    playbook.write("prod/cluster.yml", {**variables, "bootstrap_state": "present", "bootstrap_addons": addons})

    def run(name, *arguments):
        return rows(playbook.run_file(f"slipway.k8s.{name}", "-e", "@prod/cluster.yml", *arguments))

    assert column(run("bootstrap", "-e", "bootstrap_only=app"), "status") == {"app": "ready", "extra": "not selected"}
    assert live(config_map("app"))
    (playbook.directory / "prod/files/app.yaml").unlink()
    assert column(run("teardown"), "deleted") == {"app": 1, "extra": 0}
    assert not live(config_map("app"))
    assert column(run("teardown"), "changed") == {"app": False, "extra": False}


def test_a_playbook_that_imports_the_bootstrap_has_its_files_found_beside_it(playbook, variables, live):
    playbook.write("site/files/app.yaml", config_map("app"))
    given = {**variables, "bootstrap_addons": [{"name": "app", "src": "app.yaml"}]}
    playbook.write("site/site.yml", [{"ansible.builtin.import_playbook": "slipway.k8s.bootstrap", "vars": given}])

    playbook.run_file("site/site.yml")

    assert live(config_map("app"))


def test_a_cluster_that_is_slow_to_answer_does_not_hold_up_the_fleet(playbook, cluster, proxy, variables, live):
    playbook.write("fleet/templates/name.j2", config_map("{{ inventory_hostname }}"))
    addons = [{"name": "{{ inventory_hostname }}", "template": "name.j2"}]
    with cluster.proxy(listening=False) as late_proxy:
        ways = {"late": late_proxy, "prompt": proxy}
        hosts = {name: {"bootstrap_connection": {"kubeconfig": str(way.kubeconfig)}} for name, way in ways.items()}
        shared = {**variables, "ansible_connection": "local", "bootstrap_addons": addons}
        inventory = {"clusters": {"hosts": hosts, "vars": shared}, "others": {"hosts": {"printer": {}}}}
        playbook.write("fleet/hosts.yml", inventory)
        arguments = ["-i", "fleet/hosts.yml", "-e", "bootstrap_hosts=clusters"]
        process = playbook.start("slipway.k8s.bootstrap", *arguments, environment={"KUBECONFIG": None})

        eventually(lambda: live(config_map("prompt")) or process.poll() is not None)
        assert not live(config_map("late"))
        late_proxy.listen()
        outcome = playbook.finish(process)

    assert {result["host"] for result in outcome.results} == {"late", "prompt"}
    assert live(config_map("late"))


def test_ansible_runner_bootstraps_with_credentials_as_awx_passes_them(playbook, cluster, proxy, variables, live):
    credentials = {
        "K8S_AUTH_HOST": proxy.url,
        "K8S_AUTH_API_KEY": cluster.admin_token,
        "K8S_AUTH_VERIFY_SSL": "True",
        "K8S_AUTH_SSL_CA_CERT": str(cluster.ca_file),
    }
    playbook.write("job/env/envvars", credentials)
    playbook.write("job/env/extravars", {**variables, "bootstrap_addons": [{"name": "app", "src": "app.yaml"}]})
    playbook.write("job/inventory/hosts", "prod ansible_connection=local\n")
    playbook.write("job/project/files/app.yaml", config_map("app"))
    playbook.write("job/project/site.yml", [{"ansible.builtin.import_playbook": "slipway.k8s.bootstrap"}])
    programs = Path(sys.executable).parent
    environment = {**playbook.environment, "PATH": f"{programs}:{playbook.environment['PATH']}"}
    del environment["KUBECONFIG"]

    command = [programs / "ansible-runner", "run", "job", "--playbook", "site.yml", "--ident", "1", "-vvv"]
    process = subprocess.run(command, cwd=playbook.directory, env=environment, capture_output=True, check=False)

    assert process.returncode == 0, process.stdout.decode()[-4000:]
    assert live(config_map("app"))
    texts = [path.read_text() for path in (playbook.directory / "job/artifacts/1/job_events").glob("*.json")]
    results = [json.loads(text).get("event_data", {}).get("res", {}) for text in texts]
    assert [column(result["addons"], "status") for result in results if "addons" in result] == [{"app": "ready"}]
    assert cluster.admin_token not in "".join(texts)
