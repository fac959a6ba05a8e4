import pytest

from support.objects import unique


@pytest.fixture
def engine(engine, namespace):
    """Keeps the records in the test's namespace, so that tests on one cluster can use the same add-on names."""
    return engine.but(defaults={"bundle_namespace": namespace})


@pytest.fixture
def variables(namespace):
    """The same for the role."""
    return {"bootstrap_addon_defaults": {"namespace": namespace, "bundle_namespace": namespace}}


@pytest.fixture
def other_namespace():
    """A name that nothing has created yet."""
    return unique()
