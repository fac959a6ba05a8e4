"""A policy that cannot run yet is no denial."""

import pytest

from sandbox import Respond
from support.engine import actions
from support.objects import config_map

DENIED = "configmaps \"a\" is forbidden: ValidatingAdmissionPolicy 'p' "
NOT_YET = [
    "denied request: failed to configure policy: failed to find resource referenced by paramKind: 'a.org/v1, Kind=A'",
    "with binding 'b' denied request: failed to configure binding: "
    "paramKind kind `A` not yet synced to use for admission",
]


@pytest.mark.parametrize("message", NOT_YET)
def test_a_policy_that_awaits_its_parameters_is_retried(engine, proxy, message):
    proxy.fail(Respond(422, DENIED + message, "Invalid"), method="PATCH", times=2)
    assert actions(engine.apply(config_map("a"))) == {"a": "created"}
    assert len([each for each in proxy.requests if each.fault]) == 2


def test_a_denial_fails_at_once_whatever_its_words(engine, proxy):
    message = DENIED + "with binding 'b' denied request: not yet synced to use for admission"
    proxy.fail(Respond(422, message, "Invalid"), method="PATCH", times=1)
    assert message in engine.apply(config_map("a"), fails=True)["msg"]
