import json

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.objects import dig
from support.objects import manifest, namespace_object, unique
from support.releases import Chart


@pytest.fixture
def app(tmp_path):
    """A chart with no templates yet."""
    return Chart(tmp_path / "app")


@pytest.fixture
def release(engine, namespace, helm):
    """The engine, for the bundle `app`."""
    return engine.but(bundle="app", bundle_namespace=namespace, prune=True)


@pytest.fixture
def helms(api):
    """A second namespace, in which the real Helm has the same chart."""
    name = unique()
    api.create(namespace_object(name))
    api.apply(manifest("v1", "ServiceAccount", "default", namespace=name))
    return name


@pytest.fixture
def both(release, helm, helms, app, namespace, api):
    """Installs or upgrades with Helm and with us. What it returns gives one field of an object, if both agree on it."""

    def agreed(body, *keys):
        found = [
            api.get(body["apiVersion"], body["kind"], body["metadata"]["name"], each) for each in (helms, namespace)
        ]
        theirs, ours = (dig(each, *keys) for each in found)
        assert ours == theirs
        return ours

    def run(values=None):
        helm.run("upgrade", "--install", "app", app, "--namespace", helms, "--values=-", stdin=json.dumps(values or {}))
        release.apply(helm=app(values))
        return agreed

    return run
