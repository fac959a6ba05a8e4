import pytest


@pytest.fixture
def app(engine, namespace):
    """Applies and prunes the bundle `app`. Its record is in the test's namespace, so that names cannot clash."""
    return engine.but(bundle="app", bundle_namespace=namespace, prune=True)


@pytest.fixture
def record(api, namespace):
    return lambda name="app": api.get("v1", "ConfigMap", f"slipway-bundle-{name}", namespace)
