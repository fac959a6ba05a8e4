import pytest

from support.objects import config_map
from support.releases import Chart, hook, never_the_same


@pytest.fixture
def publish(helm, repository, tmp_path):
    """Publishes a version of the chart `shop`, and returns its archive."""

    def add(version, word="first", to=repository):
        chart = Chart(tmp_path / "source" / "shop", version=version)
        chart.templates(*never_the_same(), config_map("says", {"key": f"{version} {word}"}))
        chart.write("templates/hook.yaml", hook(config_map("hook"), "pre-upgrade"))
        archive = helm.package(chart)
        to.add(archive)
        return archive

    return add


@pytest.fixture
def shop(repository):
    return lambda version="^1.0", **keys: {"repo": repository.url, "chart": "shop", "version": version, **keys}


@pytest.fixture
def run(playbook, namespace):
    """Runs one of the collection's playbooks, with a lock and a cache."""

    def start(name, addons, *arguments, fails=False, **variables):
        defaults = {"namespace": namespace, "bundle_namespace": namespace, "retry_timeout": 0}
        shared = {"bootstrap_lock": "cluster.lock", "bootstrap_cache": "cache", "bootstrap_addon_defaults": defaults}
        playbook.write("cluster.yml", {**shared, **({"bootstrap_addons": addons} if addons else {}), **variables})
        return playbook.run_file(f"slipway.k8s.{name}", "-e", "@cluster.yml", *arguments, fails=fails)

    return start


@pytest.fixture
def says(live):
    return lambda: live(config_map("says"))["data"]["key"]
