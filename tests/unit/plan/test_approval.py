"""An approved plan allows the writes that it has, and no others."""

from dataclasses import replace

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.k8s.plugins.module_utils.common.objects import Identity, identity_of
from ansible_collections.slipway.k8s.plugins.module_utils.plan.affected import Affected, Contents
from ansible_collections.slipway.k8s.plugins.module_utils.plan.approval import Approved, facts_of
from ansible_collections.slipway.k8s.plugins.module_utils.plan.digests import DigestKey, Rendered, render_digests
from ansible_collections.slipway.k8s.plugins.module_utils.plan.operations import Apply, Delete
from ansible_collections.slipway.k8s.plugins.module_utils.plan.target import Role, Target
from support.managed_fields import applied, config_map, manifest, stored

KEY = DigestKey("salt", "cluster-uid")


def settings(value, name="web"):
    return manifest("ConfigMap", name, data={"a": value})


def write(old, new):
    before, after = (body and stored(body, applied("slipway", body)) for body in (old, new))
    return Apply(Target(new, "", identity_of(new)), body=new, before=before, expected=after)


def delete(body, uid="u1", role=Role.OBJECT, **fields):
    return Delete(Target(body, "", identity_of(body), role=role), before=stored(body, uid=uid), **fields)


def delete_namespace(*names):
    foreign = [Identity("", "Secret", "shop", name) for name in names]
    return delete(manifest("Namespace", "shop"), affected=Affected(Contents(foreign, foreign)))


def rendered(*bodies):
    return [Rendered("", identity_of(body), body) for body in bodies]


def approved(*writes, render=()):
    digests = {KEY.of(*fact) for each in writes for fact in facts_of(each, "slipway", ())}
    return Approved({"render": list(render_digests(render, render, KEY)), "is_open": False}, digests, KEY)


UPDATE, DELETE = write(settings("old"), settings("new")), delete(config_map("a"))
HELM_RECORD = delete(manifest("Secret", "sh.helm.release.v1.shop.v1"), role=Role.BOOKKEEPING)


@pytest.mark.parametrize(
    ("planned", "other", "refusal"),
    [
        pytest.param(
            write(None, settings("new")), write(None, settings("new", "other")), "would be created", id="create"
        ),
        pytest.param(
            UPDATE, write(settings("edited"), settings("new")), r"updated \(/data/a\)", id="another old value"
        ),
        pytest.param(DELETE, write(settings("same"), settings("same")), "would be updated, which", id="take fields"),
        pytest.param(UPDATE, DELETE, "would be deleted, which", id="delete"),
        pytest.param(DELETE, delete(config_map("a"), "u2"), "is another object", id="another uid"),
        pytest.param(replace(DELETE, successor=config_map("b")), DELETE, "would be deleted", id="delete for recreate"),
        pytest.param(
            delete_namespace("a"), delete_namespace("a", "b"), "deleted with Secret shop/b", id="more contents"
        ),
        pytest.param(DELETE, HELM_RECORD, "would be deleted", id="Helm's record"),
    ],
)
def test_only_the_planned_write_is_allowed(planned, other, refusal):
    plan = approved(planned)
    plan.check_write(planned, "slipway", [])
    with pytest.raises(SlipwayError, match=refusal):
        plan.check_write(other, "slipway", [])
    assert len(plan.refusals) == 1


def test_the_bundles_own_record_needs_no_approval():
    plan = approved()
    plan.check_write(delete(manifest("ConfigMap", "slipway-bundle-shop"), role=Role.BOOKKEEPING), "slipway", [])
    assert plan.refusals == []


@pytest.mark.parametrize("other", [rendered(settings("other")), []], ids=["another value", "an object is missing"])
def test_an_upgrade_stops_if_the_chart_renders_differently(other):
    plan = approved(render=rendered(settings("new")))
    plan.check_render(rendered(settings("new")), is_due=True, replay=lambda *_arguments: [])
    with pytest.raises(SlipwayError, match="is rendered differently"):
        plan.check_render(other, is_due=True, replay=lambda *_arguments: other)


def test_without_an_upgrade_a_different_render_stops_the_write_to_that_object():
    plan = approved(UPDATE, render=rendered(settings("new")))
    plan.check_write(UPDATE, "slipway", [])
    plan.check_render(rendered(settings("other")), is_due=False)
    with pytest.raises(SlipwayError, match="is rendered differently"):
        plan.check_write(write(settings("old"), settings("other")), "slipway", [])


@pytest.mark.parametrize(
    ("other", "is_same"),
    [
        (DigestKey("salt", "cluster-uid"), True),
        (DigestKey("other", "cluster-uid"), False),
        (DigestKey("salt", "other"), False),
    ],
)
def test_a_digest_depends_on_the_plan_and_on_the_cluster(other, is_same):
    assert (other.of("password") == KEY.of("password")) is is_same
