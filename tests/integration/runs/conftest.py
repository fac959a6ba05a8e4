import pytest

from support.releases import Chart
from support.separate_run import SHORT_LEASE


@pytest.fixture
def fleet(engine, namespace):
    return engine.but(defaults={"bundle_namespace": namespace})


@pytest.fixture
def chart(tmp_path, helm):
    """With no templates yet."""
    return Chart(tmp_path / "shop")


@pytest.fixture
def short_lease(monkeypatch):
    for module, name, value in SHORT_LEASE:
        monkeypatch.setattr(module, name, value)
