"""`bundle_info`, the playbook `status`, and the versions that plans and reports show."""

import json
import re

import pytest

from sandbox import eventually
from support.addons import addon, column, refused
from support.engine import Engine, assert_unchanged, in_background
from support.objects import config_map, deployment, role_with_binding, unique
from support.releases import one_helm

pytestmark = one_helm


@pytest.fixture
def installed(proxy, namespace):
    def read(**options):
        [bundle] = Engine(kubeconfig=proxy.kubeconfig).bundle_info(bundle_namespace=namespace, **options)["bundles"]
        return bundle["state"], bundle["chart"]["version"] if bundle["chart"] else None

    return read


def test_the_wanted_version_is_never_shown_as_installed(app, engine, installed, publish, shop, namespace, proxy):
    publish("1.0.0")
    publish("1.1.0")
    user = unique()
    engine.apply(*role_with_binding(user, [("", ["configmaps"], ["list"])]))

    def versions(result):
        return result["previous_chart"] and result["previous_chart"]["version"], result["chart"]["version"]

    assert versions(app.apply(refused("bad"), helm=shop("1.0.0"), fails=True)) == (None, "1.0.0")
    assert installed() == ("failed", None)
    app.apply(helm=shop("1.0.0"))
    assert installed(impersonate_user=user) == ("deployed", "1.0.0")
    assert_unchanged(app, proxy, helm=shop("1.0.0"))

    app.apply(refused("bad"), helm=shop("1.1.0"), rollback=True, fails=True)
    assert installed()[1] == "1.0.0"
    app.apply(refused("bad"), helm=shop("1.1.0"), fails=True)
    assert installed() == ("failed", "1.0.0")
    plan = engine.addons({"name": "app", "helm": shop("1.1.0")}, defaults={"bundle_namespace": namespace}, check=True)
    assert "app (chart shop 1.0.0 -> 1.1.0)" in plan["plan"]
    assert versions(app.apply(helm=shop("1.1.0"))) == ("1.0.0", "1.1.0")
    assert installed() == ("deployed", "1.1.0")

    app.apply(config_map("plain"))
    assert installed() == ("deployed", None)


def test_a_run_is_pending_until_it_ends_and_a_later_one_has_the_last_word(app, engine, installed, helm, live):
    first = in_background(app.apply, deployment("web", "crashloop"), wait=True, wait_timeout=60)
    eventually(lambda: live(deployment("web")))
    assert installed() == ("pending", None)

    engine.apply(deployment("web"))
    first.result()
    assert installed() == ("deployed", None)

    app.apply(deployment("web"), refused("bad"), fails=True)
    assert installed() == ("failed", None)


@pytest.mark.versions
@pytest.mark.own_cluster
def test_one_table_has_the_whole_fleet(run, publish, shop, playbook, cluster, helm, proxy, tmp_path, namespace):
    helm.run("install", "theirs", publish("1.0.0"), "--namespace", "default")
    run("bootstrap", [{"name": "shop", "helm": shop("1.0.0")}, addon("plain")], bootstrap_lock="")
    publish("1.1.0")
    addons = [{"name": "shop", "helm": shop()}, addon("new")]
    run("lock", addons)
    proxy.clear()

    with cluster.proxy(listening=False) as closed:
        hosts = {
            "up": {"ansible_connection": "local"},
            "down": {"ansible_connection": "local", "bootstrap_connection": {"kubeconfig": str(closed.kubeconfig)}},
            "no_ssh": {"ansible_host": "127.0.0.1", "ansible_port": 1},
        }
        inventory = playbook.write("hosts.yml", {"all": {"hosts": hosts}})
        outcome = run("status", addons, "-i", inventory, bootstrap_report="status.md", fails=True)

    assert len(proxy.requests) <= 5
    rows = [re.sub(r" \S+Z$", "", " ".join(line.split())) for line in outcome.stdout.splitlines()]
    assert rows[rows.index("cluster bundle chart version state objects last change") :][1:7] == [
        "up new not installed 0",
        "up plain deployed 1",
        "up shop shop 1.0.0 -> 1.1.0 deployed 3",
        "up default/theirs shop 1.0.0 Helm's, deployed",
        "down unreachable",
        "no_ssh unreachable",
    ]
    assert "| `up` | `shop` | `shop` | `1.0.0 -> 1.1.0` | `deployed` |" in (tmp_path / "status.md").read_text()

    run("status", [], bootstrap_lock="", bootstrap_report="status.json")
    [host] = json.loads((tmp_path / "status.json").read_text())["hosts"]
    assert column(host["bundles"], "state") == {"plain": "deployed", "shop": "deployed"}
