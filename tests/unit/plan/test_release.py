import base64
import gzip
import json

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.k8s.plugins.module_utils.formats.render import RenderStatus, SavedRender
from ansible_collections.slipway.k8s.plugins.module_utils.plan.release import (
    ChartAction,
    check_not_helms,
    check_same_release,
    decide_chart_action,
    helm_release,
    render_digest,
)


def revision(number, status):
    content = base64.b64encode(base64.b64encode(gzip.compress(json.dumps({"manifest": f"v{number}"}).encode())))
    metadata = {"name": f"v{number}", "namespace": "shop", "uid": f"u{number}"}
    return {
        "metadata": {**metadata, "labels": {"version": str(number), "status": status}},
        "data": {"release": content},
    }


def helm(*revisions):
    return helm_release("shop", "shop", revisions)


def saved(status=RenderStatus.DEPLOYED, digest="same", takeover=""):
    return SavedRender(digest, status, "shop", "shop", {}, "", [], [], takeover=takeover)


@pytest.mark.parametrize(
    ("earlier", "release", "refresh", "action"),
    [
        (None, helm(), False, "INSTALL"),
        (None, helm(revision(1, "uninstalled")), False, "INSTALL"),
        (saved(), helm(), False, "APPLY_SAVED"),
        (saved(), helm(), True, "UPGRADE"),
        (saved(digest="other"), helm(), False, "UPGRADE"),
        (saved(RenderStatus.PENDING_UPGRADE, "other"), helm(), False, "UPGRADE"),
        (saved(RenderStatus.PENDING_INSTALL, "other"), helm(), False, "INSTALL"),
        (None, helm(revision(1, "deployed")), False, "TAKE_OVER"),
        (None, helm(revision(1, "deployed")), True, "UPGRADE"),
        (saved(takeover="u1"), helm(revision(1, "deployed")), False, "APPLY_SAVED"),
        (saved(takeover="u1"), helm(revision(1, "superseded"), revision(2, "deployed")), False, "TAKE_OVER"),
    ],
)
def test_what_is_done_with_a_chart(earlier, release, refresh, action):
    assert decide_chart_action(earlier, "same", release, refresh=refresh) is ChartAction[action]


def test_after_a_failed_upgrade_the_last_good_revision_counts_too():
    assert helm(revision(10, "failed"), revision(9, "deployed"), revision(8, "superseded")).manifests() == ["v9", "v10"]


def test_a_release_of_helms_is_refused_with_the_way_on():
    with pytest.raises(SlipwayError, match="`adopt: always` takes it over"):
        check_not_helms(helm(revision(1, "deployed")), may_take_over=False)


def test_an_unreadable_secret_is_named():
    with pytest.raises(SlipwayError, match="Secret shop/v1 holds no readable release"):
        helm({**revision(1, "deployed"), "data": {"release": "AAAA"}}).latest()


def test_the_digest_that_clusters_have_stored_stays_the_same():
    digest = render_digest("shop-1.0.0", {"b": 1, "a": [True]}, "shop", "default")
    assert digest == "6231a6ba94d9322ef525f7662627a11c6084be457d1563fc513b4a06337456eb"


@pytest.mark.parametrize(("name", "namespace"), [("other", "shop"), ("shop", "other")])
def test_another_release_replaces_the_bundles_only_with_permission(name, namespace):
    render = SavedRender("digest", RenderStatus.DEPLOYED, "shop", "shop", {}, "", [], [])
    with pytest.raises(SlipwayError, match="would replace, passwords and all"):
        check_same_release(render, helm_release(name, namespace, []), may_move=False)
    assert not check_same_release(render, helm_release(name, namespace, []), may_move=True)
    assert check_same_release(render, helm(), may_move=False)
