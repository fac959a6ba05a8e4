import pytest

from support.releases import Chart


@pytest.fixture
def fleet(engine, namespace):
    return engine.but(defaults={"bundle_namespace": namespace})


@pytest.fixture
def chart(tmp_path, helm):
    """With no templates yet."""
    return Chart(tmp_path / "shop")


@pytest.fixture
def other_proxy(cluster):
    with cluster.proxy() as proxy:
        yield proxy
