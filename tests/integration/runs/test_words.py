"""A result says what happened, in words that fit the kind of run."""

from sandbox import LoseReply, Respond
from support.addons import addon, refused, statuses
from support.objects import CustomKind, config_map


def test_a_plan_does_not_say_that_an_addon_is_applied_or_removed(fleet):
    fleet.addons(addon("old"))
    result = fleet.addons(addon("new"), addon("quick", wait=False), {"name": "old", "state": "absent"}, check=True)
    assert set(statuses(result).values()) == {"planned"}
    assert result["msg"] == "3 add-ons: 3 planned."


def test_a_rollback_names_its_objects_and_counts_them_as_the_summary_does(app, proxy, namespace):
    app.apply(config_map("a"), config_map("doubtful"))
    proxy.intercept(lambda request: LoseReply() if request.is_write and b'"lost"' in request.body else None)
    bodies = [config_map("a", {"key": "new"}), config_map("new"), config_map("doubtful", {"key": "lost"}), refused("b")]

    result = app.apply(*bodies, rollback=True, retry_timeout=0, fails=True)

    assert result["summary"]["rolled_back"] == 2
    named = f"Restored ConfigMap {namespace}/a. Deleted ConfigMap {namespace}/new. Rolled back 2 objects."
    assert named in result["msg"].splitlines()


def test_drift_names_no_time_that_it_did_not_wait(fleet, proxy):
    gated = addon("a", wait_for=[{"readyz": True}])
    fleet.addons(gated)
    proxy.fail(Respond(500, "[-]etcd failed"), path_contains="/readyz")
    assert "The API server is not ready: " in fleet.addons(gated, drift=True, fails=True)["msg"]


def test_a_first_plan_knows_the_scope_of_a_kind_that_an_earlier_addon_brings(fleet):
    issuers = CustomKind("ClusterIssuer", "Cluster")
    result = fleet.addons(addon("crds", issuers.definition), addon("issuer", issuers("ca"), needs=["crds"]), check=True)
    assert [(each["name"], each["namespace"]) for each in result["addons"][1]["objects"]] == [("ca", None)]


def test_a_run_that_fails_as_the_last_one_did_has_changed_nothing(app):
    app.apply(config_map("a"), refused("b"), fails=True)
    assert not app.apply(config_map("a"), refused("b"), fails=True)["changed"]


def test_an_object_that_a_finalizer_holds_is_not_counted_as_deleted(fleet):
    held = addon("app", config_map("held", finalizers=["example.org/hold"]), config_map("free"), wait_timeout=1)
    fleet.addons(held)
    result = fleet.addons(held, state="absent", fails=True)
    assert result["addons"][0]["deleted"] == 1
    assert "example.org/hold" in result["msg"]


def test_a_prune_that_is_held_up_counts_only_deleted_objects_as_gone(engine, namespace):
    staying, options = [config_map("a"), config_map("b")], {"bundle": namespace, "prune": True, "wait": True}
    engine.apply(*staying, config_map("held", finalizers=["example.org/hold"]), config_map("free"), **options)
    assert "1 other object is gone." in engine.apply(*staying, wait_timeout=1, fails=True, **options)["msg"]


def test_a_result_that_cannot_be_stored_is_a_warning(app, proxy):
    proxy.intercept(lambda request: Respond(403, "not today") if b"deployed" in request.body else None)
    result = app.apply(config_map("a"))
    [warning] = result["warnings"]
    assert warning.startswith("`status` will not show how this run ended: ")
    assert "not today" in warning
