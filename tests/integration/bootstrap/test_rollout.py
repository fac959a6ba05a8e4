"""The order in which add-ons go in, which of them do, and what a failure does to the rest."""

import pytest

from sandbox import STATE_ANNOTATION, eventually
from support.addons import addon, column, refused, statuses, written
from support.engine import in_background
from support.objects import CustomKind, config_map, pod


def make_ready(edit, body):
    edit(body, {"metadata": {"annotations": {STATE_ANNOTATION: "ready"}}})


@pytest.mark.versions
def test_addons_go_in_after_those_they_need_whatever_the_order_of_the_list(engine, proxy):
    result = engine.addons(addon("top", needs=["middle"]), addon("middle", needs=["base"]), addon("base"))

    assert written(proxy, "PATCH") == ["base", "middle", "top"]
    assert list(statuses(result).items()) == [("top", "ready"), ("middle", "ready"), ("base", "ready")]


def test_an_addon_starts_only_when_what_it_needs_is_ready_while_others_go_ahead(engine, live, edit):
    slow = pod("slow", "unready")
    addons = [addon("slow", slow), addon("after", needs=["slow"]), addon("free"), addon("last", needs=["free"])]
    rollout = in_background(engine.addons, *addons)

    eventually(lambda: live(slow) and live(config_map("last")))
    assert not live(config_map("after"))
    make_ready(edit, slow)

    assert set(statuses(rollout.result()).values()) == {"ready"}
    assert live(config_map("after"))


def test_addons_that_do_not_need_each_other_roll_out_at_the_same_time(engine):
    def waiting_for(other):
        return {"wait_for": [{"kind": "ConfigMap", "name": other}], "wait_timeout": 60}

    result = engine.addons(addon("left", **waiting_for("right")), addon("right", **waiting_for("left")))

    assert statuses(result) == {"left": "ready", "right": "ready"}


@pytest.mark.parametrize("place", ["task", "defaults"])
def test_concurrency_bounds_the_requests_of_all_addons_together(engine, proxy, namespace, place):
    addons = [addon(name, *(config_map(f"{name}{n}") for n in range(10)), wait=False) for name in "abcd"]
    bound = {"concurrency": 2}

    engine.addons(*addons, **(bound if place == "task" else {"defaults": {"bundle_namespace": namespace, **bound}}))

    assert len(written(proxy, "PATCH")) == 40
    assert proxy.max_in_flight <= 2


def test_a_gate_holds_back_those_that_need_the_addon_until_it_opens(engine, proxy, live, api, namespace):
    gated = addon("gated", wait_for=[{"label_selectors": ["app=outside"]}])
    rollout = in_background(engine.addons, gated, addon("after", needs=["gated"]))

    eventually(lambda: any(request.is_watch and request.path.endswith("/pods") for request in proxy.requests))
    assert not live(config_map("after"))
    api.create(pod("outside", namespace=namespace))

    assert statuses(rollout.result()) == {"gated": "ready", "after": "ready"}


def test_a_gate_that_stays_shut_fails_the_addon_and_says_what_it_looked_for(engine):
    gated = addon("gated", wait_for=[{"label_selectors": ["app=missing"], "wait_timeout": 0}])

    result = engine.addons(gated, addon("after", needs=["gated"]), fails=True)

    assert statuses(result) == {"gated": "failed", "after": "skipped"}
    assert result["msg"].startswith("gated: ")
    assert "app=missing" in result["msg"]
    assert result["changed"]


def test_an_addon_that_is_not_awaited_is_not_called_ready(engine):
    result = engine.addons(addon("hasty", pod("hasty", "unready"), wait=False))

    assert (result["addons"][0]["status"], result["addons"][0]["ready"]) == ("applied", False)
    assert "not awaited" in result["table"][1]


def test_a_disabled_addon_is_not_read_and_passes_the_order_on(engine, proxy):
    disabled = {"name": "middle", "needs": ["base"], "enabled": False, "src": "no-such-file.yaml"}

    result = engine.addons(addon("top", needs=["middle"]), disabled, addon("base"))

    assert statuses(result) == {"top": "ready", "middle": "disabled", "base": "ready"}
    assert written(proxy, "PATCH") == ["base", "top"]


def test_disabling_an_addon_leaves_it_installed(engine, live):
    engine.addons(addon("app"))

    assert not engine.addons(addon("app", enabled=False))["changed"]
    assert not engine.addons(addon("app", enabled=False), state="absent")["changed"]
    assert live(config_map("app"))


def test_only_takes_the_named_addons_and_all_that_they_need(engine, proxy):
    addons = [
        addon("base"),
        addon("off", needs=["base"], enabled=False),
        addon("app", needs=["off"]),
        addon("extra", needs=["app"]),
    ]

    result = engine.addons(*addons, only=["app"])

    assert statuses(result) == {"base": "ready", "off": "disabled", "app": "ready", "extra": "not selected"}
    assert written(proxy, "PATCH") == ["base", "app"]


def test_a_failure_skips_those_that_need_it_and_a_rerun_picks_up_from_there(engine, proxy):
    rest = [addon("child", needs=["base"]), addon("grandchild", needs=["child"]), addon("free")]

    failed = engine.addons(addon("base", config_map("base"), refused("bad")), *rest, fails=True)

    assert statuses(failed) == {"base": "failed", "child": "skipped", "grandchild": "skipped", "free": "ready"}
    assert failed["msg"].startswith("base: Service ")
    assert "Skipped as a result: child" in failed["msg"]
    assert column(failed["addons"], "msg")["grandchild"] == "base failed"

    proxy.clear()
    mended = engine.addons(addon("base"), *rest)

    assert set(statuses(mended).values()) == {"ready"}
    assert written(proxy, "PATCH") == ["child", "grandchild"]


@pytest.mark.versions
def test_check_mode_writes_nothing_though_kinds_and_namespaces_come_from_other_addons(engine, proxy, other_namespace):
    widget = CustomKind()
    gate = {"kind": "Widget", "name": "one"}
    user = addon("user", widget("one"), needs=["operator"], namespace=other_namespace, wait_for=[gate])

    result = engine.addons(addon("operator", widget.definition), user, check=True, diff=True)

    assert column(result["addons"], "created") == {"operator": 1, "user": 2}
    assert len(result["diff"]) == 3
    assert not any(column(result["addons"], "ready").values())
    assert proxy.writes() == []


def test_the_table_and_the_rows_count_what_happened(engine):
    engine.addons(addon("app", *map(config_map, ["same1", "same2", "same3", "edited1", "edited2", "dropped"])))
    objects = [
        *map(config_map, ["same1", "same2", "same3", "new1", "new2", "new3", "new4"]),
        *(config_map(name, {"key": "other"}) for name in ["edited1", "edited2"]),
    ]

    result = engine.addons(addon("app", *objects), addon("spare", enabled=False))

    row = result["addons"][0]
    assert [row[key] for key in ("created", "updated", "unchanged", "pruned", "ready")] == [4, 2, 3, 1, True]
    assert [line.split() for line in result["table"]] == [
        ["add-on", "created", "updated", "unchanged", "pruned", "status", "seconds"],
        ["app", "4", "2", "3", "1", "ready", f"{row['seconds']:.1f}"],
        ["spare", "0", "0", "0", "0", "disabled", "0.0"],
    ]
    assert len({len(line) for line in result["table"]}) == 1


def test_an_empty_list_of_addons_succeeds_with_a_warning(engine):
    result = engine.addons()

    assert (result["changed"], result["msg"]) == (False, "No add-ons.")
    assert "`bootstrap_addons`" in result["warnings"][0]


def test_addons_that_disagree_about_an_object_get_a_warning(engine):
    same, other = config_map("shared"), config_map("shared", {"key": "other"})
    assert engine.addons(addon("a", same), addon("b", same, needs=["a"]))["warnings"] == []
    [warning] = engine.addons(addon("a", same), addon("b", other, needs=["a"]))["warnings"]
    assert warning.endswith("/shared differs between the add-ons a and b, which will undo each other")


def test_an_addon_runs_alone_without_those_that_it_needs(engine, live):
    addons = [addon("base"), addon("middle", needs=["base"]), addon("top", needs=["middle"])]
    alone = {"only": ["middle"], "with_needs": False}
    assert statuses(engine.addons(*addons, **alone)) == {
        "base": "not selected",
        "middle": "ready",
        "top": "not selected",
    }
    assert live(config_map("base")) is None
    engine.addons(*addons)
    assert statuses(engine.addons(*addons, state="absent", **alone))["middle"] == "removed"
    assert live(config_map("top"))
