"""`state: absent`."""

from functools import partial

import pytest

from sandbox import LoseReply, Respond, Webhook, eventually
from support.addons import written
from support.engine import actions, in_background, reasons
from support.objects import (
    CustomKind,
    config_map,
    deployment,
    job,
    manifest,
    namespace_object,
    unique,
    webhook_configuration,
)

A, B = config_map("a"), config_map("b")
HOLD = ["example.org/hold"]


def test_deleting_from_manifests_is_predicted_and_repeatable(engine, live):
    engine.apply(A)
    predicted = engine.apply(A, B, state="absent", check=True, diff=True)
    assert live(A)
    real = engine.apply(A, B, state="absent", diff=True)
    assert actions(predicted) == actions(real) == {"a": "deleted", "b": "absent"}
    assert predicted["diff"] == real["diff"] != []
    assert not engine.apply(A, B, state="absent")["changed"]


def test_a_bundle_is_deleted_by_its_name_alone_with_its_record(app, record, live):
    app.apply(A, B)
    assert actions(app.apply(state="absent", prune=False)) == {"a": "deleted", "b": "deleted"}
    assert (record(), live(A)) == (None, None)
    assert not app.apply(state="absent")["changed"]


def test_objects_go_in_reverse_order_and_with_wait_are_gone(app, proxy, live):
    kind, name = CustomKind(), unique()
    account = manifest("v1", "ServiceAccount", "runner")
    app.apply(namespace_object(name), kind.definition, account, deployment("operator"), kind("w"), namespace=name)
    proxy.clear()
    app.apply(state="absent", wait=True)
    deleted = [
        write.path.split("/")[-2] for write in proxy.writes() if write.method == "DELETE" and write.status != 409
    ]
    # The record is deleted last.
    assert deleted == [
        "widgets",
        "customresourcedefinitions",
        "deployments",
        "serviceaccounts",
        "namespaces",
        "configmaps",
    ]
    assert live(namespace_object(name)) is None


def test_the_operator_stays_until_its_custom_resources_are_gone(app, proxy, live, edit):
    kind = CustomKind()
    widget = kind("w", finalizers=HOLD)
    app.apply(kind.definition, deployment("operator"), widget)
    proxy.clear()
    removing = in_background(app.apply, state="absent")
    eventually(lambda: sum(request.path.endswith("/widgets/w") for request in proxy.requests) > 4)
    assert written(proxy, "DELETE") == ["w"]
    edit(widget, {"metadata": {"finalizers": None}})
    assert set(actions(removing.result()).values()) == {"deleted"}


def test_a_blocking_finalizer_is_named_and_never_stripped(app, live, record):
    held = config_map("held", finalizers=HOLD)
    app.apply(held)
    for changed in (True, False):
        result = app.apply(state="absent", wait=True, wait_timeout=0.2, fails=True)
        assert "held by the finalizer example.org/hold" in result["msg"].splitlines()[0]
        assert result["changed"] == changed
    assert live(held)["metadata"]["finalizers"] == HOLD
    assert record()


def test_a_stuck_custom_resource_keeps_its_operator_and_says_why(app, live):
    kind = CustomKind()
    app.apply(kind.definition, deployment("operator"), kind("w", finalizers=HOLD))
    result = app.apply(state="absent", retry_timeout=0, fails=True)
    assert "example.org/hold" in result["msg"].splitlines()[0]
    assert reasons(result)["operator"].endswith("/w is not gone, and may need it")
    assert live(deployment("operator"))


def test_a_deletion_that_needs_a_dead_webhook_says_so(cluster, engine, namespace):
    with Webhook(cluster) as webhook:
        engine.apply(A, webhook_configuration(webhook, namespace, operations=["DELETE"]))
        attempt = partial(engine.apply, A, state="absent", retry_timeout=0)
        eventually(lambda: attempt(check=True)["warnings"])
        assert "the webhook's own controller must be running" in attempt(fails=True)["msg"]


def test_the_pods_of_a_job_go_too(engine, api, namespace):
    engine.apply(job("once"), wait=True)
    assert api.list("v1", "Pod", namespace)
    engine.apply(job("once"), state="absent")
    eventually(lambda: not api.list("v1", "Pod", namespace))


def test_a_kind_that_is_not_served_is_absent_but_a_discovery_error_is_not(engine, proxy):
    kind = CustomKind()
    assert actions(engine.apply(kind("w"), state="absent")) == {"w": "absent"}
    proxy.fail(Respond(503, "discovery is down"), path_contains=kind.group)
    assert "discovery is down" in engine.apply(kind("w"), state="absent", retry_timeout=0, fails=True)["msg"]


def test_each_deletion_is_retried_and_a_lost_reply_still_counts(engine, proxy):
    engine.apply(A, B)
    proxy.fail(Respond(503), method="DELETE", path_contains="/a", times=2)
    proxy.fail(LoseReply(), method="DELETE", path_contains="/b", times=1)
    assert actions(engine.apply(A, B, state="absent")) == {"a": "deleted", "b": "deleted"}


def test_a_namespace_is_not_deleted_around_an_object_that_is_kept(app, live):
    name = unique()
    kept = config_map("kept", namespace=name, annotations={"helm.sh/resource-policy": "keep"})
    app.apply(namespace_object(name), kept)
    assert actions(app.apply(state="absent", wait=True)) == {name: "kept", "kept": "kept"}


def test_a_namespace_that_create_namespace_made_is_never_deleted(app, live):
    name = unique()
    app.apply(A, namespace=name, create_namespace=True)
    assert actions(app.apply(state="absent", create_namespace=True)) == {"a": "deleted"}
    assert live(namespace_object(name))["status"]["phase"] == "Active"


@pytest.mark.parametrize("holder", ["namespace", "definition"])
def test_a_later_teardown_keeps_what_holds_a_kept_object(app, live, holder):
    kind, name, keep = CustomKind(), unique(), {"helm.sh/resource-policy": "keep"}
    base = namespace_object(name) if holder == "namespace" else kind.definition
    kept = (
        config_map("kept", namespace=name, annotations=keep) if holder == "namespace" else kind("k", annotations=keep)
    )
    app.apply(base, bundle="base")
    app.apply(kept)
    for bundle in ("app", "base", "app"):
        result = app.apply(state="absent", bundle=bundle, wait=True)
        assert (list(actions(result).values()), result["changed"]) == (["kept"], False)
    assert live(kept)


def test_input_that_is_null_does_not_stand_for_the_whole_bundle(app, live):
    app.apply(A)
    assert "`definition` is null" in app.apply(definition=None, state="absent", fails=True)["msg"]
    assert live(A)
