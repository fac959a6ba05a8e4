"""Lock files that release 1.2 wrote, in a process of its own, hold for this code."""

import json

import pytest
import yaml
from integration.input.web import Web, answer

from sandbox import ChartRepository
from support.objects import config_map
from support.playbook import Playbook
from support.released import install_release
from support.releases import Chart, one_helm
from support.requirements import oci_registry

pytestmark = [pytest.mark.slow, one_helm]


@pytest.fixture
def package(helm, tmp_path):
    def build(name, version, word):
        chart = Chart(tmp_path / word / name, version=version)
        return helm.package(chart.templates(config_map(name, {"key": word})))

    return build


@pytest.fixture
def lock_with_release(tmp_path, helm):
    """Locks with a cache of its own, so that later runs must fetch what the lock names."""
    install_release("1.2.0", tmp_path / "release")
    released = Playbook(tmp_path, ANSIBLE_COLLECTIONS_PATH=tmp_path / "release")

    def lock(*arguments, **variables):
        released.write("cluster.yml", {"bootstrap_lock": "cluster.lock", **variables})
        released.run_file("slipway.k8s.lock", "-e@cluster.yml", "-ebootstrap_cache=released", *arguments)
        return tmp_path / "cluster.lock"

    return lock


def test_it_installs_what_was_locked_and_stays_as_it_is(
    lock_with_release, package, helm, repository, playbook, namespace, live
):
    with oci_registry() as registry, Web() as web:
        repository.add(package("shop", "1.0.0", "locked"))
        repository.add(package("direct", "1.0.0", "locked"))
        helm.run("push", package("oci", "1.0.0", "locked"), registry.url, "--plain-http")
        url = web.serve("/a.yaml", answer(json.dumps(config_map("plain", {"key": "locked"}))))
        addons = [
            {"name": "shop", "helm": {"repo": repository.url, "chart": "shop", "version": "^1.0"}},
            {"name": "direct", "helm": {"chart": f"{repository.url}/direct-1.0.0.tgz?token=a"}},
            {"name": "oci", "helm": {"chart": f"{registry.url}/oci", "plain_http": True}},
            {"name": "plain", "src": url},
        ]
        defaults = {"namespace": namespace, "bundle_namespace": namespace}
        lock = lock_with_release(bootstrap_addons=addons, bootstrap_addon_defaults=defaults)
        written = lock.read_bytes()
        repository.add(package("shop", "1.1.0", "newer"))
        helm.run("push", package("oci", "1.1.0", "newer"), registry.url, "--plain-http")

        playbook.run_file("slipway.k8s.bootstrap", "-e@cluster.yml")
        again = playbook.run_file("slipway.k8s.lock", "-e@cluster.yml")

    assert [live(config_map(each["name"]))["data"]["key"] for each in addons] == ["locked"] * 4
    assert (again.last["changed"], lock.read_bytes()) == (False, written)


def test_a_checksum_from_the_wrong_repository_is_noticed(lock_with_release, package, repository, playbook):
    def checksums():
        return {own[0]["checksum"] for own in yaml.safe_load(lock.read_text())["addons"].values()}

    with ChartRepository() as other:
        hosts = {}
        # With a host for each, run in turn, the release always gives the second the checksum of the first.
        for name, server in (("a", repository), ("b", other)):
            server.add(package("shop", "1.0.0", name))
            chart = {"repo": server.url, "chart": "shop", "version": "1.0.0"}
            hosts[name] = {"bootstrap_addons": [{"name": name, "helm": chart}]}
        inventory = ["-i", playbook.write("hosts.yml", {"all": {"hosts": hosts}})]
        lock = lock_with_release(*inventory, "--forks=1")
        assert len(checksums()) == 1
        # The cache that came with the lock has the wrong chart under that checksum.
        command = ["slipway.k8s.lock", "-e@cluster.yml", "-ebootstrap_cache=released", *inventory]

        [failure] = [each for each in playbook.run_file(*command, fails=True).results if each.get("failed")]
        assert failure["host"] == "b"
        assert failure["msg"].startswith("add-on b: chart ")
        assert "bootstrap_lock_update" in failure["msg"]

        playbook.run_file(*command, "-ebootstrap_lock_update=b")
        assert len(checksums()) == 2
