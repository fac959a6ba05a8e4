"""Defaults and lookups must not lead to another cluster than the one that a task or a host names.

Each context has a proxy and a namespace of its own, so both the server and the data tell where a request went.
"""

import contextlib
import json

import pytest

from support.objects import config_map, namespace_object, unique

GROUP = "group/slipway.k8s.k8s"
WHERE = "query('slipway.k8s.info', kind='ConfigMap', name='site'{})[0].data.name"
LOOKUP = "{{ " + WHERE.format("") + " }}"
STAGING, PROD = {"context": "staging"}, {"context": "prod"}

pytestmark = pytest.mark.versions


@pytest.fixture
def sites(cluster, api, playbook):
    """The server and namespace of each context. The current one is `current`."""
    config, found = {**cluster.kubeconfig_for(), "clusters": [], "contexts": [], "current-context": "current"}, {}
    with contextlib.ExitStack() as stack:
        for name in ("current", "staging", "prod"):
            site = found[name] = {"server": stack.enter_context(cluster.proxy()).url, "namespace": unique()}
            api.create(namespace_object(site["namespace"]))
            api.create(config_map("site", {"name": name}, namespace=site["namespace"]))
            settings = {**cluster.kubeconfig_for()["clusters"][0]["cluster"], "server": site["server"]}
            config["clusters"].append({"name": name, "cluster": settings})
            context = {"cluster": name, "user": "sandbox", "namespace": site["namespace"]}
            config["contexts"].append({"name": name, "context": context})
        playbook.environment["KUBECONFIG"] = str(playbook.write("kubeconfig", config))
        yield found


@pytest.fixture
def data(api, sites):
    return lambda site, name: (api.get("v1", "ConfigMap", name, sites[site]["namespace"]) or {}).get("data")


def role(name, **variables):
    return {"ansible.builtin.include_role": {"name": f"slipway.k8s.{name}"}, "vars": variables}


def test_the_tasks_own_connection_wins_over_every_default(playbook, sites):
    kubeconfig = playbook.environment["KUBECONFIG"]
    server = {"host": sites["prod"]["server"], "api_key": "only-for-prod", "ca_cert": "/only/for/prod"}
    variables = {f"K8S_AUTH_{name.upper()}": value for name, value in server.items()}
    cases = [
        ({"cluster": STAGING}, PROD, {}),
        ({"cluster": STAGING}, server, {}),
        ({"cluster": STAGING}, {"kubeconfig": kubeconfig}, {"KUBECONFIG": "/missing"}),
        ({"cluster": STAGING}, {}, variables),
        ({"cluster": STAGING}, {}, {"K8S_AUTH_CONTEXT": "prod"}),
        ({"cluster": STAGING, "context": "{{ omit }}"}, PROD, {}),
        ({"cluster": {"kubeconfig": kubeconfig}, **STAGING}, PROD, {}),
        ({"cluster": PROD, **STAGING}, {}, {}),
        ({"cluster": {}}, STAGING, {}),
        ({"cluster": {}}, {"cluster": STAGING}, {}),
        ({"cluster": {"request_timeout": 5}}, {"cluster": STAGING}, {}),
        ({"cluster": None, "context": None}, STAGING, {}),
        ({"cluster": STAGING}, {"cluster": server}, {}),
        (STAGING, {"cluster": PROD}, {}),
        (STAGING, {"cluster": server}, {}),
        (STAGING, server, {}),
        ({**PROD, "host": sites["staging"]["server"]}, {"host": sites["staging"]["server"]}, {}),
    ]
    tasks = [
        {"slipway.k8s.info": {"kind": "Node", **own}, "module_defaults": {GROUP: defaults}, "environment": environment}
        for own, defaults, environment in cases
    ]
    as_one_template = {"slipway.k8s.info": "{{ own }}", "vars": {"own": {"kind": "Node", **cases[6][0]}}}
    tasks.append({**as_one_template, "module_defaults": {"slipway.k8s.info": PROD}})
    both = {GROUP: {"cluster": STAGING}, "slipway.k8s.info": {"cluster": {"request_timeout": 5}}}
    tasks.append({"slipway.k8s.info": {"kind": "Node"}, "module_defaults": both})
    reached = [result["cluster"]["server"] for result in playbook.run(tasks).results]
    assert reached == [sites["staging"]["server"]] * len(tasks)


def test_each_host_and_its_lookups_use_the_hosts_connection(playbook, sites, data, namespace):
    playbook.write("file.yaml", json.dumps(config_map("file", {"from": LOOKUP})))
    playbook.write("own.yaml", config_map("own-{{ inventory_hostname }}", {"from": "{{ secret }}"}))
    addons = [
        {"name": "inline", "definition": config_map("inline", {"from": "{{ secret }}"})},
        {"name": "file", "template": "file.yaml"},
        {"name": "own", "template": "own.yaml", "context": "current"},
    ]
    variables = {
        "ansible_connection": "local",
        "secret": LOOKUP,
        "bootstrap_connection": {"context": "{{ inventory_hostname }}"},
        "bootstrap_addons": [{**each, "bundle": each["name"] + "-{{ inventory_hostname }}"} for each in addons],
        "bootstrap_addon_defaults": {"bundle_namespace": namespace, "labels": {"from": LOOKUP}},
    }
    inventory = playbook.write("hosts.yml", {"all": {"hosts": {"staging": {}, "prod": {}}, "vars": variables}})
    playbook.run([role("bootstrap")], "-i", inventory, hosts="all", module_defaults={GROUP: PROD})
    for site in ("staging", "prod"):
        assert data(site, "inline") == data(site, "file") == {"from": site}
        assert data("current", f"own-{site}") == {"from": "current"}


def test_the_add_ons_defaults_may_not_name_another_cluster(playbook, sites, data, namespace):
    def addons(cluster, **defaults):
        options = {"cluster": cluster, "defaults": {"bundle_namespace": namespace, **defaults}}
        listed = [{"name": "a", "definition": config_map("a")}]
        return {"slipway.k8s.addons": {**options, "addons": listed}, "ignore_errors": True}

    server = {"host": sites["prod"]["server"]}
    tasks = [addons(STAGING, **PROD), addons(STAGING, **server), addons(server, **STAGING)]
    *refused, accepted = playbook.run([*tasks, addons(STAGING, kubeconfig=playbook.environment["KUBECONFIG"])]).results
    assert ["may name different clusters" in each["msg"] for each in refused] == [True] * 3
    assert accepted["cluster"]["context"] == "staging"
    assert not data("prod", "a")


def test_a_lookup_under_a_role_uses_that_roles_connection(playbook, sites, data, namespace):
    def addon(name, connection, **options):
        variables = {"addon_name": name, "addon_definition": config_map(name, {"from": LOOKUP})}
        options = {"bundle_namespace": namespace, **options}
        return role("addon", **variables, addon_connection=connection, addon_options=options)

    tasks = [addon("connection", STAGING), addon("options", {}, **STAGING), addon("neither", {})]
    playbook.run(tasks, vars={"bootstrap_connection": PROD})
    assert data("staging", "connection") == data("staging", "options") == {"from": "staging"}
    assert data("current", "neither") == {"from": "current"}


def test_a_lookup_in_maintenance_tasks_uses_the_connection_of_the_drain(playbook, sites, api):
    nodes = [each["metadata"]["name"] for each in api.request("GET", "/api/v1/nodes")["items"]]
    playbook.write("maintain.yml", [{"name": "Look", "ansible.builtin.debug": {"msg": LOOKUP}}])
    variables = {"tasks": "maintain.yml", "node": nodes[0], "ignore_nodes": nodes, "connection": STAGING}
    variables["drain"] = {"pod_selectors": [f"app={unique()}"]}
    variables = {f"node_maintenance_{name}": value for name, value in variables.items()}
    tasks = [
        role("node_maintenance", **variables),
        role("node_maintenance", **{**variables, "node_maintenance_node": 1.1}),
    ]
    outcome = playbook.run(
        tasks, "--check", vars={"bootstrap_connection": PROD}, module_defaults={GROUP: PROD}, fails=True
    )
    assert outcome.named("Look")["msg"] == outcome.named("Drain the node")["cluster"]["context"] == "staging"
    assert "must be text" in outcome.last["msg"]


def test_a_lookup_in_a_plain_task(playbook, sites):
    def show(message=LOOKUP, **variables):
        return {"ansible.builtin.debug": {"msg": message}, "vars": variables, "ignore_errors": True}

    from_lookup = {"context": "{{ 'prod' if " + WHERE.format(", api_version='v1'") + " == 'current' else 'wrong' }}"}
    cases = [
        ("current", show()),
        ("prod", show(bootstrap_connection=PROD)),
        ("prod", show(node_maintenance_connection=PROD, ansible_connection="ssh")),
        ("staging", show("{{ " + WHERE.format(", context='staging'") + " }}", bootstrap_connection=PROD)),
        ("current", show("{{ " + WHERE.format(", cluster={}") + " }}", bootstrap_connection=PROD)),
        ("prod", show(bootstrap_connection=from_lookup)),
        ("prod", show("{{ bootstrap_connection.context }}", bootstrap_connection=from_lookup)),
        ("differ", show(bootstrap_connection=PROD, addon_connection=STAGING)),
        ("kubeconfig of the managed host", show(bootstrap_connection=PROD, ansible_connection="ssh")),
    ]
    for (expected, task), result in zip(cases, playbook.run([task for _, task in cases]).results, strict=True):
        assert expected in result["msg"], task


def test_a_play_that_is_local_by_keyword_counts_as_local(playbook, sites):
    inventory = playbook.write("hosts.yml", {"all": {"hosts": {"prod": {"bootstrap_connection": PROD}}}})
    outcome = playbook.run(
        [{"ansible.builtin.debug": {"msg": LOOKUP}}], "-i", inventory, hosts="all", connection="local"
    )
    assert outcome.last["msg"] == "prod"


def test_the_roles_and_their_lookups_use_a_default_cluster(playbook, sites, data, namespace):
    definition, options = config_map("a", {"from": LOOKUP}), {"bundle_namespace": namespace}
    defaults = {GROUP: {"cluster": STAGING}}
    playbook.run(
        [role("addon", addon_name="a", addon_definition=definition, addon_options=options)], module_defaults=defaults
    )
    assert (data("staging", "a"), data("current", "a")) == ({"from": "staging"}, None)
    addons = [{"name": "a", "definition": definition, **options}]
    outcome = playbook.run(
        [role("bootstrap", bootstrap_addons=addons, bootstrap_state="absent")], module_defaults=defaults
    )
    assert outcome.named("Roll out the add-ons")["cluster"]["context"] == "staging"


def test_an_empty_location_is_refused(playbook, sites):
    tasks = [
        {"slipway.k8s.info": {"kind": "Node", **own}}
        for own in ({"kubeconfig": "{{ lookup('env', 'UNSET') }}"}, {"context": ""}, {"cluster": {"context": ""}})
    ]
    tasks.append({"ansible.builtin.debug": {"msg": "{{ " + WHERE.format(", context=''") + " }}"}})
    outcome = playbook.run([{**each, "ignore_errors": True} for each in tasks], module_defaults={GROUP: STAGING})
    assert ["is empty" in each["msg"] for each in outcome.results] == [True] * len(tasks)


def test_a_lookup_reads_the_cluster_that_its_task_writes_to(playbook, sites, data):
    def apply(name, keywords=None, **options):
        return {"slipway.k8s.apply": {"definition": config_map(name, {"from": LOOKUP}), **options}, **(keywords or {})}

    playbook.write("file.yaml", json.dumps(config_map("file", {"from": LOOKUP})))
    other = "{{ 'staging' if " + WHERE.format(", api_version='v1'") + " == 'current' else 'wrong' }}"
    tasks = [
        apply("plain", template="file.yaml"),
        apply("own", **STAGING),
        apply("default", {"module_defaults": {GROUP: {"cluster": STAGING}}}),
        apply("variable", {"environment": {"K8S_AUTH_CONTEXT": "staging"}}),
        apply("looked-up", context=other),
        apply("loop", {"loop": "{{ ['staging', " + WHERE.format("") + "] }}"}, cluster={"context": "{{ item }}"}),
    ]
    playbook.run(tasks, vars={"addon_connection": PROD})
    assert data("current", "plain") == data("current", "file") == {"from": "current"}
    for name in ("own", "default", "variable", "looked-up", "loop"):
        assert data("staging", name) == {"from": "staging"}, name
    assert data("prod", "loop") == {"from": "prod"}
