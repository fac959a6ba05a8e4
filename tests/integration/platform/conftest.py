import pytest

from sandbox import RealPlatform


@pytest.fixture(scope="module")
def cluster():
    if missing := RealPlatform.missing_requirements():
        pytest.skip(f"the real platform needs {', '.join(missing)}")
    with RealPlatform() as cluster:
        yield cluster
