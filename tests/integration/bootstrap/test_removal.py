"""Pruning across add-ons, removing one, and tearing all down."""

import pytest

from sandbox import Respond
from support.addons import addon, column, refused, statuses, written
from support.objects import CustomKind, config_map, namespace_object

MOVER = config_map("mover")
CHAIN = [addon("base"), addon("middle", needs=["base"]), addon("top", needs=["middle"])]


@pytest.mark.parametrize(("old_needs", "new_needs"), [([], []), (["new"], []), ([], ["old"])])
def test_an_object_that_moves_between_addons_is_never_deleted(engine, proxy, live, old_needs, new_needs):
    engine.addons(addon("old", config_map("old"), MOVER))
    uid = live(MOVER)["metadata"]["uid"]
    moved = [addon("old", needs=old_needs), addon("new", MOVER, needs=new_needs)]

    engine.addons(*moved)

    assert written(proxy, "DELETE") == []
    assert live(MOVER)["metadata"]["uid"] == uid
    assert not engine.addons(*moved)["changed"]


@pytest.mark.parametrize(
    ("blocker", "options"),
    [(addon("blocker", refused("bad")), {"fails": True}), (addon("blocker"), {"only": ["old"]})],
    ids=["skipped", "not selected"],
)
def test_an_object_is_kept_for_an_addon_that_has_not_had_its_turn(engine, live, blocker, options):
    engine.addons(addon("old", config_map("old"), MOVER))

    result = engine.addons(addon("old"), blocker, addon("new", MOVER, needs=["blocker"]), **options)

    assert live(MOVER)
    assert result["table"][-1].startswith("old kept ConfigMap ")
    assert result["table"][-1].endswith("/mover: add-on new has it too")

    # The first add-on still answers for it, in case the move is called off.
    engine.addons(addon("old"))
    assert not live(MOVER)


def test_an_addon_is_renamed_without_loss_by_removing_the_old_name(engine, proxy, live):
    engine.addons(addon("old", MOVER))

    result = engine.addons({"name": "old", "state": "absent"}, addon("new", MOVER))

    assert statuses(result) == {"old": "removed", "new": "ready"}
    assert written(proxy, "DELETE") == []
    engine.addons({"name": "new", "state": "absent"})
    assert not live(MOVER)


def test_pruning_follows_every_apply_and_goes_against_the_needs(engine, proxy):
    engine.addons(*({**each, "definition": [*each["definition"], config_map(f"old-{each['name']}")]} for each in CHAIN))
    proxy.clear()

    engine.addons(*CHAIN, addon("late", needs=["top"]))

    assert written(proxy, "DELETE") == ["old-top", "old-middle", "old-base"]
    methods = [request.method for request in proxy.writes()]
    assert "PATCH" not in methods[methods.index("DELETE") :]


def test_an_addon_whose_gate_fails_prunes_nothing(engine, live):
    engine.addons(addon("app", config_map("old")))

    engine.addons(addon("app", wait_for=[{"name": "missing", "wait_timeout": 0}]), fails=True)

    assert live(config_map("old"))


def test_one_addon_is_removed_by_its_record_and_the_rest_stay(engine, proxy):
    engine.addons(*CHAIN)
    addons = [*CHAIN[:2], {"name": "top", "needs": ["middle"], "state": "absent", "src": "since-deleted.yaml"}]

    result = engine.addons(*addons)

    assert statuses(result) == {"base": "ready", "middle": "ready", "top": "removed"}
    assert column(result["addons"], "deleted") == {"base": 0, "middle": 0, "top": 1}
    assert "deleted" in result["table"][0]
    assert written(proxy, "DELETE") == ["top"]
    assert not engine.addons(*addons)["changed"]


@pytest.mark.versions
def test_a_teardown_goes_backwards_leaves_no_record_and_can_be_repeated(engine, proxy, api, namespace):
    engine.addons(*CHAIN)

    result = engine.addons(*CHAIN, state="absent")

    assert set(statuses(result).values()) == {"removed"}
    assert written(proxy, "DELETE") == ["top", "middle", "base"]
    assert {each["metadata"]["name"] for each in api.list("v1", "ConfigMap", namespace)} <= {"kube-root-ca.crt"}

    proxy.clear()
    assert not engine.addons(*CHAIN, state="absent")["changed"]
    assert proxy.writes() == []


def test_a_teardown_with_only_takes_what_needs_the_named_addon(engine, proxy):
    engine.addons(*CHAIN)

    result = engine.addons(*CHAIN, state="absent", only=["middle"])

    assert statuses(result) == {"base": "not selected", "middle": "removed", "top": "removed"}
    assert written(proxy, "DELETE") == ["top", "middle"]


def test_a_teardown_keeps_what_an_addon_needs_while_that_addon_cannot_be_removed(engine, proxy, live):
    engine.addons(*CHAIN, addon("free"))
    proxy.fail(Respond(403, "deleting it is forbidden", "Forbidden"), method="DELETE", path_contains="/top")

    result = engine.addons(*CHAIN, addon("free"), state="absent", fails=True)

    assert statuses(result) == {"base": "skipped", "middle": "skipped", "top": "failed", "free": "removed"}
    assert live(config_map("base"))


@pytest.fixture
def landlord_and_tenant(other_namespace):
    """The owner of the namespace is torn down first, while the other still has an object in it."""
    tenant = addon("tenant", namespace=other_namespace)
    return [tenant, addon("landlord", namespace_object(other_namespace), needs=["tenant"], wait=False)]


def test_a_teardown_deletes_a_namespace_once_the_last_addon_has_left_it(engine, proxy, landlord_and_tenant):
    engine.addons(*landlord_and_tenant)

    result = engine.addons(*landlord_and_tenant, state="absent")

    assert written(proxy, "DELETE") == ["tenant", landlord_and_tenant[0]["namespace"]]
    assert column(result["addons"], "kept") == {"tenant": [], "landlord": []}


def test_a_namespace_stays_for_an_addon_that_stays(engine, proxy, landlord_and_tenant):
    engine.addons(*landlord_and_tenant)

    result = engine.addons(*landlord_and_tenant, state="absent", only=["landlord"])

    assert written(proxy, "DELETE") == []
    assert "tenant" in column(result["addons"], "kept")["landlord"][0]


@pytest.mark.parametrize("landlord_goes_first", [True, False])
def test_check_mode_foresees_the_namespace_that_a_teardown_deletes(
    engine, proxy, landlord_and_tenant, landlord_goes_first
):
    tenant, landlord = landlord_and_tenant
    addons = [tenant, landlord] if landlord_goes_first else [{**tenant, "needs": "landlord"}, {**landlord, "needs": []}]
    engine.addons(*addons)
    proxy.clear()

    result = engine.addons(*addons, state="absent", check=True)

    assert column(result["addons"], "deleted") == {"tenant": 1, "landlord": 1}
    assert proxy.writes() == []


@pytest.mark.parametrize("options", [{}, {"concurrency": 3}], ids=["one connection", "two connections"])
@pytest.mark.parametrize("crd_goes_first", [True, False])
def test_a_teardown_plan_does_not_keep_a_crd_for_a_resource_that_it_deletes(
    engine, other_namespace, options, crd_goes_first
):
    kind = CustomKind()
    base = addon("base", namespace_object(other_namespace), kind.definition, wait=False)
    user = addon("user", kind("one"), namespace=other_namespace, **options)
    engine.addons(base, {**user, "needs": ["base"]})
    addons = [{**base, "needs": ["user"]}, user] if crd_goes_first else [base, {**user, "needs": ["base"]}]

    planned, done = (engine.addons(*addons, state="absent", check=check) for check in (True, False))

    for result in (planned, done):
        assert column(result["addons"], "deleted") == {"base": 2, "user": 1}
        assert column(result["addons"], "kept") == {"base": [], "user": []}
