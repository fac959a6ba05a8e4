import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import InputError
from ansible_collections.slipway.k8s.plugins.module_utils.manifests.load import Source, load


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def manifests(warnings):
    return lambda data: load([Source("in", data.encode() if isinstance(data, str) else data)], warnings.append)


@pytest.fixture
def read(manifests):
    return lambda data: [manifest.body for manifest in manifests(data)]


@pytest.fixture
def refusal(read):
    def message(data):
        with pytest.raises(InputError) as caught:
            read(data)
        return str(caught.value)

    return message
