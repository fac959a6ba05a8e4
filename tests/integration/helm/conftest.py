import pytest

from support.releases import Chart


@pytest.fixture
def app(tmp_path):
    """A chart with no templates yet."""
    return Chart(tmp_path / "app")


@pytest.fixture
def release(engine, namespace, helm):
    """The engine, for the bundle `app`."""
    return engine.but(bundle="app", bundle_namespace=namespace, prune=True)
