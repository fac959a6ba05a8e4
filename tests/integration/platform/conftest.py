import pytest

from sandbox import RealPlatform
from support.requirements import require


@pytest.fixture(scope="module")
def cluster():
    require(RealPlatform, "the real platform")
    with RealPlatform() as cluster:
        yield cluster
