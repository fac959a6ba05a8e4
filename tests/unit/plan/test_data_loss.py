"""The table in docs/data-loss.md, row by row, and the guard in `Context.write`."""

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.k8s.plugins.module_utils.common.objects import Identity, identity_of
from ansible_collections.slipway.k8s.plugins.module_utils.engine.context import Context
from ansible_collections.slipway.k8s.plugins.module_utils.plan.affected import Affected, Contents, Purpose
from ansible_collections.slipway.k8s.plugins.module_utils.plan.data_loss import data_loss
from ansible_collections.slipway.k8s.plugins.module_utils.plan.operations import Apply, Delete, Reply
from ansible_collections.slipway.k8s.plugins.module_utils.plan.target import Target
from support.managed_fields import applied, config_map, created, manifest, policy, stored
from support.objects import CustomKind, claim, database

APPLY, ROLLBACK, TEARDOWN = Purpose.APPLY, Purpose.ROLLBACK, Purpose.TEARDOWN
THEIR_CLAIM = Identity("", "PersistentVolumeClaim", "shop", "theirs")
NAMESPACE, SECRET, POLICY = (
    manifest("Namespace"),
    manifest("Secret"),
    manifest("NetworkPolicy", "a", "networking.k8s.io/v1"),
)
NOTHING, EMPTY = Affected(), Affected(Contents())


def schema(*fields):
    return {"type": "object", "properties": {name: {"type": "string"} for name in fields}}


WIDGETS = CustomKind(spec_schema=schema("size", "colour"))
CRD = {**WIDGETS.definition, "status": {"storedVersions": ["v1"]}}
SMALLER = CustomKind(spec_schema=schema("size")).definition
RED, SMALL = WIDGETS("a", {"colour": "red"}), WIDGETS("a", {"size": "s"})


def delete(body, purpose, affected=NOTHING):
    return Delete(Target(body, "", identity_of(body)), before=body, purpose=purpose, affected=affected)


def update(old, new, *, maker=applied, manager="slipway", rendered=False, purpose=APPLY, **affected):
    live, after = stored(old, maker(manager, old)), stored(new, applied("slipway", new))
    target = Target(new, "", identity_of(new), is_rendered=rendered)
    return Apply(target, body=new, before=live, expected=after, purpose=purpose, affected=Affected(**affected))


def secret(keys):
    return {**config_map(keys), "kind": "Secret"} if keys else SECRET


def node(*keys):
    return manifest("Node", spec={"taints": [{"key": key, "effect": "NoSchedule"} for key in keys]})


def volume(reclaim_policy, phase):
    return manifest("PersistentVolume", spec={"persistentVolumeReclaimPolicy": reclaim_policy}, status={"phase": phase})


def crd_update(new, **options):
    return Apply(Target(new, "", identity_of(new)), body=new, before=CRD, expected=new, affected=Affected(**options))


HOLDERS = {
    "claim": claim("data"),
    "volume": manifest("PersistentVolume"),
    "Namespace": NAMESPACE,
    "CRD": CRD,
    "StatefulSet": database("Delete"),
}
KEPT = {
    **{f"prune a {name}": delete(body, APPLY, EMPTY) for name, body in HOLDERS.items()},
    **{f"roll back a {name}": delete(body, ROLLBACK, EMPTY) for name, body in HOLDERS.items()},
    "tear down a claim that a prune kept": delete(claim("data"), TEARDOWN, Affected(was_kept=True)),
    "tear down a CRD in use": delete(CRD, TEARDOWN, Affected(Contents(foreign=[identity_of(RED)]))),
    "tear down a Namespace in use": delete(NAMESPACE, TEARDOWN, Affected(Contents(foreign=[THEIR_CLAIM]))),
    "tear down a Namespace that cannot be listed": delete(NAMESPACE, TEARDOWN, Affected(Contents(unlisted="403"))),
    "tear down a Namespace that nobody listed": delete(NAMESPACE, TEARDOWN),
    "tear down a bound volume": delete(HOLDERS["volume"], TEARDOWN, Affected(claims=[THEIR_CLAIM])),
    **{
        f"a password in {each.name}": delete(SECRET, each, Affected(claims=[THEIR_CLAIM]))
        for each in (APPLY, ROLLBACK, TEARDOWN)
    },
    "a Secret that nobody looked at": delete(SECRET, APPLY, None),
    "prune the policy of a kept Namespace": delete(POLICY, APPLY, Affected(is_namespace_kept=True)),
    "drop a field in use": crd_update(SMALLER, resources=[RED]),
    "drop a field, with no list": crd_update(SMALLER),
    "make a mapping of a list in use": crd_update(
        CustomKind(spec_schema={"type": "object", "properties": {"size": schema("x")}}).definition,
        resources=[WIDGETS("a", {"size": [{"x": "1"}]})],
    ),
    "prune a custom resource that owns a claim": delete(RED, APPLY, Affected(owned_claims=[THEIR_CLAIM])),
    "drop a stored version": crd_update(CustomKind(versions=("v2",)).definition, resources=[]),
}
FAILED = {
    "empty a Secret": update(secret("a"), secret(""), is_ours=True),
    "replace a Secret": update(secret("a"), secret("b"), is_ours=True),
    "empty a ConfigMap": update(config_map("a"), manifest("ConfigMap"), is_ours=True),
    "replace a ConfigMap": update(config_map("a"), config_map("b"), is_ours=True),
    "empty a custom resource": update(RED, {key: RED[key] for key in ("apiVersion", "kind", "metadata")}, is_ours=True),
    "erase a released volume": update(volume("Retain", "Released"), volume("Delete", "Released"), is_ours=True),
    "drop their taint": update(node("control-plane"), node("gpu"), maker=created, manager="kubeadm"),
}
HARMLESS = {
    **{f"tear down a {name}": delete(body, TEARDOWN, EMPTY) for name, body in HOLDERS.items()},
    "prune a StatefulSet that leaves its claims": delete(database("Retain"), APPLY),
    "prune a Secret on its own": delete(SECRET, APPLY),
    "prune a policy on its own": delete(POLICY, APPLY),
    "tear down the policy of a kept Namespace": delete(POLICY, TEARDOWN, Affected(is_namespace_kept=True)),
    "delete a Namespace by name": delete(NAMESPACE, Purpose.INTENDED, None),
    "drop a field that nothing uses": crd_update(SMALLER, resources=[SMALL]),
    "change the policy of a bound volume": update(volume("Retain", "Bound"), volume("Delete", "Bound"), is_ours=True),
    "label a CRD": crd_update({key: CRD[key] for key in ("apiVersion", "kind", "metadata")}),
    "drop one key of two": update(secret("ab"), secret("a"), is_ours=True),
    "a chart empties its Secret": update(secret("a"), secret(""), rendered=True, is_ours=True),
    "a rollback empties the Secret that it filled": update(secret("a"), secret(""), purpose=ROLLBACK),
    "add to their taints": update(
        node("control-plane"), node("control-plane", "gpu"), maker=created, manager="kubeadm"
    ),
    "fix drift in our own list": update(node("drift"), node("gpu"), maker=created, manager="someone", is_ours=True),
}


@pytest.mark.parametrize("name", [*KEPT, *FAILED])
def test_a_loss_needs_allow_data_loss(name):
    write = {**KEPT, **FAILED}[name]
    loss = data_loss(write, policy(bundle=None))
    assert loss.is_failure == (name in FAILED)
    assert "allow_data_loss" in str(loss)
    assert data_loss(write, policy(bundle=None, allow_data_loss=True)) is None


@pytest.mark.parametrize("name", HARMLESS)
def test_the_case_beside_it_loses_nothing(name):
    assert data_loss(HARMLESS[name], policy(bundle=None)) is None


@pytest.mark.parametrize("name", FAILED)
def test_a_bundle_may_replace_what_is_its_own_but_not_empty_a_secret(name):
    is_loss = name in ("empty a Secret", "drop their taint", "erase a released volume")
    assert bool(data_loss(FAILED[name], policy(bundle="app"))) == is_loss


class RecordingCluster:
    def __init__(self):
        self.sent = []

    def carry_out(self, operation):
        self.sent.append(operation)
        return Reply({})


@pytest.mark.parametrize("name", [*KEPT, *FAILED])
def test_a_write_that_a_planner_has_missed_is_refused(name):
    write, cluster = {**KEPT, **FAILED}[name], RecordingCluster()
    with pytest.raises(SlipwayError, match="allow_data_loss"):
        Context(None, policy(bundle=None), cluster).write(write)
    assert cluster.sent == []

    Context(None, policy(bundle=None, allow_data_loss=True), cluster).write(write)
    assert cluster.sent == [write]


@pytest.mark.parametrize(
    ("replicas", "when_scaled", "is_lost"), [(1, "Delete", True), (3, "Delete", False), (1, "Retain", False)]
)
def test_scaling_down_is_a_loss_if_it_deletes_claims(replicas, when_scaled, is_lost):
    spec = {
        "persistentVolumeClaimRetentionPolicy": {"whenScaled": when_scaled},
        "volumeClaimTemplates": [{"metadata": {"name": "data"}}],
    }
    old, new = (
        manifest("StatefulSet", api_version="apps/v1", spec={**spec, "replicas": each}) for each in (2, replicas)
    )
    assert bool(data_loss(update(old, new), policy())) is is_lost
