import pytest

from support.sops import Sops


@pytest.fixture
def sops(request, monkeypatch, tmp_path_factory):
    if "helm" in request.fixturenames:
        request.getfixturevalue("helm")
    sops = Sops(tmp_path_factory.mktemp("sops"))
    for name, value in sops.environment.items():
        monkeypatch.setenv(name, value)
    return sops


@pytest.fixture
def run(playbook, namespace):
    """Runs one of the collection's playbooks on a list of add-ons."""

    def start(name, addons, *arguments, fails=False, environment=None, defaults=None, **variables):
        shared = {"namespace": namespace, "bundle_namespace": namespace, **(defaults or {})}
        playbook.write("cluster.yml", {"bootstrap_addons": addons, "bootstrap_addon_defaults": shared, **variables})
        command = [f"slipway.k8s.{name}", "-e", "@cluster.yml", *arguments]
        return playbook.run_file(*command, fails=fails, environment=environment)

    return start
