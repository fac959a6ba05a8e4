"""`lock` and `render` with several hosts."""

import base64
import json

import pytest
import yaml
from integration.input.web import Web, answer

from sandbox import ChartRepository
from support.addons import addon
from support.objects import config_map, pod
from support.playbook import Playbook
from support.releases import one_helm

PASSWORD = "s3cr3t{{6*7}}"


@pytest.fixture
def playbook(tmp_path):
    return Playbook(tmp_path)


@pytest.fixture
def web():
    with Web() as web:
        yield web


@pytest.fixture
def inventory(playbook):
    def write(**hosts):
        shared = {"ansible_connection": "local", "bootstrap_lock": "lock"}
        text = yaml.safe_dump({"all": {"hosts": hosts, "vars": shared}}, sort_keys=False)
        return "-i", playbook.write("hosts.yml", text.replace("login: SECRET", f"login: !unsafe 'me:{PASSWORD}'"))

    return write


def fetching(web, name):
    url = web.serve(f"/{name}", answer(json.dumps(config_map(name))))
    return {"bootstrap_addons": [{"name": name, "src": url}]}


def failures(outcome):
    return {each["host"]: each["msg"] for each in outcome.results if each["failed"] and "msg" in each}


def role(name):
    return {"import_role": {"name": "slipway.k8s.bootstrap", "tasks_from": name}}


def locked(path):
    return list(yaml.safe_load(path.read_text())["addons"])


def test_each_host_has_its_own_lock_and_failure_and_no_login_is_shown(playbook, inventory, web, tmp_path):
    url = web.serve("/a", answer(json.dumps(config_map("a")))).replace("://", "://{{ login }}@")
    arguments = inventory(
        undefined={"bootstrap_addons": "{{ no_such_list }}"},
        misspelt={"bootstrap_addons": [{"name": "a", "scr": "a"}]},
        gone={"bootstrap_addons": [{"name": "gone", "src": web.serve("/gone", answer(status=404))}]},
        login={"login": "SECRET", "bootstrap_addons": [{"name": "a", "src": url}]},
        apart={**fetching(web, "b"), "bootstrap_lock": "other"},
    )

    outcome = playbook.run_file("slipway.k8s.lock", *arguments, "-vvv", fails=True)

    causes = {"undefined": "no_such_list", "misspelt": "add-on a: unknown option 'scr'", "gone": "HTTP 404"}
    assert failures(outcome).keys() == causes.keys()
    assert all(cause in failures(outcome)[host] for host, cause in causes.items())
    assert (locked(tmp_path / "lock"), locked(tmp_path / "other")) == (["a"], ["b"])
    assert "s3cr3t" not in outcome.output + json.dumps(outcome.results)
    assert dict(web.requests)["/a"]["Authorization"] == "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()


@one_helm
def test_hosts_that_share_an_entry_must_agree_in_an_update_too(helm, playbook, inventory, publish, shop, repository):
    publish("1.0.0")
    with ChartRepository() as other:
        publish("1.0.0", "other", other)
        hosts = {
            name: {"bootstrap_addons": [{"name": "shop", "helm": shop(repo=each.url)}]}
            for name, each in (("first", repository), ("second", repository), ("other", other))
        }
        arguments = (*inventory(**hosts), "--forks=1", "-ebootstrap_lock_update=all")
        outcome = playbook.run_file("slipway.k8s.lock", *arguments, fails=True)
    assert list(failures(outcome)) == ["other"]
    assert "checksum" in failures(outcome)["other"]


def test_batches_are_locked_after_a_host_has_failed(playbook, inventory, web, tmp_path):
    arguments = inventory(**{name: fetching(web, name) for name in "abc"})
    tasks = [{"fail": {}, "when": "inventory_hostname == 'a'"}, role("lock")]
    outcome = playbook.run(tasks, *arguments, hosts="all", serial=2, fails=True)
    assert (list(failures(outcome)), locked(tmp_path / "lock")) == (["a"], ["b", "c"])


def test_images_are_listed_for_each_directory_once_all_batches_have_rendered(playbook, inventory, tmp_path):
    def host(image, dest):
        addons = [addon("app", pod("p", container={"image": f"quay.io/{image}:1"}))]
        return {"bootstrap_addons": addons, "bootstrap_render_dir": dest}

    hosts = {"a": host("a", "one"), "b": host("b", "one"), "c": host("c", "two")}
    playbook.run_file("slipway.k8s.render", *inventory(broken={}, **hosts), fails=True)
    assert list(tmp_path.glob("*/images.txt")) == []

    playbook.run([role("render")], *inventory(**hosts), hosts="all", serial=2)
    assert (tmp_path / "one/images.txt").read_text().split() == ["quay.io/a:1", "quay.io/b:1"]
    assert (tmp_path / "two/images.txt").read_text().split() == ["quay.io/c:1"]
