import pytest


@pytest.fixture
def run(playbook, namespace):
    """Runs one of the collection's playbooks on a list of add-ons."""

    def start(name, addons, *arguments, fails=False, environment=None, defaults=None, **variables):
        shared = {"namespace": namespace, "bundle_namespace": namespace, **(defaults or {})}
        playbook.write("cluster.yml", {"bootstrap_addons": addons, "bootstrap_addon_defaults": shared, **variables})
        command = [f"slipway.k8s.{name}", "-e", "@cluster.yml", *arguments]
        return playbook.run_file(*command, fails=fails, environment=environment)

    return start
