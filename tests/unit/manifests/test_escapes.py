import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import InputError
from ansible_collections.slipway.k8s.plugins.module_utils.common.limits import Budget
from ansible_collections.slipway.k8s.plugins.module_utils.manifests.yaml_reader import read_yaml


def test_an_escaped_apostrophe_is_named_with_its_place_and_remedy():
    with pytest.raises(InputError, match=r"a\.yaml:2: invalid YAML at column \d+: .*write ' without a backslash"):
        list(read_yaml('a: 1\nb: "it\\\'s"\n', name="a.yaml", first_line=1, budget=Budget()))
