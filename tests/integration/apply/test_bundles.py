"""A bundle's record, and pruning by it."""

import json
import re
import uuid
from threading import Barrier

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.objects import Identity
from ansible_collections.slipway.k8s.plugins.module_utils.formats.record import InventoryEntry, decode, encode
from sandbox import After, LoseReply, Respond, eventually
from support.engine import actions, in_background, reasons
from support.objects import CustomKind, claim, config_map, deployment, manifest, namespace_object, secret, unique

A, B, C = (config_map(name) for name in "abc")
FORBIDDEN = Respond(403, "forbidden by the test")


def recorded(record):
    return [json.loads(line)["name"] for line in record["data"]["objects"].splitlines()]


def test_prune_deletes_what_the_input_dropped_and_nothing_else(app, api, namespace, live, record):
    stranger = api.create(config_map("stranger", namespace=namespace))
    app.apply(A, B)
    before = record()
    assert actions(app.apply(A, check=True)) == {"a": "unchanged", "b": "pruned"}
    assert (record(), bool(live(B))) == (before, True)
    assert actions(app.apply(A)) == {"a": "unchanged", "b": "pruned"}
    assert (recorded(record()), live(B), live(stranger)) == (["a"], None, stranger)


def test_without_prune_the_record_remembers_for_a_later_prune(app, live):
    app.apply(A, B)
    assert not app.apply(A, prune=False)["changed"]
    assert actions(app.apply(A)) == {"a": "unchanged", "b": "pruned"}


def test_prune_needs_a_bundle(engine, proxy):
    assert "`prune` needs `bundle`" in engine.apply(A, prune=True, fails=True)["msg"]
    assert proxy.requests == []


def test_the_record_has_the_documented_format_and_no_content(app, namespace, live, record):
    body = secret("a", {"password": "hunter2"})
    app.apply(body)
    uid = live(body)["metadata"]["uid"]
    line = (
        f'{{"apiVersion":"v1","kind":"Secret","namespace":"{namespace}","name":"a","uid":"{uid}","origin":"created"}}\n'
    )
    data = record()["data"]
    assert re.fullmatch(r'{"changedAt":"[-\dT:]+Z","changedBy":"[^"]+","state":"deployed"}', data.pop("summary"))
    assert data == {"format": "1", "objects": line}
    assert record()["metadata"]["labels"] == {"slipway.k8s/bundle": "app"}
    assert live(body)["metadata"].keys().isdisjoint({"labels", "annotations"})


def test_a_record_of_10000_objects_is_kept_and_shrinks_again(app, api, namespace, record):
    names = (uuid.uuid4().hex for _member in range(10_000))
    members = {Identity("", "Secret", namespace, name): InventoryEntry("v1", str(uuid.uuid4())) for name in names}
    api.create(manifest("v1", "ConfigMap", "slipway-bundle-app", namespace=namespace, **encode(members, "")))
    app.apply(A, prune=False)
    assert len(decode(record())) == 10_001
    assert app.apply(A)["summary"]["absent"] == 10_000
    assert (recorded(record()), record().get("binaryData")) == (["a"], None)


def test_the_record_is_not_written_when_nothing_changed(app, proxy):
    app.apply(A, B)
    proxy.clear()
    assert not app.apply(B, A)["changed"]
    assert proxy.writes() == []


def test_objects_are_added_to_the_record_before_the_first_write(app, proxy, record):
    app.apply(A)
    seen = []
    proxy.fail(After(lambda _request: seen.append(recorded(record()))), method="PATCH", path_contains="/b")
    app.apply(B)
    assert seen == [["a", "b"]]


def test_an_object_of_a_run_that_was_cut_off_is_pruned_later(app, proxy, live):
    app.apply(A)
    proxy.fail(LoseReply(), method="PATCH")
    app.apply(A, B, retry_timeout=0, fails=True)
    proxy.intercept(None)
    assert live(B)
    assert actions(app.apply(A)) == {"a": "unchanged", "b": "pruned"}


def test_an_object_stays_recorded_until_its_deletion_is_confirmed(app, proxy, record):
    app.apply(A, B, C)
    proxy.fail(FORBIDDEN, method="DELETE", path_contains="configmaps/b", times=1)
    assert actions(app.apply(A, fails=True)) == {"a": "unchanged", "b": "failed", "c": "pruned"}
    assert recorded(record()) == ["a", "b"]
    assert actions(app.apply(A)) == {"a": "unchanged", "b": "pruned"}


def test_nothing_is_pruned_after_a_failure(app, live):
    app.apply(A, B)
    app.apply(A, deployment("broken", replicas=-1), fails=True)
    app.apply(A, deployment("slow", "unready"), wait=True, wait_timeout=0.2, fails=True)
    assert live(B)


def test_nothing_is_pruned_on_empty_input(app, live):
    app.apply(A)
    result = app.apply(definition="# everything is commented out\n")
    assert result["warnings"] == ["The input has no objects, so nothing is pruned"]
    assert live(A)


def test_an_object_that_moves_to_another_api_version_is_not_pruned(app, live):
    kind = CustomKind(versions=("v1", "v2"))
    app.apply(kind.definition, kind("a"))
    uid = live(kind("a"))["metadata"]["uid"]
    moved = {**kind("a"), "apiVersion": f"{kind.group}/v2"}
    assert app.apply(kind.definition, moved)["summary"]["pruned"] == 0
    assert live(moved)["metadata"]["uid"] == uid
    assert not app.apply(kind.definition, moved)["changed"]


def test_an_object_recorded_in_a_version_that_is_no_longer_served_is_pruned(app, engine, api, live):
    kind = CustomKind(versions=("v2", "v1"))
    engine.apply(kind.definition)
    app.apply(A, {**kind("old"), "apiVersion": f"{kind.group}/v1"})
    kind.definition["spec"]["versions"][1]["served"] = False
    engine.apply(kind.definition)
    eventually(lambda: len(api.request("GET", f"/apis/{kind.group}")["versions"]) == 1)
    assert actions(app.apply(A)) == {"a": "unchanged", "old": "pruned"}
    assert live(kind("old")) is None


@pytest.mark.parametrize("annotation", ["helm.sh/resource-policy", "cli-utils.sigs.k8s.io/on-remove"])
def test_an_object_marked_keep_is_never_deleted(app, live, annotation):
    marked = config_map("marked", annotations={annotation: "keep"})
    app.apply(A, marked)
    for result in app.apply(A, check=True), app.apply(A), app.apply(state="absent"), app.apply(marked, state="absent"):
        assert actions(result)["marked"] == "kept"
        assert reasons(result)["marked"] == f"it is annotated {annotation}: keep"
    assert live(marked)


def test_the_system_namespaces_are_never_deleted(engine):
    bodies = map(namespace_object, ("default", "kube-system", "kube-public", "kube-node-lease"))
    result = engine.apply(*bodies, state="absent", allow_data_loss=True)
    assert set(reasons(result).values()) == {"it is a system namespace"}
    assert not result["changed"]


def test_what_holds_data_is_pruned_only_with_allow_data_loss(app):
    name = unique()
    storage = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadOnlyMany"], "hostPath": {"path": "/none"}}
    volume = manifest("v1", "PersistentVolume", f"{name}-volume", spec=storage)
    app.apply(A, namespace_object(name), claim("data"), volume, CustomKind().definition)
    result = app.apply(A)
    assert (result["summary"]["kept"], result["changed"]) == (4, False)
    assert "`allow_data_loss` is not set" in reasons(result)["data"]
    assert app.apply(A, allow_data_loss=True)["summary"]["pruned"] == 4


def test_a_namespace_in_which_the_bundle_still_has_objects_is_kept(app):
    name = unique()
    inside = config_map("inside", namespace=name)
    app.apply(namespace_object(name), inside)
    assert "is still in this bundle" in reasons(app.apply(inside, allow_data_loss=True))[name]


def test_a_crd_whose_kind_another_bundle_uses_is_kept(app, live):
    kind = CustomKind()
    app.apply(kind.definition)
    app.apply(kind("theirs"), bundle="other")
    assert "belongs to bundle other" in reasons(app.apply(state="absent"))[kind.name]
    assert live(kind("theirs"))


def test_an_object_that_someone_has_replaced_is_not_pruned(app, api, namespace, live, record):
    app.apply(A, B)
    api.delete("v1", "ConfigMap", "b", namespace)
    theirs = api.create(config_map("b", namespace=namespace))
    assert reasons(app.apply(A))["b"] == "someone else has replaced it since it was applied"
    assert (live(B), recorded(record())) == (theirs, ["a"])


def test_an_object_replaced_just_before_its_deletion_is_not_pruned(app, proxy, api, namespace, live):
    def replace(request):
        if request.method == "DELETE":
            api.delete("v1", "ConfigMap", "b", namespace)
            api.create(config_map("b", namespace=namespace))

    app.apply(A, B)
    proxy.intercept(replace)
    assert actions(app.apply(A))["b"] == "kept"
    assert live(B)


def test_an_object_in_two_bundles_is_deleted_when_the_last_lets_go(app, live):
    other = app.but(bundle="other")
    app.apply(A, C)
    assert actions(other.apply(B, C))["c"] == "unchanged"
    assert not any(result["changed"] for result in (app.apply(A, C), other.apply(B, C)))
    assert reasons(app.apply(A))["c"] == "bundle other has it too"
    assert actions(other.apply(B))["c"] == "pruned"
    assert live(C) is None


def test_two_bundles_that_let_go_at_once_do_not_orphan_their_shared_object(app, proxy, live):
    other = app.but(bundle="other")
    app.apply(A, C)
    other.apply(B, C)
    both_have_looked = Barrier(2, timeout=60)
    proxy.fail(After(lambda _request: both_have_looked.wait()), path_contains="/api/v1/configmaps", times=2)
    for run in [in_background(app.apply, A), in_background(other.apply, B)]:
        run.result()
    assert live(C) is None


def test_two_runs_at_once_lose_no_member(app, proxy, record):
    app.apply(A)
    both_have_read = Barrier(2, timeout=60)
    proxy.fail(After(lambda _request: both_have_read.wait()), method="GET", path_contains="slipway-bundle", times=2)
    for run in [in_background(app.apply, A, body, prune=False) for body in (B, C)]:
        assert run.result()["summary"]["created"] == 1
    assert any(write.status == 409 for write in proxy.writes())
    assert recorded(record()) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"format": "2"}, "has format 2, and this release reads up to 1; upgrade"),
        ({"format": None}, "is damaged: it has no valid format version"),
        ({"objects": '{"apiVersion":"v1","kind":"Conf'}, "is damaged: line 1 does not name an object"),
        ({"objects": None}, "is damaged"),
    ],
)
def test_a_record_that_cannot_be_read_stops_the_task_before_any_write(app, proxy, namespace, edit, record, data, cause):
    app.apply(A, bundle_namespace=namespace)
    edit(record(), {"data": data})
    proxy.clear()
    try:
        for result in app.apply(B, fails=True), app.apply(state="absent", fails=True):
            assert f"ConfigMap {namespace}/slipway-bundle-app {cause}" in result["msg"]
        assert proxy.writes() == []
    finally:
        edit(record(), {"metadata": {"labels": None}})


def test_the_record_may_live_in_a_namespace_of_the_bundle_itself(app, live):
    name = unique()
    app = app.but(bundle_namespace=name)
    app.apply(namespace_object(name), config_map("a", namespace=name))
    assert actions(app.apply(state="absent")) == {name: "deleted", "a": "deleted"}
    assert not app.apply(state="absent")["changed"]


@pytest.mark.own_cluster
def test_a_shared_object_goes_when_the_other_bundle_lets_go_just_before(app, cluster, proxy, live):
    """On a cluster of its own, so that no record at all is left for the second look."""
    other = app.but(bundle="other", kubeconfig=cluster.kubeconfig)
    app.apply(A)
    other.apply(A)

    def let_the_other_go_first(request):
        if request.is_write:
            other.apply(state="absent")

    proxy.intercept(let_the_other_go_first)
    assert actions(app.apply(state="absent")) == {"a": "deleted"}
    assert live(A) is None


def test_state_created_does_not_claim_what_it_found(app, api, namespace):
    api.create(config_map("b", namespace=namespace))
    for _run in range(2):
        app.apply(A, B, C, state="created")
    assert actions(app.apply(A, state="created")) == {"a": "unchanged", "b": "kept", "c": "pruned"}


def test_a_resource_moves_to_a_version_that_has_a_new_field(app, live):
    def version(name, field, **flags):
        spec = {"type": "object", "properties": {field: {"type": "string"}}}
        return {"name": name, "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}, **flags}

    kind = CustomKind()
    kind.definition["spec"]["versions"] = [version("v1", "old", served=True, storage=True)]
    app.apply(kind.definition, kind("a", {"old": "1"}))
    kind.definition["spec"]["versions"] = [
        version("v1", "old", served=True, storage=False),
        version("v2", "new", served=True, storage=True),
    ]
    moved = {**kind("a", {"new": "1"}), "apiVersion": f"{kind.group}/v2"}
    app.apply(kind.definition, prune=False, allow_data_loss=True)
    eventually(lambda: live(moved))
    for check in (True, False):
        assert actions(app.apply(kind.definition, moved, check=check))["a"] == "updated"
    assert live(moved)["spec"] == {"new": "1"}
    assert not app.apply(kind.definition, moved)["changed"]
