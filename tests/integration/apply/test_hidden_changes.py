"""Changes that do not show in the values of the fields that we own."""

import base64
import json

from sandbox import Webhook, eventually
from support.engine import actions, assert_unchanged
from support.objects import CustomKind, config_map, manifest, webhook_configuration


def test_a_value_that_a_webhook_moves_is_still_updated(cluster, engine, proxy, namespace, live):
    def move(request):
        has_plain = "plain" in (request["object"].get("data") or {})
        patch = [{"op": "move", "from": "/data/plain", "path": "/data/moved"}] if has_plain else []
        return {"patchType": "JSONPatch", "patch": base64.b64encode(json.dumps(patch).encode()).decode()}

    with Webhook(cluster, move) as webhook:
        webhook.start()
        engine.apply({**webhook_configuration(webhook, namespace), "kind": "MutatingWebhookConfiguration"})
        eventually(lambda: engine.apply(config_map("probe"), check=True) and webhook.calls)
        engine.apply(config_map("a", {"plain": "1"}))
        assert actions(engine.apply(config_map("a", {"plain": "2"}))) == {"a": "updated"}
        assert live(config_map("a"))["data"] == {"moved": "2"}
        assert_unchanged(engine, proxy, config_map("a", {"plain": "2"}))


def test_we_come_to_own_what_another_put_into_our_empty_mapping(engine, api, namespace, live):
    limits = {"type": "object", "additionalProperties": {"type": "integer"}}
    kind = CustomKind(spec_schema={"type": "object", "properties": {"limits": limits}})
    engine.apply(kind.definition, kind("a", {"limits": {}}))
    filled = kind("a", {"limits": {"cpu": 1}}, namespace=namespace)
    api.apply(filled, manager="other")
    assert actions(engine.apply(filled)) == {"a": "updated"}
    api.apply(manifest(kind.api_version, kind.kind, "a", namespace=namespace), manager="other")
    assert live(filled)["spec"] == {"limits": {"cpu": 1}}


def test_what_a_webhook_no_longer_rewrites_is_put_right(cluster, app, engine, namespace, live):
    def rewrite(_request):
        patch = [{"op": "replace", "path": "/data/key", "value": "rewritten"}] * len(rewriting)
        return {"patchType": "JSONPatch", "patch": base64.b64encode(json.dumps(patch).encode()).decode()}

    rewriting = [True]
    with Webhook(cluster, rewrite) as webhook:
        webhook.start()
        engine.apply({**webhook_configuration(webhook, namespace), "kind": "MutatingWebhookConfiguration"})
        eventually(lambda: engine.apply(config_map("probe"), check=True) and webhook.calls)
        app.apply(config_map("a"))
        assert not app.apply(config_map("a"))["changed"]
        rewriting.clear()
        assert app.apply(config_map("a"))["changed"]
    assert live(config_map("a"))["data"] == {"key": "value"}
