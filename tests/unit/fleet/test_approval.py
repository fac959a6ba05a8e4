"""A run with an approved plan stops for another cluster, another add-on or another input."""

from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.cluster.errors import Cause, ClusterError
from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.k8s.plugins.module_utils.fleet.approval import digest_keys, report_refusals
from ansible_collections.slipway.k8s.plugins.module_utils.plan.approval import Approved
from ansible_collections.slipway.k8s.plugins.module_utils.plan.digests import DigestKey

KEY = DigestKey("salt", "cluster-uid")
PLANNED = {
    "witness": ["", "Namespace", "", "kube-public"],
    "cluster": KEY.of(),
    "input": {"the option `prune`": KEY.of("the option `prune`", False)},
    "chart": "",
}
APPROVAL = {"salt": "salt", "addons": {"dns": PLANNED}}


def addon(name="dns", uid="cluster-uid", error=None, options=None):
    context = Mock(approved=Approved(PLANNED, (), KEY), retry=lambda _doing, step: step())
    context.session.reader.get = Mock(return_value={"metadata": {"uid": uid}}, side_effect=error)
    given = SimpleNamespace(options={"prune": False} if options is None else options, manifests=None, chart=None)
    run = SimpleNamespace(input=given, report=lambda: SimpleNamespace(chart=None))
    return SimpleNamespace(
        name=name, status="selected", server="the server", went_wrong=False, context=context, run=run
    )


@pytest.mark.parametrize(
    ("difference", "refusal"),
    [
        ({"name": "ingress"}, "ingress: the plan does not have this add-on"),
        ({"uid": "other"}, "it was made for another cluster"),
        ({"error": ClusterError(Cause.FORBIDDEN, "forbidden")}, "kube-public, which cannot be read"),
        ({"error": ClusterError(Cause.UNAVAILABLE, "unavailable")}, "^unavailable$"),
    ],
)
def test_a_plan_holds_only_for_its_addons_on_its_cluster(difference, refusal):
    assert digest_keys([addon()], APPROVAL) == {"dns": KEY}
    with pytest.raises((SlipwayError, ClusterError), match=refusal):
        digest_keys([addon(**difference)], APPROVAL)


@pytest.mark.parametrize(
    ("options", "refusal"),
    [
        ({"prune": True}, "`prune` differs from the plan's"),
        ({"prune": False, "recreate": True}, "`recreate` was not in the plan's input"),
        ({}, "`prune` was in the plan's input, and is gone"),
    ],
)
def test_a_plan_holds_only_for_its_input(options, refusal):
    report_refusals([addon()])
    with pytest.raises(SlipwayError, match=refusal):
        report_refusals([addon(options=options)])


def test_a_write_that_the_dry_run_refused_stops_the_run():
    refused = addon()
    refused.context.approved.refusals.append("ConfigMap web would be deleted")
    with pytest.raises(SlipwayError, match="dns: ConfigMap web would be deleted\nNothing was written"):
        report_refusals([refused])
