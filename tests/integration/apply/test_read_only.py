"""Check mode as a user who may read and not write, and so cannot send a dry run."""

import json

import pytest

from sandbox import Webhook, eventually
from support.engine import actions
from support.objects import (
    CustomKind,
    claim,
    config_map,
    deployment,
    encoded,
    role_with_binding,
    unique,
    webhook_configuration,
    workload,
)

FIELD_REF = {"env": [{"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]}


@pytest.fixture
def reader(app, engine):
    user = unique()
    engine.apply(*role_with_binding(user, [("*", ["*"], ["get", "list"])]))
    reader = app.but(impersonate_user=user, check=True)
    eventually(lambda: not reader.apply(config_map("probe"), fails=None)["failed"])
    return reader


def test_what_the_server_fills_in_or_respells_is_unchanged(app, reader):
    item = {"type": "object", "properties": {"to": {"type": "string"}, "action": {"type": "string", "default": "x"}}}
    kind = CustomKind(spec_schema={"type": "object", "properties": {"rules": {"type": "array", "items": item}}})
    resources = {"resources": {"limits": {"cpu": "1000m", "memory": "2048Mi"}, "requests": {"cpu": 0.5}}}
    template = {key: claim("data")[key] for key in ("metadata", "spec")}
    bodies = [
        deployment("a", replicas=0, strategy={}, container={**FIELD_REF, **resources, "tty": False}),
        workload("StatefulSet", "b", replicas=0, volumeClaimTemplates=[template]),
        kind.definition,
        kind("c", {"rules": [{"to": "a"}]}),
    ]
    app.apply(*bodies)
    # The OpenAPI document learns of a new kind a moment after discovery does.
    eventually(lambda: not reader.apply(*bodies)["changed"])
    assert reader.apply(*bodies)["warnings"] == []


def test_what_a_webhook_rewrites_is_unchanged_until_it_is_edited(cluster, app, engine, reader, namespace, edit):
    def shout(request):
        loud = {key: value.upper() for key, value in request["object"]["data"].items()}
        patch = [{"op": "replace", "path": "/data", "value": loud}] if request["name"] in ("a", "probe") else []
        return {"patchType": "JSONPatch", "patch": encoded(json.dumps(patch))}

    bodies = [config_map("a"), deployment("web", replicas=0, pod_spec={"volumes": []})]
    with Webhook(cluster, shout) as webhook:
        webhook.start()
        engine.apply({**webhook_configuration(webhook, namespace), "kind": "MutatingWebhookConfiguration"})
        eventually(lambda: engine.apply(config_map("probe"), check=True) and webhook.calls)
        app.apply(*bodies)

        assert not reader.apply(*bodies)["changed"]
        assert actions(reader.apply(config_map("a", {"key": "other"}), bodies[1]))["a"] == "updated"
        edit(bodies[0], {"data": {"key": "edited"}})
        assert actions(reader.apply(*bodies)) == {"a": "updated", "web": "unchanged"}


def test_changes_are_reported_with_a_warning_that_nothing_was_validated(app, reader, proxy, edit):
    def tolerating(**toleration):
        return deployment("web", replicas=0, pod_spec={"tolerations": [{"key": "a", **toleration}]})

    app.apply(config_map("drifted"), config_map("dropped"), tolerating(effect="NoSchedule"))
    edit(config_map("drifted"), {"data": {"key": "edited"}})
    proxy.clear()

    result = reader.apply(config_map("drifted"), config_map("new"), tolerating())

    assert actions(result) == {"drifted": "updated", "new": "created", "web": "updated", "dropped": "pruned"}
    assert ["the server validated nothing" in warning for warning in result["warnings"]] == [True]
    assert proxy.writes() == []
    assert actions(reader.apply(config_map("drifted"), on_conflict="keep"))["drifted"] == "unchanged"
