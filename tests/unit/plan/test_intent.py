from dataclasses import replace

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.plan.intent import Scope, intent_of
from support.managed_fields import policy


@pytest.mark.parametrize(("bundle", "scope"), [("shop", Scope.BUNDLE), (None, Scope.NOTHING)])
def test_absent_with_no_input_deletes_everything_only_in_a_bundle(bundle, scope):
    assert intent_of(replace(policy(state="absent"), bundle=bundle), None, has_unrendered_chart=False).scope is scope
