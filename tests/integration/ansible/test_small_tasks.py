"""What tasks and the items of a loop share, counted in requests, connections and runs of an exec plugin."""

import json

import pytest

from sandbox import Respond
from support.objects import CustomKind, config_map, manifest, unique

API_VERSION = "client.authentication.k8s.io/v1"
# It notes each run, and prints the file that its argument or WHO names.
SCRIPT = """#!/bin/sh
cd "$(dirname "$0")"
echo $PPID >> runs
cat "login-${WHO:-$1}"
"""


class Plugin:
    def __init__(self, playbook, cluster, proxy, api, namespace):
        self.directory = playbook.directory / "plugin"
        self._playbook, self._cluster, self._proxy, self._api = playbook, cluster, proxy, api
        self._namespace = namespace
        playbook.write("plugin/run", SCRIPT).chmod(0o755)

    def token_of(self, account):
        self._api.apply(manifest("v1", "ServiceAccount", account, namespace=self._namespace))
        path = self._api.path("v1", "ServiceAccount", account, self._namespace) + "/token"
        return self._api.request("POST", path, {"spec": {}})["status"]["token"]

    def log_in(self, name, token, **status):
        answer = {"apiVersion": API_VERSION, "kind": "ExecCredential", "status": {"token": token, **status}}
        return self._playbook.write(f"plugin/login-{name}", json.dumps(answer))

    def kubeconfig(self, name, server=None):
        plugin = {"apiVersion": API_VERSION, "command": str(self.directory / "run"), "args": [name]}
        config = self._cluster.kubeconfig_for(server or self._proxy.url, user={"exec": plugin})
        return str(self._playbook.write(f"{unique()}.yml", config))

    @property
    def runs(self):
        path = self.directory / "runs"
        return list(map(int, path.read_text().split())) if path.exists() else []


@pytest.fixture
def plugin(playbook, cluster, proxy, api, namespace):
    plugin = Plugin(playbook, cluster, proxy, api, namespace)
    plugin.log_in("admin", cluster.admin_token)
    return plugin


def read(kubeconfig, name="default", **options):
    return {"slipway.k8s.info": {"kind": "Namespace", "name": name, "kubeconfig": kubeconfig, **options}}


def tokens_sent(proxy):
    return [each.headers["Authorization"].removeprefix("Bearer ") for each in proxy.requests]


def test_unchanged_tasks_on_built_in_kinds_ask_for_nothing_but_their_object(playbook, proxy, namespace):
    selected = {"kind": "ConfigMap", "name": "a", "namespace": namespace}
    tasks = [
        {"slipway.k8s.apply": {"definition": config_map("a"), "namespace": namespace}},
        {"slipway.k8s.info": selected},
        {"slipway.k8s.patch": {**selected, "labels": {"tier": "small"}}},
        {"slipway.k8s.wait": selected},
    ]
    playbook.run(tasks)
    proxy.clear()
    assert not any(each["changed"] for each in playbook.run(tasks).results)
    assert all(f"/namespaces/{namespace}/configmaps" in each.path for each in proxy.requests)
    assert len(proxy.requests) <= 5


@pytest.mark.versions
def test_the_items_of_a_loop_share_a_connection_and_see_each_others_writes(playbook, proxy, namespace):
    body = config_map("a", {"text": "{{ item }}"})
    task = {"slipway.k8s.apply": {"definition": body, "namespace": namespace}, "loop": list("xxyyx"), "register": "run"}
    changes = {"ansible.builtin.debug": {"msg": "{{ run.results | map(attribute='changed') | list }}"}}
    assert playbook.run([task, changes]).last["msg"] == [True, False, True, False, True]
    assert proxy.connections == 1


def test_a_loop_sees_a_crd_come_and_go(playbook, namespace):
    kind = CustomKind("Berth")
    definition, berth = kind.definition, kind("one", namespace=namespace)
    steps = [(berth, "absent"), (definition, "present"), *[(berth, "present")] * 4, (definition, "absent")]
    task = {
        "slipway.k8s.apply": {"definition": "{{ item[0] }}", "state": "{{ item[1] }}", "wait": True},
        "loop": [list(each) for each in (*steps, (berth, "absent"))],
        "register": "run",
    }
    changes = {"ansible.builtin.debug": {"msg": "{{ run.results | map(attribute='changed') | list }}"}}
    assert playbook.run([task, changes]).last["msg"] == [False, True, True, False, False, False, True, False]


@pytest.mark.versions
def test_the_tasks_of_a_playbook_run_a_plugin_once_and_leave_no_credential_on_disk(playbook, plugin, proxy, cluster):
    kubeconfig = plugin.kubeconfig("admin")
    search = "grep -rlF -f token --exclude=token --exclude-dir=plugin . || true"
    playbook.write("token", cluster.admin_token)
    outcome = playbook.run(
        [*[read(kubeconfig)] * 4, {"ansible.builtin.shell": search}], environment={"TMPDIR": playbook.directory}
    )
    assert (len(plugin.runs), outcome.last["stdout"]) == (1, "")
    assert tokens_sent(proxy) == [cluster.admin_token] * 4

    playbook.run([read(kubeconfig)])
    assert len(plugin.runs) == 2


def test_a_credential_reaches_no_other_user_environment_or_cluster(playbook, plugin, proxy, other_proxy, cluster):
    robot = plugin.token_of("robot")
    plugin.log_in("robot", robot)
    admin = plugin.kubeconfig("admin")
    tasks = [
        read(admin),
        {**read(plugin.kubeconfig("robot")), "ignore_errors": True},
        {**read(admin), "environment": {"WHO": "robot"}, "ignore_errors": True},
        read(plugin.kubeconfig("admin", other_proxy.url)),
    ]
    playbook.run([*tasks, *tasks])
    assert tokens_sent(proxy) == [cluster.admin_token, robot, robot] * 2
    assert len(plugin.runs) == 4


def test_an_expired_credential_is_not_handed_on(playbook, plugin, cluster):
    plugin.log_in("admin", cluster.admin_token, expirationTimestamp="2001-01-01T00:00:00Z")
    playbook.run([read(plugin.kubeconfig("admin"))] * 3)
    assert len(plugin.runs) == 3


def test_a_refused_credential_is_replaced_for_all_later_tasks(playbook, plugin, proxy, cluster):
    plugin.log_in("admin", "old")
    proxy.intercept(lambda request: Respond(401) if request.headers["Authorization"] == "Bearer old" else None)
    log_in = {
        "ansible.builtin.copy": {"src": str(plugin.log_in("new", cluster.admin_token)), "dest": "plugin/login-admin"}
    }
    task = read(plugin.kubeconfig("admin"))
    playbook.run([{**task, "ignore_errors": True}, log_in, task, task])
    assert tokens_sent(proxy) == ["old", cluster.admin_token, cluster.admin_token]


@pytest.mark.parametrize("keywords", [{}, {"environment": {"OTHER": "1"}}, {"async": 60, "poll": 1}], ids=str)
def test_a_task_without_reuse_gives_the_new_login_to_later_ones_too(playbook, plugin, proxy, cluster, keywords):
    robot, kubeconfig = plugin.token_of("robot"), plugin.kubeconfig("admin")
    log_in = {"ansible.builtin.copy": {"src": str(plugin.log_in("robot", robot)), "dest": "plugin/login-admin"}}
    afresh = {**read(kubeconfig, reuse_credentials=False), **keywords}
    tasks = [read(kubeconfig), log_in, read(kubeconfig), afresh, read(kubeconfig)]
    playbook.run(tasks, ignore_errors=True)
    assert tokens_sent(proxy) == [cluster.admin_token] * 2 + [robot] * 2


def test_hosts_that_start_together_run_the_plugin_once(playbook, plugin):
    hosts = ",".join(f"host{number}" for number in range(5))
    playbook.run([read(plugin.kubeconfig("admin"))], "-i", hosts, hosts="all", connection="local")
    assert len(plugin.runs) == 1


def test_a_task_that_is_delegated_to_localhost_needs_no_module(playbook, namespace):
    # A task that logged in or started a module would fail.
    broken = {"ansible_ssh_executable": "/bin/false", "ansible_python_interpreter": "/bin/false"}
    inventory = playbook.write("hosts.yml", {"all": {"hosts": {"remote": None}}})
    variables = playbook.write("broken.yml", broken)
    read = {"slipway.k8s.info": {"kind": "Namespace", "name": namespace}, "delegate_to": "localhost", "become": False}
    outcome = playbook.run([read], "-i", inventory, "-e", f"@{variables}", hosts="all", become=True)
    assert [each["metadata"]["name"] for each in outcome.last["resources"]] == [namespace]
